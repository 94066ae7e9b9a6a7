// The dot kernel where k is a few vectors, as a head of attention is. Adding up each sum's lanes would then take longer
// than the multiplying, so a vector's worth of neighbouring columns are added up together, pair by pair.
#pragma once

#include "arithmetic.h"

namespace warpweft {
namespace {

template <class Arithmetic, class Rhs, int kRows>
struct ShortDot {
  using S = Simd<float>;
  using Vec = typename S::Vec;
  // How many columns ahead b is drawn into the cache, whatever its pitch. Chosen on AMD Zen 4.
  static constexpr Index kLookahead = 32;

  Vec sums[kRows][2];

  template <class Load>
  WW_INLINE void step(const float* const (&a)[kRows], const Rhs* left, const Rhs* right, Index k, Load load) {
    const Vec columns[2] = {load(left + k), load(right + k)};
    WW_UNROLL(4)
    for (int i = 0; i < kRows; ++i) {
      const Vec row = load(a[i] + k);
      for (int j = 0; j < 2; ++j) sums[i][j] = Arithmetic::madd(row, columns[j], sums[i][j]);
    }
  }

  // In the order of the addresses. The processor's own prefetcher loses a stream whose lines are first asked for out of
  // order, as the loads of two columns would, and memory is then less than half as fast.
  static WW_INLINE void prefetchFor(const Call& call, Index column) {
    const std::uintptr_t own = addressOf(call.b, (column + kLookahead) * call.bPitch);
    std::uintptr_t ahead = call.ahead.address + column * call.ahead.panelStep;
    for (Index byte = 0; byte < call.depth * Index{sizeof(Rhs)}; byte += kCacheLineBytes, ahead += call.ahead.step) {
      prefetch<CacheLevel::second>(own + byte);
      prefetch<CacheLevel::second>(ahead);
    }
  }

  // A last column that has no neighbour is taken twice.
  WW_INLINE void accumulate(const Call& call, const float* const (&a)[kRows], Index column) {
    const Index depth = call.depth, pitch = call.bPitch;
    const auto* left = reinterpret_cast<const Rhs*>(call.b + column * pitch);
    const auto* right = column + 1 < call.columns ? reinterpret_cast<const Rhs*>(call.b + (column + 1) * pitch) : left;
    const auto whole = [](const auto* source) { return S::load(source); };
    for (int j = 0; j < 2; ++j) prefetchFor(call, column + j);
    Index k = 0;
    for (; k + S::kLanes <= depth; k += S::kLanes) step(a, left, right, k, whole);
    if (k == depth) return;
    step(a, left, right, k, [&](const auto* source) { return loadFirst<S>(source, static_cast<int>(depth - k)); });
  }

  template <int kCount>
  static WW_INLINE Vec addUp(const Vec* pairs) {
    if constexpr (kCount == 1) {
      return *pairs;
    } else {
      return S::sumPairs(addUp<kCount / 2>(pairs), addUp<kCount / 2>(pairs + kCount / 2));
    }
  }

  static WW_NOINLINE void multiply(const Call& call) {
    const float* a[kRows];
    for (int i = 0; i < kRows; ++i) a[i] = reinterpret_cast<const float*>(call.a + i * call.aPitch);
    for (Index column = 0; column < call.columns; column += S::kLanes) {
      const int count = static_cast<int>(Range{0, call.columns}.chunk(column, S::kLanes).size());
      Vec pairs[kRows][S::kLanes / 2];
      WW_UNROLL(1)
      for (int j = 0; j < S::kLanes; j += 2) {
        ShortDot tile;
        WW_UNROLL(4)
        for (int i = 0; i < kRows; ++i) tile.sums[i][0] = tile.sums[i][1] = S::zero();
        if (j < count) tile.accumulate(call, a, column + j);
        WW_UNROLL(4)
        for (int i = 0; i < kRows; ++i) pairs[i][j / 2] = S::sumPairs(tile.sums[i][0], tile.sums[i][1]);
      }
      WW_UNROLL(1)
      for (int i = 0; i < kRows; ++i) {
        float* c = reinterpret_cast<float*>(call.c + i * call.cPitch) + column;
        Vec sums = addUp<S::kLanes / 2>(pairs[i]);
        if (call.update != Update::overwrite) sums = S::add(loadFirst<S>(c, count), sums);
        count == S::kLanes ? S::store(c, sums) : storeFirst<S>(c, sums, count);
      }
    }
  }
};

}  // namespace
}  // namespace warpweft
