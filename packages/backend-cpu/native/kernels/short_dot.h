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
  // How many columns ahead b is drawn into the first-level cache, whatever its pitch.
  static constexpr Index kLookahead = 16;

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

  // A last column that has no neighbour is taken twice.
  WW_INLINE void accumulate(const Call& call, const float* const (&a)[kRows], Index column) {
    constexpr Index kLine = kCacheLineBytes / sizeof(Rhs);
    const Index depth = call.depth, pitch = call.bPitch;
    const auto* left = reinterpret_cast<const Rhs*>(call.b + column * pitch);
    const auto* right = column + 1 < call.columns ? reinterpret_cast<const Rhs*>(call.b + (column + 1) * pitch) : left;
    const auto whole = [](const auto* source) { return S::load(source); };
    std::uintptr_t ahead = call.ahead.address + column * call.ahead.panelStep;
    Index k = 0;
    for (; k + kLine <= depth; k += kLine, ahead += call.ahead.step) {
      prefetch<CacheLevel::first>(addressOf(left + k, kLookahead * pitch));
      prefetch<CacheLevel::first>(addressOf(right + k, kLookahead * pitch));
      prefetch<CacheLevel::second>(ahead);
      prefetch<CacheLevel::second>(ahead + call.ahead.panelStep);
      WW_UNROLL(2)
      for (Index lane = 0; lane < kLine; lane += S::kLanes) step(a, left, right, k + lane, whole);
    }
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
