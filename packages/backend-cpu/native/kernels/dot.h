// The microkernel for a few rows of a against a b whose columns are contiguous: vectors run along k, so b streams
// from where it lies, with no packing. See Call.
#pragma once

#include "short_dot.h"

namespace warpweft {
namespace {

template <class Arithmetic, class Rhs>
struct DotKernel {
  using Lane = typename Arithmetic::Lane;
  using S = Simd<Lane>;
  using Vec = typename S::Vec;

  // The types that attention's keys have.
  static constexpr bool kHasShortPath = std::is_same_v<Lane, float> && sizeof(Rhs) > 1;
  static constexpr Index kShortDepth = 256;

  template <int kRows, int kColumns>
  struct Tile {
    const Lane* a[kRows];
    const Rhs* b[kColumns];
    Vec sums[kRows][kColumns];

    template <class Load>
    WW_INLINE void step(Index k, Load load) {
      // The shorter side stays in registers, and the other passes through one.
      constexpr bool kHoldsRows = kRows < kColumns;
      constexpr int kHeld = kHoldsRows ? kRows : kColumns;
      Vec held[kHeld];
      WW_UNROLL(4)
      for (int p = 0; p < kHeld; ++p) held[p] = kHoldsRows ? load(a[p] + k) : load(b[p] + k);
      WW_UNROLL(8)
      for (int q = 0; q < kRows + kColumns - kHeld; ++q) {
        const Vec passing = kHoldsRows ? load(b[q] + k) : load(a[q] + k);
        WW_UNROLL(4)
        for (int p = 0; p < kHeld; ++p) {
          Vec& sum = kHoldsRows ? sums[p][q] : sums[q][p];
          sum = Arithmetic::madd(held[p], passing, sum);
        }
      }
    }

    // Prefetches by columns where the other kernels do by panels, and takes a step for each cache line of b.
    WW_INLINE void accumulate(Index depth, Ahead ahead) {
      constexpr Index kLine = kCacheLineBytes / sizeof(Rhs);
      const auto whole = [](const auto* source) { return S::load(source); };
      Index k = 0;
      for (; k + kLine <= depth; k += kLine, ahead.address += ahead.step) {
        for (int j = 0; j < kColumns; ++j) prefetch<CacheLevel::second>(ahead.address + j * ahead.panelStep);
        WW_UNROLL(1)
        for (Index lane = 0; lane < kLine; lane += S::kLanes) step(k + lane, whole);
      }
      WW_UNROLL(1)
      for (; k + S::kLanes <= depth; k += S::kLanes) step(k, whole);
      if (k < depth) step(k, [&](const auto* source) { return loadFirst<S>(source, static_cast<int>(depth - k)); });
    }

    // The tile's columns are `spacing` apart.
    static WW_NOINLINE void multiply(const Call& call, Index column, Index spacing) {
      Tile tile;
      WW_UNROLL(4)
      for (int i = 0; i < kRows; ++i) {
        tile.a[i] = reinterpret_cast<const Lane*>(call.a + i * call.aPitch);
        WW_UNROLL(8)
        for (int j = 0; j < kColumns; ++j) tile.sums[i][j] = S::zero();
      }
      for (int j = 0; j < kColumns; ++j)
        tile.b[j] = reinterpret_cast<const Rhs*>(call.b + (column + j * spacing) * call.bPitch);
      Ahead ahead = call.ahead;
      ahead.address += column * ahead.panelStep;
      ahead.panelStep *= spacing;
      tile.accumulate(call.depth, ahead);
      // Through memory, so that one copy of the code adds up the lanes of them all.
      Lane lanes[kRows * kColumns][S::kLanes];
      WW_UNROLL(12)
      for (int at = 0; at < kRows * kColumns; ++at) S::store(lanes[at], tile.sums[at / kColumns][at % kColumns]);
      WW_UNROLL(1)
      for (int i = 0; i < kRows; ++i) {
        Lane* c = reinterpret_cast<Lane*>(call.c + i * call.cPitch) + column;
        WW_UNROLL(1)
        for (int j = 0; j < kColumns; ++j, c += spacing)
          *c = (call.update == Update::overwrite ? 0 : *c) + sumLanes<Lane>(S::load(lanes[i * kColumns + j]));
      }
    }
  };

  template <int kRows, int kColumns>
  static void multiply(const Call& call) {
    if constexpr (kHasShortPath) {
      if (call.depth <= kShortDepth) return ShortDot<Arithmetic, Rhs, kRows>::multiply(call);
    }
    // Each column of a tile follows the same one of the tile before. A dense b is so read as a few unbroken streams,
    // which the processor prefetches better than many short ones.
    const Index tiles = call.columns / kColumns;
    for (Index column = 0; column < tiles; ++column) Tile<kRows, kColumns>::multiply(call, column, tiles);
    for (Index column = tiles * kColumns; column < call.columns; ++column) Tile<kRows, 1>::multiply(call, column, 0);
  }
};

// Every tile has 12 sums or fewer, which fits 16 registers, and a width that divides nr. One row takes only 6
// columns: where b's pitch is a power of two, they and a then fit one set of an 8-way cache.
template <class Arithmetic, class Rhs = typename Arithmetic::Lane>
Microkernel dotKernel(const char* arithmetic, const char* isa) {
  using Kernel = DotKernel<Arithmetic, Rhs>;
  return microkernel<Arithmetic, Rhs>(arithmetic, isa, Form::dot, 24, &Kernel::template multiply<1, 6>,
                                      &Kernel::template multiply<2, 4>, &Kernel::template multiply<3, 3>,
                                      &Kernel::template multiply<4, 3>);
}

}  // namespace
}  // namespace warpweft
