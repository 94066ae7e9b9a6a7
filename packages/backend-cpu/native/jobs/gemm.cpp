#include "gemm.h"

#include "../core/prefetch.h"

namespace warpweft {

void multiplyRows(const Microkernel& kernel, Index mr, Call& call, Index rows) {
  while (true) {
    const Index count = nextPart(rows, mr);
    // The kernel prefetches the sums of each tile but the first.
    for (Index i = count; call.update != Update::overwrite && i < count + mr; ++i) {
      for (Index byte = 0; byte < kernel.nr * widthOf(kernel.sum); byte += kCacheLineBytes)
        prefetch<CacheLevel::second>(addressOf(call.c, i * call.cPitch + byte));
    }
    kernel.byRows[count - 1](call);
    call.ahead.address += static_cast<std::uintptr_t>(count * call.ahead.rowStep);
    if ((rows -= count) == 0) return;
    call.a += count * call.aPitch;
    call.c += count * call.cPitch;
    call.row += count;
  }
}

GemmJob::GemmJob(Decoder& decoder, Field job)
    : grid_(job["grid"]),
      kernel_(decoder.microkernel(job["kernel"])),
      depth_(job["depth"].integer(0)),
      kc_(job["kc"].blockSize()),
      mc_(job["mc"].blockSize()),
      mr_(job["mr"].integer(1, kernel_.mr)),
      splitDepth_(job["splitDepth"].integer(1)),
      chainDepth_(job["chainDepth"].integer(1)),
      update_(job["reorders"].flag() ? Update::add : Update::resume),
      lhs_(decoder, job.find("a"), kernel_, mc_, kc_),
      b_(decoder.matrix(job["b"]).expect(grid_.batch, depth_, grid_.columns)),
      packsRhs_(job["rhs"]["kind"].is("packed")),
      rhs_(Rhs::decode(decoder, job["rhs"], b_, kernel_, kc_, grid_.blockColumns)),
      output_(decoder, job["output"], kernel_.sum, mc_, grid_.blockColumns),
      kernels_(decoder.kernels),
      isSmall_(job["isSmall"].flag()) {
  const Matrix* a = lhs_.matrix();
  if (a) a->expect(grid_.batch, grid_.rows, depth_);
  const bool isSplit = splitDepth_ < depth_;
  output_.matrix().expect(grid_.batch, grid_.rows, grid_.columns);
  const bool hasChains = chainDepth_ < std::min(splitDepth_, depth_);
  require(kc_ % kernel_.kr == 0 && (!isSplit || splitDepth_ % kc_ == 0) && (!hasChains || chainDepth_ % kc_ == 0),
          "k is cut unevenly");
  if (const auto terms = job.find("terms")) terms_.emplace(decoder, *terms, grid_, kernel_.sum);
  kernelFinishes_ =
      kernel_.finishes && output_.fitsKernel() && !output_.isIdentity() && !isSplit && !hasChains && !terms_;
  if (isSmall_) smallCall_ = describeSmall();
  if (isSplit) {
    const Index rows = checkedProduct(checkedProduct(ceilDiv(depth_, splitDepth_), grid_.batch), grid_.rows);
    sharedBytes_ =
        checkedProduct(rows, ScratchLayout::pitchFor(grid_.columns, widthOf(kernel_.sum)) * widthOf(kernel_.sum));
  }

  if (hasChains) chainBuffer_ = decoder.scratch.reserve(grid_.blockRows, grid_.blockColumns, widthOf(kernel_.sum));
  if (!isSplit && !output_.canHoldSums()) {
    sumsBuffer_ =
        decoder.scratch.reserve(depth_ > kc_ ? grid_.blockRows : mc_, grid_.blockColumns, widthOf(kernel_.sum));
  }
}

void GemmJob::run(const Arguments& arguments, const Workers& workers) const {
  if (isSmall_) return runSmall(arguments, workers);
  if (splitDepth_ < depth_) return runSplit(arguments, workers);
  workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
    grid_.forEachBlock(task, [&](const Block& block) { computeBlock(arguments, block, scratch); });
  });
}

