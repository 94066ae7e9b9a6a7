// output = epilogue(a · weightsᵀ), by the kernels for quantised weights.
//
//   all of a is rounded to 8 bits, or converted, once     into memory that the threads share
//   for each block of the result                          a task
//     for each kc of k                                    that much of the block's rows stays in the second-level cache
//       for each nr rows of the weights                   read from memory once, and expanded into the first-level
//       cache
//         for each mr rows of a                           the microkernel, which prefetches the next weights
//
// A kernel that decodes in registers takes all of k at once, and reads the weights where they lie.
#include <cstring>

#include "../core/prefetch.h"
#include "grid.h"
#include "output.h"
#include "weights.h"

namespace warpweft {
namespace {

// So much of a row is converted to float32 at once, on its way to being rounded.
constexpr Index kRoundingDepth = 2048;
constexpr Index kWidth = sizeof(float);

class QuantizedGemmJob : public Job {
 public:
  QuantizedGemmJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        kernel_(decoder.microkernel(job["kernel"])),
        depth_(job["depth"].integer(1)),
        kc_(expands() ? job["kc"].blockSize() : depth_),
        a_(decoder.matrix(job["a"]).expect(1, grid_.rows, depth_), DType::float32, decoder.kernels),
        weights_(decoder, job["weights"], grid_.columns, depth_),
        output_(decoder, job["output"], DType::float32, grid_.blockRows, grid_.blockColumns),
        rowBytes_(checkedProduct(depth_ / kStepDepth, rounds() ? sizeof(RoundedStep) : kStepDepth * kWidth)),
        sharedBytes_(rounds() || !a_.isInPlace() ? checkedProduct(grid_.rows, rowBytes_) : 0),
        expandedPanelBytes_(expands() ? kc_ / kStepDepth * weights_.format.expandedStepBytes() : 0) {
    require(kernel_.form == Form::quantized || expands(), "the kernel does not read quantised weights");
    const bool cutsTiles = grid_.blockRows < grid_.rows && grid_.blockRows % kernel_.mr != 0;
    require(grid_.batch == 1 && !cutsTiles && grid_.blockColumns % kernel_.nr == 0, "a block must be whole tiles");
    require(kc_ % weights_.format.blockLength == 0, "k is cut unevenly");
    output_.matrix().expect(1, grid_.rows, grid_.columns);
    sums_ = decoder.scratch.reserve(grid_.blockRows, grid_.blockColumns, kWidth);
    expanded_ = decoder.scratch.reserveBytes(kernel_.nr / kPanelRows * expandedPanelBytes_);
    if (rounds() && !a_.isInPlace()) floats_ = decoder.scratch.reserve(1, kRoundingDepth, kWidth);
  }

  Index sharedBytes() const override { return sharedBytes_; }

