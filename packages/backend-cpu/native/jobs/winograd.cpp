// Convolution by Winograd's minimal filtering. A task takes a run of tiles through all three steps, so that what lies
// between them stays in the caches:
//
//   V[point][tile][channel]  = input transform of each tile's cells
//   M[point][tile][feature]  = V[point] · U[point]                       one small GEMM per point
//   result                   = output transform of M, and the epilogue
//
// U[chunk][point][panel][channel][nr] is the transformed weights, in the order read.
//
// The transforms mix a tile's cells, so the error of every pixel follows the largest value anywhere in the tile. A tile
// is therefore computed again, directly, unless it is even in two ways, each over all channels or features:
//
//   input    the peaks of its 2 × 2 patches of cells, where not zero. Every window holds a whole patch, so this finds
//            a cell that dwarfs some window, however many channels would hide it in the result
//   result   the peaks of its pixels. This finds an outlier among zeros or among the weights, an infinity and a NaN.
//            Nor may M dwarf them at the point that mixes the inner cells, as it does where an outlier cancels
#include "../core/prefetch.h"
#include "gemm.h"

namespace warpweft {
namespace {

constexpr Index kChannelsAtOnce = 32;
constexpr Index kTilesAtOnce = 16;
constexpr Index kMaxTileSide = 4;
constexpr Name kTiles[KernelSet::kWinogradTiles] = {"4x4", "2x2", "1x4"};

// Of the patches or the pixels of tiles side by side.
struct Peaks {
  Peaks(Index rowCount, Index columns) : rows(rowCount) {
    for (Index row = 0; row < rows; ++row) std::fill_n(values[row], columns, 0);
  }

  // Whether those in some columns are finite, and not so many doublings below each other or below `most`.
  bool areEven(Range columns, std::uint32_t most, bool skipsZeros, DType dtype, Index octaves) const {
    std::uint32_t least = ~0u;
    for (Index column = columns.begin; column < columns.end; ++column) {
      for (Index row = 0; row < rows; ++row) {
        least = std::min(least, values[row][column] - skipsZeros);  // a zero wraps
        most = std::max(most, values[row][column]);
      }
    }
    const int exponentShift = dtype == DType::float32 ? 24 : 21;
    return most < ~0u << exponentShift && most <= least + (octaves << exponentShift);
  }

  Index rows;
  std::uint32_t values[kMaxTileSide][kTilesAtOnce * kMaxTileSide];
};

// What both jobs know.
struct Variant {
  Variant(Decoder& decoder, Field variant)
      : kernel(decoder.microkernel(variant["kernel"])),
        transforms(decoder.kernels.winograd[kernel.sum == DType::float64][variant["tile"].choice(kTiles)]),
        groups(variant["groups"].integer(1)),
        channels(variant["channels"].blockSize()),
        features(variant["features"].blockSize()),
        chunk(variant["chunk"].blockSize()),
        width(widthOf(transforms.dtype)),
        tapRows(transforms.tileHeight == 1 ? 1 : 3),
        pointRows(transforms.tileHeight + tapRows - 1),
        pointColumns(transforms.tileWidth + 2),
        points(pointRows * pointColumns),
        weights(decoder.matrix(variant["transformed"])
                    .expect(groups, 1, points * channels * roundUp(features, kernel.nr))) {
    const bool fits =
        kernel.form == Form::broadcast && kernel.lhs == transforms.dtype && kernel.rhs == transforms.dtype;
    require(fits && weights.hasRowsOf(transforms.dtype), "the kernel does not suit the transforms");
    require(chunk % kernel.nr == 0, "a chunk must be whole panels");
  }

  // Elements from one point of U to the next, in the chunk that holds `feature`.
  Index pointStride(Index feature) const {
    return channels * Range{0, roundUp(features, kernel.nr)}.chunk(feature - feature % chunk, chunk).size();
  }

  // The panel of U that starts at `feature`.
  std::byte* find(const Arguments& arguments, Index group, Index point, Index feature) const {
    const Index offset =
        (feature - feature % chunk) * points * channels + point * pointStride(feature) + feature % chunk * channels;
    return weights.plane(arguments, group, 0, offset).data;
  }

