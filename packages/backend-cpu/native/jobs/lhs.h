// How a block of a reaches the kernel: where it lies if the kernel can read that, and otherwise packed.
#pragma once

#include "../core/job.h"
#include "../core/transfer.h"

namespace warpweft {

class Lhs {
 public:
  // Blocks are at most mc × kc. Without a matrix, every element is 1.
  Lhs(Decoder& decoder, const std::optional<Field>& a, const Microkernel& kernel, Index mc, Index kc)
      : kernel_(kernel) {
    if (a) source_.emplace(decoder.matrix(*a), kernel.lhs, decoder.kernels);
    if (!a) widenOne_ = decoder.kernels.move(DType::float64, kernel.lhs);
    isInPlace_ = a && source_->isInPlace() && matrix()->columns.size % kernel.kr == 0 && !kernel.packLhs;
    if (!isInPlace_) buffer_ = decoder.scratch.reserve(mc, kc, widthOf(kernel.lhs));
  }

  const Matrix* matrix() const { return source_ ? &source_->matrix() : nullptr; }
  bool isInPlace() const { return isInPlace_; }

  Plane present(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    if (isInPlace_) return source_->view(arguments, block, {});
    const Plane buffer = buffer_.in(scratch);
    const Index rows = block.rows.size(), depth = block.columns.size(), width = widthOf(kernel_.lhs);
    if (source_) {
      source_->copy(arguments, block, buffer);
    } else {
      double one = 1;
      widenOne_({reinterpret_cast<std::byte*>(&one), 0, 0}, buffer, rows, depth);
    }
    // Zeros pad k to a multiple of kr, so what b has there does not matter.
    const Index padded = kernel_.kr == 1 ? depth : roundUp(depth, kernel_.kr);
    for (Index i = 0; padded > depth && i < rows; ++i) {
      std::fill(buffer.at(i, depth, width).data, buffer.at(i, padded, width).data, std::byte{0});
    }
    if (kernel_.packLhs) kernel_.packLhs(buffer, rows, padded);
    return buffer;
  }

 private:
  const Microkernel& kernel_;
  std::optional<Gather> source_;
  Move widenOne_ = nullptr;
  bool isInPlace_;
  ScratchLayout::Region buffer_;
};

}  // namespace warpweft
