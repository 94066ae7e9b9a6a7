// The element types, and conversion between them one value at a time. Branch-free, so that loops over it vectorise.
//
// Everything under kernels/ and simd/ has internal linkage: each file under isa/ compiles its own copy with its own
// flags, and the linker must never substitute one for another.
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>

#include "../core/kernel_set.h"

namespace warpweft {
namespace {

template <class To, class From>
WW_INLINE To bitCast(From value) {
  To result;
  std::memcpy(&result, &value, sizeof result);
  return result;
}

// `kOverflow` is the magnitude that overflow gives: infinity, or the largest number in a format without one.
template <class Bits, int kMantissa, int kBias, unsigned kOverflow, bool kInfinite>
struct Minifloat {
  static constexpr int kSignShift = 32 - 8 * sizeof(Bits);
  static constexpr int kDropped = 23 - kMantissa;
  static constexpr std::uint32_t kMagnitudes = (1u << (31 - kSignShift)) - 1;
  static constexpr std::uint32_t kRebias = (127u - kBias) << 23;
  // A float whose last place is that of this format's subnormals.
  static constexpr std::uint32_t kSubnormalAnchor = kRebias + ((kDropped + 1u) << 23);

  Bits bits;

  WW_INLINE float widen() const {
    if constexpr (kBias == 127) return bitCast<float>(std::uint32_t{bits} << kSignShift);
    const std::uint32_t magnitude = bits & kMagnitudes;
    const float subnormal = bitCast<float>(kSubnormalAnchor + magnitude) - bitCast<float>(kSubnormalAnchor);
    std::uint32_t wide = magnitude >> kMantissa ? (magnitude << kDropped) + kRebias : bitCast<std::uint32_t>(subnormal);
    wide = kInfinite && magnitude == kOverflow ? 0x7f800000u : wide;
    wide = magnitude > kOverflow ? 0x7fc00000u : wide;
    return bitCast<float>(wide | ((bits & ~kMagnitudes) << kSignShift));
  }

  // To nearest, ties to even.
  static WW_INLINE Minifloat narrow(float value) { return {static_cast<Bits>(codeOf(value))}; }