  const Microkernel& kernel;
  const WinogradKernel& transforms;
  Index groups, channels, features;
  Index chunk;  // how many features are multiplied at once
  Index width, tapRows, pointRows, pointColumns, points;
  Matrix weights;  // U, as one row per group
};

class WeightsJob : public Job {
 public:
  WeightsJob(Decoder& decoder, Field job)
      : variant_(decoder, job["variant"]),
        taps_(variant_.tapRows * 3),
        source_(decoder.matrix(job["weights"]).expect(variant_.groups, variant_.channels * taps_, variant_.features),
                variant_.transforms.dtype, decoder.kernels),
        buffer_(decoder.scratch.reserve(kChannelsAtOnce * taps_, variant_.kernel.nr, variant_.width)) {}

  void run(const Arguments& arguments, const Workers& workers) const override {
    const Index nr = variant_.kernel.nr, panels = ceilDiv(variant_.features, nr);
    workers.run(variant_.groups * panels, [&](Index task, std::byte* scratch) {
      transformPanel(arguments, task / panels, Range{0, variant_.features}.chunk(task % panels * nr, nr),
                     buffer_.in(scratch));
    });
  }

 private:
  void transformPanel(const Arguments& arguments, Index group, Range features, Plane buffer) const {
    const Variant& v = variant_;
    const Plane panel{v.find(arguments, group, 0, features.begin), v.kernel.nr};
    const Index pointStride = v.pointStride(features.begin);
    for (Index first = 0; first < v.channels; first += kChannelsAtOnce) {
      const Range channels = Range{0, v.channels}.chunk(first, kChannelsAtOnce);
      source_.copy(arguments, {group, {channels.begin * taps_, channels.end * taps_}, features}, buffer);
      for (Index channel = channels.begin; channel < channels.end; ++channel) {
        const Cells taps{buffer.at((channel - first) * taps_, 0, v.width).data, 3 * buffer.rowStride, buffer.rowStride};
        v.transforms.weight(taps, {panel.at(channel, 0, v.width).data, v.pointColumns * pointStride, pointStride},
                            features.size());
      }
    }
  }

