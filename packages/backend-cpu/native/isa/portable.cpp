// The kernels for any processor. Every other set starts from these.
#include "../simd/portable.h"

#include "../kernels/finish.h"
#include "../kernels/move.h"
#include "../kernels/pool.h"
#include "../kernels/products.h"
#include "../kernels/round.h"
#include "../kernels/rows.h"
#include "../kernels/sift.h"
#include "../kernels/softmax.h"
#include "../kernels/widen.h"
#include "../kernels/winograd.h"

namespace warpweft {
namespace {

template <class Lane>
struct Unfused : Plain<Lane> {
  static constexpr bool kExact = false;
};

// The C library's fused multiply-add, which is slow where the processor has none.
template <class Lane>
struct Fused : Plain<Lane> {
  using Vec = typename Simd<Lane>::Vec;

  static WW_INLINE Vec madd(Vec a, Vec b, Vec sum) {
    return Simd<Lane>::make([&](int i) {
      if constexpr (std::is_same_v<Lane, float>) return ::fmaf(a.lane[i], b.lane[i], sum.lane[i]);
      return static_cast<Lane>(::fma(a.lane[i], b.lane[i], sum.lane[i]));
    });
  }
};

template <class Lane>
void addReal(KernelSet& set, const char* real, const char* complex) {
  set.add(broadcastKernel<Fused<Lane>, 1, 2>(real, "portable_fma"));
  set.add(broadcastKernel<Complexes<Fused<Lane>>, 1, 2>(complex, "portable_fma"));
  set.add(broadcastKernel<Unfused<Lane>, 4, 2>(real, "portable"));
  set.add(broadcastKernel<Complexes<Unfused<Lane>>, 2, 2>(complex, "portable"));
  set.add(dotKernel<Unfused<Lane>>(real, "portable"));
}

}  // namespace

void addPortableKernels(KernelSet& set) {
  addMoves(set);
  addFinishers(set);
  addWinograd(set);
  addSoftmax(set);
  addRowKernels<4>(set);
  addIntegerRowKernels<std::int64_t, 4>(set);
  addPools(set);
  addSifts(set);
  addWidening(set);
  addQuantizers(set);
  addReal<float>(set, "f32", "c64");
  addReal<double>(set, "f64", "c128");
  set.add(broadcastKernel<Plain<std::uint32_t>, 4, 2>("i32", "portable"));
  set.add(broadcastKernel<Plain<std::uint64_t>, 2, 2>("i64", "portable"));
  // These vectors are half as wide as the cost assumes, and do not fuse.
  for (int i = 0; i < set.productCount; ++i) set.products[i].cyclesPerTerm *= 4;
  addDepthwise<Fused<float>, Fused<double>, Plain<std::uint32_t>>(set);
}

}  // namespace warpweft
