// target = source, element by element: copy, cast and im2col.
#include "grid.h"

namespace warpweft {
namespace {

class MapJob : public Job {
 public:
  MapJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        via_(job["via"].dtype()),
        source_(decoder.matrix(job["source"]).expect(grid_.batch, grid_.rows, grid_.columns), via_, decoder.kernels),
        target_(decoder.matrix(job["target"]).expect(grid_.batch, grid_.rows, grid_.columns)) {
    if (target_.isStrided && keepsBits(via_, target_.dtype)) return;
    scatter_.emplace(target_, via_, decoder.kernels);
    buffer_ = decoder.scratch.reserve(grid_.blockRows, grid_.blockColumns, widthOf(via_));
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) { map(arguments, block, buffer_.in(scratch)); });
    });
  }

 private:
  void map(const Arguments& arguments, const Block& block, Plane buffer) const {
    if (!scatter_)
      return source_.copy(arguments, block,
                          target_.plane(arguments, block.batch, block.rows.begin, block.columns.begin));
    source_.copy(arguments, block, buffer);
    scatter_->copy(arguments, block, buffer);
  }

  Grid grid_;
  DType via_;
  Gather source_;
  Matrix target_;
  std::optional<Scatter> scatter_;
  ScratchLayout::Region buffer_;
};

const JobKind<MapJob> kMap("map");

}  // namespace
}  // namespace warpweft
