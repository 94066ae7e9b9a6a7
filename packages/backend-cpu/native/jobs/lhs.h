// How a block of a reaches the kernel: where it lies if the kernel can read that, and otherwise packed. An indirect
// kernel reads any matrix that has no absent element, through a table of its rows and one of its columns.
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
    if (kernel.form == Form::indirect) {
      tabulate(decoder, mc);
      return;
    }
    if (!a) widenOne_ = decoder.kernels.move(DType::float64, kernel.lhs);
    isInPlace_ = a && source_->isInPlace() && matrix()->columns.size % kernel.kr == 0;
    if (!isInPlace_) buffer_ = decoder.scratch.reserve(mc, kc, widthOf(kernel.lhs));
  }

  const Matrix* matrix() const { return source_ ? &source_->matrix() : nullptr; }
  bool isInPlace() const { return isInPlace_; }

  const std::int32_t* offsets(Index k) const { return offsets_.empty() ? nullptr : &offsets_[k]; }

  Plane present(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    if (isInPlace_) return source_->view(arguments, block, {});
    const Plane buffer = buffer_.in(scratch);
    if (kernel_.form == Form::indirect) return pointTo(arguments, block, reinterpret_cast<std::byte**>(buffer.data));
    const Index rows = block.rows.size(), depth = block.columns.size(), width = widthOf(kernel_.lhs);
    if (source_) {
      source_->copy(arguments, block, buffer);
    } else {
      double one = 1;
      widenOne_({reinterpret_cast<std::byte*>(&one), 0, 0}, buffer, rows, depth);
    }
    // Zeros pad k to a multiple of kr.
    const Index padded = kernel_.kr == 1 ? depth : roundUp(depth, kernel_.kr);
    for (Index i = 0; padded > depth && i < rows; ++i) {
      std::fill(buffer.at(i, depth, width).data, buffer.at(i, padded, width).data, std::byte{0});
    }
    return buffer;
  }

 private:
  void tabulate(Decoder& decoder, Index mc) {
    const Matrix* a = matrix();
    require(a && a->dtype == kernel_.lhs && a->columns.size <= kMaxIndirectDepth && a->isWhole,
            "the kernel cannot read a where it lies");
    for (Index k = 0; k < a->columns.size; ++k) {
      const Index offset = a->columns.offsetOf(k) * a->width;
      offsets_.push_back(static_cast<std::int32_t>(offset));
      require(offsets_.back() == offset, "a row of a is too long");
    }
    buffer_ = decoder.scratch.reserve(1, mc, sizeof(std::byte*));
  }

  Plane pointTo(const Arguments& arguments, const Block& block, std::byte** table) const {
    const Matrix& a = *matrix();
    const Axis& inner = a.rows.axis[a.rows.rank - 1];
    std::byte* const first = arguments.operands[a.operand] + (a.offset + a.batch.offsetOf(block.batch)) * a.width;
    std::byte** entry = table;
    for (Index row = block.rows.begin; row < block.rows.end;) {
      const Index end = std::min(row - row % inner.size + inner.size, block.rows.end);
      for (Index offset = a.rows.offsetOf(row); row < end; ++row, offset += inner.stride)
        *entry++ = first + offset * a.width;
    }
    return {reinterpret_cast<std::byte*>(table), Index{sizeof(std::byte*)} / a.width};
  }

  static constexpr Index kMaxIndirectDepth = 1 << 20;

  const Microkernel& kernel_;
  std::optional<Gather> source_;
  Move widenOne_ = nullptr;
  bool isInPlace_ = false;
  std::vector<std::int32_t> offsets_;  // in bytes, by k
  ScratchLayout::Region buffer_;
};

}  // namespace warpweft