void GemmJob::compute(const Arguments& arguments, const Block& part, std::byte* scratch) const {
  for (Index i = part.rows.begin; i < part.rows.end; i += grid_.blockRows) {
    for (Index j = part.columns.begin; j < part.columns.end; j += grid_.blockColumns) {
      computeBlock(arguments,
                   {part.batch, part.rows.chunk(i, grid_.blockRows), part.columns.chunk(j, grid_.blockColumns)},
                   scratch);
    }
  }
}

void GemmJob::computeBlock(const Arguments& arguments, const Block& block, std::byte* scratch) const {
  const Plane sums = output_.sumsFor(arguments, block, sumsBuffer_.in(scratch));
  multiply(arguments, block, {0, depth_}, sums, output_.canHoldSums() || depth_ > kc_, scratch,
           [&](const Block& part, Plane blockSums) { finish(arguments, part, blockSums, scratch); });
}

template <class Finished>
void GemmJob::multiply(const Arguments& arguments, const Block& block, Range depth, Plane sums, bool holdsBlock,
                       std::byte* scratch, const Finished& finished) const {
  const Index sumWidth = widthOf(kernel_.sum);
  const Rhs::Segments segments = rhs_->segments();
  Index k = depth.begin;
  Range chain = depth.chunk(k, chainDepth_);
  Plane chainSums = sums;
  do {
    if (k == chain.end && k > depth.begin) {
      chain = depth.chunk(k, chainDepth_);
      chainSums = chainBuffer_.in(scratch);
    }
    const Range ks = depth.chunk(k, kc_);
    Call call{};
    call.depth = kernel_.kr == 1 ? ks.size() : ceilDiv(ks.size(), kernel_.kr);
    call.cPitch = chainSums.rowStride * sumWidth;
    call.update = k > chain.begin ? update_ : Update::overwrite;
    call.b = scratch;
    call.aOffsets = lhs_.offsets(ks.begin);
    if (!ks.empty()) {
      rhs_->present(arguments, {block.batch, ks, block.columns}, scratch, call);
      call.ahead = ahead(arguments, block, ks, depth);
    }
    if (call.ahead.address == 0) call.ahead.address = addressOf(&call);  // in the cache, so it costs nothing
    const std::byte* const b = call.b;
    for (Index i = block.rows.begin; i < block.rows.end; i += mc_) {
      const Block part{block.batch, block.rows.chunk(i, mc_), block.columns};
      const Plane a = lhs_.present(arguments, {block.batch, part.rows, ks}, scratch);
      const Index row = holdsBlock ? i - block.rows.begin : 0;
      const Plane c = chainSums.at(row, 0, sumWidth), total = sums.at(row, 0, sumWidth);
      call.aPitch = a.rowStride * widthOf(kernel_.lhs);
      const auto multiplyPart = [&] {
        call.b = b;
        for (Index j = 0; j < block.columns.size(); j += segments.columns, call.b += segments.bytes) {
          call.columns = std::min(segments.columns, block.columns.size() - j);
          call.a = a.data;
          call.c = c.at(0, j, sumWidth).data;
          call.row = 0;
          call.column = j;
          multiplyRows(kernel_, mr_, call, part.rows.size());
        }
      };
      if (kernelFinishes_ && ks.end == depth.end) {
        output_.writeThrough(arguments, part, scratch, call, multiplyPart);
        continue;
      }
      multiplyPart();
      if (ks.end == chain.end && chain.begin > depth.begin) add(part, c, total);
      if (ks.end == depth.end) finished(part, total);
    }
  } while ((k += kc_) < depth.end);
}

// A tall block brings in mostly a, so each call fetches the next rows: one to a micro-panel. Any other fetches the
// block of b that this thread will most likely want next.
Ahead GemmJob::ahead(const Arguments& arguments, const Block& block, Range ks, Range depth) const {
  if (block.rows.size() > 2 * block.columns.size() && lhs_.isInPlace() && kernel_.form == Form::broadcast) {
    const Plane a = lhs_.present(arguments, {block.batch, block.rows, ks}, nullptr);
    const Index width = widthOf(kernel_.lhs), pitch = a.rowStride * width;
    return {addressOf(a.data, mr_ * pitch), width * kernel_.kr, pitch, pitch};
  }
  Block next{block.batch, depth.chunk(ks.end, kc_), block.columns};
  if (next.rows.empty())
    next = {block.batch, depth.chunk(depth.begin, kc_),
            Range{0, grid_.columns}.chunk(block.columns.end, grid_.blockColumns)};
  return next.columns.empty()
             ? Ahead{}
             : rhs_->ahead(arguments, next,
                           {block.rows.size(), ceilDiv(block.rows.size(), ceilDiv(block.rows.size(), mr_)),
                            ceilDiv(block.columns.size(), kernel_.nr), ceilDiv(ks.size(), kernel_.kr)});
}

