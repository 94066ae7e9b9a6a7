// The byte dot products of Armv8.2.
#include "../simd/neon.h"

#include "../kernels/broadcast.h"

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

}  // namespace

void addNeonDotKernels(KernelSet& set) {
  set.add(broadcastKernel<DotQuads<std::int8_t>, 6, 4>("i8", "neondot"));
  set.add(broadcastKernel<DotQuads<std::uint8_t>, 6, 4>("u8", "neondot"));
}

}  // namespace warpweft
