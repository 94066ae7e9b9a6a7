#include "kernel_set.h"

#include <initializer_list>
#include <stdexcept>

namespace warpweft {
namespace {

// The integer type of the same width and the other signedness.
DType twinOf(DType dtype) {
  constexpr int kDistance = static_cast<int>(DType::uint8) - static_cast<int>(DType::int8);
  if (!isIntegral(dtype) || dtype == DType::boolean) return dtype;
  return static_cast<DType>(static_cast<int>(dtype) + (dtype < DType::uint8 ? kDistance : -kDistance));
}

}  // namespace

void KernelSet::add(const Microkernel& kernel) {
  if (productCount == kMaxProducts) throw std::length_error("too many product kernels");
  products[productCount++] = kernel;
}

Move KernelSet::move(DType from, DType to) const {
  if (keepsBits(from, to)) return movesOfWidth[widthOf(to)];
  // Among integers, only the source's signedness matters, and only when widening.
  const bool wraps = isIntegral(from) && isIntegral(to);
  for (DType source : {from, wraps && widthOf(from) > widthOf(to) ? twinOf(from) : from}) {
    for (DType target : {to, wraps ? twinOf(to) : to}) {
      if (Move found = moves[static_cast<int>(source)][static_cast<int>(target)]) return found;
    }
  }
  throw std::invalid_argument("no conversion between these dtypes");
}

}  // namespace warpweft
