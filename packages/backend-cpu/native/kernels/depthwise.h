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
      if (kRagged && lanes < S::kLanes) {
        storeFirst<S>(to, sums[i][0], lanes);
      } else {
        for (int v = 0; v < kVectors; ++v) S::store(to + v * S::kLanes, sums[i][v]);
      }
    }
  }

  template <int kRows>
  static WW_NOINLINE void acrossChannels(const DepthwiseCall& call, Index row) {
    Index column = 0;
    for (; column + 2 * S::kLanes <= call.columns; column += 2 * S::kLanes) tile<kRows, 2, false>(call, row, column, 0);
    for (; column < call.columns; column += S::kLanes) {
      const Index rest = call.columns - column;
      tile<kRows, 1, true>(call, row, column, static_cast<int>(rest < S::kLanes ? rest : S::kLanes));
    }
  }

  static void convolve(const DepthwiseCall& call) {
    Index row = 0;
    for (; row + 6 <= call.rows; row += 6) acrossChannels<6>(call, row);
    for (; row + 2 <= call.rows; row += 2) acrossChannels<2>(call, row);
    if (row < call.rows) acrossChannels<1>(call, row);
  }
};

template <class... Arithmetic>
void addDepthwise(KernelSet& set) {
  ((set.depthwise[kIndexOf<typename Arithmetic::Lane>] = &DepthwiseKernel<Arithmetic>::convolve), ...);
}

}  // namespace
}  // namespace warpweft
