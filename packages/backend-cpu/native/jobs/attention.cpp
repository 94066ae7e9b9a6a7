// Fused attention, after Dao's FlashAttention-2. See `AttentionJob` in src/jobs/attention.ts.
//
//   for each block of keys                 keys and values are made ready once, for all the task's rows
//     for each mc rows
//       scores  = q · keysᵀ                up to the last key that any of those rows sees
//       weights = e^(scores − maximum)     the sums so far fade where the maximum has grown
//       sums   += weights · values
//   out = sums / total of the weights
#include "../core/prefetch.h"
#include "gemm.h"

namespace warpweft {
namespace {

constexpr Index kMaxMc = 32;

// An operand that has an index of keys. Its matrices are of the most keys that a run may have.
struct Cache {
  Cache(Decoder& decoder, Field field, Axes Matrix::*keyAxes) {
    Needs forAllKeys, forGrowth;
    matrix = Matrix::read(field["matrix"], forAllKeys);
    const Matrix steps = Matrix::read(field["growth"], forGrowth);
    const Axis& keys = (matrix.*keyAxes).axis[0];
    require((matrix.*keyAxes).rank == 1 && keys.window == kNoWindow && keys.stride >= 0, "the keys must be one axis");
    require(steps.expect(matrix.batch.size, 1, 1).isStrided && steps.offset == 0, "the growth must be plain");
    growth = steps.batch;

    decoder.needs.operandCount = std::max(decoder.needs.operandCount, forAllKeys.operandCount);
    const Needs::Operand& all = forAllKeys.operands[matrix.operand];
    if (all.bytes == 0) return;
    const Index growthReach = forGrowth.operands[steps.operand].bytes / steps.width - 1;
    const Index growthBytes = checkedProduct(keys.stride + growthReach, matrix.width);
    checkedProduct(growthBytes, keys.size);
    Needs::Operand& need = decoder.needs.operands[matrix.operand];
    need.bytes = std::max(need.bytes, all.bytes + (growthReach - (keys.size - 1) * keys.stride) * matrix.width);
    need.growthBytes = std::max(need.growthBytes, growthBytes);
    need.alignment = std::max(need.alignment, all.alignment);
  }

  Matrix matrix;
  Axes growth;  // how much further on each matrix starts, for each key
};

// What one task works with.
struct Task {
  const Arguments& arguments;
  std::byte* scratch;
  Index keys;
  Index firstVisible;  // how many keys the first query sees, which may be negative

  // The arguments under which the cache's matrix finds one head.
  Arguments placing(const Cache& cache, Index batch) const {
    Arguments placed = arguments;
    placed.operands[cache.matrix.operand] += keys * cache.growth.offsetOf(batch) * cache.matrix.width;
    return placed;
  }
};

// One of the two products, whose b is the transposed keys or the values.
class Product {
 public:
  Product(Decoder& decoder, Field product, Index blockKeys, bool isScoring)
      : kernel(decoder.microkernel(product["kernel"])),
        cache(decoder, product["cache"], &Matrix::rows),
        width(cache.matrix.columns.size),
        lines(cache.matrix.hasRowsOf(cache.matrix.dtype) ? ceilDiv(width * cache.matrix.width, kCacheLineBytes) : 0),
        isScoring_(isScoring) {
    require(product["kind"].is("packed") || product["kind"].is("unpacked"), "attention does not read b in this form");
    require(kernel.lhs == kernel.sum && kernel.kr == 1, "the kernel does not read plain rows");
    rhs_ = isScoring ? Rhs::decode(decoder, product, cache.matrix.transposed(), kernel, width, blockKeys)
                     : Rhs::decode(decoder, product, cache.matrix, kernel, blockKeys, width);
  }

  void present(const Task& task, Index batch, Range keys, Call& call) const {
    if (keys.empty() || width == 0) return;
    const Block block{batch, keys, {0, width}};
    rhs_->present(task.placing(cache, batch), isScoring_ ? block.transposed() : block, task.scratch, call);
  }

