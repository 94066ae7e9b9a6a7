// Dot products of bfloat16. Their instructions flush subnormal factors, terms and sums to zero, so a call that could
// meet one takes a kernel that widens the same panels to float32.
#pragma once

#include "panels.h"

namespace warpweft {
namespace {

// Whether a block has a value below 2^-56 other than zero. Any other is a multiple of 2^-63, so every sum of their
// products is a multiple of 2^-126, the least normal float.
WW_INLINE bool hasTiny(Plane block, Index rows, Index columns) {
  constexpr std::uint16_t kLeastSafe = (127 - 56) << 7;
  // Doubling drops the sign, and subtracting 1 makes zero the largest.
  const auto rankOf = [](std::uint16_t bits) { return static_cast<std::uint16_t>(2 * bits - 1); };
  std::uint16_t least = rankOf(0);
  for (Index i = 0; i < rows; ++i) {
    const std::uint16_t* row = rowOf<std::uint16_t>(block, i);
    for (Index j = 0; j < columns; ++j) least = rankOf(row[j]) < least ? rankOf(row[j]) : least;
  }
  return least < rankOf(kLeastSafe);
}

template <int kCount>
struct BFloatGroups : Plain<float> {
  using Operand = BFloat;
  static constexpr int kKr = kCount;
  static constexpr bool kExact = false;

  static bool prepareRhs(Plane b, Index rows, Index columns) { return hasTiny(b, rows, columns); }
};

// `Dots` and `Widening` are kernels that read the same operands. The second has registers for half as many rows.
template <int kKr, class Dots, class Widening>
struct GuardedKernel : Dots {
  template <int kRows>
  static void multiply(const Call& call) {
    const Plane a{const_cast<std::byte*>(call.a), call.aPitch / Index{sizeof(BFloat)}};
    if (!call.hasTinyRhs && !hasTiny(a, kRows, call.depth * kKr)) return Dots::template multiply<kRows>(call);
    constexpr int kUpper = (kRows + 1) / 2;
    Widening::template multiply<kUpper>(call);
    if constexpr (kRows > 1) {
      Call lower = call;
      lower.a += kUpper * call.aPitch;
      lower.c += kUpper * call.cPitch;
      lower.row += kUpper;
      Widening::template multiply<kRows - kUpper>(lower);
    }
  }
};

// `Kernel` makes a kernel of an arithmetic and a form.
template <template <class, Form> class Kernel, class Dots, class Widening, int kRows, Form... kForms>
void addBFloatKernels(KernelSet& set, const char* isa) {
  (set.add(panelKernel<Dots, float, GuardedKernel<Dots::kKr, Kernel<Dots, kForms>, Kernel<Widening, kForms>>>(
       "bf16", isa, std::make_integer_sequence<int, kRows>{})),
   ...);
}

}  // namespace
}  // namespace warpweft
