#include "gemm.h"

#include <cstring>

#include "../core/prefetch.h"
#include "absent.h"

namespace warpweft {

void multiplyRows(const ProductKernel& kernel, Index stripRows, Strip& strip, Index rows) {
  while (true) {
    const Index count = nextPart(rows, stripRows);
    // The kernel prefetches the sums of each tile but the first.
    for (Index i = count; strip.update != Update::overwrite && i < count + stripRows; ++i)
      prefetch<CacheLevel::second>(addressOf(strip.c, i * strip.cPitch));
    kernel.strips[count - 1](strip);
    strip.ahead.address += static_cast<std::uintptr_t>(count * strip.ahead.rowStep);
    if ((rows -= count) == 0) return;
    strip.a += count * strip.aPitch;
    strip.c += count * strip.cPitch;
  }
}

GemmJob::GemmJob(Decoder& decoder)
    : grid_(decoder),
      kernel_(decoder.productKernel()),
      depth_(decoder.integer(0)),
      sliceDepth_(decoder.blockSize()),
      bandRows_(decoder.blockSize()),
      stripRows_(decoder.integer(1, kernel_.mr)),
      splitDepth_(decoder.integer(1)),
      update_(decoder.flag() ? Update::add : Update::resume),
      skipsAbsent_(decoder.flag()),
      a_(decoder.matrix().expect(grid_.batch, grid_.rows, depth_), kernel_.operand, decoder.kernels),
      b_(decoder.matrix().expect(grid_.batch, depth_, grid_.columns)),
      source_(decoder.choice(RhsSource::shifted)),
      rhs_(Rhs::decode(decoder, source_, b_, kernel_, sliceDepth_, grid_.blockColumns)),
      output_(decoder, kernel_.sum, bandRows_, grid_.blockColumns),
      kernels_(decoder.kernels),
      stagesLhs_(!a_.isInPlace() || depth_ % kernel_.group != 0 || kernel_.flipsLhs),
      isSmall_(decoder.flag()) {
  const bool isSplit = splitDepth_ < depth_;
  output_.matrix().expect(grid_.batch, grid_.rows, grid_.columns);
  require(sliceDepth_ % kernel_.group == 0 && (!isSplit || splitDepth_ % sliceDepth_ == 0), "k is cut unevenly");
  require(!skipsAbsent_ || canRedoWithoutAbsent(a_.matrix(), b_, kernel_.sum), "these dtypes have no NaN to mend");
  isSmall_ = isSmall_ && !stagesLhs_ && kernel_.form == Form::broadcast && kernel_.group == 1 &&
             b_.hasRowsOf(kernel_.rhs) && output_.canHoldSums() &&
             (output_.isIdentity() || grid_.blockRows <= bandRows_);
  if (isSmall_) smallStrip_ = describeSmall();
  if (isSplit) {
    const Index rows = checkedProduct(checkedProduct(ceilDiv(depth_, splitDepth_), grid_.batch), grid_.rows);
    sharedBytes_ =
        checkedProduct(rows, ScratchLayout::pitchFor(grid_.columns, widthOf(kernel_.sum)) * widthOf(kernel_.sum));
  }

  if (stagesLhs_) lhsBuffer_ = decoder.scratch.reserve(bandRows_, sliceDepth_, widthOf(kernel_.operand));
  if (!isSplit && !output_.canHoldSums()) {
    sumsBuffer_ = decoder.scratch.reserve(depth_ > sliceDepth_ ? grid_.blockRows : bandRows_, grid_.blockColumns,
                                          widthOf(kernel_.sum));
  }
}

void GemmJob::run(const Operands& operands, const Workers& workers) const {
  if (isSmall_) return runSmall(operands, workers);
  if (splitDepth_ < depth_) return runSplit(operands, workers);
  workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
    grid_.forEachBlock(task, [&](const Block& block) { computeBlock(operands, block, scratch); });
  });
}

void GemmJob::compute(const Operands& operands, const Block& part, std::byte* scratch) const {
  for (Index i = part.rows.begin; i < part.rows.end; i += grid_.blockRows) {
    for (Index j = part.columns.begin; j < part.columns.end; j += grid_.blockColumns) {
      computeBlock(operands,
                   {part.batch, part.rows.chunk(i, grid_.blockRows), part.columns.chunk(j, grid_.blockColumns)},
                   scratch);
    }
  }
}

