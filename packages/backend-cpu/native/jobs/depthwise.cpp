// Depthwise convolution with vectors along the channels. The kernel finds the cell under each tap of each pixel through
// a table of pointers, in which padding is a cell of zeros. See `DepthwiseJob` in src/jobs/jobs.ts.
#include <cstring>

#include "grid.h"
#include "output.h"

namespace warpweft {
namespace {

// Tap t of pixel p is at origin + p · stride + t · dilation, and cell i at i · spacing.
struct Sweep {
  explicit Sweep(Field sweep)
      : cells(sweep["inputSize"].integer(0)),
        pixels(sweep["pixels"].integer(1)),
        taps(sweep["taps"].blockSize()),
        origin(sweep["origin"].integer()),
        stride(sweep["stride"].integer(1)),
        dilation(sweep["dilation"].integer(1)),
        spacing(sweep["spacing"].integer(1)) {
    require(stride == 1 || spacing == 1, "a sweep has both a stride and a spacing");
    reach(pixels);
    checkedProduct(cells, spacing);
  }

  Index placeOf(Index pixel, Index tap) const { return origin + pixel * stride + tap * dilation; }
  // The first cell at this place or after it.
  Index cellFrom(Index place) const {
    return std::clamp<Index>(spacing == 1 ? place : ceilDiv(place, spacing), 0, cells);
  }
  bool isAt(Index cell, Index place) const { return cell < cells && cell * spacing == place; }
  // How many places so many neighbouring pixels span.
  Index reach(Index count) const { return checkedProduct(count - 1, stride) + checkedProduct(taps - 1, dilation) + 1; }

  // The pixels whose tap is inside the image.
  Range inside(Index tap) const {
    const auto firstFrom = [&](Index place) { return ceilDiv(std::max<Index>(place - placeOf(0, tap), 0), stride); };
    return {firstFrom(0), firstFrom(cells * spacing)};
  }

  Index cells, pixels, taps, origin, stride, dilation, spacing;
};

class DepthwiseJob : public Job {
 public:
  DepthwiseJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        sum_(job["sum"].dtype()),
        width_(widthOf(sum_)),
        kernel_(decoder.kernels.depthwise[static_cast<int>(sum_)]),
        allFinite_(job["skipsAbsent"].flag() ? decoder.kernels.allFinite[static_cast<int>(sum_)] : nullptr),
        image_(decoder.matrix(job["image"]), sum_, decoder.kernels),
        weights_(decoder.matrix(job["weights"]), sum_, decoder.kernels),
        output_(decoder, job["output"], sum_, kMaxDepthwiseRows, grid_.blockColumns) {
    for (Field sweep : job["sweeps"]) sweeps_.emplace_back(sweep);
    require(kernel_ && !sweeps_.empty() && sweeps_.size() <= kMaxWindows, "no kernel for this dtype or rank");
    for (auto sweep = sweeps_.begin() + 1; sweep != sweeps_.end(); ++sweep) {
      sliceCells_ = checkedProduct(sliceCells_, sweep->cells);
      slicePixels_ = checkedProduct(slicePixels_, sweep->pixels);
    }
    for (const Sweep& sweep : sweeps_) taps_ = checkedProduct(taps_, sweep.taps);
    const Sweep& outer = sweeps_.front();
    require(grid_.rows == checkedProduct(outer.pixels, slicePixels_), "the grid is not of pixels");
    image_.matrix().expect(grid_.batch, checkedProduct(outer.cells, sliceCells_), grid_.columns);
    weights_.matrix().expect(1, taps_, grid_.columns);
    output_.matrix().expect(grid_.batch, grid_.rows, grid_.columns);

    ScratchLayout& scratch = decoder.scratch;
    table_ = scratch.reserveBytes(checkedProduct(taps_, kMaxDepthwiseRows * sizeof(std::byte*)));
    zeros_ = scratch.reserveBytes(grid_.blockColumns * width_);
    if (!image_.isInPlace()) {
      require(grid_.blockRows % slicePixels_ == 0, "a block must be whole slices");
      const Index slices = std::min(ceilDiv(outer.reach(grid_.blockRows / slicePixels_), outer.spacing), outer.cells);
      cells_ = scratch.reserve(slices * sliceCells_, grid_.blockColumns, width_);
    }
    if (!weights_.isInPlace()) factors_ = scratch.reserve(taps_, grid_.blockColumns, width_);
    if (allFinite_) present_ = scratch.reserve(taps_, grid_.blockColumns, width_);
    if (allFinite_ || !output_.fitsKernel()) sums_ = scratch.reserve(kMaxDepthwiseRows, grid_.blockColumns, width_);
    for (Index tap = 0; tap < sweeps_.back().taps; ++tap) inside_.push_back(sweeps_.back().inside(tap));
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      std::memset(scratch + zeros_, 0, static_cast<std::size_t>(grid_.blockColumns * width_));
      grid_.forEachBlock(task, [&](const Block& block) { convolve(arguments, block, scratch); });
    });
  }

 private:
  // The cells that a block reads. Cell i of the image is `pitch` bytes long, and at `data + (i - first) · pitch`.
  struct Source {
    const std::byte *data, *zeros;
    Index first, pitch;
  };

