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

// One of the two products, whose b is the transposed keys or the values.
class Product {
 public:
  Product(Decoder& decoder, Field product, Index blockKeys, bool isScoring)
      : kernel(decoder.microkernel(product["kernel"])), cache(decoder.matrix(product["b"])), isScoring_(isScoring) {
    require(product["kind"].is("packed") || product["kind"].is("unpacked"), "attention does not read b in this form");
    require(kernel.lhs == kernel.sum && !kernel.packLhs && kernel.kr == 1, "the kernel does not read plain rows");
    rhs_ = Rhs::decode(decoder, product, cache, kernel, isScoring ? cache.rows.size : blockKeys,
                       isScoring ? blockKeys : cache.columns.size);
    if (isScoring) std::swap(cache.rows, cache.columns);
    lines = cache.hasRowsOf(cache.dtype) ? ceilDiv(cache.columns.size * cache.width, kCacheLineBytes) : 0;
  }

  void present(const Arguments& arguments, Index batch, Range keys, std::byte* scratch, Call& call) const {
    const Block block{batch, keys, {0, cache.columns.size}};
    if (!keys.empty() && !block.columns.empty())
      rhs_->present(arguments, isScoring_ ? block.transposed() : block, scratch, call);
  }

  // One cache line of each key from `key` on, for a kernel that takes a step for each key.
  Ahead ahead(const Arguments& arguments, Index batch, Index key, Index line) const {
    const Plane first = cache.plane(arguments, batch, key, 0);
    return {addressOf(first.data, line * kCacheLineBytes), first.rowStride * cache.width, 0, 0};
  }

  void multiply(Call& call, Plane a, Plane c, Index rows, Index columns, Index depth, Update update) const {
    const Index width = widthOf(kernel.sum);
    call.columns = columns;
    call.depth = depth;
    call.aPitch = a.rowStride * width;
    call.cPitch = c.rowStride * width;
    call.update = update;
    call.a = a.data;
    call.c = c.data;
    multiplyRows(kernel, kernel.mr, call, rows);
  }

  const Microkernel& kernel;
  Matrix cache;  // a row for each key
  Index lines;   // of one such row, or 0 if it is not contiguous

 private:
  bool isScoring_;
  std::unique_ptr<Rhs> rhs_;
};

class AttentionJob : public Job {
 public:
  AttentionJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        partKeys_(job["partKeys"].integer(0)),
        spanKeys_(job["spanKeys"].integer(1)),
        blockKeys_(job["blockKeys"].blockSize()),
        mc_(job["mc"].integer(1, kMaxMc)),
        group_(job["group"].integer(1)),
        firstVisible_(job["firstVisible"].integer()),
        scale_(decoder.scalar(job["scale"])),
        scoring_(decoder, job["scores"], blockKeys_, true),
        summing_(decoder, job["sums"], blockKeys_, false),
        keys_(scoring_.cache.rows.size),
        keyWidth_(scoring_.cache.columns.size),
        valueWidth_(summing_.cache.columns.size),
        sum_(scoring_.kernel.sum),
        width_(widthOf(sum_)),
        softmax_(decoder.kernels.softmax[sum_ == DType::float64]),
        q_(decoder.matrix(job["q"]).expect(grid_.batch, grid_.rows, keyWidth_), sum_, decoder.kernels),
        out_(decoder.matrix(job["out"]).expect(grid_.batch, grid_.rows, valueWidth_), sum_, decoder.kernels) {
    require(sum_ <= DType::float32 && summing_.kernel.sum == sum_, "attention sums in float32 or float64");
    require(grid_.blockColumns == 1 && checkedProduct(grid_.columns, partKeys_) >= keys_, "the parts miss some keys");
    scoring_.cache.expect(grid_.batch, keys_, keyWidth_);
    summing_.cache.expect(grid_.batch, keys_, valueWidth_);
    if (const std::optional<Field> field = job.find("mask")) {
      const Matrix mask = decoder.matrix(*field).expect(grid_.batch, grid_.rows, keys_);
      const DType as = mask.dtype == DType::boolean ? mask.dtype : sum_;
      mask_.emplace(mask, as, decoder.kernels);
      masking_ = as == sum_ ? softmax_.floatMask : softmax_.boolMask;
      if (!mask_->isInPlace()) maskRows_ = decoder.scratch.reserve(mc_, blockKeys_, widthOf(as));
    }
    const Index stateColumns = kSoftmaxHeaderBytes / width_ + valueWidth_;
    queries_ = decoder.scratch.reserve(grid_.blockRows, keyWidth_, width_);
    scores_ =
        decoder.scratch.reserve(mc_, roundUp(blockKeys_, kMaxVectorBytes / width_) + kMaxVectorBytes / width_, width_);
    states_ = decoder.scratch.reserve(isSplit() ? 0 : grid_.blockRows, stateColumns, width_);
    if (partKeys_ > spanKeys_) spanStates_ = decoder.scratch.reserve(grid_.blockRows, stateColumns, width_);
    if (!isSplit()) return;
    const Index states = checkedProduct(checkedProduct(grid_.batch, grid_.columns), grid_.rows);
    sharedBytes_ = checkedProduct(states, states_.pitch * width_);
  }

