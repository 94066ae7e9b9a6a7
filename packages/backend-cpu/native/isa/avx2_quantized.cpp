// Quantised weights with AVX2. Processors with AVX-512 but no VNNI use its integer kernels too.
#include "../simd/avx2.h"

#include "../kernels/quantized.h"
#include "../kernels/widen.h"

namespace warpweft {
namespace {

// Hides where a sum came from. GCC would reorder a chain of them, and spill what they add.
WW_INLINE __m256i pinned(__m256i sum) {
#if defined(__GNUC__)
  __asm__("" : "+x"(sum));
#endif
  return sum;
}

// Pairs of products add in 16 bits, for as long as they fit. Two of 8-bit codes fit only as magnitudes.
struct PairDot : WideDot {
  static constexpr bool kTakesSigned = true;
  static constexpr bool kStartsInPairs = true;

  static constexpr int runOf(const QuantFormat& format) {
    const int largest = format.hasOffsets ? 1 << format.bits() : 1 << (format.bits() - 1);
    return 128 / largest;
  }
  template <bool kIsSigned>
  static WW_INLINE __m256i add(__m256i partial, __m256i codes, const std::int8_t* x, int quad) {
    const __m256i bytes = splatQuad(x, quad);
    if constexpr (kIsSigned) return _mm256_maddubs_epi16(_mm256_abs_epi8(codes), _mm256_sign_epi8(bytes, codes));
    return pinned(_mm256_add_epi16(partial, _mm256_maddubs_epi16(codes, bytes)));
  }
  static WW_INLINE __m256i end(__m256i sum, __m256i partial) {
    return pinned(Words::maddPairs(partial, _mm256_set1_epi16(1), sum));
  }
};

}  // namespace

void addAvx2QuantizedKernels(KernelSet& set) {
  addWidening(set);
  addQuantizers(set);
  addQuantizedKernel<WidenedSteps, Form::quantized, 2, 1>(set, "avx2");
  addQuantizedKernel<RoundedSteps<PairDot>, Form::quantized, 2, 2>(set, "avx2");
  addQuantizedKernel<RoundedSteps<PairDot>, Form::expanded, 6, 1>(set, "avx2");
}

}  // namespace warpweft
