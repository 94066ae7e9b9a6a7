// AVX-512 BF16. The tile is that of float32, whose 24 sums hide this instruction's 6 cycles on both of Zen 5's
// multipliers.
#include "../simd/avx512.h"

#include "../kernels/bfloat_dots.h"
#include "../kernels/broadcast.h"

namespace warpweft {
namespace {

struct DotPairs : BFloatGroups<2> {
  static WW_INLINE Vec madd(Vec a, Vec b, Vec sum) {
    return _mm512_dpbf16_ps(sum, bitCast<__m512bh>(b), bitCast<__m512bh>(a));
  }
};

struct WidenedPairs : BFloatGroups<2> {
  static WW_INLINE Vec first(Vec pairs) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(pairs), 16));
  }
  static WW_INLINE Vec second(Vec pairs) {
    return _mm512_and_ps(pairs, _mm512_castsi512_ps(_mm512_set1_epi32(-0x10000)));
  }

  static WW_INLINE Vec madd(Vec a, Vec b, Vec sum) {
    return S::madd(second(a), second(b), S::madd(first(a), first(b), sum));
  }
};

template <class Arithmetic, Form kForm>
using Kernel = BroadcastKernel<Arithmetic, float, kForm, 8, 3>;

}  // namespace

void addAvx512Bf16Kernels(KernelSet& set) {
  addBFloatKernels<Kernel, DotPairs, WidenedPairs, 8, Form::broadcast, Form::shifted>(set, "avx512bf16");
}

}  // namespace warpweft
