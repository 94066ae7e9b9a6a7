// Max and average pooling, straight from the image. Padding is never made: a window only loses the taps that lie there.
//
// Along each axis the windows fall into runs that have the same taps: one run of whole windows, and one for each
// window that is cut. A run of rows by a run of columns is one call of the kernel.
#include <utility>

#include "grid.h"

namespace warpweft {
namespace {

// Windows with the same taps. `offset` is that of the first one's first cell, and a mean divides by `count`.
struct Run {
  Index end, offset, taps, count;
};

// See PoolAxis in src/jobs/pool.ts.
struct PoolAxis {
  static constexpr int kNoLoop = -1;

  PoolAxis(Field field, bool countsPadding)
      : size(field["size"].integer(1)),
        windows(field["windows"].integer(1)),
        kernel(field["kernel"].integer(1)),
        stride(field["stride"].integer(1)),
        dilation(field["dilation"].integer(1)),
        padBefore(field["padBefore"].integer(0)),
        padAfter(field["padAfter"].integer(0)),
        pitch(field["pitch"].integer(0)),
        loop(kernel > 1 ? field["loop"].below(3) : kNoLoop),
        step(windows > 1 ? checkedProduct(stride, pitch) : 0),
        tapStride(checkedProduct(dilation, pitch)),
        countPadding(countsPadding) {
    require(checkedProduct(windows - 1, stride) < padBefore + size && padBefore <= checkedProduct(kernel - 1, dilation),
            "a window lies wholly in the padding");
  }

  Run runAt(Index window, Index end) const {
    const Index start = window * stride - padBefore, room = size - 1 - start - (kernel - 1) * dilation;
    if (start >= 0 && room >= 0) {
      return {end == window + 1 ? end : std::min(end, window + 1 + room / stride), start * pitch, kernel, kernel};
    }
    const Index skipped = start < 0 ? ceilDiv(-start, dilation) : 0;
    const Index taps = std::min(kernel, ceilDiv(size - start, dilation)) - skipped;
    return {window + 1, taps > 0 ? (start + skipped * dilation) * pitch : 0, taps,
            countPadding ? std::min(kernel, size + padAfter - start) : taps};
  }

