// The 256-bit VNNI of processors that lack AVX-512.
#include "../simd/avx2.h"

#include "../kernels/broadcast.h"
#include "../kernels/quantized.h"

namespace warpweft {
namespace {

struct Dot {
  static WW_INLINE __m256i add(__m256i sum, __m256i unsignedBytes, __m256i signedBytes) {
    return _mm256_dpbusd_avx_epi32(sum, unsignedBytes, signedBytes);
  }
};

}  // namespace

void addAvxVnniKernels(KernelSet& set) {
  addBroadcastKernels<VnniQuads<std::int8_t, Dot>, 6, 2>(set, "i8", "avxvnni");
  addBroadcastKernels<VnniQuads<std::uint8_t, Dot>, 6, 2>(set, "u8", "avxvnni");
  addQuantizedKernel<RoundedSteps<VnniDot<Dot>>, Form::quantized, 2, 2>(set, "avxvnni");
  addQuantizedKernel<RoundedSteps<VnniDot<Dot>>, Form::expanded, 6, 1>(set, "avxvnni");
}

}  // namespace warpweft
