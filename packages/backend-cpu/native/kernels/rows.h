// Runs the code of a row program. See RowCall.
//
// The accumulator stays in registers from one instruction to the next, and is a strip of several vectors, which share
// the cost of finding each instruction. That cost is still about ten cycles, so the commonest sequences of instructions
// are also compiled as loops of their own.
#pragma once

#include <utility>

#include "accumulator.h"
#include "lanewise.h"

namespace warpweft {
namespace {

// Runs any code.
template <class Lane, int kMaxVectors>
class Interpreter {
 public:
  // A complex element is two `parts`, which is all that adding and subtracting need to know.
  static WW_NOINLINE void run(const RowCall& call, int parts, Lanewise<Lane> others) {
    Interpreter machine(call, others);
    const RowInstruction* reductions[kMaxRowSlots];
    int count = 0;
    for (const RowInstruction* at = call.code; at < call.end && count < kMaxRowSlots; ++at) {
      if (isReduction(at->op())) reductions[count++] = at;
    }
    for (Index row = 0; row < call.rows; machine.row_ = ++row) {
      WW_UNROLL(1)
      for (int i = 0; i < call.slotCount; ++i)
        machine.cursors_[i] = {rowOf<Lane>(call.slots[i], row * parts), -call.slots[i].columnStride};
      if constexpr (kIsReal) {
        for (int i = 0, slot; i < count; ++i) {
          slot = reductions[i]->slot;
          machine.partials_[slot] = beginReduction(reductions[i]->op(), machine.cursors_[slot].row);
        }
      }
      forEachStrip<Lane, kMaxVectors, 2>(machine, 0, call.columns * parts);
      if constexpr (kIsReal) {
        for (int i = 0, slot; i < count; ++i) {
          slot = reductions[i]->slot;
          endReduction(reductions[i]->op(), machine.cursors_[slot].row, machine.partials_[slot]);
        }
      }
    }
  }

  template <int kVectors, bool kIsPartial>
  WW_INLINE void strip(Accumulator<Lane, kVectors, kIsPartial> held, Index column) {
    for (const RowInstruction *at = call_.code, *end = call_.end; at < end; ++at) {
      Lane* const operand = cursors_[at->slot].row + (column & cursors_[at->slot].mask);
      if (execute(held, *at, operand, InRegisters{})) continue;
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i) S::store(spilled_ + i * S::kLanes, held.vectors[i]);
      others_(*at, spilled_, operand, held.count, call_.position + (call_.countsRows ? row_ : column),
              !call_.countsRows);
      WW_UNROLL(8)
      for (int i = 0; i < kVectors; ++i) held.vectors[i] = S::load(spilled_ + i * S::kLanes);
    }
  }

 private:
  using S = Simd<Lane>;
  static constexpr bool kIsReal = std::is_floating_point_v<Lane>;
  using InRegisters =
      std::conditional_t<kIsReal,
                         std::integer_sequence<int, kLoad, kStore, kMul, kAdd, kSub, kMulSplat, kSubSplat, kAddSplat,
                                               kLoadSplat, kSquare, kReduceAdd, kReduceMax, kReduceMin>,
                         std::integer_sequence<int, kLoad, kStore, kAdd, kAddSplat, kLoadSplat>>;

  // Column j of the current row is at row + (j & mask). A splat and a local stay where they are.
  struct Cursor {
    Lane* row;
    Index mask;
  };

  WW_INLINE Interpreter(const RowCall& call, Lanewise<Lane> others) : call_(call), others_(others) {
    for (int i = call.slotCount; i < call.slotCount + call.localCount; ++i) cursors_[i] = {locals_[i], 0};
  }

  // False if the instruction is none of these.
  template <class Strip, int... kOpcodes>
  WW_INLINE bool execute(Strip& held, const RowInstruction& instruction, Lane* operand,
                         std::integer_sequence<int, kOpcodes...>) {
    const int opcode = instruction.opcode;
    return ((opcode == kOpcodes && (held.template execute<kOpcodes>(operand, partials_[instruction.slot]), true)) ||
            ...);
  }

  const RowCall& call_;
  const Lanewise<Lane> others_;
  Index row_ = 0;
  Cursor cursors_[kMaxRowSlots];
  typename S::Vec partials_[kMaxRowSlots];
  alignas(kCacheLineBytes) Lane spilled_[kMaxVectors * S::kLanes];
  Lane locals_[kMaxRowSlots][kMaxVectors * S::kLanes];
};

// Runs one sequence of instructions, on any slots.
template <int... kCode>
struct Fusion {
  static bool matches(const RowInstruction* code, const RowInstruction* end) {
    return end - code == sizeof...(kCode) && (((code++)->opcode == kCode) && ...);
  }

  static void run(const RowCall& call) { Loop<std::make_index_sequence<sizeof...(kCode)>>().run(call); }

 private:
  using S = Simd<float>;
  static constexpr int kVectors = 4;

  template <class Places>
  struct Loop;

