// Copying, converting and transposing blocks: all of packing, gathering and writing back comes down to this.
#pragma once

#include "../simd/simd.h"
#include "channels.h"

namespace warpweft {
namespace {

// One stream of loads does not keep the memory busy by itself.
constexpr Index kPrefetchBytes = 1536;
constexpr Index kShortRowBytes = 512;

template <class From, class To>
struct Mover {
  // Whether a vector of floats can be loaded from the one and stored to the other.
  static constexpr bool kThroughFloats =
      (std::is_same_v<To, float> && (std::is_same_v<From, float> || kIsMinifloat<From>)) ||
      (std::is_same_v<From, float> && kIsMinifloat<To> && sizeof(To) == 2);
  static constexpr bool kThroughVectors =
      kThroughFloats || (std::is_same_v<From, double> && std::is_same_v<To, double>);
  // Small integers are transposed in 32-bit lanes.
  static constexpr bool kThroughWords =
      std::is_integral_v<From> && std::is_integral_v<To> && sizeof(From) <= 2 && sizeof(To) <= 4;
  using S = Simd<std::conditional_t<kThroughFloats || kThroughWords, float, double>>;
  using Words = Simd<std::uint32_t>;
  // Other pairs are left to the compiler, in runs that fill a vector of the narrower type.
  static constexpr int kRun =
      kThroughVectors ? S::kLanes : 32 / (sizeof(From) < sizeof(To) ? sizeof(From) : sizeof(To));
  static constexpr int kShortestRun = kThroughWords ? 4 : kRun / 2;

  template <int kCount>
  static WW_INLINE void convertRun(const From* source, To* target) {
    if constexpr (kThroughVectors && kCount == S::kLanes) {
      S::store(target, S::load(source));
    } else if constexpr (std::is_same_v<From, To>) {
      std::memcpy(target, source, kCount * sizeof(To));
    } else if constexpr (kIsMinifloat<To>) {
      // In two loops, each of which the compiler vectorises well.
      std::uint32_t codes[kCount];
      WW_UNROLL(1)
      for (int j = 0; j < kCount; ++j) codes[j] = To::codeOf(source[j]);
      for (int j = 0; j < kCount; ++j) target[j].bits = static_cast<decltype(To::bits)>(codes[j]);
    } else if constexpr (std::is_same_v<From, float> && std::is_integral_v<To>) {
      std::int32_t wholes[kCount];
      WW_UNROLL(1)
      for (int j = 0; j < kCount; ++j) wholes[j] = saturateSingle<To>(source[j]);
      for (int j = 0; j < kCount; ++j) target[j] = static_cast<To>(wholes[j]);
    } else {
      WW_INDEPENDENT
      for (int j = 0; j < kCount; ++j) target[j] = convert<To>(source[j]);
    }
  }

  // Here and below, the last run overlaps the one before it, so there are no leftovers.
  template <int kCount>
  static void convertRows(Plane from, Plane to, Index rows, Index columns) {
    constexpr Index kWidth = sizeof(From);
    // What lies after a short row, as after one head of many, is not what is read next.
    const bool isScattered = columns * kWidth <= kShortRowBytes && from.rowStride * kWidth >= kPrefetchBytes / 2;
    const Index aheadBytes = isScattered ? 2 * from.rowStride * kWidth : kPrefetchBytes;
    for (Index row = 0; row < rows; ++row) {
      const From* source = rowOf<From>(from, row);
      To* target = rowOf<To>(to, row);
      Index j = 0;
      for (; j + 2 * kCount < columns; j += 2 * kCount) {
        prefetch<CacheLevel::first>(addressOf(source + j, aheadBytes));
        convertRun<kCount>(source + j, target + j);
        convertRun<kCount>(source + j + kCount, target + j + kCount);
      }
      if (j + kCount < columns) convertRun<kCount>(source + j, target + j);
      convertRun<kCount>(source + columns - kCount, target + columns - kCount);
    }
  }

  // In the longest runs that fit a row, which has at least kShortestRun columns.
  template <int kCount = kRun>
  static WW_INLINE void convertInRuns(Plane from, Plane to, Index rows, Index columns) {
    if constexpr (kCount > kShortestRun) {
      if (columns < kCount) return convertInRuns<kCount / 2>(from, to, rows, columns);
    }
    convertRows<kCount>(from, to, rows, columns);
  }

  // Rows of exactly two runs, as most panels have.
  static WW_INLINE void convertPanel(Plane from, Plane to, Index rows) {
    for (Index row = 0; row < rows; ++row) {
      convertRun<kRun>(rowOf<From>(from, row), rowOf<To>(to, row));
      convertRun<kRun>(rowOf<From>(from, row) + kRun, rowOf<To>(to, row) + kRun);
    }
  }

  static void fillRows(Plane from, Plane to, Index rows, Index columns) {
    for (Index row = 0; row < rows; ++row) {
      const To value = convert<To>(*rowOf<From>(from, row));
      To* target = rowOf<To>(to, row);
      for (Index j = 0; j < columns; ++j) target[j] = value;
    }
  }

  static WW_INLINE typename S::Vec load(const From* source) {
    if constexpr (kThroughWords) {
      return bitCast<typename S::Vec>(Words::load(source));
    } else {
      return S::load(source);
    }
  }

