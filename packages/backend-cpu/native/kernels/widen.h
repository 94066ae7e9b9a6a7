// Quantised weights to floats.
#pragma once

#include <utility>

#include "step_reader.h"

namespace warpweft {
namespace {

template <int kFormatIndex>
void widen(const std::byte* panel, Range steps, float* to, Index pitch) {
  using Reader = StepReader<kFormatIndex>;
  for (Index step = steps.begin; step < steps.end; ++step, to += kStepDepth * pitch) {
    WW_UNROLL(1)
    for (int row = 0; row < kPanelRows; row += Floats::kLanes) {
      const Reader reader(panel, row, static_cast<std::size_t>(step));
      float* target = to + row;
      WW_UNROLL(2)
      for (int group = 0; group < Reader::kGroups; ++group) {
        const GroupWeights<Reader, true> weights(reader, group);
        WW_UNROLL(8)
        for (int quad = 0; quad < Reader::kGroupQuads; ++quad) {
          const Words::Vec codes = reader.unsignedCodes(group * Reader::kGroupQuads + quad);
          WW_UNROLL(4)
          for (int byte = 0; byte < 4; ++byte, target += pitch) Floats::store(target, weights.at(codes, byte));
        }
      }
    }
  }
}

template <int... kFormats>
void addWidening(KernelSet& set, std::integer_sequence<int, kFormats...>) {
  ((set.widen[kFormats] = &widen<kFormats>), ...);
}

inline void addWidening(KernelSet& set) { addWidening(set, std::make_integer_sequence<int, kQuantFormatCount>{}); }

}  // namespace
}  // namespace warpweft
