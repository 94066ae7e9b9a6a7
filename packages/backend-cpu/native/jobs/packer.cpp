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

bool Packer::pack(const Arguments& arguments, const Block& block, std::byte* panels, std::byte* scratch) const {
  if (isByColumns_) return packByColumns(arguments, block, panels, scratch);
  return packByRows(arguments, block, panels, scratch);
}

bool Packer::packByRows(const Arguments& arguments, const Block& block, std::byte* panels, std::byte* scratch) const {
  const Index nr = kernel_.nr, panelBytes = panelElements(kernel_, block.rows.size()) * width_;
  const Index rowsAtOnce = source_.matrix().isStrided || kernel_.packRhs ? kRowsAtOnce : block.rows.size();
  bool hasTiny = false;
  for (Index k = block.rows.begin; k < block.rows.end; k += rowsAtOnce) {
    const Range rows = block.rows.chunk(k, rowsAtOnce);
    Plane lines = buffer_.in(scratch);
    if (kernel_.packRhs && rows.size() % kernel_.kr == 0) {
      lines = source_.view(arguments, {block.batch, rows, block.columns}, lines);
    } else if (kernel_.packRhs) {
      source_.copy(arguments, {block.batch, rows, block.columns}, lines);
    }
    std::byte* panel = panels + (k - block.rows.begin) * nr * width_;
    for (Index j = block.columns.begin; j < block.columns.end; j += nr, panel += panelBytes) {
      const Range columns = block.columns.chunk(j, nr);
      if (kernel_.packRhs) {
        hasTiny |= kernel_.packRhs(lines.at(0, j - block.columns.begin, width_), panel, rows.size(), columns.size(),
                                   width_, moves_);
      } else {
        source_.copy(arguments, {block.batch, rows, columns}, {panel, nr});
      }
    }
  }
  return hasTiny;
}

bool Packer::packByColumns(const Arguments& arguments, const Block& block, std::byte* panel, std::byte* scratch) const {
  const Index nr = kernel_.nr, panelBytes = panelElements(kernel_, block.rows.size()) * width_;
  const Plane buffer = buffer_.in(scratch);
  bool hasTiny = false;
  for (Index j = block.columns.begin; j < block.columns.end; j += nr, panel += panelBytes) {
    const Block lines{block.batch, block.columns.chunk(j, nr), block.rows};
    source_.copy(arguments, lines, kernel_.packRhs ? buffer : Plane{panel, 1, nr});
    if (kernel_.packRhs)
      hasTiny |= kernel_.packRhs(buffer.transposed(), panel, block.rows.size(), lines.rows.size(), width_, moves_);
  }
  return hasTiny;
}

PackedLayout::PackedLayout(const Matrix& panels, const Microkernel& microkernel, Index batch, Index depth,
                           Index columns, Index blockDepth)
    : kernel(microkernel),
      matrices(panels),
      kc(blockDepth),
      paddedColumns(roundUp(columns, kernel.nr)),
      panelElements(checkedProduct(roundUp(depth, kernel.kr), paddedColumns)),
      hasFlags(kernel.packRhs && !isIntegral(kernel.sum)) {
  const Index flags = hasFlags ? ceilDiv(depth, kc) * (paddedColumns / kernel.nr) : 0;
  matrices.expect(batch, 1, panelElements + roundUp(flags, kCacheLineBytes));
  require(matrices.hasRowsOf(matrices.dtype) && kc % kernel.kr == 0,
          "packed panels must be contiguous, and kc a multiple of kr");
}

std::byte* PackedLayout::find(const Arguments& arguments, Index batchIndex, Range ks, Index column) const {
  return matrices.plane(arguments, batchIndex, 0, ks.begin * paddedColumns + column * roundUp(ks.size(), kernel.kr))
      .data;
}

std::pair<std::byte*, std::byte*> PackedLayout::flagsOf(const Arguments& arguments, const Block& block) const {
  if (!hasFlags) return {};
  std::byte* row = matrices.plane(arguments, block.batch, 0, panelElements).data +
                   block.rows.begin / kc * (paddedColumns / kernel.nr);
  return {row + block.columns.begin / kernel.nr, row + ceilDiv(block.columns.end, kernel.nr)};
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
        std::byte* panels = layout_.find(arguments, block.batch, block.rows, block.columns.begin);
        const auto [first, last] = layout_.flagsOf(arguments, block);
        std::fill(first, last, std::byte{packer_.pack(arguments, block, panels, scratch)});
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