void GemmJob::computeBlock(const Operands& operands, const Block& block, std::byte* scratch) const {
  const Plane sums = output_.sumsFor(operands, block, sumsBuffer_.in(scratch));
  multiply(operands, block, {0, depth_}, sums, output_.canHoldSums() || depth_ > sliceDepth_, scratch,
           [&](const Block& band, Plane bandSums) { finish(operands, band, bandSums, scratch); });
}

template <class Finished>
void GemmJob::multiply(const Operands& operands, const Block& block, Range depth, Plane sums, bool holdsBlock,
                       std::byte* scratch, const Finished& finished) const {
  const Index sumWidth = widthOf(kernel_.sum);
  const Rhs::Runs runs = rhs_->runs();
  Index k = depth.begin;
  do {
    const Range slice = depth.chunk(k, sliceDepth_);
    Strip strip{};
    strip.depth = kernel_.group == 1 ? slice.size() : ceilDiv(slice.size(), kernel_.group);
    strip.cPitch = sums.rowStride * sumWidth;
    strip.update = k > depth.begin ? update_ : Update::overwrite;
    strip.b = scratch;
    if (!slice.empty()) {
      rhs_->present(operands, {block.batch, slice, block.columns}, scratch, strip);
      strip.ahead = ahead(operands, block, slice, depth);
    }
    if (strip.ahead.address == 0) strip.ahead.address = addressOf(&strip);  // in the cache, so it costs nothing
    const std::byte* const b = strip.b;
    for (Index i = block.rows.begin; i < block.rows.end; i += bandRows_) {
      const Block band{block.batch, block.rows.chunk(i, bandRows_), block.columns};
      const Plane a = stageLhs(operands, {block.batch, band.rows, slice}, scratch);
      const Plane c = sums.at(holdsBlock ? i - block.rows.begin : 0, 0, sumWidth);
      strip.aPitch = a.rowStride * widthOf(kernel_.operand);
      strip.b = b;
      for (Index j = 0; j < block.columns.size(); j += runs.columns, strip.b += runs.bytes) {
        strip.columns = std::min(runs.columns, block.columns.size() - j);
        strip.a = a.data;
        strip.c = c.at(0, j, sumWidth).data;
        multiplyRows(kernel_, stripRows_, strip, band.rows.size());
      }
      if (slice.end == depth.end) finished(band, c);
    }
  } while ((k += sliceDepth_) < depth.end);
}

// A tall block brings in mostly a, so each strip fetches the next: a row to a panel. Any other fetches the block of b
// that this thread will most likely want next.
Ahead GemmJob::ahead(const Operands& operands, const Block& block, Range slice, Range depth) const {
  if (block.rows.size() > 2 * block.columns.size() && !stagesLhs_ && kernel_.form == Form::broadcast) {
    const Plane a = a_.view(operands, {block.batch, block.rows, slice}, {});
    const Index width = widthOf(kernel_.operand), pitch = a.rowStride * width;
    return {addressOf(a.data, stripRows_ * pitch), width * kernel_.group, pitch, pitch};
  }
  Block next{block.batch, depth.chunk(slice.end, sliceDepth_), block.columns};
  if (next.rows.empty())
    next = {block.batch, depth.chunk(depth.begin, sliceDepth_),
            Range{0, grid_.columns}.chunk(block.columns.end, grid_.blockColumns)};
  return next.columns.empty()
             ? Ahead{}
             : rhs_->ahead(operands, next,
                           {block.rows.size(), ceilDiv(block.rows.size(), ceilDiv(block.rows.size(), stripRows_)),
                            ceilDiv(block.columns.size(), kernel_.nr), ceilDiv(slice.size(), kernel_.group)});
}

