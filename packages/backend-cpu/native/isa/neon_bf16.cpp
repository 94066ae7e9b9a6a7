// The bfloat16 matrix instruction of Armv8.6, which rounds to odd.
#include "../simd/neon.h"

#include "../kernels/bfloat_dots.h"
#include "../kernels/mmla.h"

namespace warpweft {
namespace {

struct BFloatMatrices : BFloatGroups<4> {
  static WW_INLINE Vec madd(uint8x16_t a, uint8x16_t b, Vec sum) {
    return vbfmmlaq_f32(sum, vreinterpretq_bf16_u8(a), vreinterpretq_bf16_u8(b));
  }
};

struct WidenedMatrices : BFloatGroups<4> {
  static WW_INLINE Vec widen(uint8x8_t four) {
    return vreinterpretq_f32_u32(vshll_n_u16(vreinterpret_u16_u8(four), 16));
  }

  static WW_INLINE Vec madd(uint8x16_t a, uint8x16_t b, Vec sum) {
    const Vec left = widen(vget_low_u8(b)), right = widen(vget_high_u8(b));
    const auto halvesOf = [&](Vec row) { return S::sumPairs(S::mul(row, left), S::mul(row, right)); };
    return S::add(sum, S::sumPairs(halvesOf(widen(vget_low_u8(a))), halvesOf(widen(vget_high_u8(a)))));
  }
};

}  // namespace

void addNeonBf16Kernels(KernelSet& set) {
  addBFloatKernels<MmlaKernel, BFloatMatrices, WidenedMatrices, 6, Form::broadcast, Form::shifted>(set, "neonbf16");
}

}  // namespace warpweft
