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
      source_(isByColumns_ ? b.transposed() : b, as, decoder.kernels),
      moves_(decoder.kernels) {
  if (!kernel.packRhs) return;
  require(width_ <= widthOf(kernel.rhs), "these elements are wider than the kernel's");
  buffer_ = isByColumns_ ? decoder.scratch.reserve(kernel.nr, maxDepth, width_)
                         : decoder.scratch.reserve(kRowsAtOnce, maxColumns, width_);
}

void Packer::pack(const Arguments& arguments, const Block& block, std::byte* panels, std::byte* scratch) const {
  if (isByColumns_) return packByColumns(arguments, block, panels, scratch);
  packByRows(arguments, block, panels, scratch);
}

void Packer::packByRows(const Arguments& arguments, const Block& block, std::byte* panels, std::byte* scratch) const {
  const Index nr = kernel_.nr, panelBytes = panelElements(kernel_, block.rows.size()) * width_;
  const Index rowsAtOnce = source_.matrix().isStrided || kernel_.packRhs ? kRowsAtOnce : block.rows.size();
  const Plane buffer = buffer_.in(scratch);
  for (Index k = block.rows.begin; k < block.rows.end; k += rowsAtOnce) {
    const Range rows = block.rows.chunk(k, rowsAtOnce);
    if (kernel_.packRhs) source_.copy(arguments, {block.batch, rows, block.columns}, buffer);
    std::byte* panel = panels + (k - block.rows.begin) * nr * width_;
    for (Index j = block.columns.begin; j < block.columns.end; j += nr, panel += panelBytes) {
      const Range columns = block.columns.chunk(j, nr);
      if (kernel_.packRhs) {
        kernel_.packRhs(buffer.at(0, j - block.columns.begin, width_), panel, rows.size(), columns.size(), width_,
                        moves_);
      } else {
        source_.copy(arguments, {block.batch, rows, columns}, {panel, nr});
      }
    }
  }
}

void Packer::packByColumns(const Arguments& arguments, const Block& block, std::byte* panel, std::byte* scratch) const {
  const Index nr = kernel_.nr, panelBytes = panelElements(kernel_, block.rows.size()) * width_;
  const Plane buffer = buffer_.in(scratch);
  for (Index j = block.columns.begin; j < block.columns.end; j += nr, panel += panelBytes) {
    const Block lines{block.batch, block.columns.chunk(j, nr), block.rows};
    source_.copy(arguments, lines, kernel_.packRhs ? buffer : Plane{panel, 1, nr});
    if (kernel_.packRhs)
      kernel_.packRhs(buffer.transposed(), panel, block.rows.size(), lines.rows.size(), width_, moves_);
  }
}

PackedLayout::PackedLayout(const Matrix& panels, const Microkernel& microkernel, Index batch, Index depth,
                           Index columns, Index kc)
    : kernel(microkernel), matrices(panels), paddedColumns(roundUp(columns, kernel.nr)) {
  matrices.expect(batch, 1, checkedProduct(roundUp(depth, kernel.kr), paddedColumns));
  require(matrices.hasRowsOf(matrices.dtype) && kc % kernel.kr == 0,
          "packed panels must be contiguous, and kc a multiple of kr");
}

std::byte* PackedLayout::find(const Arguments& arguments, Index batchIndex, Range ks, Index column) const {
  return matrices.plane(arguments, batchIndex, 0, ks.begin * paddedColumns + column * roundUp(ks.size(), kernel.kr))
      .data;
}

namespace {

// Packs a constant b once. The grid's rows are k, and its `blockRows` kc.
class PackJob : public Job {
 public:
  PackJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        kernel_(decoder.microkernel(job["kernel"])),
        layout_(decoder.matrix(job["panels"]), kernel_, grid_.batch, grid_.rows, grid_.columns, grid_.blockRows),
        packer_(decoder, decoder.matrix(job["b"]).expect(grid_.batch, grid_.rows, grid_.columns), kernel_,
                layout_.matrices.dtype, grid_.blockRows, grid_.blockColumns) {
    require(grid_.blockColumns % kernel_.nr == 0, "a block must be whole panels");
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) {
        packer_.pack(arguments, block, layout_.find(arguments, block.batch, block.rows, block.columns.begin), scratch);
      });
    });
  }

 private:
  Grid grid_;
  const Microkernel& kernel_;
  PackedLayout layout_;
  Packer packer_;
};

const JobKind<PackJob> kPack("pack");

}  // namespace
}  // namespace warpweft