void GemmJob::add(const Block& part, Plane sums, Plane total) const {
  const Finish finish = kernels_.finishes[static_cast<int>(kernel_.sum)];
  finish({total, {}, sums, total, part.rows.size(), part.columns.size()}, {1, 1, 0, Activation::none});
}

void GemmJob::finish(const Arguments& arguments, const Block& part, Plane sums, std::byte* scratch) const {
  if (terms_) terms_->redoNaNs(arguments, part, sums);
  output_.write(arguments, part, sums, scratch);
}

Call GemmJob::describeSmall() const {
  const bool readsInPlace =
      lhs_.isInPlace() && kernel_.form == Form::broadcast && !kernel_.packRhs && b_.hasRowsOf(kernel_.rhs);
  require(readsInPlace && output_.canHoldSums() && grid_.blockRows <= mc_, "the kernel cannot run on these operands");
  const Matrix &a = *lhs_.matrix(), &out = output_.matrix();
  Call call{};
  call.depth = depth_;
  call.aPitch = a.rows.axis[0].stride * a.width;
  call.bPitch = b_.rows.axis[0].stride * b_.width;
  call.bPanel = kernel_.nr * b_.width;
  call.cPitch = out.rows.axis[0].stride * out.width;
  call.ahead.address = addressOf(this);
  return call;
}

// Matrices that fit the first-level cache: the kernel runs straight on the operands, with nothing in between.
void GemmJob::runSmall(const Arguments& arguments, const Workers& workers) const {
  const Matrix &a = *lhs_.matrix(), &out = output_.matrix();
  workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
    Call call = smallCall_;
    grid_.forEachBlock(task, [&](const Block& block) {
      const Plane sums = out.plane(arguments, block.batch, block.rows.begin, block.columns.begin);
      call.columns = block.columns.size();
      call.a = a.plane(arguments, block.batch, block.rows.begin, 0).data;
      call.b = b_.plane(arguments, block.batch, 0, block.columns.begin).data;
      call.c = sums.data;
      call.row = 0;
      const auto multiplyBlock = [&] { multiplyRows(kernel_, mr_, call, block.rows.size()); };
      if (kernelFinishes_) return output_.writeThrough(arguments, block, scratch, call, multiplyBlock);
      multiplyBlock();
      if (!output_.isIdentity()) output_.write(arguments, block, {sums.data, sums.rowStride}, scratch);
    });
  });
}

// Each split of k has sums of its own, which are then added in order: the result does not depend on who ran what.
void GemmJob::runSplit(const Arguments& arguments, const Workers& workers) const {
  const Index splits = ceilDiv(depth_, splitDepth_), width = widthOf(kernel_.sum);
  const Plane partials{workers.shared, ScratchLayout::pitchFor(grid_.columns, width)};
  const auto sumsOf = [&](Index split, const Block& block) {
    return partials.at((split * grid_.batch + block.batch) * grid_.rows + block.rows.begin, block.columns.begin, width);
  };
  workers.run(splits * grid_.tasks(), [&](Index task, std::byte* scratch) {
    const Index split = task / grid_.tasks();
    const Range depth = Range{0, depth_}.chunk(split * splitDepth_, splitDepth_);
    grid_.forEachBlock(task % grid_.tasks(), [&](const Block& block) {
      multiply(arguments, block, depth, sumsOf(split, block), true, scratch, [](const Block&, Plane) {});
    });
  });

  workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
    grid_.forEachBlock(task, [&](const Block& block) {
      for (Index i = block.rows.begin; i < block.rows.end; i += mc_) {
        const Block part{block.batch, block.rows.chunk(i, mc_), block.columns};
        for (Index split = 1; split < splits; ++split) add(part, sumsOf(split, part), sumsOf(0, part));
        finish(arguments, part, sumsOf(0, part), scratch);
      }
    });
  });
}

const JobKind<GemmJob> kGemm("gemm");

}  // namespace warpweft
