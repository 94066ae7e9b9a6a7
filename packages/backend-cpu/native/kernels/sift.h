// Finds the few elements that pass a threshold. See Sift.
#pragma once

#include "scalar.h"

namespace warpweft {
namespace {

struct SingleBits {
  static constexpr int kCount = 32;
  std::uint32_t bit[kCount] = {};

  constexpr SingleBits() {
    for (int i = 0; i < kCount; ++i) bit[i] = 1u << i;
  }
};

// The place of the lowest bit that is set is the exponent of that bit as a float.
WW_INLINE Index lowestBit(std::uint32_t mask) {
  return Index{bitCast<std::uint32_t>(static_cast<float>(mask & (0u - mask))) >> 23} - 127;
}

template <class T>
Index sift(const std::byte* block, Index count, double threshold, std::int32_t* places) {
  static constexpr SingleBits kBits;
  const T* values = reinterpret_cast<const T*>(block);
  const T bound = static_cast<T>(threshold);
  Index found = 0, j = 0;
  for (; j + kBits.kCount <= count; j += kBits.kCount) {
    // In the form that compilers vectorise.
    std::uint32_t mask = 0;
    WW_UNROLL(1)
    for (int i = 0; i < kBits.kCount; ++i) mask |= kBits.bit[i] & (values[j + i] <= bound ? 0u : ~0u);
    for (; mask != 0; mask &= mask - 1) places[found++] = static_cast<std::int32_t>(j + lowestBit(mask));
  }
  for (; j < count; ++j) {
    places[found] = static_cast<std::int32_t>(j);
    found += !(values[j] <= bound);
  }
  return found;
}

void addSifts(KernelSet& set) {
  set.sifts[kIndexOf<float>] = &sift<float>;
  set.sifts[kIndexOf<double>] = &sift<double>;
  set.sifts[kIndexOf<std::int32_t>] = &sift<std::int32_t>;
}

}  // namespace
}  // namespace warpweft