  static WW_INLINE std::uint32_t codeOf(float value) {
    const std::uint32_t wide = bitCast<std::uint32_t>(value) & 0x7fffffffu;
    const std::uint32_t sign = (bitCast<std::uint32_t>(value) ^ wide) >> kSignShift;
    std::uint32_t magnitude = (wide - kRebias + (1u << (kDropped - 1)) - 1 + ((wide >> kDropped) & 1)) >> kDropped;
    if constexpr (kBias != 127) {
      const float anchored = bitCast<float>(wide) + bitCast<float>(kSubnormalAnchor);
      magnitude = wide < kRebias + (1u << 23) ? bitCast<std::uint32_t>(anchored) - kSubnormalAnchor : magnitude;
    }
    magnitude = magnitude < kOverflow ? magnitude : kOverflow;
    magnitude = wide > 0x7f800000u ? (kInfinite ? kOverflow | 1u << (kMantissa - 1) : kMagnitudes) : magnitude;
    return sign | magnitude;
  }
};

using Half = Minifloat<std::uint16_t, 10, 15, 0x7c00, true>;
using BFloat = Minifloat<std::uint16_t, 7, 127, 0x7f80, true>;
using E4M3 = Minifloat<std::uint8_t, 3, 7, 0x7e, false>;
using E5M2 = Minifloat<std::uint8_t, 2, 15, 0x7c, true>;

template <class Part>
struct Complex {
  Part re, im;
};

struct Bool {
  std::uint8_t bits;
};

template <class... Types>
struct TypeList {};

// In the order of DType.
using ElementTypes =
    TypeList<double, float, Half, BFloat, E4M3, E5M2, Complex<float>, Complex<double>, std::int8_t, std::int16_t,
             std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Bool>;

template <class T, class First, class... Rest>
constexpr int indexIn(TypeList<First, Rest...>) {
  if constexpr (std::is_same_v<T, First>) {
    return 0;
  } else {
    return 1 + indexIn<T>(TypeList<Rest...>{});
  }
}

template <class T>
constexpr int kIndexOf = indexIn<T>(ElementTypes{});
template <class T>
constexpr DType kDTypeOf = static_cast<DType>(kIndexOf<T>);
template <class T>
constexpr bool kIsMinifloat = kDTypeOf<T> >= DType::float16&& kDTypeOf<T> <= DType::float8_e5m2;

// Truncates, and leaves a 1 in the last place if that lost anything. A second rounding, to a type at least two bits
// narrower, then gives what a single rounding would.
WW_INLINE float roundToOdd(double value) {
  const float nearest = static_cast<float>(value);
  if (nearest == value || value != value) return nearest;
  const bool isTooLarge = value > 0 ? nearest > value : nearest < value;
  return bitCast<float>((bitCast<std::uint32_t>(nearest) - isTooLarge) | 1);
}

template <class Integer>
WW_INLINE double roundIntegerToOdd(Integer value) {
  constexpr Integer kDropped = 0x7ff;  // all that a double can lack of a 64-bit integer
  const double nearest = static_cast<double>(value);
  if (nearest < 0x1p53 && nearest > -0x1p53) return nearest;
  return static_cast<double>((value & ~kDropped) | (value & kDropped ? kDropped + 1 : 0));
}

template <class Integer>
WW_INLINE Integer saturate(double value) {
  using Unsigned = std::make_unsigned_t<Integer>;
  constexpr auto kMax = static_cast<Integer>(static_cast<Unsigned>(-1) >> (std::is_signed_v<Integer> ? 1 : 0));
  constexpr auto kMin = static_cast<Integer>(~kMax);
  if (value != value) return 0;
  if (value >= static_cast<double>(kMax)) return kMax;
  return value <= static_cast<double>(kMin) ? kMin : static_cast<Integer>(value);
}

// The same with no branch and no float64, for an integer that an int32 holds.
template <class Integer>
WW_INLINE std::int32_t saturateSingle(float value) {
  constexpr auto kMin = static_cast<float>(std::numeric_limits<Integer>::min());
  constexpr auto kMax = std::numeric_limits<Integer>::max();
  constexpr float kLargest = sizeof(Integer) < 4 ? static_cast<float>(kMax) : 0x1.fffffep30f;
  const float number = value == value ? value : 0, raised = number > kMin ? number : kMin;
  const auto whole = static_cast<std::int32_t>(raised < kLargest ? raised : kLargest);
  return sizeof(Integer) == 4 && value > kLargest ? kMax : whole;
}

// The contract's cast: floats round once, integers wrap, and floats truncate and saturate into integers.
template <class To, class From>
WW_INLINE To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsMinifloat<From>) {
    return convert<To>(value.widen());
  } else if constexpr (std::is_same_v<From, Bool>) {
    return convert<To>(static_cast<std::uint8_t>(value.bits != 0));
  } else if constexpr (isComplex(kDTypeOf<From>)) {
    return {convert<decltype(To::re)>(value.re), convert<decltype(To::re)>(value.im)};
  } else if constexpr (isComplex(kDTypeOf<To>)) {
    return {convert<decltype(To::re)>(value), 0};
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {value != 0};
  } else if constexpr (kIsMinifloat<To> && std::is_same_v<From, float>) {
    return To::narrow(value);
  } else if constexpr (kIsMinifloat<To> && std::is_same_v<From, double>) {
    return To::narrow(roundToOdd(value));
  } else if constexpr (kIsMinifloat<To>) {
    return convert<To>(roundIntegerToOdd(value));
  } else if constexpr (std::is_same_v<From, float> && std::is_integral_v<To> && std::numeric_limits<To>::digits < 32) {
    return static_cast<To>(saturateSingle<To>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

// NaN where either is.
template <class T>
WW_INLINE T larger(T a, T b) {
  const T ordered = a < b ? b : a;
  return b != b ? b : ordered;
}

template <class T>
WW_INLINE T smaller(T a, T b) {
  const T ordered = b < a ? b : a;
  return b != b ? b : ordered;
}

template <class T>
WW_INLINE T* rowOf(const Plane& plane, Index row) {
  return reinterpret_cast<T*>(plane.data) + row * plane.rowStride;
}

template <class From, class To>
WW_NOINLINE void moveScalars(Plane from, Plane to, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const From* source = rowOf<From>(from, row);
    To* target = rowOf<To>(to, row);
    WW_UNROLL(4)
    for (Index j = 0; j < columns; ++j) target[j * to.columnStride] = convert<To>(source[j * from.columnStride]);
  }
}

}  // namespace
}  // namespace warpweft
