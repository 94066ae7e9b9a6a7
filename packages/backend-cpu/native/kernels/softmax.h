// What attention does between its two products. See SoftmaxKernel.
#pragma once

#include <limits>

#include "../simd/simd.h"

namespace warpweft {
namespace {

// 2^r on [-1/2, 1/2], lowest power first.
template <class T>
struct Exp2Series;

// A minimax fit, with a relative error of 1.1e-7.
template <>
struct Exp2Series<float> {
  static constexpr int kDegree = 5;
  float terms[kDegree + 1] = {1, 0.693147004f, 0.240222424f, 0.0555073358f, 0.00967151299f, 0.00132647273f};
};

template <>
struct Exp2Series<double> {
  static constexpr int kDegree = 13;
  double terms[kDegree + 1] = {1};

  constexpr Exp2Series() {
    for (int i = 1; i <= kDegree; ++i) terms[i] = terms[i - 1] * 0.6931471805599453 / i;
  }
};

template <class T>
struct Softmax {
  using S = Simd<T>;
  using Vec = typename S::Vec;
  using Limits = std::numeric_limits<T>;
  static constexpr T kHidden = -Limits::infinity();
  // Of a query that has seen no key. It is finite, so that a hidden score less this is not NaN.
  static constexpr T kLeastMaximum = Limits::lowest();

  struct State {
    T maximum, total;

    T* sums() { return reinterpret_cast<T*>(this) + kSoftmaxHeaderBytes / sizeof(T); }
    static State& at(Plane states, Index row) { return *reinterpret_cast<State*>(rowOf<T>(states, row)); }
  };

  // e^x for x <= 0, as 2^n · 2^r. The least n has an exponent field of zeros, which makes the result exactly 0.
  static WW_INLINE Vec exp(Vec x) {
    constexpr T kLog2E = static_cast<T>(1.4426950408889634), kBias = Limits::max_exponent - 1;
    // Adding it rounds to an integer, and leaves that in the low bits with the exponent's bias.
    constexpr T kRounder = static_cast<T>(3ull << (Limits::digits - 2)) + kBias;
    constexpr Exp2Series<T> kSeries;
    x = S::max(S::splat(-kBias / kLog2E), x);
    const Vec rounded = S::madd(x, S::splat(kLog2E), S::splat(kRounder));
    const Vec r = S::madd(x, S::splat(kLog2E), S::sub(S::splat(kRounder), rounded));
    Vec power = S::splat(kSeries.terms[kSeries.kDegree]);
    WW_UNROLL(16)
    for (int i = kSeries.kDegree - 1; i >= 0; --i) power = S::madd(power, r, S::splat(kSeries.terms[i]));
    return S::mul(power, S::intoExponent(rounded));
  }

  static WW_INLINE T firstLane(Vec vector) {
    T lanes[S::kLanes];
    S::store(lanes, vector);
    return lanes[0];
  }

  template <auto kJoin, int kDistance = S::kLanes / 2>
  static WW_INLINE T acrossLanes(Vec vector) {
    if constexpr (kDistance == 0) {
      return firstLane(vector);
    } else {
      return acrossLanes<kJoin, kDistance / 2>(kJoin(vector, S::template exchange<kDistance>(vector)));
    }
  }

  static WW_INLINE void multiply(T* row, Index columns, Vec factor) {
    for (Index j = 0; j < columns; j += S::kLanes) S::store(row + j, S::mul(S::load(row + j), factor));
  }

  static void scale(Plane block, Index rows, Index columns, double factor) {
    for (Index i = 0; i < rows; ++i) multiply(rowOf<T>(block, i), columns, S::splat(static_cast<T>(factor)));
  }

  static WW_INLINE bool hides(std::uint8_t mask) { return mask == 0; }
  static WW_INLINE bool hides(T mask) { return mask == kHidden; }

  template <class Mask>
  static Index reach(Plane mask, Index rows, Index columns) {
    constexpr Index kRun = 32;
    Index reach = 0;
    for (Index i = mask.rowStride == 0 ? 1 : rows; i > 0 && reach < columns; --i) {
      const Mask* row = rowOf<Mask>(mask, i - 1);
      Index end = columns;
      for (; end - kRun >= reach; end -= kRun) {
        std::uint8_t shown = 0;
        for (Index j = end - kRun; j < end; ++j) shown |= !hides(row[j]);
        if (shown != 0) break;
      }
      while (end > reach && hides(row[end - 1])) --end;
      reach = end;
    }
    return reach;
  }