Plane GemmJob::stageLhs(const Operands& operands, const Block& block, std::byte* scratch) const {
  const Plane buffer = lhsBuffer_.in(scratch);
  if (!stagesLhs_) return a_.view(operands, block, buffer);
  a_.copy(operands, block, buffer);
  if (kernel_.group == 1) return buffer;

  // Zeros fill the last group, so what b has there does not matter.
  const Index width = widthOf(kernel_.operand);
  const Index usedBytes = block.columns.size() * width, rowBytes = roundUp(block.columns.size(), kernel_.group) * width;
  for (Index i = 0; i < block.rows.size(); ++i) {
    std::byte* row = buffer.at(i, 0, width).data;
    std::fill(row + usedBytes, row + rowBytes, std::byte{0});
    if (kernel_.flipsLhs)
      std::transform(row, row + rowBytes, row, [](std::byte value) { return value ^ std::byte{0x80}; });
  }
  return buffer;
}

void GemmJob::finish(const Operands& operands, const Block& band, Plane sums, std::byte* scratch) const {
  if (skipsAbsent_ && !kernels_.allFinite[static_cast<int>(kernel_.sum)](sums, band.rows.size(), band.columns.size())) {
    redoWithoutAbsent(operands, a_.matrix(), b_, band, sums, kernel_.sum, kernels_);
  }
  output_.write(operands, band, sums, scratch);
}

Strip GemmJob::describeSmall() const {
  const Matrix &a = a_.matrix(), &out = output_.matrix();
  Strip strip{};
  strip.depth = depth_;
  strip.aPitch = a.rows.axis[0].stride * a.width;
  strip.bPitch = b_.rows.axis[0].stride * b_.width;
  strip.bPanel = kernel_.nr * b_.width;
  strip.cPitch = out.rows.axis[0].stride * out.width;
  strip.ahead.address = addressOf(this);
  return strip;
}

// Matrices that fit the first-level cache: the kernel runs straight on the operands, with nothing in between.
void GemmJob::runSmall(const Operands& operands, const Workers& workers) const {
  const Matrix &a = a_.matrix(), &out = output_.matrix();
  workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
    Strip strip = smallStrip_;
    grid_.forEachBlock(task, [&](const Block& block) {
      const Plane sums = out.plane(operands, block.batch, block.rows.begin, block.columns.begin);
      strip.columns = block.columns.size();
      strip.a = a.plane(operands, block.batch, block.rows.begin, 0).data;
      strip.b = b_.plane(operands, block.batch, 0, block.columns.begin).data;
      strip.c = sums.data;
      multiplyRows(kernel_, stripRows_, strip, block.rows.size());
      if (!output_.isIdentity()) output_.write(operands, block, {sums.data, sums.rowStride}, scratch);
    });
  });
}

// Each split of k has sums of its own, which are then added in pairs: the result does not depend on who ran what.
void GemmJob::runSplit(const Operands& operands, const Workers& workers) const {
  const Index splits = ceilDiv(depth_, splitDepth_), width = widthOf(kernel_.sum);
  const Plane partials{workers.shared, ScratchLayout::pitchFor(grid_.columns, width)};
  const auto sumsOf = [&](Index split, const Block& block) {
    return partials.at((split * grid_.batch + block.batch) * grid_.rows + block.rows.begin, block.columns.begin, width);
  };
  workers.run(splits * grid_.tasks(), [&](Index task, std::byte* scratch) {
    const Index split = task / grid_.tasks();
    const Range depth = Range{0, depth_}.chunk(split * splitDepth_, splitDepth_);
    grid_.forEachBlock(task % grid_.tasks(), [&](const Block& block) {
      multiply(operands, block, depth, sumsOf(split, block), true, scratch, [](const Block&, Plane) {});
    });
  });

  const Finish add = kernels_.finishes[static_cast<int>(kernel_.sum)];
  workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
    grid_.forEachBlock(task, [&](const Block& block) {
      for (Index i = block.rows.begin; i < block.rows.end; i += bandRows_) {
        const Block band{block.batch, block.rows.chunk(i, bandRows_), block.columns};
        for (Index step = 1; step < splits; step *= 2) {
          for (Index split = 0; split + step < splits; split += 2 * step) {
            const Plane total = sumsOf(split, band);
            add({total, {}, sumsOf(split + step, band), total, band.rows.size(), band.columns.size()},
                {1, 1, 0, Activation::none});
          }
        }
        finish(operands, band, sumsOf(0, band), scratch);
      }
    });
  });
}

std::unique_ptr<Job> decodeGemm(Decoder& decoder) { return std::make_unique<GemmJob>(decoder); }

}  // namespace warpweft
