// The activations. In float32 they are branch-free scalar code, which the compiler vectorises and which gives
// the same bits under every instruction set. Each keeps its relative accuracy far into the tails, and NaN stays NaN.
#pragma once

#include <math.h>

#include "scalar.h"

namespace warpweft {
namespace {

template <class T>
WW_INLINE T magnitude(T x) {
  return x < 0 ? -x : x;
}

template <std::size_t kCount>
WW_INLINE float polynomial(float x, const float (&coefficients)[kCount]) {
  float value = coefficients[kCount - 1];
  WW_UNROLL(16)
  for (std::size_t i = kCount - 1; i > 0; --i) value = value * x + coefficients[i - 1];
  return value;
}

constexpr float kRounder = 0x1.8p23f;  // adding it rounds to an integer
constexpr float kLog2E = 1.44269504f;
constexpr float kLn2High = 0.693359375f, kLn2Low = -2.12194440e-4f;  // the first multiplies exactly

// e^x = 2^exponent · (1 + fraction)
struct Exponential {
  std::uint32_t exponent;  // two's complement
  float fraction;

  explicit WW_INLINE Exponential(float x) {
    constexpr float kTaylor[] = {1.0f / 2, 1.0f / 6, 1.0f / 24, 1.0f / 120, 1.0f / 720, 1.0f / 5040};
    const float rounded = x * kLog2E + kRounder;
    const float n = rounded - kRounder;
    const float r = x - n * kLn2High - n * kLn2Low;
    exponent = bitCast<std::uint32_t>(rounded) - bitCast<std::uint32_t>(kRounder);
    fraction = r + r * r * polynomial(r, kTaylor);
  }

  WW_INLINE float powerOfTwo(std::uint32_t added = 0) const { return bitCast<float>((exponent + added + 127) << 23); }
};

// For x <= 0. It scales in two steps, so that it can end in the subnormals.
WW_INLINE float expOfNegative(float x) {
  const Exponential e(x < -110 ? -110 : x);
  return (1 + e.fraction) * e.powerOfTwo(64) * 0x1p-64f;
}
WW_INLINE double expOfNegative(double x) { return ::exp(x); }

WW_INLINE float hyperbolicTangent(float x) {
  const Exponential e(magnitude(x) > 10 ? 20 : 2 * magnitude(x));
  const float lessOne = e.powerOfTwo() * e.fraction + (e.powerOfTwo() - 1);
  const float value = lessOne / (lessOne + 2);
  return x < 0 ? -value : value;
}
WW_INLINE double hyperbolicTangent(double x) { return ::tanh(x); }

// The standard normal distribution. Its tail is e^(-x²/2) · t · Q(t) with t = 1 / (1 + 9|x|/32), where Q is a
// least-squares fit on Chebyshev nodes for |x| <= 15, with a relative error of 8e-8.
WW_INLINE float normalCdf(float x) {
  constexpr float kQ[] = {0.11218971f,  0.112436153f,  0.101652011f,   0.0912605226f, 0.0541958772f,
                          0.020973498f, 0.0665263459f, -0.0820092037f, 0.0227751266f};
  const float t = 1 / (1 + 0.28125f * magnitude(x));
  const float tail = t * polynomial(t, kQ) * expOfNegative(-0.5f * x * x);
  return x < 0 ? tail : 1 - tail;
}
WW_INLINE double normalCdf(double x) { return 0.5 * ::erfc(x * -0.70710678118654752); }

template <class T>
WW_INLINE T sigmoid(T x) {
  const T e = expOfNegative(-magnitude(x));
  return (x < 0 ? e : 1) / (1 + e);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
template <class T>
WW_INLINE T geluTanh(T x) {
  return x * sigmoid(static_cast<T>(1.5957691216057308) * (x + static_cast<T>(0.044715) * x * x * x));
}

template <class T>
WW_INLINE T relu(T x) {
  if constexpr (std::is_integral_v<T>) return static_cast<std::make_signed_t<T>>(x) < 0 ? 0 : x;
  return x < 0 ? 0 : x;
}

template <class T>
WW_INLINE T relu6(T x) {
  return x > 6 ? 6 : relu(x);
}

template <class T>
WW_INLINE T hardSigmoid(T x) {
  return relu6(x + 3) / 6;
}

// Where the block lies. Its rows are contiguous.
template <class T>
WW_NOINLINE void activate(Plane block, Index rows, Index columns, Activation activation, T slope) {
  const auto apply = [=](auto function) {
    for (Index row = 0; row < rows; ++row) {
      T* values = rowOf<T>(block, row);
      for (Index j = 0; j < columns; ++j) values[j] = function(values[j]);
    }
  };
  switch (activation) {
    case Activation::none:
      return;
    case Activation::relu:
      return apply([](T x) { return relu(x); });
    case Activation::relu6:
      return apply([](T x) { return relu6(x); });
    case Activation::leakyRelu:
      return apply([slope](T x) { return x < 0 ? slope * x : x; });
    case Activation::hardsigmoid:
      return apply([](T x) { return hardSigmoid(x); });
    case Activation::hardswish:
      return apply([](T x) { return x * hardSigmoid(x); });
    case Activation::gelu:
      return apply([](T x) { return x * normalCdf(x); });
    case Activation::geluTanh:
      return apply([](T x) { return geluTanh(x); });
    case Activation::silu:
      return apply([](T x) { return x * sigmoid(x); });
    case Activation::sigmoid:
      return apply([](T x) { return sigmoid(x); });
    case Activation::tanh:
      return apply([](T x) { return hyperbolicTangent(x); });
  }
}

}  // namespace
}  // namespace warpweft