  static WW_INLINE void store(To* target, typename S::Vec lanes) {
    if constexpr (kThroughWords) {
      Words::store(reinterpret_cast<std::make_unsigned_t<To>*>(target), bitCast<typename Words::Vec>(lanes));
    } else {
      S::store(target, lanes);
    }
  }

  static WW_INLINE void takeEvens(const From* source, To* target) {
    if constexpr (kThroughWords) {
      using Pair = std::conditional_t<sizeof(From) == 1, std::uint16_t, std::uint32_t>;
      Pair pairs[S::kLanes];
      std::memcpy(pairs, source, sizeof pairs);
      WW_UNROLL(1)
      for (int j = 0; j < S::kLanes; ++j) target[j] = convert<To>(static_cast<From>(pairs[j]));
    } else {
      store(target, S::loadEvens(source));
    }
  }

  static void takeEvens(Plane from, Plane to, Index rows, Index columns) {
    // Integers are loaded with the odd element after them, which the last one need not have.
    const Index last = columns - S::kLanes - kThroughWords;
    for (Index row = 0; row < rows; ++row) {
      const From* source = rowOf<From>(from, row);
      To* target = rowOf<To>(to, row);
      for (Index j = 0; j < last; j += S::kLanes) takeEvens(source + 2 * j, target + j);
      takeEvens(source + 2 * last, target + last);
      if constexpr (kThroughWords) target[columns - 1] = convert<To>(source[2 * (columns - 1)]);
    }
  }

  static WW_INLINE void transposeSquare(const From* source, Index sourcePitch, To* target, Index targetPitch) {
    typename S::Vec square[S::kLanes];
    WW_UNROLL(8)
    for (int i = 0; i < S::kLanes; ++i) square[i] = load(source + i * sourcePitch);
    S::transpose(square);
    WW_UNROLL(8)
    for (int i = 0; i < S::kLanes; ++i) store(target + i * targetPitch, square[i]);
  }

  // Walks along the longer side, so that either the reads or the writes are a few long streams.
  static void transpose(Plane from, Plane to, Index rows, Index columns) {
    const Index outer = rows < columns ? rows : columns, inner = rows + columns - outer;
    for (Index p = 0; p < outer; p += S::kLanes) {
      if (p > outer - S::kLanes) p = outer - S::kLanes;
      for (Index q = 0; q < inner; q += S::kLanes) {
        if (q > inner - S::kLanes) q = inner - S::kLanes;
        const Index i = rows < columns ? p : q, j = rows < columns ? q : p;
        transposeSquare(rowOf<From>(from, i) + j * from.columnStride, from.columnStride, rowOf<To>(to, i) + j,
                        to.rowStride);
      }
    }
  }

  static void move(Plane from, Plane to, Index rows, Index columns) {
    if (rows > 1 && (columns == 1 || (to.columnStride != 1 && to.rowStride == 1))) {
      return move(from.transposed(), to.transposed(), columns, rows);
    }
    if (to.columnStride == 1 && from.rowStride == 1 && moveChannels<From, To>(from, to, rows, columns)) return;
    if (to.columnStride == 1) {
      if (from.columnStride == 1 && columns == 2 * kRun) return convertPanel(from, to, rows);
      if (from.columnStride == 1 && columns >= kShortestRun) return convertInRuns(from, to, rows, columns);
      if (from.columnStride == 0 && columns >= kRun) return fillRows(from, to, rows, columns);
      if constexpr (kThroughVectors || kThroughWords) {
        if (from.rowStride == 1 && rows >= S::kLanes && columns >= S::kLanes) return transpose(from, to, rows, columns);
      }
      if constexpr (kThroughWords || (kThroughFloats && std::is_same_v<From, float>)) {
        if (from.columnStride == 2 && columns >= S::kLanes + kThroughWords) return takeEvens(from, to, rows, columns);
      }
    }
    if (columns < 4 && rows > columns) return moveScalars<From, To>(from.transposed(), to.transposed(), columns, rows);
    moveScalars<From, To>(from, to, rows, columns);
  }
};

template <class Wide, class... Narrow>
void addMovesBetween(KernelSet& set) {
  ((set.moves[kIndexOf<Narrow>][kIndexOf<Wide>] = &Mover<Narrow, Wide>::move), ...);
  ((set.moves[kIndexOf<Wide>][kIndexOf<Narrow>] = &Mover<Wide, Narrow>::move), ...);
}

// The moves that products need: between each stored type and those that it is multiplied and summed in.
// Also the commonest casts.
[[maybe_unused]] void addMoves(KernelSet& set) {
  set.movesOfWidth[1] = &Mover<std::uint8_t, std::uint8_t>::move;
  set.movesOfWidth[2] = &Mover<std::uint16_t, std::uint16_t>::move;
  set.movesOfWidth[4] = &Mover<float, float>::move;
  set.movesOfWidth[8] = &Mover<double, double>::move;
  set.movesOfWidth[16] = &Mover<Complex<double>, Complex<double>>::move;
  addMovesBetween<float, Half, BFloat, E4M3, E5M2>(set);
  addMovesBetween<std::int16_t, std::int8_t, std::uint8_t, Bool>(set);
  addMovesBetween<std::uint32_t, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, Bool>(set);
  addMovesBetween<std::uint64_t, std::int32_t, std::uint32_t>(set);
  addMovesBetween<float, std::int8_t, std::uint8_t, std::int16_t, std::int32_t>(set);
}

}  // namespace
}  // namespace warpweft
