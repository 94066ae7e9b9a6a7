#include "output.h"

#include <limits>

namespace warpweft {

ChannelValues::ChannelValues(Decoder& decoder, Field field, const Matrix& output, DType as, Index maxRows,
                             Index maxColumns)
    : isByRow_(field["along"].is("rows")),
      values_(decoder.matrix(field["values"]), as, decoder.kernels),
      buffer_(decoder.scratch.reserve(1, isByRow_ ? maxRows : maxColumns, widthOf(as))) {
  values_.matrix().expect(output.batch.size, 1, isByRow_ ? output.rows.size : output.columns.size);
}

Plane ChannelValues::view(const Arguments& arguments, const Block& block, std::byte* scratch) const {
  const Block wanted{block.batch, {0, 1}, isByRow_ ? block.rows : block.columns};
  const Plane values{values_.view(arguments, wanted, buffer_.in(scratch)).data, 0, 1};
  return isByRow_ ? values.transposed() : values;
}

Output::Output(Decoder& decoder, Field output, DType sum, Index maxRows, Index maxColumns)
    : dtype_(isIntegral(sum) && output.find("scale") ? DType::float32 : sum),
      matrix_(decoder.matrix(output["matrix"])),
      scatter_(matrix_, dtype_, decoder.kernels),
      hasRows_(matrix_.hasRowsOf(dtype_)),
      alpha_(decoder.scalar(output["alpha"])),
      beta_(decoder.scalar(output["beta"])),
      slope_(output["slope"].real()),
      activation_(output["activation"].choice<Activation>(kActivationNames)),
      finish_(decoder.kernels.finishes[static_cast<int>(dtype_)]) {
  const Index batch = matrix_.batch.size, rows = matrix_.rows.size, columns = matrix_.columns.size;
  if (const auto bias = output.find("bias")) bias_.emplace(decoder, *bias, matrix_, dtype_, maxRows, maxColumns);
  if (const auto scale = output.find("scale")) {
    const DType scaled = (*scale)["sum"].dtype();
    scale_ = decoder.kernels.scales[static_cast<int>(scaled)];
    require(scale_ && keepsBits(scaled, sum), "sums of this dtype take no scale");
    factors_.emplace(decoder, *scale, matrix_, dtype_, maxRows, maxColumns);
  }
  if (const auto addend = output.find("addend")) {
    addend_.emplace(decoder.matrix(*addend).expect(batch, rows, columns), dtype_, decoder.kernels);
    if (!addend_->isInPlace()) addendBuffer_ = decoder.scratch.reserve(maxRows, maxColumns, widthOf(sum));
  }
  isIdentity_ = alpha_.constant == 1 && activation_ == Activation::none && !bias_ && !scale_ && !addend_;
  require(isIdentity_ || finish_, "sums of this dtype have no epilogue");
  fitsKernel_ = sum == DType::float32 && hasRows_ && alpha_.constant == 1 && !scale_;
}

Epilogue Output::epilogueOf(const Arguments& arguments, const Block& block, std::byte* scratch) const {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  return {matrix_.plane(arguments, block.batch, block.rows.begin, block.columns.begin),
          bias_ ? bias_->view(arguments, block, scratch) : Plane{},
          addend_ ? addend_->view(arguments, block, addendBuffer_.in(scratch)) : Plane{},
          static_cast<float>(beta_.in(arguments)),
          activation_ == Activation::relu    ? kInfinity
          : activation_ == Activation::relu6 ? 6.0f
                                             : 0.0f};
}

void Output::write(const Arguments& arguments, const Block& block, Plane sums, std::byte* scratch) const {
  const Plane target = hasRows_ ? matrix_.plane(arguments, block.batch, block.rows.begin, block.columns.begin) : sums;
  if (!isIdentity_) {
    if (scale_) scale_(sums, factors_->view(arguments, block, scratch), block.rows.size(), block.columns.size());
    const Plane bias = bias_ ? bias_->view(arguments, block, scratch) : Plane{};
    const Plane addend = addend_ ? addend_->view(arguments, block, addendBuffer_.in(scratch)) : Plane{};
    finish_({sums, bias, addend, target, block.rows.size(), block.columns.size()},
            {alpha_.in(arguments), beta_.in(arguments), slope_, activation_});
  }
  if (!hasRows_ || (isIdentity_ && target.data != sums.data)) scatter_.copy(arguments, block, sums);
}

}  // namespace warpweft