  Variant variant_;
  Index taps_;
  Gather source_;  // rows are (channel, tap), and columns the features
  ScratchLayout::Region buffer_;
};

class WinogradJob : public Job {
 public:
  WinogradJob(Decoder& decoder, Field job)
      : variant_(decoder, job["variant"]),
        grid_(job["grid"]),
        height_(job["height"].integer(1)),
        width_(job["width"].integer(1)),
        tilesDown_(ceilDiv(height_, tileHeight())),
        tilesAcross_(ceilDiv(width_, tileWidth())),
        images_(grid_.rows / checkedProduct(tilesDown_, tilesAcross_)),
        paddedHeight_(tilesDown_ * tileHeight() + variant_.tapRows - 1),
        paddedWidth_(tilesAcross_ * tileWidth() + 2),
        image_(decoder.matrix(job["image"])
                   .expect(variant_.groups, checkedProduct(images_, checkedProduct(paddedHeight_, paddedWidth_)),
                           variant_.channels),
               variant_.transforms.dtype, decoder.kernels),
        output_(decoder, job["output"], variant_.transforms.dtype, kTilesAtOnce * tileWidth(), variant_.chunk),
        direct_(decoder, job["direct"]),
        maxOctaves_(job["maxOctaves"].below(256)) {
    const Variant& v = variant_;
    const Index pixels = images_ * height_ * width_;
    output_.matrix().expect(v.groups, pixels, v.features);
    require(grid_.batch == v.groups && grid_.rows == images_ * tilesDown_ * tilesAcross_ && grid_.columns == v.features,
            "the grid is not of tiles and features");
    require(grid_.blockColumns % v.chunk == 0, "a block must be whole chunks");
    const Grid& same = direct_.grid();
    require(direct_.canComputeParts() && same.batch == v.groups && same.rows == pixels && same.columns == v.features,
            "the direct job is another convolution");

    // An odd number of rows per point keeps the points of one tile out of each other's cache sets.
    pointTiles_ = grid_.blockRows | 1;
    cells_ = decoder.scratch.reserve(v.pointRows * (kTilesAtOnce * tileWidth() + 2), kChannelsAtOnce, v.width);
    inputs_ = decoder.scratch.reserve(checkedProduct(v.points, pointTiles_), v.channels, v.width);
    products_ = decoder.scratch.reserve(v.points * pointTiles_, variant_.chunk, v.width);
    pixels_ = decoder.scratch.reserve(tileHeight() * kTilesAtOnce * tileWidth(), variant_.chunk, v.width);
    unevenInputs_ = decoder.scratch.reserveBytes(grid_.blockRows);
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) { convolve(arguments, block, scratch); });
    });
  }

 private:
  // Tiles side by side in one image. `slot` is the first one's place in its block.
  struct TileRow {
    Index group, image, row, column, count, slot;
  };

  Index tileHeight() const { return variant_.transforms.tileHeight; }
  Index tileWidth() const { return variant_.transforms.tileWidth; }
  Index innerPoint() const { return tileHeight() == 1 ? 1 : variant_.pointColumns + 1; }

  void convolve(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    forEachTileRow(block, [&](const TileRow& tileRow) { transformInput(arguments, tileRow, scratch); });
    for (Index first = block.columns.begin; first < block.columns.end; first += variant_.chunk) {
      const Range features = block.columns.chunk(first, variant_.chunk);
      multiply(arguments, block.batch, block.rows.size(), features, scratch);
      Block direct{block.batch, {0, 0}, features};
      forEachTileRow(block, [&](const TileRow& tileRow) {
        write(arguments, tileRow, transformOutput(tileRow, features.size(), scratch), direct, scratch);
      });
      direct_.compute(arguments, direct, scratch);
    }
  }

  template <class Visit>
  void forEachTileRow(const Block& block, const Visit& visit) const {
    for (Index tile = block.rows.begin, count; tile < block.rows.end; tile += count) {
      const Index across = tile % tilesAcross_, down = tile / tilesAcross_;
      count = std::min({kTilesAtOnce, tilesAcross_ - across, block.rows.end - tile});
      visit(TileRow{block.batch, down / tilesDown_, down % tilesDown_ * tileHeight(), across * tileWidth(), count,
                    tile - block.rows.begin});
    }
  }

  Cells pointsOf(Plane plane, Index slot, Index channel) const {
    const Index pointStride = pointTiles_ * plane.rowStride;
    return {plane.at(slot, channel, variant_.width).data, variant_.pointColumns * pointStride, pointStride};
  }

  void transformInput(const Arguments& arguments, const TileRow& tileRow, std::byte* scratch) const {
    const Variant& v = variant_;
    const Plane cells = cells_.in(scratch);
    const Index length = tileRow.count * tileWidth() + 2, patchRows = ceilDiv(v.pointRows, 2);
    Peaks peaks(patchRows, length / 2);
    for (Index first = 0; first < v.channels; first += kChannelsAtOnce) {
      const Range channels = Range{0, v.channels}.chunk(first, kChannelsAtOnce);
      const Index corner = (tileRow.image * paddedHeight_ + tileRow.row) * paddedWidth_ + tileRow.column;
      const Index rowsAtOnce = length == paddedWidth_ ? v.pointRows : 1;
      for (Index row = 0; row < v.pointRows; row += rowsAtOnce) {
        const Index start = corner + row * paddedWidth_;
        image_.copy(arguments, {tileRow.group, {start, start + rowsAtOnce * length}, channels},
                    cells.at(row * length, 0, v.width));
      }
      for (Index tile = 0; tile < tileRow.count; ++tile) {
        const Cells from{cells.at(tile * tileWidth(), 0, v.width).data, length * cells.rowStride, cells.rowStride};
        v.transforms.input(from, pointsOf(inputs_.in(scratch), tileRow.slot + tile, first), channels.size());
      }
      for (Index row = 0; row < patchRows; ++row) {
        const Cells from{cells.at(2 * row * length, 0, v.width).data, length * cells.rowStride, cells.rowStride};
        v.transforms.measureInput(from, length / 2, channels.size(), peaks.values[row]);
      }
    }
    for (Index tile = 0, first = 0; tile < tileRow.count; ++tile, first += tileWidth() / 2) {
      const bool isEven = peaks.areEven({first, first + v.pointColumns / 2}, 0, true, v.transforms.dtype, maxOctaves_);
      scratch[unevenInputs_ + tileRow.slot + tile] = std::byte{!isEven};
    }
  }

  void multiply(const Arguments& arguments, Index group, Index tiles, Range features, std::byte* scratch) const {
    const Variant& v = variant_;
    const Plane inputs = inputs_.in(scratch), products = products_.in(scratch);
    Call call{};
    call.columns = features.size();
    call.depth = v.channels;
    call.aPitch = inputs.rowStride * v.width;
    call.bPitch = v.kernel.nr * v.width;
    call.bPanel = v.channels * call.bPitch;
    call.cPitch = products.rowStride * v.width;
    const Work work{tiles, std::min<Index>(v.kernel.mr, tiles), ceilDiv(features.size(), v.kernel.nr), v.channels};
    const Index pointBytes = work.panels * call.bPanel;
    call.ahead = work.spread(0, pointBytes);
    for (Index point = 0; point < v.points; ++point) {
      call.a = inputs.at(point * pointTiles_, 0, v.width).data;
      call.b = v.find(arguments, group, point, features.begin);
      call.c = products.at(point * pointTiles_, 0, v.width).data;
      call.ahead.address = addressOf(call.b, pointBytes);
      multiplyRows(v.kernel, v.kernel.mr, call, tiles);
    }
  }

  // Gives a bit for each tile that is uneven.
  unsigned transformOutput(const TileRow& tileRow, Index features, std::byte* scratch) const {
    const Variant& v = variant_;
    const Plane pixels = pixels_.in(scratch);
    const Index length = tileRow.count * tileWidth(), kept = std::min(length, width_ - tileRow.column);
    for (Index tile = 0; tile < tileRow.count; ++tile) {
      const Cells to{pixels.at(tile * tileWidth(), 0, v.width).data, length * pixels.rowStride, pixels.rowStride};
      v.transforms.output(pointsOf(products_.in(scratch), tileRow.slot + tile, 0), to, features);
    }
    Peaks peaks(std::min(tileHeight(), height_ - tileRow.row), kept);
    for (Index row = 0; row < peaks.rows; ++row) {
      const Cells from{pixels.at(row * length, 0, v.width).data, 0, pixels.rowStride};
      v.transforms.measureOutput(from, kept, features, peaks.values[row]);
    }
    std::uint32_t mixed[kTilesAtOnce] = {};
    const Plane products = products_.in(scratch).at(innerPoint() * pointTiles_ + tileRow.slot, 0, v.width);
    v.transforms.measureOutput({products.data, 0, products.rowStride}, tileRow.count, features, mixed);
    unsigned uneven = 0;
    for (Index tile = 0; tile < tileRow.count; ++tile) {
      const Range columns = Range{0, kept}.chunk(tile * tileWidth(), tileWidth());
      const bool hasEvenInput = scratch[unevenInputs_ + tileRow.slot + tile] == std::byte{0};
      if (hasEvenInput && peaks.areEven(columns, mixed[tile], false, v.transforms.dtype, maxOctaves_)) continue;
      uneven |= 1u << tile;
    }
    return uneven;
  }

  // The pixels of the uneven tiles join `direct`, which is computed once it can grow no longer.
  void write(const Arguments& arguments, const TileRow& tileRow, unsigned uneven, Block& direct,
             std::byte* scratch) const {
    const Index length = tileRow.count * tileWidth(), kept = std::min(length, width_ - tileRow.column);
    for (Index row = 0; row < std::min(tileHeight(), height_ - tileRow.row); ++row) {
      const Index start = (tileRow.image * height_ + tileRow.row + row) * width_ + tileRow.column;
      for (Index tile = 0, end; tile < tileRow.count; tile = end) {
        const unsigned isUneven = uneven >> tile & 1;
        end = uneven == 0 ? tileRow.count : tile + 1;
        while (end < tileRow.count && (uneven >> end & 1) == isUneven) ++end;
        const Range pixels{start + tile * tileWidth(), start + std::min(end * tileWidth(), kept)};
        if (!isUneven) {
          const Plane sums = pixels_.in(scratch).at(row * length + tile * tileWidth(), 0, variant_.width);
          output_.write(arguments, {tileRow.group, pixels, direct.columns}, sums, scratch);
        } else if (direct.rows.end == pixels.begin) {
          direct.rows.end = pixels.end;
        } else {
          direct_.compute(arguments, direct, scratch);
          direct.rows = pixels;
        }
      }
    }
  }

  Variant variant_;
  Grid grid_;             // of groups, tiles and features
  Index height_, width_;  // of the result
  Index tilesDown_, tilesAcross_, images_, paddedHeight_, paddedWidth_;
  Gather image_;   // rows are (image, padded row, padded column), and columns the channels
  Output output_;  // rows are (image, row, column), and columns the features
  GemmJob direct_;
  Index maxOctaves_;
  Index pointTiles_;
  ScratchLayout::Region cells_, inputs_, products_, pixels_;
  Index unevenInputs_;  // a flag for each tile of a block
};

const JobKind<WeightsJob> kWinogradWeights("winogradWeights");
const JobKind<WinogradJob> kWinograd("winograd");

}  // namespace
}  // namespace warpweft
