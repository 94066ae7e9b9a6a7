// Finishing a tile of sums in the registers that hold it. See Epilogue.
#pragma once

#include "arithmetic.h"

namespace warpweft {
namespace {

// Gives where the tile at (row, column) is to be stored. If it is ragged, its last vector has only `lastLanes`.
template <bool kRagged, int kRows, int kVectors, class S = Simd<float>>
WW_INLINE Plane applyEpilogue(typename S::Vec (&sums)[kRows][kVectors], const Epilogue& epilogue, Index row,
                              Index column, int lastLanes) {
  using Vec = typename S::Vec;
  const auto load = [&](const float* values, int v) {
    return kRagged && v == kVectors - 1 ? loadFirst<S>(values + v * S::kLanes, lastLanes)
                                        : S::load(values + v * S::kLanes);
  };
  const Plane &bias = epilogue.bias, &addend = epilogue.addend;
  // Both branches take the sums in one order. Otherwise clang merges their ends, and keeps those sums in memory.
  if (bias.data && bias.columnStride != 0) {
    Vec values[kVectors];
    WW_UNROLL(12)
    for (int v = 0; v < kVectors; ++v) values[v] = load(rowOf<float>(bias, 0) + column, v);
    WW_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      WW_UNROLL(12)
      for (int v = 0; v < kVectors; ++v) sums[i][v] = S::add(sums[i][v], values[v]);
    }
  } else if (bias.data) {
    WW_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      const Vec value = S::splat(rowOf<float>(bias, 0)[row + i]);
      WW_UNROLL(12)
      for (int v = 0; v < kVectors; ++v) sums[i][v] = S::add(sums[i][v], value);
    }
  }
  if (addend.data) {
    const Vec beta = S::splat(epilogue.beta);
    const float* values = rowOf<float>(addend, row) + column;
    WW_UNROLL(8)
    for (int i = 0; i < kRows; ++i, values += addend.rowStride) {
      WW_UNROLL(12)
      for (int v = 0; v < kVectors; ++v) sums[i][v] = S::add(sums[i][v], S::mul(beta, load(values, v)));
    }
  }
  if (epilogue.ceiling > 0) {
    const Vec ceiling = S::splat(epilogue.ceiling);
    WW_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      WW_UNROLL(12)
      for (int v = 0; v < kVectors; ++v) sums[i][v] = S::min(ceiling, S::relu(sums[i][v]));
    }
  }
  return {reinterpret_cast<std::byte*>(rowOf<float>(epilogue.target, row) + column), epilogue.target.rowStride};
}

}  // namespace
}  // namespace warpweft
