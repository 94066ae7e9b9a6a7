// out = epilogue(source), element by element: copy, cast, add and im2col.
#include "grid.h"
#include "output.h"

namespace warpweft {
namespace {

class MapJob : public Job {
 public:
  MapJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        via_(job["via"].dtype()),
        source_(decoder.matrix(job["source"]).expect(grid_.batch, grid_.rows, grid_.columns), via_, decoder.kernels),
        output_(decoder, job["output"], via_, grid_.blockRows, grid_.blockColumns),
        isDirect_(output_.isIdentity() && output_.matrix().isStrided && keepsBits(via_, output_.matrix().dtype)) {
    output_.matrix().expect(grid_.batch, grid_.rows, grid_.columns);
    if (!isDirect_) buffer_ = decoder.scratch.reserve(grid_.blockRows, grid_.blockColumns, widthOf(via_));
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) { map(arguments, block, scratch); });
    });
  }

 private:
  void map(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    if (isDirect_) {
      return source_.copy(arguments, block,
                          output_.matrix().plane(arguments, block.batch, block.rows.begin, block.columns.begin));
    }
    source_.copy(arguments, block, buffer_.in(scratch));
    output_.write(arguments, block, buffer_.in(scratch), scratch);
  }

  Grid grid_;
  DType via_;
  Gather source_;
  Output output_;
  bool isDirect_;
  ScratchLayout::Region buffer_;
};

const JobKind<MapJob> kMap("map");

}  // namespace
}  // namespace warpweft
