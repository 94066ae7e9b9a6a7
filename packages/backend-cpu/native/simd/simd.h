// The thin vector type that the kernels are written over. Each file beside this one specialises it.
//
//   Vec, kLanes          the register and how many lanes it has
//   zero, splat          fill every lane
//   load, store          any alignment; `load` widens from the narrower types of its kind
//   add, madd            madd(a, b, c) = a · b + c, rounded once unless the file says otherwise
//   floats also          sub, mul, div, and timesI, which multiplies (re, im) pairs by i
//                        max(a, b), which is NaN where b is; intoExponent, which shifts a lane's bits past its mantissa
//                        maximum(a, b), which is NaN where either is
//                        min and minimum, the counterparts of max and maximum
//                        exchange<kDistance>, which gives lane i the value of lane i ^ kDistance
//   float also           sumPairs(a, b): the sums of neighbouring lanes of a, and then those of b
//                        relu, which keeps NaN and the sign of a zero
//   uint32 also          max, bitAnd, bitOr, bitXor, shiftLeft, shiftRight
//                        toFloats, which takes the lanes as signed; asFloats, which keeps their bits
//   optionally           loadFirst and storeFirst, which touch only the first `count` lanes (for a store, not all)
//                        for float, blendFirst, and timesPowerOfTwo(a, n), which rounds a · 2^n once
//
// Integer lanes are unsigned, so that they wrap. A set that has its own moves adds transpose, and for float,
// loadEvens and stores to Half and BFloat; for uint32, stores to uint8 and uint16, which keep the low bits.
#pragma once

#include "../core/prefetch.h"
#include "../kernels/scalar.h"

namespace warpweft {
namespace {

template <class Lane>
struct Simd;

// The `count` elements from `source` on, or as many as fill 8 bytes, and then zeros. A memcpy of so many would be a
// call.
template <class Stored>
WW_INLINE std::uint64_t firstOfWord(const Stored* source, int count) {
  const auto* bytes = reinterpret_cast<const std::byte*>(source);
  const int length = count * static_cast<int>(sizeof(Stored));
  const auto piece = [&](auto value, int offset) {
    std::memcpy(&value, bytes + offset, sizeof value);
    return std::uint64_t{value} << 8 * offset;
  };
  if (length >= 8) return piece(std::uint64_t{}, 0);
  // Two pieces overlap where they have to.
  if (sizeof(Stored) <= 4 && length >= 4) return piece(std::uint32_t{}, 0) | piece(std::uint32_t{}, length - 4);
  if (sizeof(Stored) <= 2 && length >= 2) return piece(std::uint16_t{}, 0) | piece(std::uint16_t{}, length - 2);
  return sizeof(Stored) == 1 && length == 1 ? piece(std::uint8_t{}, 0) : 0;
}

// A loadFirst of up to 16 bytes, by way of two words that `join` makes a vector of.
template <class S, class Stored, class Join>
WW_INLINE typename S::Vec loadFirstByWords(const Stored* source, int count, Join join) {
  constexpr int kInWord = 8 / sizeof(Stored);
  const bool hasSecond = S::kLanes > kInWord && count > kInWord;
  const auto both = join(firstOfWord(source, count), hasSecond ? firstOfWord(source + kInWord, count - kInWord) : 0);
  return S::load(reinterpret_cast<const Stored*>(&both));
}

template <class S, class Stored, class = void>
constexpr bool kHasMasks = false;
template <class S, class Stored>
constexpr bool kHasMasks<S, Stored, decltype(void(S::loadFirst(static_cast<const Stored*>(nullptr), 0)))> = true;

// The lanes past `count` are zero.
template <class S, class Stored>
WW_INLINE typename S::Vec loadFirst(const Stored* source, int count) {
  if constexpr (kHasMasks<S, Stored>) {
    return S::loadFirst(source, count);
  } else {
    Stored lanes[S::kLanes] = {};
    std::memcpy(lanes, source, count * sizeof(Stored));
    return S::load(lanes);
  }
}

template <class S, class Lane>
WW_INLINE void storeFirst(Lane* target, typename S::Vec value, int count) {
  if constexpr (kHasMasks<S, Lane>) {
    S::storeFirst(target, value, count);
  } else {
    Lane lanes[S::kLanes];
    S::store(lanes, value);
    std::memcpy(target, lanes, count * sizeof(Lane));
  }
}

template <class S, class = void>
constexpr bool kBlends = false;
template <class S>
constexpr bool kBlends<S, decltype(void(S::blendFirst(S::zero(), S::zero(), 0)))> = true;

// The first `count` lanes of one vector, and the rest of another.
template <class Lane, class S = Simd<Lane>>
WW_INLINE typename S::Vec blendFirst(typename S::Vec first, typename S::Vec rest, int count) {
  if constexpr (kBlends<S>) {
    return S::blendFirst(first, rest, count);
  } else {
    Lane lanes[S::kLanes];
    S::store(lanes, rest);
    storeFirst<S>(lanes, first, count);
    return S::load(lanes);
  }
}

// Joins the lanes in pairs, down to one.
template <class Lane, auto kJoin, int kDistance = Simd<Lane>::kLanes / 2>
WW_INLINE Lane acrossLanes(typename Simd<Lane>::Vec vector) {
  if constexpr (kDistance == 0) {
    Lane lanes[Simd<Lane>::kLanes];
    Simd<Lane>::store(lanes, vector);
    return lanes[0];
  } else {
    return acrossLanes<Lane, kJoin, kDistance / 2>(kJoin(vector, Simd<Lane>::template exchange<kDistance>(vector)));
  }
}

// The sum of the lanes, by halves.
template <class Lane>
WW_INLINE Lane sumLanes(typename Simd<Lane>::Vec value) {
  Lane lanes[Simd<Lane>::kLanes];
  Simd<Lane>::store(lanes, value);
  WW_UNROLL(4)
  for (int half = Simd<Lane>::kLanes / 2; half > 0; half /= 2) {
    WW_UNROLL(8)
    for (int lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
  }
  return lanes[0];
}

}  // namespace
}  // namespace warpweft
