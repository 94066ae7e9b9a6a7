#include "packer.h"

#include "grid.h"

namespace warpweft {
namespace {

// Rows are packed a few at a time across all panels, so that the reads are that many long streams.
constexpr Index kRowsAtOnce = 16;

bool isContiguousInDepth(const Matrix& b) {
  const auto innerStride = [](const Axes& axes) {
    return axes.size == 1 ? kMaxIndex : axes.axis[axes.rank - 1].stride;
  };
  return innerStride(b.rows) < innerStride(b.columns);
}

}  // namespace

Packer::Packer(Decoder& decoder, const Matrix& b, const Microkernel& kernel, DType as, Index maxDepth, Index maxColumns)
    : kernel_(kernel),
      width_(widthOf(as)),
      isByColumns_(isContiguousInDepth(b)),
      source_(isByColumns_ ? b.transposed() : b, as, decoder.kernels) {
  require(kernel.kr == 1 || width_ * kernel.kr <= 4, "these elements do not fit a lane");
  moveGroups_ = decoder.kernels.movesOfWidth[width_ * kernel.kr];
  interleave_ = kernel.kr > 1 ? decoder.kernels.interleaves[width_][kernel.kr] : nullptr;
  if (kernel.kr == 1) return;
  buffer_ = isByColumns_ ? decoder.scratch.reserve(kernel.nr, maxDepth, width_)
                         : decoder.scratch.reserve(kRowsAtOnce, maxColumns, width_);
}

void Packer::pack(const Arguments& operands, const Block& block, std::byte* panels, std::byte* scratch) const {
  if (isByColumns_) return packByColumns(operands, block, panels, scratch);
  packByRows(operands, block, panels, scratch);
}

void Packer::packByRows(const Arguments& operands, const Block& block, std::byte* panels, std::byte* scratch) const {
  const Index nr = kernel_.nr, kr = kernel_.kr, panelBytes = panelElements(kernel_, block.rows.size()) * width_;
  const Index rowsAtOnce = source_.matrix().isStrided || kr > 1 ? kRowsAtOnce : block.rows.size();
  const Plane buffer = buffer_.in(scratch);
  for (Index k = block.rows.begin; k < block.rows.end; k += rowsAtOnce) {
    const Range rows = block.rows.chunk(k, rowsAtOnce);
    if (kr > 1) source_.copy(operands, {block.batch, rows, block.columns}, buffer);
    Plane panel{panels + (k - block.rows.begin) * nr * width_, nr * kr};
    for (Index j = block.columns.begin; j < block.columns.end; j += nr, panel.data += panelBytes) {
      const Range columns = block.columns.chunk(j, nr);
      if (kr == 1) {
        source_.copy(operands, {block.batch, rows, columns}, panel);
      } else {
        interleave_(buffer.at(0, j - block.columns.begin, width_), panel, ceilDiv(rows.size(), kr), columns.size());
      }
    }
  }
}

void Packer::packByColumns(const Arguments& operands, const Block& block, std::byte* panels, std::byte* scratch) const {
  const Index nr = kernel_.nr, kr = kernel_.kr, panelBytes = panelElements(kernel_, block.rows.size()) * width_;
  const Plane buffer = buffer_.in(scratch);
  Plane panel = Plane{panels, nr}.transposed();
  for (Index j = block.columns.begin; j < block.columns.end; j += nr, panel.data += panelBytes) {
    const Block lines{block.batch, block.columns.chunk(j, nr), block.rows};
    if (kr == 1) {
      source_.copy(operands, lines, panel);
    } else {
      source_.copy(operands, lines, buffer);
      moveGroups_({buffer.data, buffer.rowStride / kr}, panel, lines.rows.size(), ceilDiv(block.rows.size(), kr));
    }
  }
}

PackedLayout::PackedLayout(Decoder& decoder, const Microkernel& productKernel, Index batch, Index depth, Index columns,
                           Index kc)
    : kernel(productKernel), matrices(decoder.matrix()), paddedColumns(roundUp(columns, kernel.nr)) {
  matrices.expect(batch, 1, checkedProduct(roundUp(depth, kernel.kr), paddedColumns));
  require(matrices.hasRowsOf(matrices.dtype) && kc % kernel.kr == 0,
          "packed panels must be contiguous, in whole groups");
}

std::byte* PackedLayout::find(const Arguments& operands, Index batchIndex, Range ks, Index column) const {
  return matrices.plane(operands, batchIndex, 0, ks.begin * paddedColumns + column * roundUp(ks.size(), kernel.kr))
      .data;
}

namespace {

// Packs a constant b once. The grid's rows are k, and its `blockRows` kc.
class PackJob : public Job {
 public:
  explicit PackJob(Decoder& decoder)
      : grid_(decoder),
        kernel_(decoder.productKernel()),
        layout_(decoder, kernel_, grid_.batch, grid_.rows, grid_.columns, grid_.blockRows),
        packer_(decoder, decoder.matrix().expect(grid_.batch, grid_.rows, grid_.columns), kernel_,
                layout_.matrices.dtype, grid_.blockRows, grid_.blockColumns) {
    require(grid_.blockColumns % kernel_.nr == 0, "a block must be whole panels");
  }

  void run(const Arguments& operands, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) {
        packer_.pack(operands, block, layout_.find(operands, block.batch, block.rows, block.columns.begin), scratch);
      });
    });
  }

 private:
  Grid grid_;
  const Microkernel& kernel_;
  PackedLayout layout_;
  Packer packer_;
};

}  // namespace

std::unique_ptr<Job> decodePack(Decoder& decoder) { return std::make_unique<PackJob>(decoder); }

}  // namespace warpweft
