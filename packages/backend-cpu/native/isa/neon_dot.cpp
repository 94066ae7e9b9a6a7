// The byte dot products of Armv8.2.
#include "../simd/neon.h"

#include "../kernels/broadcast.h"
#include "../kernels/quantized.h"

namespace warpweft {
namespace {

template <class Byte>
struct DotQuads : Plain<std::uint32_t> {
  using Operand = Byte;
  static constexpr int kKr = 4;

  static WW_INLINE Vec madd(Vec a, Vec b, Vec sum) {
    if constexpr (std::is_unsigned_v<Byte>) return vdotq_u32(sum, vreinterpretq_u8_u32(a), vreinterpretq_u8_u32(b));
    return vreinterpretq_u32_s32(
        vdotq_s32(vreinterpretq_s32_u32(sum), vreinterpretq_s8_u32(a), vreinterpretq_s8_u32(b)));
  }
};

struct SignedDot : WideDot {
  static constexpr bool kTakesSigned = true;

  template <bool kIsSigned>
  static WW_INLINE uint32x4_t add(uint32x4_t sum, uint32x4_t codes, const std::int8_t* x, int quad) {
    const int32x4_t s = vreinterpretq_s32_u32(sum);
    const int8x16_t w = vreinterpretq_s8_u32(codes), q = vld1q_s8(x + quad / 4 * 16);
    return vreinterpretq_u32_s32(quad % 4 == 0   ? vdotq_laneq_s32(s, w, q, 0)
                                 : quad % 4 == 1 ? vdotq_laneq_s32(s, w, q, 1)
                                 : quad % 4 == 2 ? vdotq_laneq_s32(s, w, q, 2)
                                                 : vdotq_laneq_s32(s, w, q, 3));
  }
};

}  // namespace

void addNeonDotKernels(KernelSet& set) {
  addBroadcastKernels<DotQuads<std::int8_t>, 6, 4>(set, "i8", "neondot");
  addBroadcastKernels<DotQuads<std::uint8_t>, 6, 4>(set, "u8", "neondot");
  addQuantizedKernel<RoundedSteps<SignedDot>, Form::quantized, 2, 1>(set, "neondot");
  addQuantizedKernel<RoundedSteps<SignedDot>, Form::expanded, 4, 1>(set, "neondot");
}

}  // namespace warpweft
