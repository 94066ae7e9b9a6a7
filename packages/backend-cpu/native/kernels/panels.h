// What the kernels that read micro-panels share: their record, and the packing for several consecutive k at once.
#pragma once

#include <utility>

#include "arithmetic.h"

namespace warpweft {
namespace {

// Puts element j of each of kKr rows side by side. The runs are ones that the compiler can see fill a vector.
template <int kKr, int kRun = 16, class T>
WW_INLINE void weave(const T* rows, Index pitch, T* target, Index columns) {
  if constexpr (kRun > 1) {
    if (columns < kRun) return weave<kKr, 1>(rows, pitch, target, columns);
  }
  for (Index first = 0; first < columns; first += kRun) {
    if (first > columns - kRun) first = columns - kRun;  // the last run overlaps the one before it
    const T* from = rows + first;
    T* to = target + first * kKr;
    WW_INDEPENDENT
    WW_UNROLL(1)
    for (int j = 0; j < kRun; ++j) {
      for (int i = 0; i < kKr; ++i) to[j * kKr + i] = from[i * pitch + j];
    }
  }
}

// A PackRhs that puts kKr consecutive k of a column side by side.
template <class Arithmetic, int kNr>
bool packGroups(Plane b, std::byte* panel, Index depth, Index columns, Index width, const KernelSet& moves) {
  constexpr int kKr = Arithmetic::kKr;
  const Index groups = ceilDiv(depth, kKr);
  const Plane packed{panel, kNr * kKr};
  const auto interleave = [&](auto element) {
    using T = decltype(element);
    for (Index group = 0; group < groups; ++group)
      weave<kKr>(rowOf<T>(b, group * kKr), b.rowStride, rowOf<T>(packed, group), columns);
  };
  if (b.columnStride != 1) {
    moves.movesOfWidth[width * kKr]({b.data, 1, b.columnStride / kKr}, {panel, kNr}, groups, columns);
  } else if (sizeof(typename Arithmetic::Operand) == 2 && width == 2) {
    interleave(std::uint16_t{});
  } else {
    interleave(std::uint8_t{});
  }
  // The zeros that pad a would not cancel a NaN.
  if constexpr (std::is_floating_point_v<typename Arithmetic::Sum>) {
    for (Index k = depth; k < groups * kKr; ++k) {
      for (Index j = 0; j < columns; ++j) rowOf<typename Arithmetic::Operand>(packed, k / kKr)[j * kKr + k % kKr] = {};
    }
  }
  return Arithmetic::prepareRhs(packed, groups, columns * kKr);
}

// The record of a `Kernel` that has kForm, kNr, kFinishes, and multiply<kRows> for each count of rows.
template <class Arithmetic, class Rhs, class Kernel, int... kRowsLessOne>
Microkernel panelKernel(const char* arithmetic, const char* isa, std::integer_sequence<int, kRowsLessOne...>) {
  Microkernel kernel = microkernel<Arithmetic, Rhs>(arithmetic, isa, Kernel::kForm, Kernel::kNr,
                                                    &Kernel::template multiply<kRowsLessOne + 1>...);
  kernel.finishes = Kernel::kFinishes;
  if constexpr (Arithmetic::kKr > 1) kernel.packRhs = &packGroups<Arithmetic, Kernel::kNr>;
  return kernel;
}

}  // namespace
}  // namespace warpweft
