// A row program: phase after phase on each block. src/jobs/rows.ts says what they are.
#include "grid.h"

namespace warpweft {
namespace {

// In the order of RowOp.
constexpr Name kRowOps[] = {"load",      "store",     "add",       "sub",    "mul", "div", "max",  "min", "locate",
                            "reduceAdd", "reduceMax", "reduceMin", "square", "exp", "log", "sqrt", "abs", "activate"};

struct Extent {
  Index rows, columns;
};

// Where a phase finds one operand of its code.
class Slot {
 public:
  // The phase works on a batch of `whole` matrices, and on at most `most` of one at a time.
  Slot(Decoder& decoder, Field slot, DType dtype, Index batch, Extent whole, Extent most)
      : isSplat(slot["isSplat"].flag()) {
    const std::optional<Field> load = slot.find("load"), store = slot.find("store"), buffer = slot.find("buffer");
    require(!isSplat || !(store || isComplex(dtype)), "this slot cannot be a splat");
    if (load || store) {
      const Matrix matrix = decoder.matrix(load ? *load : *store).expect(batch, whole.rows, whole.columns);
      if (!buffer) {
        require(isSplat ? matrix.isStrided && keepsBits(matrix.dtype, dtype) : matrix.hasRowsOf(dtype),
                "a slot with no buffer must have rows that can be used where they lie");
        matrix_ = std::make_unique<Matrix>(matrix);
        return;
      }
      if (load) gather_ = std::make_unique<Gather>(matrix, dtype, decoder.kernels);
      if (store) scatter_ = std::make_unique<Scatter>(matrix, dtype, decoder.kernels);
    }
    if (const auto scalar = slot.find("scalar")) {
      scalar_ = decoder.scalar(*scalar);
      fill_ = decoder.kernels.move(DType::float64, dtype);
    }
    const Field place = slot["buffer"];
    buffer_ = {place["offset"].integer(0, 1 << 30) * widthOf(dtype), place["pitch"].integer(0, 1 << 30)};
    isOneFloat_ = fill_ && isSplat && buffer_.pitch == 0 && dtype == DType::float32;
    const Index elements = checkedProduct(most.rows - 1, buffer_.pitch) + (isSplat ? 1 : most.columns);
    const Index end = buffer_.offsetBytes + checkedProduct(elements, widthOf(dtype));
    require(end <= decoder.scratch.bytes(), "a buffer is beyond the scratch memory");
  }

  // The usual slots copy no struct, whose wide loads would wait until every store of the last phase had left the core.
  void open(const Arguments& arguments, const Block& block, std::byte* scratch, Plane& plane) const {
    plane.data = matrix_ ? matrix_->plane(arguments, block.batch, block.rows.begin, block.columns.begin).data
                         : scratch + buffer_.offsetBytes;
    plane.rowStride = matrix_ ? matrix_->rows.axis[0].stride : buffer_.pitch;
    plane.columnStride = isSplat ? 0 : 1;
    if (isOneFloat_) {
      *reinterpret_cast<float*>(plane.data) = static_cast<float>(scalar_.in(arguments));
    } else if (gather_ || fill_) {
      fill(arguments, block, scratch);
    }
  }

  void close(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    if (scatter_) scatter_->copy(arguments, block, buffer_.in(scratch));
  }

  const bool isSplat;

 private:
  WW_NOINLINE void fill(const Arguments& arguments, const Block& whole, std::byte* scratch) const {
    Block block = whole;
    if (buffer_.pitch == 0) block.rows.end = block.rows.begin + 1;
    if (isSplat) block.columns.end = block.columns.begin + 1;
    if (gather_) return gather_->copy(arguments, block, buffer_.in(scratch));
    double value = scalar_.in(arguments);
    fill_({reinterpret_cast<std::byte*>(&value), 0, 0}, buffer_.in(scratch), block.rows.size(), block.columns.size());
  }

