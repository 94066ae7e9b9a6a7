// out = epilogue(source), element by element: copy, cast, add and im2col.
#include "grid.h"
#include "output.h"

namespace warpweft {
namespace {

class MapJob : public Job {
 public:
  explicit MapJob(Decoder& decoder)
      : grid_(decoder),
        via_(decoder.dtype()),
        source_(decoder.matrix().expect(grid_.batch, grid_.rows, grid_.columns), via_, decoder.kernels),
        output_(decoder, via_, grid_.blockRows, grid_.blockColumns),
        isDirect_(output_.isIdentity() && output_.matrix().isStrided && keepsBits(via_, output_.matrix().dtype)) {
    output_.matrix().expect(grid_.batch, grid_.rows, grid_.columns);
    if (!isDirect_) buffer_ = decoder.scratch.reserve(grid_.blockRows, grid_.blockColumns, widthOf(via_));
  }

  void run(const Arguments& operands, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) { map(operands, block, scratch); });
    });
  }

 private:
  void map(const Arguments& operands, const Block& block, std::byte* scratch) const {
    if (isDirect_) {
      return source_.copy(operands, block,
                          output_.matrix().plane(operands, block.batch, block.rows.begin, block.columns.begin));
    }
    source_.copy(operands, block, buffer_.in(scratch));
    output_.write(operands, block, buffer_.in(scratch), scratch);
  }

  Grid grid_;
  DType via_;
  Gather source_;
  Output output_;
  bool isDirect_;
  ScratchLayout::Region buffer_;
};

}  // namespace

std::unique_ptr<Job> decodeMap(Decoder& decoder) { return std::make_unique<MapJob>(decoder); }

}  // namespace warpweft
