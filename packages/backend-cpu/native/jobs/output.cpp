#include "output.h"

namespace warpweft {

Output::Output(Decoder& decoder, Field output, DType sum, Index maxRows, Index maxColumns)
    : matrix_(decoder.matrix(output["matrix"])),
      scatter_(matrix_, sum, decoder.kernels),
      hasRows_(matrix_.hasRowsOf(sum)),
      alpha_(decoder.scalar(output["alpha"])),
      beta_(decoder.scalar(output["beta"])),
      slope_(output["slope"].real()),
      activation_(output["activation"].choice<Activation>(kActivationNames)),
      finish_(decoder.kernels.finishes[static_cast<int>(sum)]) {
  const Index batch = matrix_.batch.size, rows = matrix_.rows.size, columns = matrix_.columns.size;
  if (const auto bias = output.find("bias")) {
    // One row of values, which runs down the output's rows or along its columns.
    isBiasByRow_ = (*bias)["along"].is("rows");
    bias_.emplace(decoder.matrix((*bias)["values"]).expect(batch, 1, isBiasByRow_ ? rows : columns), sum,
                  decoder.kernels);
    biasBuffer_ = decoder.scratch.reserve(1, isBiasByRow_ ? maxRows : maxColumns, widthOf(sum));
  }
  if (const auto addend = output.find("addend")) {
    addend_.emplace(decoder.matrix(*addend).expect(batch, rows, columns), sum, decoder.kernels);
    if (!addend_->isInPlace()) addendBuffer_ = decoder.scratch.reserve(maxRows, maxColumns, widthOf(sum));
  }
  isIdentity_ = alpha_.constant == 1 && activation_ == Activation::none && !bias_ && !addend_;
  require(isIdentity_ || finish_, "sums of this dtype have no epilogue");
}

Plane Output::viewBias(const Arguments& arguments, const Block& block, std::byte* scratch) const {
  if (!bias_) return {};
  const Block wanted{block.batch, {0, 1}, isBiasByRow_ ? block.rows : block.columns};
  const Plane values{bias_->view(arguments, wanted, biasBuffer_.in(scratch)).data, 0, 1};
  return isBiasByRow_ ? values.transposed() : values;
}

void Output::write(const Arguments& arguments, const Block& block, Plane sums, std::byte* scratch) const {
  const Plane target = hasRows_ ? matrix_.plane(arguments, block.batch, block.rows.begin, block.columns.begin) : sums;
  if (!isIdentity_) {
    const Plane addend = addend_ ? addend_->view(arguments, block, addendBuffer_.in(scratch)) : Plane{};
    finish_({sums, viewBias(arguments, block, scratch), addend, target, block.rows.size(), block.columns.size()},
            {alpha_.in(arguments), beta_.in(arguments), slope_, activation_});
  }
  if (!hasRows_ || (isIdentity_ && target.data != sums.data)) scatter_.copy(arguments, block, sums);
}

}  // namespace warpweft
