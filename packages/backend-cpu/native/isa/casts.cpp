// Conversions that products do not need. Any dtype widens exactly to one of four, and those narrow to any other.
#include "../kernels/scalar.h"

namespace warpweft {
namespace {

template <class From, class To>
void addCast(KernelSet& set) {
  set.moves[kIndexOf<From>][kIndexOf<To>] = &moveScalars<From, To>;
}

template <class T>
void addCastsOf(KernelSet& set) {
  using Wide = std::conditional_t<isComplex(kDTypeOf<T>), Complex<double>,
                                  std::conditional_t<isIntegral(kDTypeOf<T>), std::int64_t, double>>;
  addCast<T, Wide>(set);
  addCast<Wide, T>(set);
  addCast<double, T>(set);
  addCast<std::int64_t, T>(set);
  addCast<std::uint64_t, T>(set);
}

template <class... Types>
void addCastsOfAll(KernelSet& set, TypeList<Types...>) {
  (addCastsOf<Types>(set), ...);
}

}  // namespace

void addCasts(KernelSet& set) { addCastsOfAll(set, ElementTypes{}); }

}  // namespace warpweft
