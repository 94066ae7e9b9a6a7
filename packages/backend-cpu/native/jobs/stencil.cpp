// Depthwise convolution plane by plane, with vectors along the rows. See `StencilJob` in src/jobs/jobs.ts.
#include "grid.h"
#include "output.h"

namespace warpweft {
namespace {

class StencilJob : public Job {
 public:
  StencilJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        kernel_(decoder.microkernel(job["kernel"])),
        dilation_(job["dilation"].blockSize()),
        filter_(decoder.matrix(job["filter"]), kernel_.lhs, decoder.kernels),
        image_(decoder.matrix(job["image"]), kernel_.rhs, decoder.kernels),
        output_(decoder, job["output"], kernel_.sum, grid_.blockRows, grid_.blockColumns),
        width_(widthOf(kernel_.sum)),
        tapRows_(filter_.matrix().rows.size),
        tapColumns_(filter_.matrix().columns.size) {
    require(kernel_.form == Form::stencil && tapRows_ > 0 && tapColumns_ > 0, "the kernel does not suit the filter");
    haloColumns_ = checkedProduct(tapColumns_ - 1, dilation_);
    filter_.matrix().expect(grid_.batch, tapRows_, tapColumns_);
    image_.matrix().expect(grid_.batch, grid_.rows + tapRows_ - 1, grid_.columns + haloColumns_);
    output_.matrix().expect(grid_.batch, grid_.rows, grid_.columns);
    if (!filter_.isInPlace()) taps_ = decoder.scratch.reserve(tapRows_, tapColumns_, width_);
    cells_ = decoder.scratch.reserve(grid_.blockRows + tapRows_ - 1,
                                     roundUp(grid_.blockColumns, kMaxVectorBytes / width_) + haloColumns_, width_);
    if (!output_.canHoldSums()) sums_ = decoder.scratch.reserve(grid_.blockRows, grid_.blockColumns, width_);
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      // A task's blocks are the same part of each plane, so the padding of the first serves them all.
      Absent padding = Absent::zeroed;
      grid_.forEachBlock(task, [&](const Block& block) {
        const Block under{block.batch,
                          {block.rows.begin, block.rows.end + tapRows_ - 1},
                          {block.columns.begin, block.columns.end + haloColumns_}};
        image_.copy(arguments, under, cells_.in(scratch), padding);
        padding = Absent::skipped;
        convolve(arguments, block, scratch);
      });
    });
  }

 private:
  void convolve(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    const Plane taps = filter_.view(arguments, {block.batch, {0, tapRows_}, {0, tapColumns_}}, taps_.in(scratch));
    const Plane sums = output_.sumsFor(arguments, block, sums_.in(scratch));
    Call call{};
    call.columns = block.columns.size();
    call.depth = tapColumns_;
    call.height = tapRows_;
    call.a = taps.data;
    call.aPitch = taps.rowStride * width_;
    call.bPitch = cells_.pitch * width_;
    call.bPanel = dilation_ * width_;
    call.cPitch = sums.rowStride * width_;
    for (Index row = 0, count; row < block.rows.size(); row += count) {
      count = nextPart(block.rows.size() - row, std::min<Index>(kernel_.mr, tapRows_ + 1));
      call.b = cells_.in(scratch).at(row, 0, width_).data;
      call.c = sums.at(row, 0, width_).data;
      kernel_.byRows[count - 1](call);
    }
    output_.write(arguments, block, sums, scratch);
  }

  Grid grid_;
  const Microkernel& kernel_;
  Index dilation_;
  Gather filter_, image_;
  Output output_;
  Index width_, tapRows_, tapColumns_, haloColumns_;
  ScratchLayout::Region taps_, cells_, sums_;
};

const JobKind<StencilJob> kStencil("stencil");

}  // namespace
}  // namespace warpweft
