// The epilogue, on sums that are still in the first-level cache. See Finishing.
#pragma once

#include "activations.h"

namespace warpweft {
namespace {

// A complex element is `kParts` lanes of `Lane`. The factors are real, so only the bias has to tell them apart.
template <class Lane, int kParts>
struct Finisher {
  static WW_INLINE Lane factor(double value) {
    if constexpr (std::is_integral_v<Lane>) return static_cast<Lane>(saturate<std::int64_t>(value));
    return static_cast<Lane>(value);
  }

  static WW_INLINE Lane* lanesOf(const Plane& plane, Index row) { return rowOf<Lane>(plane, row * kParts); }

  template <class BiasAt, class Last>
  static WW_INLINE void combineRow(const Finishing& block, const Scaling& scaling, Index row, BiasAt biasAt,
                                   Last last) {
    const Lane alpha = factor(scaling.alpha), beta = factor(scaling.beta);
    const Index lanes = block.columns * kParts;
    const Lane* sums = lanesOf(block.sums, row);
    Lane* target = lanesOf(block.target, row);
    if (block.addend.data) {
      const Lane* addend = lanesOf(block.addend, row);
      WW_INDEPENDENT
      for (Index j = 0; j < lanes; ++j) target[j] = last(alpha * sums[j] + biasAt(j) + beta * addend[j]);
    } else {
      WW_INDEPENDENT
      for (Index j = 0; j < lanes; ++j) target[j] = last(alpha * sums[j] + biasAt(j));
    }
  }

  template <class Last>
  static void combine(const Finishing& block, const Scaling& scaling, Last last) {
    // Adding -0 changes nothing, not even a zero's sign.
    const Lane nothing[2] = {static_cast<Lane>(-0.0), static_cast<Lane>(-0.0)};
    for (Index row = 0; row < block.rows; ++row) {
      const Lane* bias = block.bias.data ? lanesOf(block.bias, row) : nothing;
      if (block.bias.data && block.bias.columnStride != 0) {
        combineRow(
            block, scaling, row, [bias](Index j) { return bias[j]; }, last);
      } else {
        const Lane even = bias[0], odd = bias[kParts - 1];
        combineRow(
            block, scaling, row, [=](Index j) { return kParts == 2 && j % 2 ? odd : even; }, last);
      }
    }
  }

  static void finish(const Finishing& block, const Scaling& scaling) {
    if constexpr (kParts == 1) {
      if (scaling.activation == Activation::relu) return combine(block, scaling, [](Lane x) { return relu(x); });
    }
    if (block.sums.data) combine(block, scaling, [](Lane x) { return x; });
    if constexpr (std::is_floating_point_v<Lane> && kParts == 1)
      activate(block.target, block.rows, block.columns, scaling.activation, factor(scaling.slope));
  }
};

template <class Sum, class Real>
void scale(Plane sums, Plane factors, Index rows, Index columns) {
  const auto times = [](Sum sum, Real factor) { return bitCast<Sum>(static_cast<Real>(sum) * factor); };
  for (Index row = 0; row < rows; ++row) {
    Sum* values = rowOf<Sum>(sums, row);
    const Real *each = rowOf<Real>(factors, row), first = each[0];
    if (factors.columnStride == 0) {
      for (Index j = 0; j < columns; ++j) values[j] = times(values[j], first);
    } else {
      WW_INDEPENDENT
      for (Index j = 0; j < columns; ++j) values[j] = times(values[j], each[j]);
    }
  }
}

template <class Real, class Bits>
bool allFinite(Plane block, Index rows, Index columns) {
  Bits seen = 0;
  for (Index row = 0; row < rows; ++row) {
    const Real* values = rowOf<Real>(block, row);
    for (Index j = 0; j < columns; ++j) seen |= bitCast<Bits>(values[j] - values[j]);  // +0, or NaN
  }
  return seen == 0;
}

[[maybe_unused]] void addFinishers(KernelSet& set) {
  set.finishes[kIndexOf<float>] = &Finisher<float, 1>::finish;
  set.finishes[kIndexOf<double>] = &Finisher<double, 1>::finish;
  set.finishes[kIndexOf<Complex<float>>] = &Finisher<float, 2>::finish;
  set.finishes[kIndexOf<Complex<double>>] = &Finisher<double, 2>::finish;
  set.finishes[kIndexOf<std::uint32_t>] = &Finisher<std::uint32_t, 1>::finish;
  set.finishes[kIndexOf<std::uint64_t>] = &Finisher<std::uint64_t, 1>::finish;
  set.scales[kIndexOf<float>] = &scale<float, float>;
  set.scales[kIndexOf<double>] = &scale<double, double>;
  set.scales[kIndexOf<std::int32_t>] = &scale<std::int32_t, float>;
  set.scales[kIndexOf<std::uint32_t>] = &scale<std::uint32_t, float>;
  set.allFinite[kIndexOf<float>] = &allFinite<float, std::uint32_t>;
  set.allFinite[kIndexOf<double>] = &allFinite<double, std::uint64_t>;
}

}  // namespace
}  // namespace warpweft
