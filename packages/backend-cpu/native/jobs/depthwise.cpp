// Depthwise convolution of a channels-last image: a row is a pixel, and vectors run along the channels.
#include "grid.h"
#include "output.h"
#include "staging.h"

namespace warpweft {
namespace {

// Pixels that go through the kernel and the epilogue together.
constexpr Index kPixelsAtOnce = 64;

class DepthwiseJob : public Job {
 public:
  DepthwiseJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        sum_(job["sum"].dtype()),
        width_(widthOf(sum_)),
        kernel_(decoder.kernels.depthwise[static_cast<int>(sum_)]),
        staging_(decoder, job["staging"], sum_),
        weights_(decoder.matrix(job["weights"]).expect(1, staging_.tapCount(), grid_.columns), sum_, decoder.kernels),
        output_(decoder, job["output"], sum_, kPixelsAtOnce, grid_.blockColumns),
        lineRows_(grid_.blockRows + staging_.halo),
        lineLength_(staging_.image.matrix().rows.size / staging_.lines),
        cells_(decoder.scratch.reserve(checkedProduct(staging_.lines, lineRows_), grid_.blockColumns, width_)),
        taps_(decoder.scratch.reserve(staging_.tapCount(), grid_.blockColumns, width_)),
        sums_(decoder.scratch.reserve(kPixelsAtOnce, grid_.blockColumns, width_)) {
    require(kernel_ && lineLength_ >= grid_.rows + staging_.halo,
            "no kernel for this dtype, or the staged image is too short");
    staging_.image.matrix().expect(grid_.batch, staging_.lines * lineLength_, grid_.columns);
    output_.matrix().expect(grid_.batch, grid_.rows, grid_.columns);
    for (const auto& [line, shift] : staging_.taps) {
      offsets_.push_back(static_cast<std::int32_t>((line * lineRows_ + shift) * cells_.pitch * width_));
    }
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) { convolve(arguments, block, scratch); });
    });
  }

 private:
  void convolve(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    const Plane cells = cells_.in(scratch), taps = taps_.in(scratch), sums = sums_.in(scratch);
    weights_.copy(arguments, {0, {0, staging_.tapCount()}, block.columns}, taps);
    for (Index line = 0; line < staging_.lines; ++line) {
      const Range rows{line * lineLength_ + block.rows.begin, line * lineLength_ + block.rows.end + staging_.halo};
      staging_.image.copy(arguments, {block.batch, rows, block.columns}, cells.at(line * lineRows_, 0, width_));
    }
    for (Index i = block.rows.begin; i < block.rows.end; i += kPixelsAtOnce) {
      const Block pixels{block.batch, block.rows.chunk(i, kPixelsAtOnce), block.columns};
      kernel_(cells.at(i - block.rows.begin, 0, width_), offsets_.data(), taps, staging_.tapCount(), sums,
              pixels.rows.size(), pixels.columns.size());
      output_.write(arguments, pixels, sums, scratch);
    }
  }

  Grid grid_;  // of images, pixels and channels
  DType sum_;
  Index width_;
  Depthwise kernel_;
  Staging staging_;  // rows are (line, cell), and columns the channels
  Gather weights_;
  Output output_;
  Index lineRows_, lineLength_;
  ScratchLayout::Region cells_, taps_, sums_;
  std::vector<std::int32_t> offsets_;
};

const JobKind<DepthwiseJob> kDepthwise("depthwise");

}  // namespace
}  // namespace warpweft
