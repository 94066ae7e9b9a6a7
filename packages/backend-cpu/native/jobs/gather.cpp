// Rows of a table, by index. Each index is read once and checked, so no contents of that operand reach outside the
// table.
#include <cstring>

#include "grid.h"

namespace warpweft {
namespace {

class GatherJob : public Job {
 public:
  GatherJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        out_(decoder.matrix(job["out"]).expect(grid_.batch, grid_.rows, grid_.columns)),
        indices_(decoder.matrix(job["indices"]).expect(grid_.batch, grid_.rows, 1)),
        table_(decoder.matrix(job["table"]), out_.dtype, decoder.kernels),
        fill_(decoder.kernels.move(out_.dtype, out_.dtype)) {
    const Matrix& table = table_.matrix();
    table.expect(grid_.batch, table.rows.size, grid_.columns);
    require(out_.isStrided && indices_.isStrided && indices_.dtype == DType::int32, "the operands are not plain");
    Index count = 0;
    for (Field byte : job["missing"]) {
      require(count < out_.width, "the missing element is too long");
      missing_[count++] = static_cast<std::byte>(byte.below(256));
    }
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte*) {
      grid_.forEachBlock(task, [&](const Block& block) { gather(arguments, block); });
    });
  }

 private:
  template <class CopyRow>
  void forEachRow(const Arguments& arguments, const Block& block, const CopyRow& copyRow) const {
    const Plane indices = indices_.plane(arguments, block.batch, block.rows.begin, 0);
    const Plane out = out_.plane(arguments, block.batch, block.rows.begin, block.columns.begin);
    const Index rows = table_.matrix().rows.size, width = out_.width, count = block.rows.size();
    for (Index i = 0; i < count; ++i) {
      const Index index = reinterpret_cast<const volatile std::int32_t*>(indices.data)[i * indices.rowStride];
      if (index >= 0 && index < rows) {
        copyRow(index, out.at(i, 0, width));
      } else {
        fill_({const_cast<std::byte*>(missing_), 0, 0}, out.at(i, 0, width), 1, block.columns.size());
      }
    }
  }

  // Dense rows. The commonest short ones have a size that the compiler knows, and so cost no call.
  template <Index kBytes>
  void copyBytes(const Arguments& arguments, const Block& block, Index bytes = kBytes) const {
    const Plane table = table_.matrix().plane(arguments, block.batch, 0, block.columns.begin);
    const Index pitch = table.rowStride * out_.width;
    forEachRow(arguments, block, [=](Index index, Plane to) {
      std::memmove(to.data, table.data + index * pitch, static_cast<std::size_t>(kBytes > 0 ? kBytes : bytes));
    });
  }

  void gather(const Arguments& arguments, const Block& block) const {
    if (!table_.isInPlace() || !out_.hasRowsOf(out_.dtype)) {
      return forEachRow(arguments, block, [&](Index index, Plane to) {
        table_.copy(arguments, {block.batch, {index, index + 1}, block.columns}, to);
      });
    }
    const Index bytes = block.columns.size() * out_.width;
    if (bytes == 2) return copyBytes<2>(arguments, block);
    if (bytes == 4) return copyBytes<4>(arguments, block);
    if (bytes == 8) return copyBytes<8>(arguments, block);
    copyBytes<0>(arguments, block, bytes);
  }

  Grid grid_;
  Matrix out_, indices_;
  Gather table_;
  Move fill_;
  alignas(16) std::byte missing_[16] = {};
};

const JobKind<GatherJob> kGather("gather");

}  // namespace
}  // namespace warpweft
