// The exponential and the logarithm of row programs. In float32 no step is fused, so that they give the same bits
// under every instruction set, and in src/wasm/kernels/exp-log.ts.
#pragma once

#include <limits>

#include "../simd/simd.h"
#include "activations.h"

namespace warpweft {
namespace {

template <class S, class = void>
constexpr bool kScalesAtOnce = false;
template <class S>
constexpr bool kScalesAtOnce<S, decltype(void(S::timesPowerOfTwo(S::zero(), S::zero())))> = true;

// For a whole n. Each half of it is a normal number's exponent, so only the second product can round.
template <class S>
WW_INLINE typename S::Vec timesPowerOfTwo(typename S::Vec value, typename S::Vec n) {
  if constexpr (kScalesAtOnce<S>) {
    return S::timesPowerOfTwo(value, n);
  } else {
    const auto rounder = S::splat(kRounder + 127);
    const auto half = S::add(S::mul(n, S::splat(0.5f)), rounder);
    const auto rest = S::add(S::sub(n, half), S::splat(2 * (kRounder + 127)));
    return S::mul(S::mul(value, S::intoExponent(half)), S::intoExponent(rest));
  }
}

// e^x = 2^n · (1 + r + r² · P(r)), where P is a minimax fit for |r| <= ln(2) / 2 with a relative error of 3e-9.
template <class S>
WW_INLINE typename S::Vec exponential(typename S::Vec x) {
  constexpr float kP[] = {0.49999994f, 0.166665196f, 0.0416683927f, 0.00836878084f, 0.00138144672f};
  x = S::min(S::splat(90), S::max(S::splat(-170), x));
  const auto n = S::sub(S::add(S::mul(x, S::splat(kLog2E)), S::splat(kRounder)), S::splat(kRounder));
  const auto r = S::sub(S::sub(x, S::mul(n, S::splat(kLn2High))), S::mul(n, S::splat(kLn2Low)));
  auto p = S::splat(kP[4]);
  WW_UNROLL(4)
  for (int i = 3; i >= 0; --i) p = S::add(S::mul(p, r), S::splat(kP[i]));
  return timesPowerOfTwo<S>(S::add(S::add(S::mul(S::mul(r, r), p), r), S::splat(1)), n);
}

// x = 2^n · (1 + f) with 1 + f in [√½, √2), and log(1 + f) = 2 · atanh(s) with s = f / (2 + f).
WW_INLINE float logarithm(float x) {
  constexpr float kAtanh[] = {2.0f / 3, 2.0f / 5, 2.0f / 7, 2.0f / 9};
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr std::uint32_t kRootOfHalf = 0x3f3504f3, kOne = 0x3f800000, kMantissa = 0x007fffff;
  const bool isSubnormal = x < 0x1p-126f;
  const std::uint32_t bits = bitCast<std::uint32_t>(x * (isSubnormal ? 0x1p23f : 1)) + (kOne - kRootOfHalf);
  const float n = static_cast<float>(static_cast<std::int32_t>(bits >> 23)) - (isSubnormal ? 150.0f : 127.0f);
  const float f = bitCast<float>((bits & kMantissa) + kRootOfHalf) - 1;
  const float s = f / (2 + f), z = s * s;
  const float value = n * kLn2High + (f - (s * (f - z * polynomial(z, kAtanh)) - n * kLn2Low));
  const float ofPositive = x < kInfinity ? value : x;
  const float ofRest = x == 0 ? -kInfinity : std::numeric_limits<float>::quiet_NaN();
  return x > 0 ? ofPositive : ofRest;
}
WW_INLINE double logarithm(double x) { return ::log(x); }

}  // namespace
}  // namespace warpweft