  // One cache line of each key from `key` on, for a kernel that takes a step for each key.
  Ahead ahead(const Task& task, Index batch, Index key, Index line) const {
    const Plane first = cache.matrix.plane(task.placing(cache, batch), batch, key, 0);
    return {addressOf(first.data, line * kCacheLineBytes), first.rowStride * cache.matrix.width, 0, 0};
  }

  void multiply(Call& call, Plane a, Plane c, Index rows, Index columns, Index depth, Update update) const {
    call.columns = columns;
    call.depth = depth;
    call.aPitch = a.rowStride * widthOf(kernel.sum);
    call.cPitch = c.rowStride * widthOf(kernel.sum);
    call.update = update;
    call.a = a.data;
    call.c = c.data;
    multiplyRows(kernel, kernel.mr, call, rows);
  }

  const Microkernel& kernel;
  const Cache cache;
  const Index width;
  const Index lines;  // the cache lines of one key, or 0 if it is not contiguous

 private:
  bool isScoring_;
  std::unique_ptr<Rhs> rhs_;
};

class AttentionJob : public Job {
 public:
  AttentionJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        spanKeys_(job["spanKeys"].integer(1)),
        blockKeys_(job["blockKeys"].blockSize()),
        mc_(job["mc"].integer(1, kMaxMc)),
        group_(job["group"].integer(1)),
        isCausal_(job["causal"].flag()),
        scale_(decoder.scalar(job["scale"])),
        keys_(decoder.scalar(job["keys"])),
        scoring_(decoder, job["scores"], blockKeys_, true),
        summing_(decoder, job["sums"], blockKeys_, false),
        sum_(scoring_.kernel.sum),
        width_(widthOf(sum_)),
        softmax_(decoder.kernels.softmax[sum_ == DType::float64]),
        q_(decoder.matrix(job["q"]).expect(grid_.batch, grid_.rows, scoring_.width), sum_, decoder.kernels),
        out_(decoder.matrix(job["out"]).expect(grid_.batch, grid_.rows, summing_.width), sum_, decoder.kernels) {
    const Index maxKeys = scoring_.cache.matrix.rows.size;
    require(sum_ <= DType::float32 && summing_.kernel.sum == sum_, "attention sums in float32 or float64");
    require(grid_.blockColumns == 1, "a task is one part of the keys");
    require(keys_.argument >= 0 || keys_.constant == 0, "the keys must be none, or a scalar");
    decoder.needs.lengthArgument = keys_.argument;
    decoder.needs.maxLength = keys_.argument < 0 ? 1 : maxKeys;
    scoring_.cache.matrix.expect(grid_.batch, maxKeys, scoring_.width);
    summing_.cache.matrix.expect(grid_.batch, maxKeys, summing_.width);
    if (const std::optional<Field> field = job.find("mask")) {
      const Cache cache(decoder, *field, &Matrix::columns);
      const DType as = cache.matrix.dtype == DType::boolean ? DType::boolean : sum_;
      const Gather source(cache.matrix.expect(grid_.batch, grid_.rows, maxKeys), as, decoder.kernels);
      mask_.emplace(Mask{cache, source, as == sum_ ? softmax_.floatMask : softmax_.boolMask,
                         decoder.scratch.reserve(source.isInPlace() ? 0 : mc_, blockKeys_, widthOf(as))});
    }

    const Index lanes = kMaxVectorBytes / width_, stateColumns = kSoftmaxHeaderBytes / width_ + summing_.width;
    queries_ = decoder.scratch.reserve(grid_.blockRows, scoring_.width, width_);
    scores_ = decoder.scratch.reserve(mc_, roundUp(blockKeys_, lanes) + lanes, width_);
    states_ = decoder.scratch.reserve(isSplit() ? 0 : grid_.blockRows, stateColumns, width_);
    const bool hasSpans = ceilDiv(maxKeys, grid_.columns) > spanKeys_;
    spanStates_ = decoder.scratch.reserve(hasSpans ? grid_.blockRows : 0, stateColumns, width_);
    const Index sharedRows = isSplit() ? checkedProduct(checkedProduct(grid_.batch, grid_.columns), grid_.rows) : 0;
    sharedBytes_ = checkedProduct(sharedRows, states_.pitch * width_);
  }