  std::unique_ptr<Matrix> matrix_;
  std::unique_ptr<Gather> gather_;
  std::unique_ptr<Scatter> scatter_;
  Scalar scalar_{-1, 0};
  Move fill_ = nullptr;
  bool isOneFloat_ = false;
  ScratchLayout::Region buffer_;
};

struct Phase {
  bool isWalk;
  std::vector<Slot> slots;
  int locals;
  std::vector<RowInstruction> code;
  RowKernel kernel;
};

class RowsJob : public Job {
 public:
  RowsJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        dtype_(job["dtype"].dtype()),
        isAcross_(job["isAcross"].flag()),
        chunk_(job["chunk"].blockSize()) {
    decoder.scratch.reserveBytes(job["scratch"].integer(0) * widthOf(dtype_));
    for (Field phase : job["phases"]) phases_.push_back(readPhase(decoder, phase));
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) { runBlock(arguments, block, scratch); });
    });
  }

 private:
  // The same, with the rows of the program as its rows.
  template <class Pair>
  Pair turned(Pair pair) const {
    if (isAcross_) std::swap(pair.rows, pair.columns);
    return pair;
  }

  Phase readPhase(Decoder& decoder, Field field) const {
    Phase phase{field["isWalk"].flag(), {}, field["locals"].below(kMaxRowSlots), {}, nullptr};
    const Extent all = turned(Extent{grid_.rows, grid_.columns});
    const Extent block = turned(Extent{grid_.blockRows, grid_.blockColumns});
    const Extent whole = phase.isWalk ? turned(all) : Extent{ceilDiv(all.columns, block.columns), all.rows};
    const Extent most =
        phase.isWalk ? turned(Extent{block.rows, std::min(chunk_, block.columns)}) : Extent{1, block.rows};
    for (Field slot : field["slots"]) phase.slots.emplace_back(decoder, slot, dtype_, grid_.batch, whole, most);
    const int slots = static_cast<int>(phase.slots.size());
    require(slots > 0, "a phase has no slot");
    if (slots + phase.locals > kMaxRowSlots) throw std::length_error("the row program has too many values");

    for (Field item : field["code"]) {
      const auto op = item["op"].choice<RowOp>(kRowOps);
      const int slot = op < RowOp::square ? item["slot"].below(slots + phase.locals) : 0;
      const bool isSplat = op < RowOp::square && slot < slots && phase.slots[slot].isSplat;
      require(isReduction(op) ? isSplat : op != RowOp::store || !isSplat, "an instruction has the wrong kind of slot");
      RowInstruction& instruction =
          phase.code.emplace_back(RowInstruction{opcodeOf(op, isSplat), slot, Activation::none, 0});
      if (op != RowOp::activate) continue;
      instruction.activation = item["activation"].choice<Activation>(kActivationNames);
      instruction.slope = item["slope"].real();
    }
    const RowInstruction* code = phase.code.data();
    if (dtype_ == DType::float32) phase.kernel = decoder.kernels.fusionOf(code, code + phase.code.size());
    if (!phase.kernel) phase.kernel = decoder.kernels.rows[static_cast<int>(dtype_)];
    require(phase.kernel, "row programs do not compute in this dtype");
    return phase;
  }

  void runBlock(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    const auto [batch, rows, along] = turned(block);
    const Index segment = along.begin == 0 ? 0 : along.begin / (isAcross_ ? grid_.blockRows : grid_.blockColumns);
    for (const Phase& phase : phases_) {
      if (!phase.isWalk) {
        runPhase(phase, arguments, {batch, {segment, segment + 1}, rows}, 0, scratch);
        continue;
      }
      for (Index first = along.begin; first < along.end; first += chunk_)
        runPhase(phase, arguments, turned(Block{batch, rows, along.chunk(first, chunk_)}), first, scratch);
    }
  }

  void runPhase(const Phase& phase, const Arguments& arguments, const Block& block, Index position,
                std::byte* scratch) const {
    alignas(Plane) std::byte room[kMaxRowSlots * sizeof(Plane)];  // which an array of them would spend time filling
    Plane* const planes = reinterpret_cast<Plane*>(room);
    int count = 0;
    for (const Slot& slot : phase.slots) slot.open(arguments, block, scratch, *new (planes + count++) Plane);
    const RowInstruction* code = phase.code.data();
    phase.kernel({code, code + phase.code.size(), planes, count, phase.locals, block.rows.size(), block.columns.size(),
                  position, isAcross_});
    for (const Slot& slot : phase.slots) slot.close(arguments, block, scratch);
  }

  Grid grid_;
  DType dtype_;
  bool isAcross_;
  Index chunk_;
  std::vector<Phase> phases_;
};

const JobKind<RowsJob> kRows("rows");

}  // namespace
}  // namespace warpweft
