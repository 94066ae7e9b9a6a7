// Between planes and pixels of two to four channels: transposes too narrow for a square of vectors. With the count of
// channels a constant, compilers vectorise these loops into shuffles, or into NEON's structure loads and stores.
#pragma once

#include "scalar.h"

namespace warpweft {
namespace {

template <class From, class To, int kChannels>
WW_NOINLINE void splitChannels(const From* pixels, To* planes, Index pitch, Index count) {
  WW_INDEPENDENT
  for (Index i = 0; i < count; ++i) {
    WW_UNROLL(4)
    for (int channel = 0; channel < kChannels; ++channel)
      planes[channel * pitch + i] = convert<To>(pixels[i * kChannels + channel]);
  }
}

template <class From, class To, int kChannels>
WW_NOINLINE void mergeChannels(const From* planes, Index pitch, To* pixels, Index count) {
  WW_INDEPENDENT
  for (Index i = 0; i < count; ++i) {
    WW_UNROLL(4)
    for (int channel = 0; channel < kChannels; ++channel)
      pixels[i * kChannels + channel] = convert<To>(planes[channel * pitch + i]);
  }
}

// The types that pictures and sound come in.
template <class T>
constexpr bool kIsSample = std::is_same_v<T, float> || std::is_same_v<T, std::uint8_t>;

// The source is contiguous down its rows, and the target along them. False, with nothing done, for any other shape.
template <class From, class To, int kChannels = 4>
WW_INLINE bool moveChannels(const Plane& from, const Plane& to, Index rows, Index columns) {
  if constexpr (kChannels < 2 || !(std::is_same_v<From, To> ? sizeof(To) <= 4 : kIsSample<From> && kIsSample<To>)) {
    return false;
  } else if (rows == kChannels && from.columnStride == kChannels) {
    return splitChannels<From, To, kChannels>(rowOf<From>(from, 0), rowOf<To>(to, 0), to.rowStride, columns), true;
  } else if (columns == kChannels && to.rowStride == kChannels) {
    return mergeChannels<From, To, kChannels>(rowOf<From>(from, 0), from.columnStride, rowOf<To>(to, 0), rows), true;
  } else {
    return moveChannels<From, To, kChannels - 1>(from, to, rows, columns);
  }
}

}  // namespace
}  // namespace warpweft
