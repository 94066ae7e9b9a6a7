// The instructions of a row program that are long or rare. They find the accumulator in memory, and so are compiled
// only once for each type.
#pragma once

#include "exp_log.h"

namespace warpweft {
namespace {

// An instruction on `count` elements in memory, with room for whole vectors. `position` is that of the first.
template <class Lane>
using Lanewise = void (*)(const RowInstruction&, Lane* values, Lane* operand, int count, Index position,
                          int positionStep);

template <class T, class Lane>
WW_NOINLINE void lanewise(const RowInstruction& instruction, Lane* lanes, Lane* operandLanes, int count, Index position,
                          int positionStep) {
  T *const values = reinterpret_cast<T*>(lanes), *const operand = reinterpret_cast<T*>(operandLanes);
  const auto binary = [=, isSplat = instruction.isSplat()](auto function) {
    if (isSplat) {
      const T b = *operand;
      for (int j = 0; j < count; ++j) values[j] = function(values[j], b, j);
    } else {
      WW_INDEPENDENT
      for (int j = 0; j < count; ++j) values[j] = function(values[j], operand[j], j);
    }
  };
  const RowOp op = instruction.op();
  if (op == RowOp::max) return binary([](T a, T b, int) { return larger(a, b); });
  if (op == RowOp::min) return binary([](T a, T b, int) { return smaller(a, b); });
  if (op == RowOp::locate) {
    constexpr auto kNowhere = static_cast<T>(std::numeric_limits<std::int32_t>::max());
    return binary([first = static_cast<T>(position), step = static_cast<T>(positionStep)](T a, T b, int j) {
      const T here = first + step * static_cast<T>(j);
      return a < b ? kNowhere : a != a ? here : b != b ? kNowhere : here;
    });
  }
  if constexpr (std::is_integral_v<T>) {
    const auto reduce = [=](auto function) {
      T total = *operand;
      for (int j = 0; j < count; ++j) total = function(total, values[j]);
      *operand = total;
    };
    const auto product = [](Lane a, Lane b) { return static_cast<T>(a * b); };
    if (op == RowOp::sub) return binary([](Lane a, Lane b, int) { return static_cast<T>(a - b); });
    if (op == RowOp::mul) return binary([=](T a, T b, int) { return product(a, b); });
    if (op == RowOp::reduceAdd) return reduce([](Lane a, Lane b) { return static_cast<T>(a + b); });
    if (op == RowOp::reduceMax) return reduce([](T a, T b) { return larger(a, b); });
    if (op == RowOp::reduceMin) return reduce([](T a, T b) { return smaller(a, b); });
    if (op == RowOp::square) {
      for (int j = 0; j < count; ++j) values[j] = product(values[j], values[j]);
    }
  } else {
    using S = Simd<T>;
    constexpr bool kIsSingle = std::is_same_v<T, float>;
    // In float64, each element may be a call to the C library.
    const int padded = kIsSingle ? (count + S::kLanes - 1) & -S::kLanes : count;
    const auto unary = [=](auto function) {
      for (int j = 0; j < padded; ++j) values[j] = function(values[j]);
    };
    if (op == RowOp::div) return binary([](T a, T b, int) { return a / b; });
    if (op == RowOp::log) return unary([](T x) { return logarithm(x); });
    if (op == RowOp::sqrt)
      return unary([](T x) {
        return static_cast<T>(kIsSingle ? ::sqrtf(static_cast<float>(x)) : ::sqrt(static_cast<double>(x)));
      });
    if (op == RowOp::abs) return unary([](T x) { return static_cast<T>(::fabs(static_cast<double>(x))); });
    if (op == RowOp::activate) {
      const Plane block{reinterpret_cast<std::byte*>(values), 0};
      return activate(block, 1, padded, instruction.activation, static_cast<T>(instruction.slope));
    }
    if constexpr (kIsSingle) {
      for (int j = 0; j < count; j += S::kLanes) S::store(values + j, exponential<S>(S::load(values + j)));
    } else {
      unary([](T x) { return ::exp(x); });
    }
  }
}

}  // namespace
}  // namespace warpweft