  void run(const Arguments& arguments, const Workers& workers) const override {
    if (sharedBytes_ > 0) {
      workers.run(ceilDiv(grid_.rows, kernel_.mr), [&](Index task, std::byte* scratch) {
        forEachTile(Range{0, grid_.rows}.chunk(task * kernel_.mr, kernel_.mr),
                    [&](Range rows) { prepare(arguments, rows, workers.shared + rows.begin * rowBytes_, scratch); });
      });
    }
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) { multiply(arguments, block, workers.shared, scratch); });
    });
  }

 private:
  bool rounds() const { return kernel_.quantized.round; }
  bool expands() const { return kernel_.form == Form::expanded; }

  // Takes the most rows at a time that the kernel has a function for.
  template <class Visit>
  void forEachTile(Range rows, const Visit& visit) const {
    for (Index count = kernel_.mr; !rows.empty(); rows.begin += count) {
      while (count > rows.size() || !kernel_.byRows[count - 1]) --count;
      visit(rows.chunk(rows.begin, count));
    }
  }

  void prepare(const Arguments& arguments, Range rows, std::byte* to, std::byte* scratch) const {
    if (!rounds()) return a_.copy(arguments, {0, rows, {0, depth_}}, {to, depth_});
    for (Index i = 0; i < rows.size(); ++i) {
      for (Index k = 0; k < depth_; k += kRoundingDepth) {
        const Block part{0, rows.chunk(rows.begin + i, 1), Range{0, depth_}.chunk(k, kRoundingDepth)};
        kernel_.quantized.round(reinterpret_cast<const float*>(a_.view(arguments, part, floats_.in(scratch)).data),
                                part.columns.size() / kStepDepth, weights_.format,
                                reinterpret_cast<RoundedStep*>(to) + k / kStepDepth * rows.size() + i, rows.size());
      }
    }
  }

  // Sets the fields of `call` that describe b.
  void present(const Arguments& arguments, Range ks, Range columns, std::byte* scratch, Call& call) const {
    call.columns = columns.size();
    call.b = expands() ? scratch + expanded_ : weights_.panelOf(arguments, columns.begin);
    call.bPanel = expands() ? expandedPanelBytes_ : weights_.panelBytes;
    for (Index p = 0; expands() && p * kPanelRows < columns.size(); ++p) {
      kernel_.quantized.expand[weights_.formatIndex](weights_.panelOf(arguments, columns.begin + p * kPanelRows),
                                                     {ks.begin / kStepDepth, ks.end / kStepDepth},
                                                     scratch + expanded_ + p * expandedPanelBytes_);
    }
  }

  // Spreads the weights that follow those at `ks` and `column` over the kernel's calls.
  Ahead ahead(const Arguments& arguments, const Block& block, Range ks, Index column) const {
    const bool wraps = column + kernel_.nr >= block.columns.end && ks.end < depth_;
    const Index k = wraps ? ks.end : column + kernel_.nr < block.columns.end ? ks.begin : 0;
    const Index panels = (wraps ? block.columns.begin - column : kernel_.nr) / kPanelRows;
    const Index stepBytes = weights_.format.blockBytes() / weights_.format.blockSteps(), rows = block.rows.size();
    return {addressOf(weights_.panelOf(arguments, column), panels * weights_.panelBytes + k / kStepDepth * stepBytes),
            ceilDiv(stepBytes * std::min<Index>(kernel_.mr, rows), rows), weights_.panelBytes,
            ks.size() / kStepDepth * stepBytes / rows};
  }

  void multiply(const Arguments& arguments, const Block& block, std::byte* shared, std::byte* scratch) const {
    const Plane sums = sums_.in(scratch);
    std::memset(sums.data, 0, static_cast<std::size_t>(block.rows.size() * sums.rowStride * kWidth));
    const Plane inPlace = sharedBytes_ > 0 ? Plane{} : a_.view(arguments, {0, {0, grid_.rows}, {0, depth_}}, {});
    const std::byte* const a = sharedBytes_ > 0 ? shared : inPlace.data;
    Call call{};
    call.aPitch = sharedBytes_ > 0 ? rowBytes_ : inPlace.rowStride * kWidth;
    call.cPitch = sums.rowStride * kWidth;
    call.format = weights_.formatIndex;
    for (Index k = 0; k < depth_; k += kc_) {
      const Range ks = Range{0, depth_}.chunk(k, kc_);
      call.depth = ks.size();
      for (Index j = block.columns.begin; j < block.columns.end; j += kernel_.nr) {
        present(arguments, ks, block.columns.chunk(j, kernel_.nr), scratch, call);
        call.ahead = ahead(arguments, block, ks, j);
        forEachTile(block.rows, [&](Range rows) {
          call.a = a + rows.begin * call.aPitch + k / kStepDepth * rows.size() * sizeof(RoundedStep);
          call.c = sums.at(rows.begin - block.rows.begin, j - block.columns.begin, kWidth).data;
          kernel_.byRows[rows.size() - 1](call);
          call.ahead.address += static_cast<std::uintptr_t>(call.ahead.rowStep * rows.size());
        });
      }
    }
    output_.write(arguments, block, sums, scratch);
  }

  Grid grid_;
  const Microkernel& kernel_;
  Index depth_, kc_;
  Gather a_;
  Weights weights_;
  Output output_;
  Index rowBytes_, sharedBytes_;  // of a, as the kernel reads it
  Index expandedPanelBytes_, expanded_;
  ScratchLayout::Region sums_, floats_;
};

const JobKind<QuantizedGemmJob> kQuantizedGemm("quantizedGemm");

}  // namespace
}  // namespace warpweft