  Index sharedBytes() const override { return sharedBytes_; }

  void run(const Arguments& arguments, const Workers& workers) const override {
    const auto keys = static_cast<Index>(keys_.in(arguments));
    const Index partKeys = ceilDiv(keys, grid_.columns);
    workers.run(grid_.tasks(), [&](Index index, std::byte* scratch) {
      const Task task{arguments, scratch, keys, isCausal_ ? keys - grid_.rows / group_ + 1 : keys};
      grid_.forEachBlock(index, [&](const Block& block) {
        // Later queries see more keys, and the longest tasks should start first.
        const Range rows{grid_.rows - block.rows.end, grid_.rows - block.rows.begin};
        const Index part = block.columns.begin;
        const Plane states = isSplit() ? statesOf(workers, block.batch, part, rows.begin) : states_.in(scratch);
        attend(task, {block.batch, rows, Range{0, keys}.chunk(std::min(part * partKeys, keys), partKeys)}, states);
        if (!isSplit()) write(arguments, block.batch, rows, states);
      });
    });
    // There are a few parts for each thread, which is too little to share out.
    for (Index batch = 0; isSplit() && batch < grid_.batch; ++batch) {
      const Plane states = statesOf(workers, batch, 0, 0);
      for (Index part = 1; part < grid_.columns; ++part)
        softmax_.merge(states, statesOf(workers, batch, part, 0), grid_.rows, summing_.width);
      write(arguments, batch, {0, grid_.rows}, states);
    }
  }

 private:
  struct Mask {
    Cache cache;
    Gather source;
    SoftmaxKernel::Masking kernel;
    ScratchLayout::Region buffer;
  };

  bool isSplit() const { return grid_.columns > 1; }

  Plane statesOf(const Workers& workers, Index batch, Index part, Index row) const {
    return Plane{workers.shared, states_.pitch}.at((batch * grid_.columns + part) * grid_.rows + row, 0, width_);
  }

  static Plane sumsOf(Plane states) { return {states.data + kSoftmaxHeaderBytes, states.rowStride}; }

  // Those of `keys` that causality leaves to the last of `rows`.
  Range visibleTo(const Task& task, Range rows, Range keys) const {
    return {keys.begin, std::clamp(task.firstVisible + (rows.end - 1) / group_, keys.begin, keys.end)};
  }

  // Here and below, the columns of a block are keys.
  void attend(const Task& task, const Block& part, Plane states) const {
    const Plane queries = queries_.in(task.scratch), spanStates = spanStates_.in(task.scratch);
    q_.copy(task.arguments, {part.batch, part.rows, {0, scoring_.width}}, queries);
    softmax_.scale(queries, part.rows.size(), scoring_.width, scale_.in(task.arguments));
    const Range keys = visibleTo(task, part.rows, part.columns);
    sweep(task, {part.batch, part.rows, keys.chunk(keys.begin, spanKeys_)}, states);
    for (Index key = keys.begin + spanKeys_; key < keys.end; key += spanKeys_) {
      sweep(task, {part.batch, part.rows, keys.chunk(key, spanKeys_)}, spanStates);
      softmax_.merge(states, spanStates, part.rows.size(), summing_.width);
    }
  }

  // The first block sets the states, so it runs even where it has no keys.
  void sweep(const Task& task, const Block& span, Plane states) const {
    for (Index key = span.columns.begin; key == span.columns.begin || key < span.columns.end; key += blockKeys_) {
      step(task, {span.batch, span.rows, span.columns.chunk(key, blockKeys_)}, key == span.columns.begin, states);
    }
  }

