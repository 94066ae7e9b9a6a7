// AVX-512 VNNI.
#include "../simd/avx512.h"

#include "../kernels/broadcast.h"
#include "../kernels/quantized.h"

namespace warpweft {
namespace {

struct Dot {
  static WW_INLINE __m512i add(__m512i sum, __m512i unsignedBytes, __m512i signedBytes) {
    return _mm512_dpbusd_epi32(sum, unsignedBytes, signedBytes);
  }
};

}  // namespace

void addAvx512VnniKernels(KernelSet& set) {
  addBroadcastKernels<VnniQuads<std::int8_t, Dot>, 8, 3>(set, "i8", "avx512vnni");
  addBroadcastKernels<VnniQuads<std::uint8_t, Dot>, 8, 3>(set, "u8", "avx512vnni");
  addQuantizedKernel<RoundedSteps<VnniDot<Dot>>, Form::quantized, 2, 2>(set, "avx512vnni");
  addQuantizedKernel<RoundedSteps<VnniDot<Dot>>, Form::expanded, 8, 3>(set, "avx512vnni");
}

}  // namespace warpweft
