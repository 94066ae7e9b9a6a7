// The accumulator of a row program, and the instructions that work on it in registers. src/jobs/rows.ts defines them.
#pragma once

#include "exp_log.h"

namespace warpweft {
namespace {

constexpr int kLoad = opcodeOf(RowOp::load), kLoadSplat = opcodeOf(RowOp::load, true), kStore = opcodeOf(RowOp::store);
constexpr int kAdd = opcodeOf(RowOp::add), kAddSplat = opcodeOf(RowOp::add, true);
constexpr int kSub = opcodeOf(RowOp::sub), kSubSplat = opcodeOf(RowOp::sub, true);
constexpr int kMul = opcodeOf(RowOp::mul), kMulSplat = opcodeOf(RowOp::mul, true);
constexpr int kMax = opcodeOf(RowOp::max), kSquare = opcodeOf(RowOp::square), kExp = opcodeOf(RowOp::exp);
constexpr int kReduceAdd = opcodeOf(RowOp::reduceAdd, true), kReduceMax = opcodeOf(RowOp::reduceMax, true);
constexpr int kReduceMin = opcodeOf(RowOp::reduceMin, true), kActivate = opcodeOf(RowOp::activate);

// What an instruction makes of the accumulator and its operand, or a reduction of two terms.
template <class S, RowOp kOp>
WW_INLINE typename S::Vec join(typename S::Vec a, typename S::Vec b) {
  if constexpr (kOp == RowOp::add || kOp == RowOp::reduceAdd) return S::add(a, b);
  if constexpr (kOp == RowOp::sub) return S::sub(a, b);
  if constexpr (kOp == RowOp::mul) return S::mul(a, b);
  if constexpr (kOp == RowOp::max || kOp == RowOp::reduceMax) return S::maximum(a, b);
  if constexpr (kOp == RowOp::reduceMin) return S::minimum(a, b);
  if constexpr (kOp == RowOp::square) return S::mul(a, a);
  if constexpr (kOp == RowOp::exp) return exponential<S>(a);
  return b;
}

// A reduction keeps a vector of partial results while it walks a row. `total` is what earlier chunks have left.
template <class Lane>
WW_INLINE typename Simd<Lane>::Vec beginReduction(RowOp op, const Lane* total) {
  return Simd<Lane>::splat(op == RowOp::reduceAdd ? 0 : *total);
}

template <class Lane>
WW_INLINE void endReduction(RowOp op, Lane* total, typename Simd<Lane>::Vec partial) {
  using S = Simd<Lane>;
  *total = op == RowOp::reduceAdd   ? *total + acrossLanes<Lane, S::add>(partial)
           : op == RowOp::reduceMax ? acrossLanes<Lane, S::maximum>(partial)
                                    : acrossLanes<Lane, S::minimum>(partial);
}

// A strip of whole vectors, or the first `count` lanes of one.
template <class Lane, int kVectors, bool kIsPartial>
struct Accumulator {
  using S = Simd<Lane>;
  using Vec = typename S::Vec;

  Vec vectors[kVectors];
  int count;

  // Only a reduction uses `partial`.
  template <int kOpcode>
  WW_INLINE void execute(Lane* operand, Vec& partial) {
    constexpr RowInstruction kInstruction{kOpcode, 0, Activation::none, 0};
    constexpr RowOp kOp = kInstruction.op();
    if constexpr (isReduction(kOp)) {
      const Vec joined = join<S, kOp>(partial, pairwise<kOp, 0, kVectors>());
      partial = kIsPartial ? blendFirst<Lane>(joined, partial, count) : joined;
    } else if constexpr (kOp == RowOp::store) {
      if constexpr (kIsPartial) return storeFirst<S>(operand, vectors[0], count);
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i) S::store(operand + i * S::kLanes, vectors[i]);
    } else if constexpr (kInstruction.isSplat() || kOp >= RowOp::square) {
      const Vec splat = kInstruction.isSplat() ? S::splat(*operand) : S::zero();
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i) vectors[i] = join<S, kOp>(vectors[i], splat);
    } else {
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i)
        vectors[i] =
            join<S, kOp>(vectors[i], kIsPartial ? loadFirst<S>(operand, count) : S::load(operand + i * S::kLanes));
    }
  }

  template <RowOp kOp, int kFirst, int kCount>
  WW_INLINE Vec pairwise() const {
    if constexpr (kCount == 1) {
      return vectors[kFirst];
    } else {
      return join<S, kOp>(pairwise<kOp, kFirst, kCount / 2>(), pairwise<kOp, kFirst + kCount / 2, kCount / 2>());
    }
  }
};

// Covers a row with the widest strips that fit, each a `kDivisor`th of the last, down to a part of one vector.
template <class Lane, int kVectors, int kDivisor, class Machine>
WW_INLINE void forEachStrip(Machine& machine, Index column, Index columns) {
  constexpr int kCount = kVectors * Simd<Lane>::kLanes;
  for (; column + kCount <= columns; column += kCount)
    machine.strip(Accumulator<Lane, kVectors, false>{{}, kCount}, column);
  if (column == columns) return;
  if constexpr (kVectors > 1) {
    forEachStrip<Lane, kVectors / kDivisor, kDivisor>(machine, column, columns);
  } else {
    machine.strip(Accumulator<Lane, 1, true>{{}, static_cast<int>(columns - column)}, column);
  }
}

}  // namespace
}  // namespace warpweft
