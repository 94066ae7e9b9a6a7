#include "output.h"

namespace warpweft {

Output::Output(Decoder& decoder, DType sum, Index maxRows, Index maxColumns)
    : matrix_(decoder.matrix()),
      scatter_(matrix_, sum, decoder.kernels),
      hasRows_(matrix_.hasRowsOf(sum)),
      finish_(decoder.kernels.finishes[static_cast<int>(sum)]) {
  const Index batch = matrix_.batch.size, rows = matrix_.rows.size, columns = matrix_.columns.size;
  const auto factor = [&] { return isIntegral(sum) ? static_cast<double>(decoder.integer()) : decoder.real(); };
  scaling_ = {factor(), factor(), factor(), decoder.choice(Activation::leakyRelu)};
  if (decoder.flag()) {
    // One row of values, which runs down the output's rows or along its columns.
    isBiasByRow_ = decoder.flag();
    bias_.emplace(decoder.matrix().expect(batch, 1, isBiasByRow_ ? rows : columns), sum, decoder.kernels);
    biasBuffer_ = decoder.scratch.reserve(1, isBiasByRow_ ? maxRows : maxColumns, widthOf(sum));
  }
  if (decoder.flag()) {
    addend_.emplace(decoder.matrix().expect(batch, rows, columns), sum, decoder.kernels);
    if (!addend_->isInPlace()) addendBuffer_ = decoder.scratch.reserve(maxRows, maxColumns, widthOf(sum));
  }
  isIdentity_ = scaling_.alpha == 1 && scaling_.activation == Activation::none && !bias_ && !addend_;
  require(isIdentity_ || finish_, "sums of this dtype have no epilogue");
}

Plane Output::viewBias(const Arguments& operands, const Block& block, std::byte* scratch) const {
  if (!bias_) return {};
  const Block wanted{block.batch, {0, 1}, isBiasByRow_ ? block.rows : block.columns};
  const Plane values{bias_->view(operands, wanted, biasBuffer_.in(scratch)).data, 0, 1};
  return isBiasByRow_ ? values.transposed() : values;
}

void Output::write(const Arguments& operands, const Block& block, Plane sums, std::byte* scratch) const {
  const Plane target = hasRows_ ? matrix_.plane(operands, block.batch, block.rows.begin, block.columns.begin) : sums;
  if (!isIdentity_) {
    const Plane addend = addend_ ? addend_->view(operands, block, addendBuffer_.in(scratch)) : Plane{};
    finish_({sums, viewBias(operands, block, scratch), addend, target, block.rows.size(), block.columns.size()},
            scaling_);
  }
  if (!hasRows_ || (isIdentity_ && target.data != sums.data)) scatter_.copy(operands, block, sums);
}

}  // namespace warpweft
