// Vectors of 16 bytes, written lane by lane, for the compiler to make of what it can. `madd` rounds twice.
#pragma once

#include "simd.h"

namespace warpweft {
namespace {

template <class Lane>
struct Simd {
  static constexpr int kLanes = 16 / sizeof(Lane);
#if defined(__GNUC__)
  using Lanes [[gnu::vector_size(16)]] = Lane;  // clang would keep an array's lanes in scalar registers
#else
  using Lanes = Lane[kLanes];
#endif
  struct Vec {
    Lanes lane;
  };

  template <class LaneAt>
  static WW_INLINE Vec make(LaneAt laneAt) {
    Vec result{};
    WW_UNROLL(4)
    for (int i = 0; i < kLanes; ++i) result.lane[i] = laneAt(i);
    return result;
  }

  static WW_INLINE Vec zero() { return splat(0); }
  static WW_INLINE Vec splat(Lane value) {
    return make([&](int) { return value; });
  }
  template <class Stored>
  static WW_INLINE Vec load(const Stored* source) {
    return make([&](int i) { return convert<Lane>(source[i]); });
  }
  static WW_INLINE Vec loadEvens(const Lane* source) {
    return make([&](int i) { return source[2 * i]; });
  }
  template <class Stored>
  static WW_INLINE void store(Stored* target, Vec value) {
    WW_UNROLL(4)
    for (int i = 0; i < kLanes; ++i) target[i] = convert<Stored>(value.lane[i]);
  }

  static WW_INLINE Vec add(Vec a, Vec b) {
    return make([&](int i) { return a.lane[i] + b.lane[i]; });
  }
  static WW_INLINE Vec sub(Vec a, Vec b) {
    return make([&](int i) { return a.lane[i] - b.lane[i]; });
  }
  static WW_INLINE Vec mul(Vec a, Vec b) {
    return make([&](int i) { return a.lane[i] * b.lane[i]; });
  }
  static WW_INLINE Vec div(Vec a, Vec b) {
    return make([&](int i) { return a.lane[i] / b.lane[i]; });
  }
  static WW_INLINE Vec max(Vec a, Vec b) {
    return make([&](int i) { return a.lane[i] > b.lane[i] ? a.lane[i] : b.lane[i]; });
  }
  static WW_INLINE Vec min(Vec a, Vec b) {
    return make([&](int i) { return a.lane[i] < b.lane[i] ? a.lane[i] : b.lane[i]; });
  }
  static WW_INLINE Vec relu(Vec a) { return max(zero(), a); }
  static WW_INLINE Vec minimum(Vec a, Vec b) {
    return make([&](int i) { return smaller(a.lane[i], b.lane[i]); });
  }
  static WW_INLINE Vec maximum(Vec a, Vec b) {
    const Vec larger = max(b, a);
    return make([&](int i) { return b.lane[i] == b.lane[i] ? larger.lane[i] : b.lane[i]; });
  }
  static WW_INLINE Vec madd(Vec a, Vec b, Vec c) { return add(mul(a, b), c); }
  static WW_INLINE Vec intoExponent(Vec a) {
    using Bits = std::conditional_t<sizeof(Lane) == 4, std::uint32_t, std::uint64_t>;
    return make([&](int i) { return bitCast<Lane>(bitCast<Bits>(a.lane[i]) << (sizeof(Lane) == 4 ? 23 : 52)); });
  }
  static WW_INLINE Vec sumPairs(Vec a, Vec b) {
    const Vec both[] = {a, b};
    const auto laneAt = [&](int i) { return both[i / kLanes].lane[i % kLanes]; };
    return make([&](int i) { return laneAt(2 * i) + laneAt(2 * i + 1); });
  }
  template <int kDistance>
  static WW_INLINE Vec exchange(Vec a) {
    return make([&](int i) { return a.lane[i ^ kDistance]; });
  }
  static WW_INLINE Vec timesI(Vec z) {
    return make([&](int i) { return i % 2 ? z.lane[i - 1] : -z.lane[i + 1]; });
  }

  static WW_INLINE Vec bitAnd(Vec a, Vec b) {
    return make([&](int i) { return a.lane[i] & b.lane[i]; });
  }
  static WW_INLINE Vec bitOr(Vec a, Vec b) {
    return make([&](int i) { return a.lane[i] | b.lane[i]; });
  }
  static WW_INLINE Vec bitXor(Vec a, Vec b) {
    return make([&](int i) { return a.lane[i] ^ b.lane[i]; });
  }
  static WW_INLINE Vec shiftLeft(Vec a, int bits) {
    return make([&](int i) { return a.lane[i] << bits; });
  }
  static WW_INLINE Vec shiftRight(Vec a, int bits) {
    return make([&](int i) { return a.lane[i] >> bits; });
  }
  template <class Float = float>
  static WW_INLINE auto toFloats(Vec a) {
    return Simd<Float>::make([&](int i) { return static_cast<Float>(static_cast<std::int32_t>(a.lane[i])); });
  }
  template <class Float = float>
  static WW_INLINE auto asFloats(Vec a) {
    return bitCast<typename Simd<Float>::Vec>(a);
  }

  static WW_INLINE void transpose(Vec (&rows)[kLanes]) {
    Vec columns[kLanes];
    for (int j = 0; j < kLanes; ++j) columns[j] = make([&](int i) { return rows[i].lane[j]; });
    for (int j = 0; j < kLanes; ++j) rows[j] = columns[j];
  }
};

}  // namespace
}  // namespace warpweft
