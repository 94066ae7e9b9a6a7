// The microkernels that every vector instruction set has, given its register tile: kRows × kVectors sums.
#pragma once

#include "broadcast.h"
#include "depthwise.h"
#include "dot.h"
#include "stencil.h"

namespace warpweft {
namespace {

// Kernels that widen b as they load it serve few rows, where memory is the limit and a smaller tile does.
constexpr int kWideningRows = 4;

template <class Lane, int kVectors, class... Narrow>
void addWideningKernels(KernelSet& set, const char* arithmetic, const char* isa) {
  (set.add(broadcastKernel<Plain<Lane>, kWideningRows, kVectors, Form::broadcast, Narrow>(arithmetic, isa)), ...);
  (set.add(dotKernel<Plain<Lane>, Narrow>(arithmetic, isa)), ...);
}

template <class Arithmetic, int kRows, int kVectors>
void addEveryForm(KernelSet& set, const char* arithmetic, const char* isa) {
  addBroadcastKernels<Arithmetic, kRows, kVectors>(set, arithmetic, isa);
  set.add(dotKernel<Arithmetic>(arithmetic, isa));
}

template <int kRows, int kVectors>
void addFloatKernels(KernelSet& set, const char* isa) {
  addEveryForm<Plain<float>, kRows, kVectors>(set, "f32", isa);
  set.add(broadcastKernel<Plain<float>, kRows, kVectors, Form::indirect>("f32", isa));
  addEveryForm<Plain<double>, kRows, kVectors>(set, "f64", isa);
  set.add(broadcastKernel<Complexes<Plain<float>>, kRows, kVectors>("c64", isa));
  set.add(broadcastKernel<Complexes<Plain<double>>, kRows, kVectors>("c128", isa));
  addWideningKernels<float, kVectors, Half, BFloat, E4M3, E5M2>(set, "f32", isa);
  set.add(stencilKernel<float>("f32", isa));
  set.add(stencilKernel<double>("f64", isa));
  addDepthwise<Plain<float>, Plain<double>>(set);
}

template <int kVectors>
void addIntegerKernels(KernelSet& set, const char* isa) {
  constexpr int kRows = 4;  // a multiply that is apart from its add needs registers of its own
  addEveryForm<Plain<std::uint32_t>, kRows, kVectors>(set, "i32", isa);
  addWideningKernels<std::uint32_t, kVectors, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t>(set, "i32", isa);
  set.add(broadcastKernel<Widened<true>, kRows, kVectors>("i32w", isa));
  set.add(broadcastKernel<Widened<false>, kRows, kVectors>("u32w", isa));
  addDepthwise<Plain<std::uint32_t>>(set);
}

}  // namespace
}  // namespace warpweft
