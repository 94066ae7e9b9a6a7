// Runs the code of a row program. See RowCall, and src/jobs/rows.ts for the instructions.
//
// The accumulator is a strip of several vectors, which stays in registers from one instruction to the next. So a chain
// of arithmetic costs about what its fused loop would, and one branch is shared by the whole strip. The instructions
// that are long or rare find the strip in memory instead, and are compiled only once.
#pragma once

#include "exp_log.h"

namespace warpweft {
namespace {

// An instruction on `count` elements in memory, with room for whole vectors. `position` is that of the first.
template <class Lane>
using Lanewise = void (*)(const RowInstruction&, Lane* values, Lane* operand, int count, Index position,
                          int positionStep);

template <class T, class Lane>
WW_NOINLINE void lanewise(const RowInstruction& instruction, Lane* lanes, Lane* operandLanes, int count, Index position,
                          int positionStep) {
  T *const values = reinterpret_cast<T*>(lanes), *const operand = reinterpret_cast<T*>(operandLanes);
  const auto binary = [=, isSplat = instruction.isSplat()](auto function) {
    if (isSplat) {
      const T b = *operand;
      for (int j = 0; j < count; ++j) values[j] = function(values[j], b, j);
    } else {
      WW_INDEPENDENT
      for (int j = 0; j < count; ++j) values[j] = function(values[j], operand[j], j);
    }
  };
  const RowOp op = instruction.op();
  if (op == RowOp::max) return binary([](T a, T b, int) { return larger(a, b); });
  if (op == RowOp::min) return binary([](T a, T b, int) { return smaller(a, b); });
  if (op == RowOp::locate) {
    constexpr auto kNowhere = static_cast<T>(std::numeric_limits<std::int32_t>::max());
    return binary([first = static_cast<T>(position), step = static_cast<T>(positionStep)](T a, T b, int j) {
      const T here = first + step * static_cast<T>(j);
      return a < b ? kNowhere : a != a ? here : b != b ? kNowhere : here;
    });
  }
  if constexpr (std::is_integral_v<T>) {
    const auto reduce = [=](auto function) {
      T total = *operand;
      for (int j = 0; j < count; ++j) total = function(total, values[j]);
      *operand = total;
    };
    const auto product = [](Lane a, Lane b) { return static_cast<T>(a * b); };
    if (op == RowOp::sub) return binary([](Lane a, Lane b, int) { return static_cast<T>(a - b); });
    if (op == RowOp::mul) return binary([=](T a, T b, int) { return product(a, b); });
    if (op == RowOp::reduceAdd) return reduce([](Lane a, Lane b) { return static_cast<T>(a + b); });
    if (op == RowOp::reduceMax) return reduce([](T a, T b) { return larger(a, b); });
    if (op == RowOp::reduceMin) return reduce([](T a, T b) { return smaller(a, b); });
    if (op == RowOp::square) {
      for (int j = 0; j < count; ++j) values[j] = product(values[j], values[j]);
    }
  } else {
    using S = Simd<T>;
    constexpr bool kIsSingle = std::is_same_v<T, float>;
    // In float64, each element may be a call to the C library.
    const int padded = kIsSingle ? (count + S::kLanes - 1) & -S::kLanes : count;
    const auto unary = [=](auto function) {
      for (int j = 0; j < padded; ++j) values[j] = function(values[j]);
    };
    if (op == RowOp::div) return binary([](T a, T b, int) { return a / b; });
    if (op == RowOp::log) return unary([](T x) { return logarithm(x); });
    if (op == RowOp::sqrt)
      return unary([](T x) {
        return static_cast<T>(kIsSingle ? ::sqrtf(static_cast<float>(x)) : ::sqrt(static_cast<double>(x)));
      });
    if (op == RowOp::abs) return unary([](T x) { return static_cast<T>(::fabs(static_cast<double>(x))); });
    if (op == RowOp::activate) {
      const Plane block{reinterpret_cast<std::byte*>(values), 0};
      return activate(block, 1, padded, instruction.activation, static_cast<T>(instruction.slope));
    }
    if constexpr (kIsSingle) {
      for (int j = 0; j < count; j += S::kLanes) S::store(values + j, exponential<S>(S::load(values + j)));
    } else {
      unary([](T x) { return ::exp(x); });
    }
  }
}

template <class Lane, int kMaxVectors>
class RowMachine {
 public:
  static WW_NOINLINE void run(const RowCall& call, Index columns, int parts, Lanewise<Lane> others) {
    RowMachine machine(call, others);
    const RowInstruction* reductions[kMaxRowSlots];
    int count = 0;
    for (const RowInstruction* at = call.code; kIsReal && at < call.end && count < kMaxRowSlots; ++at) {
      if (isReduction(at->op())) reductions[count++] = at;
    }
    for (Index row = 0; row < call.rows; ++row) {
      for (int i = 0; i < call.slotCount; ++i) machine.cursors_[i].row = rowOf<Lane>(call.slots[i], row * parts);
      if constexpr (kIsReal) {
        for (int i = 0; i < count; ++i) machine.beginReduction(*reductions[i]);
      }
      machine.template strips<kMaxVectors>(row, 0, columns);
      if constexpr (kIsReal) {
        for (int i = 0; i < count; ++i) machine.endReduction(*reductions[i]);
      }
    }
  }