  template <class Mask>
  static void mask(Plane scores, Plane mask, Index rows, Index columns) {
    for (Index i = 0; i < rows; ++i) {
      T* score = rowOf<T>(scores, i);
      const Mask* row = rowOf<Mask>(mask, i);
      WW_INDEPENDENT
      for (Index j = 0; j < columns; ++j) {
        const T shown = std::is_same_v<Mask, T> ? score[j] + row[j] : score[j];
        score[j] = hides(row[j]) ? kHidden : shown;
      }
    }
  }

  // Two chains hide the latency.
  static WW_INLINE T largest(const T* row, Index columns, T least) {
    Vec even = S::splat(least), odd = even;
    Index j = 0;
    for (; j + S::kLanes < columns; j += 2 * S::kLanes) {
      even = S::max(even, S::load(row + j));
      odd = S::max(odd, S::load(row + j + S::kLanes));
    }
    if (j < columns) even = S::max(even, S::load(row + j));
    return acrossLanes<S::max>(S::max(even, odd));
  }

  // Each pass goes over all the rows, so that the processor overlaps one row's long chain with the next one's.
  static void advance(const SoftmaxStep& step) {
    const Index rows = step.rows, columns = step.columns;
    for (Index i = 0; i < rows; ++i) {
      T* row = rowOf<T>(step.scores, i);
      const Index end = roundUp(columns, S::kLanes);
      for (Index j = step.visible[i]; j < end; j += S::kLanes) S::store(row + j, S::splat(kHidden));
    }
    for (Index i = 0; i < rows; ++i) {
      State& state = State::at(step.states, i);
      const T before = step.isFirst ? kLeastMaximum : state.maximum;
      state.maximum = largest(rowOf<T>(step.scores, i), columns, before);
      if (step.isFirst) continue;
      const Vec fading = exp(S::splat(before - state.maximum));
      state.total *= firstLane(fading);
      multiply(state.sums(), step.valueWidth, fading);
    }
    for (Index i = 0; i < rows; ++i) {
      State& state = State::at(step.states, i);
      T* row = rowOf<T>(step.scores, i);
      const Vec maximum = S::splat(state.maximum);
      Vec total = S::zero();
      for (Index j = 0; j < columns; j += S::kLanes) {
        const Vec weight = exp(S::sub(S::load(row + j), maximum));
        S::store(row + j, weight);
        total = S::add(total, weight);
      }
      state.total = (step.isFirst ? 0 : state.total) + acrossLanes<S::add>(total);
    }
  }

  static void merge(Plane states, Plane others, Index rows, Index valueWidth) {
    for (Index i = 0; i < rows; ++i) {
      State &state = State::at(states, i), &other = State::at(others, i);
      const T maximum = state.maximum > other.maximum ? state.maximum : other.maximum;
      const Vec own = exp(S::splat(state.maximum - maximum)), added = exp(S::splat(other.maximum - maximum));
      state = {maximum, state.total * firstLane(own) + other.total * firstLane(added)};
      for (Index j = 0; j < valueWidth; j += S::kLanes) {
        S::store(state.sums() + j, S::madd(S::load(other.sums() + j), added, S::mul(S::load(state.sums() + j), own)));
      }
    }
  }

  static void normalize(Plane states, Index rows, Index valueWidth) {
    for (Index i = 0; i < rows; ++i) {
      State& state = State::at(states, i);
      if (state.total != 0) {
        multiply(state.sums(), valueWidth, S::splat(1 / state.total));
      } else {
        std::memset(state.sums(), 0, static_cast<std::size_t>(valueWidth) * sizeof(T));
      }
    }
  }

  static constexpr SoftmaxKernel kKernel{
      &scale, {&reach<std::uint8_t>, &mask<std::uint8_t>}, {&reach<T>, &mask<T>}, &advance, &merge, &normalize};
};

[[maybe_unused]] void addSoftmax(KernelSet& set) {
  set.softmax[0] = Softmax<float>::kKernel;
  set.softmax[1] = Softmax<double>::kKernel;
}

}  // namespace
}  // namespace warpweft
