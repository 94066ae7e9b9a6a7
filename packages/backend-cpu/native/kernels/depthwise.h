// Depthwise convolution with vectors along the channels. See DepthwiseCall.
#pragma once

#include "epilogue.h"

namespace warpweft {
namespace {

template <class Arithmetic>
struct DepthwiseKernel {
  using Lane = typename Arithmetic::Lane;
  using S = Simd<Lane>;
  using Vec = typename S::Vec;
  // With 4 vectors each, their sums fill the registers.
  static constexpr int kMaxRows = sizeof(Vec) == 64 ? 6 : 3;
  // Their weights stay in the first-level cache, beside the cells that the next pixels share. Chosen on AMD Zen 3, as
  // is the distance of the prefetch.
  static constexpr Index kColumnsAtOnce = 192, kRowsAhead = 6;

  // Pixels that share each weight. A ragged tile is one vector, of `lanes` channels.
  template <int kRows, int kVectors, bool kRagged>
  static WW_INLINE void tile(const DepthwiseCall& call, Index row, Index column, int lanes) {
    const auto load = [&](const Lane* values, int v) {
      return kRagged ? loadFirst<S>(values + column, lanes) : S::load(values + column + v * S::kLanes);
    };
    Vec sums[kRows][kVectors];
    WW_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      for (int v = 0; v < kVectors; ++v) sums[i][v] = S::zero();
    }
    const std::byte* const* cells = call.cells + row;
    const Lane* weights = rowOf<Lane>(call.weights, 0);
    Index tapsLeft = call.taps;
    do {
      Vec factors[kVectors];
      for (int v = 0; v < kVectors; ++v) factors[v] = load(weights, v);
      WW_UNROLL(8)
      for (int i = 0; i < kRows; ++i) {
        const Lane* cell = reinterpret_cast<const Lane*>(cells[i]);
        for (int v = 0; v < kVectors; ++v) sums[i][v] = Arithmetic::madd(factors[v], load(cell, v), sums[i][v]);
      }
      cells += kMaxDepthwiseRows;
      weights += call.weights.rowStride;
    } while (--tapsLeft > 0);

    Plane target = call.sums.at(row, column, sizeof(Lane));
    if constexpr (std::is_same_v<Lane, float>) {
      if (call.epilogue) target = applyEpilogue<kRagged>(sums, *call.epilogue, row, column, lanes);
    }
    Lane* to = rowOf<Lane>(target, 0);
    WW_UNROLL(8)
    for (int i = 0; i < kRows; ++i, to += target.rowStride) {
      for (Index byte = 0; byte < kVectors * Index{sizeof(Vec)}; byte += kCacheLineBytes)
        prefetch<CacheLevel::first>(addressOf(to, kRowsAhead * target.rowStride * Index{sizeof(Lane)} + byte));
      if (kRagged && lanes < S::kLanes) {
        storeFirst<S>(to, sums[i][0], lanes);
      } else {
        for (int v = 0; v < kVectors; ++v) S::store(to + v * S::kLanes, sums[i][v]);
      }
    }
  }

  template <int kRows>
  static WW_NOINLINE void acrossChannels(const DepthwiseCall& call, Index row, Range columns) {
    Index j = columns.begin;
    for (; j + 4 * S::kLanes <= columns.end; j += 4 * S::kLanes) tile<kRows, 4, false>(call, row, j, 0);
    for (; j + 2 * S::kLanes <= columns.end; j += 2 * S::kLanes) tile<kRows, 2, false>(call, row, j, 0);
    for (; j < columns.end; j += S::kLanes) {
      const Index rest = columns.end - j;
      tile<kRows, 1, true>(call, row, j, static_cast<int>(rest < S::kLanes ? rest : S::kLanes));
    }
  }

  static void convolve(const DepthwiseCall& call) {
    for (Index first = 0; first < call.columns; first += kColumnsAtOnce) {
      const Range columns{first, first + kColumnsAtOnce < call.columns ? first + kColumnsAtOnce : call.columns};
      Index row = 0;
      for (; row + kMaxRows <= call.rows; row += kMaxRows) acrossChannels<kMaxRows>(call, row, columns);
      for (; row < call.rows; ++row) acrossChannels<1>(call, row, columns);
    }
  }
};

template <class... Arithmetic>
void addDepthwise(KernelSet& set) {
  ((set.depthwise[kIndexOf<typename Arithmetic::Lane>] = &DepthwiseKernel<Arithmetic>::convolve), ...);
}

}  // namespace
}  // namespace warpweft
