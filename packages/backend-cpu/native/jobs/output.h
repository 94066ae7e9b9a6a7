// Where finished sums go: through the epilogue, and into a matrix of any dtype and layout.
#pragma once

#include "../core/job.h"
#include "../core/transfer.h"

namespace warpweft {

class Output {
 public:
  // Blocks are at most `maxRows` × `maxColumns`.
  Output(Decoder& decoder, Field output, DType sum, Index maxRows, Index maxColumns);

  const Matrix& matrix() const { return matrix_; }
  // Whether the output itself can hold the running sums.
  bool canHoldSums() const { return hasRows_ && !addend_; }
  bool isIdentity() const { return isIdentity_; }

  // Where to sum a block: in the output if that will do, and otherwise in `buffer`.
  Plane sumsFor(const Arguments& arguments, const Block& block, Plane buffer) const {
    if (!canHoldSums()) return buffer;
    return {matrix_.plane(arguments, block.batch, block.rows.begin, block.columns.begin).data,
            matrix_.rows.axis[0].stride};
  }

  // Finishes a block of sums, which have contiguous rows and may be overwritten.
  void write(const Arguments& arguments, const Block& block, Plane sums, std::byte* scratch) const;

 private:
  Plane viewBias(const Arguments& arguments, const Block& block, std::byte* scratch) const;

  Matrix matrix_;
  Scatter scatter_;
  bool hasRows_;
  std::optional<Gather> bias_, addend_;
  bool isBiasByRow_ = false;
  Scalar alpha_, beta_;
  double slope_;
  Activation activation_;
  bool isIdentity_ = true;
  Finish finish_;
  ScratchLayout::Region biasBuffer_, addendBuffer_;
};

}  // namespace warpweft
