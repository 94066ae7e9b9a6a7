// Where finished sums go: through the epilogue, and into a matrix of any dtype and layout.
#pragma once

#include "../core/job.h"
#include "../core/transfer.h"

namespace warpweft {

// One row of values, which runs down the output's rows or along its columns.
class ChannelValues {
 public:
  ChannelValues(Decoder& decoder, Field field, const Matrix& output, DType as, Index maxRows, Index maxColumns);

  // Spread over the block, by a stride of 0.
  Plane view(const Arguments& arguments, const Block& block, std::byte* scratch) const;

 private:
  bool isByRow_;
  Gather values_;
  ScratchLayout::Region buffer_;
};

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

  // Whether a kernel can apply the epilogue to its sums, and store them, in place of `write`.
  bool fitsKernel() const { return fitsKernel_; }

  // Has `compute` run such a kernel over a block, with the epilogue in its `call`.
  template <class AnyCall, class Compute>
  void writeThrough(const Arguments& arguments, const Block& block, std::byte* scratch, AnyCall& call,
                    const Compute& compute) const {
    const Epilogue epilogue = epilogueOf(arguments, block, scratch);
    call.epilogue = &epilogue;
    compute();
    call.epilogue = nullptr;
    if (activation_ == Activation::none || epilogue.ceiling > 0) return;
    finish_({{}, {}, {}, epilogue.target, block.rows.size(), block.columns.size()}, {1, 0, slope_, activation_});
  }

  // Finishes a block of sums, which have contiguous rows and may be overwritten.
  void write(const Arguments& arguments, const Block& block, Plane sums, std::byte* scratch) const;

 private:
  Epilogue epilogueOf(const Arguments& arguments, const Block& block, std::byte* scratch) const;

  DType dtype_;  // of the epilogue
  Matrix matrix_;
  Scatter scatter_;
  bool hasRows_;
  std::optional<ChannelValues> bias_, factors_;
  std::optional<Gather> addend_;
  Scalar alpha_, beta_;
  double slope_;
  Activation activation_;
  bool isIdentity_, fitsKernel_;
  Finish finish_;
  Scale scale_ = nullptr;
  ScratchLayout::Region addendBuffer_;
};

}  // namespace warpweft
