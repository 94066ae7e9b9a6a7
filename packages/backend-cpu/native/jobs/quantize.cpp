// The conversions of quantised weights: floats to GGUF blocks, those to panels, and panels to floats.
#include <cstring>
#include <limits>

#include "grid.h"
#include "weights.h"

namespace warpweft {
namespace {

class QuantizeJob : public Job {
 public:
  QuantizeJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        source_(decoder.matrix(job["source"]).expect(1, grid_.rows, grid_.columns), DType::float32, decoder.kernels),
        quantize_(job["format"].is("q8_0") ? decoder.kernels.quantizeQ8 : decoder.kernels.quantizeQ4),
        blockBytes_(job["format"].is("q8_0") ? 34 : 18),
        blocks_(readByteRows(decoder, job["blocks"]).expect(1, grid_.rows, grid_.columns / kStepDepth * blockBytes_)),
        buffer_(decoder.scratch.reserve(grid_.blockRows, grid_.blockColumns, sizeof(float))) {
    require(grid_.batch == 1 && grid_.columns % kStepDepth == 0 && grid_.blockColumns % kStepDepth == 0,
            "a row must be whole blocks");
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) {
        const Plane values = source_.view(arguments, block, buffer_.in(scratch));
        const Plane blocks =
            blocks_.plane(arguments, 0, block.rows.begin, block.columns.begin / kStepDepth * blockBytes_);
        for (Index i = 0; i < block.rows.size(); ++i) {
          quantize_(reinterpret_cast<const float*>(values.data) + i * values.rowStride,
                    block.columns.size() / kStepDepth, blocks.at(i, 0, 1).data);
        }
      });
    });
  }

 private:
  Grid grid_;
  Gather source_;
  Quantize quantize_;
  Index blockBytes_;
  Matrix blocks_;
  ScratchLayout::Region buffer_;
};

class RepackJob : public Job {
 public:
  RepackJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        blocks_(readByteRows(decoder, job["blocks"])),
        panels_(readByteRows(decoder, job["panels"])),
        fromBytes_(blocks_.columns.size / grid_.columns),
        toBytes_(panels_.columns.size / grid_.columns) {
    require(grid_.batch == 1 && blocks_.batch.size == 1 && ceilDiv(blocks_.rows.size, kPanelRows) == grid_.rows,
            "the blocks do not fill the panels");
    panels_.expect(1, grid_.rows, panels_.columns.size);
    for (Field field : job["fields"]) {
      const Index bytes = field["bytes"].integer(1, 4);
      PanelField& added =
          fields_.emplace_back(PanelField{field["at"].integer(0, toBytes_ - kPanelRows * bytes), bytes, {}});
      for (Field move : field["moves"]) {
        added.moves.push_back({move["from"].integer(0, fromBytes_ - 4), move["rotation"].below(32),
                               static_cast<std::uint32_t>(move["mask"].integer(0, 0xffffffff))});
      }
    }
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte*) {
      grid_.forEachBlock(task, [&](const Block& block) {
        for (Index panel = block.rows.begin; panel < block.rows.end; ++panel) {
          const Range rows = Range{0, blocks_.rows.size}.chunk(panel * kPanelRows, kPanelRows);
          for (Index j = block.columns.begin; j < block.columns.end; ++j) {
            repack(blocks_.plane(arguments, 0, rows.begin, j * fromBytes_), rows.size(),
                   panels_.plane(arguments, 0, panel, j * toBytes_).data);
          }
        }
      });
    });
  }

 private:
  struct BitMove {
    Index from;
    int rotation;
    std::uint32_t mask;
  };
  struct PanelField {
    Index at, bytes;
    std::vector<BitMove> moves;
  };

  template <class Item>
  static void storeAs(const std::uint32_t (&values)[kPanelRows], std::byte* to) {
    Item items[kPanelRows];
    for (int row = 0; row < kPanelRows; ++row) items[row] = static_cast<Item>(values[row]);
    std::memcpy(to, items, sizeof items);
  }

  void repack(Plane from, Index rows, std::byte* to) const {
    std::uint32_t words[kPanelRows] = {};
    Index loaded = -1;
    for (const PanelField& field : fields_) {
      std::uint32_t values[kPanelRows] = {};
      for (const auto [at, rotation, mask] : field.moves) {
        for (Index row = 0; at != loaded && row < rows; ++row) std::memcpy(&words[row], from.at(row, at, 1).data, 4);
        loaded = at;
        for (int row = 0; row < kPanelRows; ++row)
          values[row] |= (words[row] << rotation | words[row] >> (-rotation & 31)) & mask;
      }
      if (field.bytes == 4) storeAs<std::uint32_t>(values, to + field.at);
      if (field.bytes == 2) storeAs<std::uint16_t>(values, to + field.at);
      if (field.bytes == 1) storeAs<std::uint8_t>(values, to + field.at);
    }
  }

  Grid grid_;
  Matrix blocks_, panels_;
  Index fromBytes_, toBytes_;  // of one block
  std::vector<PanelField> fields_;
};

// Each index is read once and checked, so no contents of that operand reach outside the weights.
class DequantizeJob : public Job {
 public:
  DequantizeJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        rows_(job["rows"].integer(0)),
        weights_(decoder, job["weights"], rows_, grid_.columns),
        out_(decoder.matrix(job["out"]).expect(grid_.batch, grid_.rows, grid_.columns), DType::float32,
             decoder.kernels),
        buffer_(decoder.scratch.reserve(grid_.blockColumns, kPanelRows, sizeof(float))) {
    require(grid_.blockColumns % kStepDepth == 0, "a block must be whole steps");
    if (const auto indices = job.find("indices")) {
      indices_ = decoder.matrix(*indices).expect(grid_.batch, grid_.rows, 1);
      require(indices_->isStrided && indices_->dtype == DType::int32, "the indices are not plain");
    } else {
      require(grid_.rows == rows_ && grid_.blockRows == std::min<Index>(rows_, kPanelRows), "a block must be a panel");
    }
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) {
        if (!indices_) return decode(arguments, block.rows.begin, block, scratch);
        for (Index i = block.rows.begin; i < block.rows.end; ++i) {
          const std::byte* index = indices_->plane(arguments, block.batch, i, 0).data;
          decode(arguments, *reinterpret_cast<const volatile std::int32_t*>(index),
                 {block.batch, {i, i + 1}, block.columns}, scratch);
        }
      });
    });
  }

 private:
  // Fills a block of the result with the weights' rows from `first` on, which lie in one panel.
  void decode(const Arguments& arguments, Index first, const Block& block, std::byte* scratch) const {
    float* const floats = reinterpret_cast<float*>(buffer_.in(scratch).data);
    if (first < 0 || first >= rows_) {
      *floats = std::numeric_limits<float>::quiet_NaN();
      return out_.copy(arguments, block, {reinterpret_cast<std::byte*>(floats), 0, 0});
    }
    weights_.widen(arguments, first, block.columns, floats, buffer_.pitch);
    out_.copy(arguments, block, buffer_.in(scratch).transposed().at(first % kPanelRows, 0, sizeof(float)));
  }

  Grid grid_;
  Index rows_;
  Weights weights_;
  std::optional<Matrix> indices_;
  Scatter out_;
  ScratchLayout::Region buffer_;
};

const JobKind<QuantizeJob> kQuantize("quantize");
const JobKind<RepackJob> kRepack("repack");
const JobKind<DequantizeJob> kDequantize("dequantize");

}  // namespace
}  // namespace warpweft