  Index size, windows, kernel, stride, dilation, padBefore, padAfter, pitch;
  int loop;
  Index step, tapStride;  // in elements
  bool countPadding;
};

class PoolJob : public Job {
 public:
  PoolJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        sum_(job["sum"].dtype()),
        width_(widthOf(sum_)),
        spread_(job["spread"].blockSize()),
        maxTaps_(job["maxTaps"].integer(1)),
        levels_(job["levels"].below(64)),
        image_(decoder.matrix(job["image"])),
        out_(decoder.matrix(job["out"]).expect(grid_.batch, grid_.rows, grid_.columns)),
        scatter_(out_, sum_, decoder.kernels),
        isDirect_(spread_ == 1 && out_.hasRowsOf(sum_)),
        results_(decoder.scratch.reserve(checkedProduct(1 + 2 * levels_, grid_.blockRows),
                                         checkedProduct(grid_.blockColumns, spread_), width_)) {
    const Pool* kernels = job["op"].is("maxPool") ? decoder.kernels.maxPools : decoder.kernels.avgPools;
    kernel_ = kernels[static_cast<int>(image_.dtype)];
    joinHalves_ = kernels[static_cast<int>(sum_)];
    require(kernel_ && sum_ == (image_.dtype == DType::float64 ? DType::float64 : DType::float32),
            "no kernel for this dtype");

    Index last = 0, windows = 1;
    bool isTaken[3] = {};
    for (Field item : job["axes"]) {
      const PoolAxis& axis = axes_.emplace_back(item, job["countPadding"].flag());
      last += checkedProduct(axis.size - 1, axis.pitch);
      windows = checkedProduct(windows, axis.windows);
      require(image_.hasRowsOf(image_.dtype) && last < image_.columns.size, "the axes reach past the image");
      require(axis.loop == PoolAxis::kNoLoop || !std::exchange(isTaken[axis.loop], true), "two axes share a loop");
    }
    require(axes_.size() >= 2 && axes_.end()[-2].windows == grid_.rows && axes_.back().windows == grid_.columns &&
                windows == checkedProduct(grid_.batch, checkedProduct(grid_.rows, grid_.columns)) &&
                (spread_ == 1 || spread_ == axes_.back().step),
            "the axes do not match the grid");
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) { pool(arguments, block, scratch); });
    });
  }

 private:
  // Moves `call` to a run of one more axis.
  void enter(Pooling& call, const PoolAxis& axis, const Run& run) const {
    call.from.data += run.offset * image_.width;
    call.divisor *= static_cast<double>(run.count);
    if (axis.loop != PoolAxis::kNoLoop) call.taps[axis.loop] = {run.taps, axis.tapStride};
  }

  void pool(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    const PoolAxis &down = axes_.end()[-2], &across = axes_.back();
    const Plane cells{image_.plane(arguments, 0, 0, 0).data, down.step, across.step / spread_};
    const Plane results =
        isDirect_ ? out_.plane(arguments, block.batch, block.rows.begin, block.columns.begin) : results_.in(scratch);
    Pooling plane{cells, results, 0, 0, {{1, 0}, {1, 0}, {1, 0}}, 1};
    Index rest = block.batch;
    for (auto axis = axes_.rbegin() + 2; axis != axes_.rend(); rest /= axis->windows, ++axis) {
      enter(plane, *axis, axis->runAt(rest % axis->windows, rest % axis->windows + 1));
    }
    for (Index i = block.rows.begin; i < block.rows.end;) {
      const Run rows = down.runAt(i, block.rows.end);
      for (Index j = block.columns.begin; j < block.columns.end;) {
        const Run columns = across.runAt(j, block.columns.end);
        Pooling call = plane;
        enter(call, down, rows);
        enter(call, across, columns);
        call.to.data += ((i - block.rows.begin) * results.rowStride + (j - block.columns.begin) * spread_) * width_;
        call.rows = rows.end - i;
        call.columns = (columns.end - j - 1) * spread_ + 1;
        reduce(call, 0, scratch);
        j = columns.end;
      }
      i = rows.end;
    }
    if (!isDirect_) scatter_.copy(arguments, block, {results.data, results.rowStride, spread_});
  }

  // Long windows go by halves, which keeps a sum accurate.
  void reduce(const Pooling& call, int level, std::byte* scratch) const {
    const Taps(&taps)[3] = call.taps;
    if (level == levels_ || static_cast<double>(taps[0].count) * taps[1].count * taps[2].count <= maxTaps_) {
      return kernel_(call);
    }
    const int loop = taps[0].count > 1 ? 0 : taps[1].count > 1 ? 1 : 2;
    const Plane halves = results_.in(scratch).at((1 + 2 * level) * grid_.blockRows, 0, width_);
    const Index firstCount = taps[loop].count / 2, distance = grid_.blockRows * halves.rowStride;
    Pooling half = call;
    half.divisor = 1;
    half.to = halves;
    half.taps[loop].count = firstCount;
    reduce(half, level + 1, scratch);
    half.from.data += firstCount * taps[loop].stride * image_.width;
    half.to.data += distance * width_;
    half.taps[loop].count = taps[loop].count - firstCount;
    reduce(half, level + 1, scratch);
    joinHalves_({halves, call.to, call.rows, call.columns, {{1, 0}, {1, 0}, {2, distance}}, call.divisor});
  }

  Grid grid_;
  DType sum_;
  Index width_, spread_, maxTaps_;
  int levels_;
  Matrix image_, out_;
  Scatter scatter_;
  bool isDirect_;
  ScratchLayout::Region results_;  // of a block, and then of two halves for each level
  std::vector<PoolAxis> axes_;
  Pool kernel_, joinHalves_;
};

const JobKind<PoolJob> kPool("pool");

}  // namespace
}  // namespace warpweft