  Source view(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    const Sweep& outer = sweeps_.front();
    const auto startOf = [&](Index place) { return outer.cellFrom(place) * sliceCells_; };
    const Range rows{startOf(outer.placeOf(block.rows.begin / slicePixels_, 0)),
                     startOf(outer.placeOf((block.rows.end - 1) / slicePixels_, outer.taps - 1) + 1)};
    const Plane cells =
        rows.empty() ? Plane{} : image_.view(arguments, {block.batch, rows, block.columns}, cells_.in(scratch));
    return {cells.data, scratch + zeros_, rows.begin, cells.rowStride * width_};
  }

  void convolve(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    const Source source = view(arguments, block, scratch);
    const auto table = reinterpret_cast<const std::byte**>(scratch + table_);
    DepthwiseCall call{};
    call.cells = table;
    call.weights = weights_.view(arguments, {0, {0, taps_}, block.columns}, factors_.in(scratch));
    call.taps = taps_;
    call.columns = block.columns.size();
    call.sums = sums_.in(scratch);
    const bool canPad = !allFinite_ || allFinite_(call.weights, taps_, call.columns);
    for (Index first = block.rows.begin; first < block.rows.end; first += kMaxDepthwiseRows) {
      const Block part{block.batch, block.rows.chunk(first, kMaxDepthwiseRows), block.columns};
      for (Index pixel = first, count; pixel < part.rows.end; pixel += count) {
        const Index length = sweeps_.back().pixels, column = pixel % length;
        count = std::min(length - column, part.rows.end - pixel);
        fillTable(source, pixel / length, {column, column + count}, table + (pixel - first));
      }
      call.rows = part.rows.size();
      if (canPad && output_.fitsKernel()) {
        output_.writeThrough(arguments, part, scratch, call, [&] { kernel_(call); });
      } else {
        canPad ? kernel_(call) : convolveWithoutAbsent(call, scratch);
        output_.write(arguments, part, call.sums, scratch);
      }
    }
  }

  // Zeros would make NaN of a weight that is not finite. So each pixel gets a filter with only its own taps.
  void convolveWithoutAbsent(const DepthwiseCall& call, std::byte* scratch) const {
    for (Index row = 0; row < call.rows; ++row) {
      const Plane present = present_.in(scratch);
      for (Index tap = 0; tap < taps_; ++tap) {
        const std::byte* const cell = call.cells[tap * kMaxDepthwiseRows + row];
        std::copy_n(cell == scratch + zeros_ ? cell : call.weights.at(tap, 0, width_).data, call.columns * width_,
                    present.at(tap, 0, width_).data);
      }
      kernel_({call.cells + row, present, call.sums.at(row, 0, width_), taps_, 1, call.columns, nullptr});
    }
  }

  // Of some pixels in one line of the result, for every tap.
  void fillTable(const Source& source, Index line, Range pixels, const std::byte** table) const {
    const Sweep& across = sweeps_.back();
    const auto fillLine = [&](bool isInside, Index cellLine) {
      for (Index tap = 0; tap < across.taps; ++tap, table += kMaxDepthwiseRows) {
        const Index begin = isInside ? std::clamp(inside_[tap].begin, pixels.begin, pixels.end) : pixels.end;
        const Index end = std::clamp(inside_[tap].end, begin, pixels.end);
        const Index first = begin - pixels.begin, last = end - pixels.begin;
        std::fill(table, table + first, source.zeros);
        std::fill(table + (across.spacing > 1 ? first : last), table + pixels.size(), source.zeros);
        if (begin == end) continue;
        const Index place = across.placeOf(begin, tap), cell = across.cellFrom(place);
        Index offset = (cellLine * across.cells + cell - source.first) * source.pitch;
        const Index step = end - begin > 1 ? across.stride * source.pitch : 0, spacing = across.spacing;
        for (Index i = first + cell * spacing - place; i < last; i += spacing, offset += step)
          table[i] = source.data + offset;
      }
    };
    if (sweeps_.size() == 1) return fillLine(true, 0);
    const Sweep& down = sweeps_.end()[-2];
    const auto fillPlane = [&](bool isInside, Index cellPlane) {
      for (Index tap = 0, place = down.placeOf(line % down.pixels, 0); tap < down.taps; ++tap, place += down.dilation) {
        const Index cell = down.cellFrom(place);
        fillLine(isInside && down.isAt(cell, place), cellPlane * down.cells + cell);
      }
    };
    if (sweeps_.size() == 2) return fillPlane(true, 0);
    for (Index tap = 0; tap < sweeps_[0].taps; ++tap) {
      const Index place = sweeps_[0].placeOf(line / down.pixels, tap), cell = sweeps_[0].cellFrom(place);
      fillPlane(sweeps_[0].isAt(cell, place), cell);
    }
  }

  Grid grid_;  // of images, pixels and channels
  DType sum_;
  Index width_;
  Depthwise kernel_;
  AllFinite allFinite_;  // null unless absent terms are left out
  Gather image_, weights_;
  Output output_;
  std::vector<Sweep> sweeps_;
  std::vector<Range> inside_;               // by tap of the innermost sweep
  Index sliceCells_ = 1, slicePixels_ = 1;  // in one step along the outermost
  Index taps_ = 1;
  Index table_, zeros_;
  ScratchLayout::Region cells_, factors_, present_, sums_;
};

const JobKind<DepthwiseJob> kDepthwise("depthwise");

}  // namespace
}  // namespace warpweft