 private:
  using S = Simd<Lane>;
  using Vec = typename S::Vec;
  static constexpr bool kIsReal = std::is_floating_point_v<Lane>;
  static constexpr int kLanes = S::kLanes;

  // Column j of the current row is at row + (j & mask). A splat and a local stay where they are.
  struct Cursor {
    Lane* row;
    Index mask;
  };

  WW_INLINE RowMachine(const RowCall& call, Lanewise<Lane> others) : call_(call), others_(others) {
    for (int i = 0; i < call.slotCount; ++i) cursors_[i].mask = call.slots[i].columnStride == 0 ? 0 : -1;
    for (int i = call.slotCount; i < call.slotCount + call.localCount; ++i) cursors_[i] = {locals_[i], 0};
  }

  // The accumulator: whole vectors, or the first `count` lanes of one.
  template <int kVectors, bool kIsPartial>
  struct Strip {
    Vec vectors[kVectors];
    int count;

    WW_INLINE Vec read(const Lane* source, int i) const {
      if constexpr (kIsPartial) return loadFirst<S>(source, count);
      return S::load(source + i * kLanes);
    }
    WW_INLINE void write(Lane* target, int i, Vec value) const {
      if constexpr (kIsPartial) return storeFirst<S>(target, value, count);
      S::store(target + i * kLanes, value);
    }