  // Every index is a constant, so the arrays become registers.
  template <std::size_t... kAt>
  struct Loop<std::index_sequence<kAt...>> {
    float* operands[sizeof...(kAt)];
    Index pitches[sizeof...(kAt)], masks[sizeof...(kAt)];
    S::Vec partials[sizeof...(kAt)];

    static constexpr RowOp opOf(int opcode) { return static_cast<RowOp>(opcode / 2); }

    WW_INLINE void bind(std::size_t at, const RowCall& call, float* local) {
      const int slot = call.code[at].slot;
      const bool isLocal = slot >= call.slotCount;
      operands[at] = isLocal ? local + slot * kVectors * S::kLanes : rowOf<float>(call.slots[slot], 0);
      pitches[at] = isLocal ? 0 : call.slots[slot].rowStride;
      masks[at] = isLocal ? 0 : -1;
    }

    WW_INLINE void run(const RowCall& call) {
      alignas(kCacheLineBytes) float locals[kMaxRowSlots * kVectors * S::kLanes];
      (bind(kAt, call, locals), ...);
      for (Index rows = call.rows, columns = call.columns; rows > 0; --rows) {
        ((partials[kAt] = isReduction(opOf(kCode)) ? beginReduction(opOf(kCode), operands[kAt]) : S::zero()), ...);
        forEachStrip<float, kVectors, kVectors>(*this, 0, columns);
        ((isReduction(opOf(kCode)) ? endReduction(opOf(kCode), operands[kAt], partials[kAt]) : void()), ...);
        ((operands[kAt] += pitches[kAt]), ...);
      }
    }

    template <class Strip>
    WW_INLINE void strip(Strip held, Index column) {
      (held.template execute<kCode>(operands[kAt] + (kCode % 2 ? 0 : column & masks[kAt]), partials[kAt]), ...);
    }
  };
};

// An activation is a loop already. This runs it on a copy of the whole block, and not on a strip at a time.
struct Activating : Fusion<kLoad, kActivate, kStore> {
  static void run(const RowCall& call) {
    const RowInstruction &load = call.code[0], &step = call.code[1], &store = call.code[2];
    if (load.slot >= call.slotCount || store.slot >= call.slotCount) return;
    const Plane &from = call.slots[load.slot], &to = call.slots[store.slot];
    for (Index row = 0; row < call.rows; ++row)
      std::memmove(rowOf<float>(to, row), rowOf<float>(from, row), call.columns * sizeof(float));
    activate(to, call.rows, call.columns, step.activation, static_cast<float>(step.slope));
  }
};

template <class... Fusions>
RowKernel fusionAmong(const RowInstruction* code, const RowInstruction* end) {
  RowKernel found = nullptr;
  ((found = Fusions::matches(code, end) ? &Fusions::run : found), ...);
  return found;
}

// In float32. Null if the code has none.
[[maybe_unused]] RowKernel fusionOf(const RowInstruction* code, const RowInstruction* end) {
  // clang-format off
  return fusionAmong<
      // One operation
      Fusion<kLoad, kAdd, kStore>, Fusion<kLoad, kAddSplat, kStore>,
      Fusion<kLoad, kSub, kStore>, Fusion<kLoad, kSubSplat, kStore>,
      Fusion<kLoad, kMul, kStore>, Fusion<kLoad, kMulSplat, kStore>,
      Fusion<kLoad, kMax, kStore>, Fusion<kLoad, kExp, kStore>, Activating,
      // Moments and extremes
      Fusion<kLoad, kReduceAdd>, Fusion<kLoad, kReduceMax>, Fusion<kLoad, kSquare, kReduceAdd>,
      Fusion<kLoad, kSubSplat, kReduceAdd, kSquare, kReduceAdd>,
      // Sums of shifted exponentials, along a row and across rows
      Fusion<kLoad, kSubSplat, kExp, kReduceAdd, kStore>,
      Fusion<kLoad, kSub, kExp, kStore, kAdd, kStore, kLoad, kStore>,
      // Shifts and scales
      Fusion<kLoad, kMulSplat, kMul, kStore>,
      Fusion<kLoad, kSubSplat, kSubSplat, kMulSplat, kStore>,
      Fusion<kLoad, kSubSplat, kSubSplat, kMulSplat, kMul, kStore>,
      Fusion<kLoad, kSubSplat, kSubSplat, kMulSplat, kMul, kAdd, kStore>,
      // A difference and a sum of products
      Fusion<kLoad, kMul, kStore, kLoad, kMul, kSub, kStore, kLoad, kMul, kStore, kLoad, kMul, kAdd, kStore, kLoad, kStore>
      >(code, end);
  // clang-format on
}

template <class T, class Lane, int kVectors, int kParts = 1>
void runRows(const RowCall& call) {
  Interpreter<Lane, kVectors>::run(call, kParts, &lanewise<T, Lane>);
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
  set.fusionOf = &fusionOf;
  addRealRowKernels<float, kVectors>(set);
  addRealRowKernels<double, kVectors>(set);
  addIntegerRowKernels<std::int32_t, kVectors>(set);
}

}  // namespace
}  // namespace warpweft
