// The microkernel that slides a small filter over one plane. Neighbouring rows of the result read mostly the same
// lines, so each vector is loaded once for all of them. See Call.
#pragma once

#include <utility>

#include "arithmetic.h"

namespace warpweft {
namespace {

template <class Lane>
struct StencilKernel {
  using S = Simd<Lane>;
  using Vec = typename S::Vec;
  // The sums, a weight for each row and one vector of cells leave a few registers free. Without those, clang spills.
  static constexpr int kMaxRows = sizeof(Vec) == 64 ? 5 : 3, kMaxVectors = sizeof(Vec) == 32 ? 3 : 4;

  template <int kRows, int kVectors>
  struct Tile {
    Vec sums[kRows][kVectors];

    // Adds line `y` of the cells to the rows from kFirst to kLast. It lies under line y - i of row i's filter.
    template <int kFirst, int kLast>
    WW_INLINE void addLine(const Call& call, const std::byte* cells, Index y) {
      const Lane* filter[kRows];
      for (int i = kFirst; i <= kLast; ++i) filter[i] = reinterpret_cast<const Lane*>(call.a + (y - i) * call.aPitch);
      cells += y * call.bPitch;
      Index k = 0;
      do {
        Vec weights[kRows];
        WW_UNROLL(5)
        for (int i = kFirst; i <= kLast; ++i) weights[i] = S::splat(filter[i][k]);
        WW_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) {
          const Vec under = S::load(reinterpret_cast<const Lane*>(cells) + v * S::kLanes);
          WW_UNROLL(5)
          for (int i = kFirst; i <= kLast; ++i) sums[i][v] = S::madd(weights[i], under, sums[i][v]);
        }
        cells += call.bPanel;
      } while (++k < call.depth);
    }

    // The rows join one by one, and leave in the same order.
    template <int... kRamp>
    WW_INLINE void addLines(const Call& call, const std::byte* cells, std::integer_sequence<int, kRamp...>) {
      (addLine<0, kRamp>(call, cells, kRamp), ...);
      for (Index y = kRows - 1; y < call.height; ++y) addLine<0, kRows - 1>(call, cells, y);
      (addLine<kRamp + 1, kRows - 1>(call, cells, call.height + kRamp), ...);
    }

    static WW_NOINLINE void slide(const Call& call, Index column, int lastLanes) {
      const std::byte* cells = call.b + column * Index{sizeof(Lane)};
      Tile tile;
      WW_UNROLL(5)
      for (int i = 0; i < kRows; ++i) {
        WW_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) tile.sums[i][v] = S::zero();
      }
      tile.addLines(call, cells, std::make_integer_sequence<int, kRows - 1>{});
      WW_UNROLL(5)
      for (int i = 0; i < kRows; ++i) {
        Lane* c = reinterpret_cast<Lane*>(call.c + i * call.cPitch) + column;
        WW_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) {
          if (v == kVectors - 1 && lastLanes < S::kLanes) {
            storeFirst<S>(c + v * S::kLanes, tile.sums[i][v], lastLanes);
          } else {
            S::store(c + v * S::kLanes, tile.sums[i][v]);
          }
        }
      }
    }
  };

  template <int kRows>
  static void slide(const Call& call) {
    constexpr decltype(&Tile<kRows, 1>::slide) kTiles[] = {&Tile<kRows, 1>::slide, &Tile<kRows, 2>::slide,
                                                           &Tile<kRows, 3>::slide, &Tile<kRows, kMaxVectors>::slide};
    for (Index column = 0; column < call.columns;) {
      const Index rest = call.columns - column, vectors = nextPart(ceilDiv(rest, S::kLanes), kMaxVectors);
      const Index lastLanes = rest - (vectors - 1) * S::kLanes;
      kTiles[vectors - 1](call, column, static_cast<int>(lastLanes < S::kLanes ? lastLanes : S::kLanes));
      column += vectors * S::kLanes;
    }
  }
};

template <class Lane, int... kRowsLessOne>
Microkernel stencilKernel(const char* arithmetic, const char* isa, std::integer_sequence<int, kRowsLessOne...>) {
  using Kernel = StencilKernel<Lane>;
  return microkernel<Plain<Lane>, Lane>(arithmetic, isa, Form::stencil, Kernel::kMaxVectors * Simd<Lane>::kLanes,
                                        &Kernel::template slide<kRowsLessOne + 1>...);
}

template <class Lane>
Microkernel stencilKernel(const char* arithmetic, const char* isa) {
  return stencilKernel<Lane>(arithmetic, isa, std::make_integer_sequence<int, StencilKernel<Lane>::kMaxRows>{});
}

}  // namespace
}  // namespace warpweft