    template <Vec (*kOp)(Vec, Vec)>
    WW_INLINE void combine(const Lane* operand) {
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i) vectors[i] = kOp(vectors[i], read(operand, i));
    }
    template <Vec (*kOp)(Vec, Vec)>
    WW_INLINE void combineSplat(const Lane* operand) {
      const Vec splat = S::splat(*operand);
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i) vectors[i] = kOp(vectors[i], splat);
    }
    WW_INLINE void square() {
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i) vectors[i] = S::mul(vectors[i], vectors[i]);
    }
    WW_INLINE void store(Lane* target) const {
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i) write(target, i, vectors[i]);
    }

    template <Vec (*kOp)(Vec, Vec), int kFirst = 0, int kCount = kVectors>
    WW_INLINE Vec pairwise() const {
      if constexpr (kCount == 1) {
        return vectors[kFirst];
      } else {
        return kOp(pairwise<kOp, kFirst, kCount / 2>(), pairwise<kOp, kFirst + kCount / 2, kCount / 2>());
      }
    }
    template <Vec (*kOp)(Vec, Vec)>
    WW_INLINE void reduce(Lane* partial) const {
      write(partial, 0, kOp(S::load(partial), pairwise<kOp>()));
    }
  };

  static WW_INLINE Vec second(Vec, Vec b) { return b; }

  // The instructions that integers leave to `others_`. False for any other.
  template <class Accumulator>
  WW_INLINE bool executeReal(Accumulator& strip, const RowInstruction& instruction, const Lane* operand) {
    switch (instruction.opcode) {
      case opcodeOf(RowOp::sub):
        return strip.template combine<S::sub>(operand), true;
      case opcodeOf(RowOp::sub, true):
        return strip.template combineSplat<S::sub>(operand), true;
      case opcodeOf(RowOp::mul):
        return strip.template combine<S::mul>(operand), true;
      case opcodeOf(RowOp::mul, true):
        return strip.template combineSplat<S::mul>(operand), true;
      case opcodeOf(RowOp::square):
        return strip.square(), true;
      case opcodeOf(RowOp::reduceAdd, true):
        return strip.template reduce<S::add>(locals_[instruction.slot]), true;
      case opcodeOf(RowOp::reduceMax, true):
        return strip.template reduce<S::maximum>(locals_[instruction.slot]), true;
      case opcodeOf(RowOp::reduceMin, true):
        return strip.template reduce<S::minimum>(locals_[instruction.slot]), true;
    }
    return false;
  }

  template <int kVectors, bool kIsPartial>
  WW_INLINE void execute(Index row, Index column, int count) {
    Strip<kVectors, kIsPartial> strip{{}, count};
    for (const RowInstruction *at = call_.code, *end = call_.end; at < end; ++at) {
      Lane* const operand = cursors_[at->slot].row + (column & cursors_[at->slot].mask);
      switch (at->opcode) {
        case opcodeOf(RowOp::load):
          strip.template combine<second>(operand);
          continue;
        case opcodeOf(RowOp::load, true):
          strip.template combineSplat<second>(operand);
          continue;
        case opcodeOf(RowOp::store):
          strip.store(operand);
          continue;
        case opcodeOf(RowOp::add):
          strip.template combine<S::add>(operand);
          continue;
        case opcodeOf(RowOp::add, true):
          strip.template combineSplat<S::add>(operand);
          continue;
      }
      if constexpr (kIsReal) {
        if (executeReal(strip, *at, operand)) continue;
      }
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i) S::store(spilled_ + i * kLanes, strip.vectors[i]);
      others_(*at, spilled_, operand, count, call_.position + (call_.countsRows ? row : column), !call_.countsRows);
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i) strip.vectors[i] = S::load(spilled_ + i * kLanes);
    }
  }

  // The widest strips that fit, and so on down to a part of one vector.
  template <int kVectors>
  WW_INLINE void strips(Index row, Index column, Index columns) {
    constexpr int kCount = kVectors * kLanes;
    for (; column + kCount <= columns; column += kCount) execute<kVectors, false>(row, column, kCount);
    if (column == columns) return;
    if constexpr (kVectors > 1) {
      strips<kVectors / 2>(row, column, columns);
    } else {
      execute<1, true>(row, column, static_cast<int>(columns - column));
    }
  }

  // A reduction has a vector of partial results, in the local that has its slot's number.
  WW_INLINE void beginReduction(const RowInstruction& reduction) {
    const Lane start = reduction.op() == RowOp::reduceAdd ? 0 : *cursors_[reduction.slot].row;
    S::store(locals_[reduction.slot], S::splat(start));
  }

  WW_INLINE void endReduction(const RowInstruction& reduction) {
    const Vec partial = S::load(locals_[reduction.slot]);
    Lane& total = *cursors_[reduction.slot].row;
    total = reduction.op() == RowOp::reduceAdd   ? total + acrossLanes<Lane, S::add>(partial)
            : reduction.op() == RowOp::reduceMax ? acrossLanes<Lane, S::maximum>(partial)
                                                 : acrossLanes<Lane, S::minimum>(partial);
  }

  const RowCall& call_;
  const Lanewise<Lane> others_;
  Cursor cursors_[kMaxRowSlots];
  alignas(kCacheLineBytes) Lane spilled_[kMaxVectors * kLanes];
  Lane locals_[kMaxRowSlots][kMaxVectors * kLanes];
};

// A complex element is `kParts` lanes, which is all that adding and subtracting need to know.
template <class T, class Lane, int kVectors, int kParts = 1>
void runRows(const RowCall& call) {
  RowMachine<Lane, kVectors>::run(call, call.columns * kParts, kParts, &lanewise<T, Lane>);
}

template <class Real, int kVectors>
void addRealRowKernels(KernelSet& set) {
  set.rows[kIndexOf<Real>] = &runRows<Real, Real, kVectors>;
  set.rows[kIndexOf<Complex<Real>>] = &runRows<Real, Real, kVectors, 2>;
}

template <class Signed, int kVectors>
void addIntegerRowKernels(KernelSet& set) {
  using Lane = std::make_unsigned_t<Signed>;
  set.rows[kIndexOf<Signed>] = &runRows<Signed, Lane, kVectors>;
  set.rows[kIndexOf<Lane>] = &runRows<Lane, Lane, kVectors>;
}

// A strip is at most `kVectors` vectors.
template <int kVectors>
void addRowKernels(KernelSet& set) {
  addRealRowKernels<float, kVectors>(set);
  addRealRowKernels<double, kVectors>(set);
  addIntegerRowKernels<std::int32_t, kVectors>(set);
}

}  // namespace
}  // namespace warpweft