  void step(const Task& task, const Block& block, bool isFirst, Plane states) const {
    const Plane scores = scores_.in(task.scratch);
    Call scoring{}, summing{};
    Index visible[kMaxMc];
    for (Index i = 0, turn = 0; i < block.rows.size(); i += mc_) {
      const Range rows = block.rows.chunk(block.rows.begin + i, mc_);
      Range seen = visibleTo(task, rows, block.columns);
      Plane mask{};
      if (mask_ && !seen.empty()) {
        const Plane buffer = mask_->buffer.in(task.scratch);
        mask = mask_->source.view(task.placing(mask_->cache, block.batch), {block.batch, rows, seen}, buffer);
        seen.end = seen.begin + mask_->kernel.reach(mask, rows.size(), seen.size());
      }
      if (seen.empty() && !isFirst) continue;

      if (turn == 0) {
        scoring_.present(task, block.batch, block.columns, scoring);
        summing_.present(task, block.batch, block.columns, summing);
      }
      prefetch(task, block, turn++, scoring, summing);
      const Plane queries = queries_.in(task.scratch).at(i, 0, width_), own = states.at(i, 0, width_);
      scoring_.multiply(scoring, queries, scores, rows.size(), seen.size(), scoring_.width, Update::overwrite);
      if (mask.data) mask_->kernel.apply(scores, mask, rows.size(), seen.size());
      countVisible(task, rows, seen, visible);
      softmax_.advance({scores, own, rows.size(), seen.size(), summing_.width, visible, isFirst});
      summing_.multiply(summing, scores, sumsOf(own), rows.size(), summing_.width, seen.size(),
                        isFirst ? Update::overwrite : Update::add);
    }
  }

  // A dot kernel draws in the values of the keys that it scores. Each turn of the second product draws in one more
  // cache line of each key of the block that is likely next, and then of each value.
  void prefetch(const Task& task, const Block& block, Index turn, Call& scoring, Call& summing) const {
    scoring.ahead = summing.ahead = {addressOf(&scoring), 0, 0, 0};  // in the cache, so it costs nothing
    if (block.columns.empty()) return;
    if (scoring_.kernel.form == Form::dot && summing_.lines > 0) {
      const Ahead values = summing_.ahead(task, block.batch, block.columns.begin, 0);
      scoring.ahead = {values.address, kCacheLineBytes, values.step, 0};
    }
    if (turn >= scoring_.lines + summing_.lines) return;
    const bool isLast = block.columns.end >= visibleTo(task, block.rows, {0, task.keys}).end;
    const Index batch = isLast && block.rows.begin == 0 ? std::min(block.batch + 1, grid_.batch - 1) : block.batch;
    const Index key = isLast ? 0 : block.columns.end;
    summing.ahead = turn < scoring_.lines ? scoring_.ahead(task, batch, key, turn)
                                          : summing_.ahead(task, batch, key, turn - scoring_.lines);
  }

  void countVisible(const Task& task, Range rows, Range keys, Index* counts) const {
    Index count = task.firstVisible + rows.begin / group_ - keys.begin, member = rows.begin % group_;
    for (Index i = 0; i < rows.size(); ++i) {
      counts[i] = std::clamp<Index>(count, 0, keys.size());
      if (++member == group_) member = 0, ++count;
    }
  }

  void write(const Arguments& arguments, Index batch, Range rows, Plane states) const {
    softmax_.normalize(states, rows.size(), summing_.width);
    out_.copy(arguments, {batch, rows, {0, summing_.width}}, sumsOf(states));
  }

  Grid grid_;
  Index spanKeys_, blockKeys_, mc_, group_;
  bool isCausal_;
  Scalar scale_, keys_;
  Product scoring_, summing_;
  DType sum_;
  Index width_;
  const SoftmaxKernel& softmax_;
  Gather q_;
  Scatter out_;
  std::optional<Mask> mask_;
  ScratchLayout::Region queries_, scores_, states_, spanStates_;
  Index sharedBytes_;
};

const JobKind<AttentionJob> kAttention("attention");

}  // namespace
}  // namespace warpweft