  Index sharedBytes() const override { return sharedBytes_; }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) {
        // Later queries see more keys, and the longest tasks should start first.
        const Range rows{grid_.rows - block.rows.end, grid_.rows - block.rows.begin};
        const Index part = block.columns.begin;
        const Plane states = isSplit() ? statesOf(workers, block.batch, part, rows.begin) : states_.in(scratch);
        attend(arguments, {block.batch, rows, Range{0, keys_}.chunk(part * partKeys_, partKeys_)}, states, scratch);
        if (!isSplit()) write(arguments, block.batch, rows, states);
      });
    });
    // There are a few parts for each thread, which is too little to share out.
    for (Index batch = 0; isSplit() && batch < grid_.batch; ++batch) {
      const Plane states = statesOf(workers, batch, 0, 0);
      for (Index part = 1; part < grid_.columns; ++part)
        softmax_.merge(states, statesOf(workers, batch, part, 0), grid_.rows, valueWidth_);
      write(arguments, batch, {0, grid_.rows}, states);
    }
  }

 private:
  bool isSplit() const { return grid_.columns > 1; }

  Plane statesOf(const Workers& workers, Index batch, Index part, Index row) const {
    return Plane{workers.shared, states_.pitch}.at((batch * grid_.columns + part) * grid_.rows + row, 0, width_);
  }

  static Plane sumsOf(Plane states) { return {states.data + kSoftmaxHeaderBytes, states.rowStride}; }

  // Those of `keys` that causality leaves to a row.
  Range visibleTo(Index row, Range keys) const {
    return {keys.begin, std::clamp(firstVisible_ + row / group_, keys.begin, std::max(keys.begin, keys.end))};
  }

  // Here and below, the columns of a block are keys.
  void attend(const Arguments& arguments, const Block& task, Plane states, std::byte* scratch) const {
    const Index rows = task.rows.size();
    q_.copy(arguments, {task.batch, task.rows, {0, keyWidth_}}, queries_.in(scratch));
    softmax_.scale(queries_.in(scratch), rows, keyWidth_, scale_.in(arguments));
    const Range keys = visibleTo(task.rows.end - 1, task.columns);
    sweep(arguments, {task.batch, task.rows, keys.chunk(keys.begin, spanKeys_)}, states, scratch);
    for (Index key = keys.begin + spanKeys_; key < keys.end; key += spanKeys_) {
      sweep(arguments, {task.batch, task.rows, keys.chunk(key, spanKeys_)}, spanStates_.in(scratch), scratch);
      softmax_.merge(states, spanStates_.in(scratch), rows, valueWidth_);
    }
  }

  // The first block sets the states, so it runs even where it has no keys.
  void sweep(const Arguments& arguments, const Block& span, Plane states, std::byte* scratch) const {
    for (Index key = span.columns.begin; key == span.columns.begin || key < span.columns.end; key += blockKeys_) {
      const Block block{span.batch, span.rows, span.columns.chunk(key, blockKeys_)};
      step(arguments, block, key == span.columns.begin, states, scratch);
    }
  }

  void step(const Arguments& arguments, const Block& block, bool isFirst, Plane states, std::byte* scratch) const {
    const Plane scores = scores_.in(scratch);
    const Range keys = block.columns;
    Call scoring{}, summing{};
    Index visible[kMaxMc];
    for (Index i = 0, turn = 0; i < block.rows.size(); i += mc_) {
      const Range rows = block.rows.chunk(block.rows.begin + i, mc_);
      Range seen = visibleTo(rows.end - 1, keys);
      Plane mask{};
      if (mask_ && !seen.empty()) {
        mask = mask_->view(arguments, {block.batch, rows, seen}, maskRows_.in(scratch));
        seen.end = keys.begin + masking_.reach(mask, rows.size(), seen.size());
      }
      if (seen.empty() && !isFirst) continue;

      if (turn == 0) {
        scoring_.present(arguments, block.batch, keys, scratch, scoring);
        summing_.present(arguments, block.batch, keys, scratch, summing);
      }
      prefetch(arguments, block, turn++, scoring, summing);
      const Plane queries = queries_.in(scratch).at(i, 0, width_), own = states.at(i, 0, width_);
      scoring_.multiply(scoring, queries, scores, rows.size(), seen.size(), keyWidth_, Update::overwrite);
      if (mask.data) masking_.apply(scores, mask, rows.size(), seen.size());
      countVisible(rows, seen, visible);
      softmax_.advance({scores, own, rows.size(), seen.size(), valueWidth_, visible, isFirst});
      summing_.multiply(summing, scores, sumsOf(own), rows.size(), valueWidth_, seen.size(),
                        isFirst ? Update::overwrite : Update::add);
    }
  }

  // A dot kernel draws in the values of the keys that it scores. Each turn of the second product draws in one more
  // cache line of each key of the next block, and then of each value.
  void prefetch(const Arguments& arguments, const Block& block, Index turn, Call& scoring, Call& summing) const {
    scoring.ahead = summing.ahead = {addressOf(&scoring), 0, 0, 0};  // in the cache, so it costs nothing
    if (block.columns.empty()) return;
    if (scoring_.kernel.form == Form::dot && summing_.lines > 0) {
      const Ahead values = summing_.ahead(arguments, block.batch, block.columns.begin, 0);
      scoring.ahead = {values.address, kCacheLineBytes, values.step, 0};
    }
    if (turn >= scoring_.lines + summing_.lines) return;
    const bool isLast = block.columns.end >= visibleTo(block.rows.end - 1, {0, keys_}).end;
    const Index batch = isLast && block.rows.begin == 0 ? std::min(block.batch + 1, grid_.batch - 1) : block.batch;
    const Index key = isLast ? 0 : block.columns.end;
    summing.ahead = turn < scoring_.lines ? scoring_.ahead(arguments, batch, key, turn)
                                          : summing_.ahead(arguments, batch, key, turn - scoring_.lines);
  }

  void countVisible(Range rows, Range keys, Index* counts) const {
    Index count = firstVisible_ + rows.begin / group_ - keys.begin, member = rows.begin % group_;
    for (Index i = 0; i < rows.size(); ++i) {
      counts[i] = std::clamp<Index>(count, 0, keys.size());
      if (++member == group_) member = 0, ++count;
    }
  }

  void write(const Arguments& arguments, Index batch, Range rows, Plane states) const {
    softmax_.normalize(states, rows.size(), valueWidth_);
    out_.copy(arguments, {batch, rows, {0, valueWidth_}}, sumsOf(states));
  }

  Grid grid_;
  Index partKeys_, spanKeys_, blockKeys_, mc_;
  Index group_, firstVisible_;
  Scalar scale_;
  Product scoring_, summing_;
  Index keys_, keyWidth_, valueWidth_;
  DType sum_;
  Index width_;
  const SoftmaxKernel& softmax_;
  Gather q_;
  Scatter out_;
  std::optional<Gather> mask_;
  SoftmaxKernel::Masking masking_{};
  ScratchLayout::Region queries_, scores_, maskRows_, states_, spanStates_;
  Index sharedBytes_ = 0;
};

const JobKind<AttentionJob> kAttention("attention");

}  // namespace
}  // namespace warpweft
