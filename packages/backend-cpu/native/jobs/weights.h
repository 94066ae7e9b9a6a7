// A quantised matrix among a job's operands. See `Weights` in src/jobs/quantized.ts.
#pragma once

#include "../core/job.h"

namespace warpweft {

// Requires rows of bytes that follow each other from the start of their operand.
inline Matrix readByteRows(Decoder& decoder, Field field) {
  const Matrix matrix = decoder.matrix(field);
  if (matrix.rows.size == 0) return matrix;
  const bool isDense = matrix.rows.size == 1 || matrix.rows.axis[0].stride == matrix.columns.size;
  require(matrix.hasRowsOf(DType::uint8) && isDense && matrix.offset == 0, "the blocks are not dense rows of bytes");
  return matrix;
}

class Weights {
 public:
  Weights(Decoder& decoder, Field weights, Index rows, Index depth)
      : formatIndex(weights["format"].choice(kNames)),
        format(kQuantFormats[formatIndex]),
        panelBytes(checkedProduct(depth / format.blockLength, format.blockBytes())),
        panels_(readByteRows(decoder, weights["panels"]).expect(1, ceilDiv(rows, kPanelRows), panelBytes)),
        widen_(decoder.kernels.widen[formatIndex]) {
    require(depth % format.blockLength == 0, "a row must be whole blocks");
    std::uintptr_t& alignment = decoder.needs.operands[panels_.operand].alignment;
    alignment = std::max<std::uintptr_t>(alignment, sizeof(std::uint32_t));
  }

  const std::byte* panelOf(const Arguments& arguments, Index row) const {
    return arguments.operands[panels_.operand] + row / kPanelRows * panelBytes;
  }

  // Whole steps of the panel that has `row`. See Widen.
  void widen(const Arguments& arguments, Index row, Range ks, float* to, Index pitch) const {
    widen_(panelOf(arguments, row), {ks.begin / kStepDepth, ks.end / kStepDepth}, to, pitch);
  }

  const int formatIndex;
  const QuantFormat format;
  const Index panelBytes;

 private:
  // In the order of kQuantFormats.
  static constexpr Name kNames[kQuantFormatCount] = {"q4_0", "q4_1", "q5_0", "q5_1", "q8_0",
                                                     "q2_K", "q3_K", "q4_K", "q5_K", "q6_K"};

  const Matrix panels_;
  const Widen widen_;
};

}  // namespace warpweft
