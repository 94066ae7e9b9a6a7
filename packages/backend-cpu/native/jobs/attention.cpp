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
  Product(Decoder& decoder, Field product, const Matrix& b, Index maxDepth, Index maxColumns)
      : kernel(decoder.microkernel(product["kernel"])),
        rhs_(Rhs::decode(decoder, product, b, kernel, maxDepth, maxColumns)) {
    require(product["kind"].is("packed") || product["kind"].is("unpacked"), "attention does not read b in this form");
    require(kernel.lhs == kernel.sum && !kernel.packLhs && kernel.kr == 1, "the kernel does not read plain rows");
  }

  Call present(const Arguments& arguments, const Block& block, std::byte* scratch) const {
    Call call{};
    if (!block.rows.empty() && !block.columns.empty()) rhs_->present(arguments, block, scratch, call);
    call.ahead.address = addressOf(scratch);  // in the cache, so it costs nothing
    return call;
  }

  void multiply(Call call, Plane a, Plane c, Index rows, Index columns, Index depth, Update update) const {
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

 private:
  std::unique_ptr<Rhs> rhs_;
};

class AttentionJob : public Job {
 public:
  AttentionJob(Decoder& decoder, Field job)
      : AttentionJob(decoder, job, decoder.matrix(job["scores"]["b"]), decoder.matrix(job["sums"]["b"])) {}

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
  AttentionJob(Decoder& decoder, Field job, const Matrix& keys, const Matrix& values)
      : grid_(job["grid"]),
        keys_(keys.columns.size),
        keyWidth_(keys.rows.size),
        valueWidth_(values.columns.size),
        partKeys_(job["partKeys"].integer(0)),
        spanKeys_(job["spanKeys"].integer(1)),
        blockKeys_(job["blockKeys"].blockSize()),
        mc_(job["mc"].integer(1, kMaxMc)),
        group_(job["group"].integer(1)),
        firstVisible_(job["firstVisible"].integer()),
        scale_(decoder.scalar(job["scale"])),
        scoring_(decoder, job["scores"], keys, keyWidth_, blockKeys_),
        summing_(decoder, job["sums"], values, blockKeys_, valueWidth_),
        sum_(scoring_.kernel.sum),
        width_(widthOf(sum_)),
        softmax_(decoder.kernels.softmax[sum_ == DType::float64]),
        q_(decoder.matrix(job["q"]).expect(grid_.batch, grid_.rows, keyWidth_), sum_, decoder.kernels),
        out_(decoder.matrix(job["out"]).expect(grid_.batch, grid_.rows, valueWidth_), sum_, decoder.kernels) {
    require(sum_ <= DType::float32 && summing_.kernel.sum == sum_, "attention sums in float32 or float64");
    require(grid_.blockColumns == 1 && checkedProduct(grid_.columns, partKeys_) >= keys_, "the parts miss some keys");
    keys.expect(grid_.batch, keyWidth_, keys_);
    values.expect(grid_.batch, keys_, valueWidth_);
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
    const Plane scores = scores_.in(scratch);
    Index visible[kMaxMc];
    for (Index key = span.columns.begin; key == span.columns.begin || key < span.columns.end; key += blockKeys_) {
      const Range keys = span.columns.chunk(key, blockKeys_);
      const bool isFirst = key == span.columns.begin;
      std::optional<Call> keysCall, valuesCall;
      for (Index i = 0; i < span.rows.size(); i += mc_) {
        const Range rows = span.rows.chunk(span.rows.begin + i, mc_);
        Range seen = visibleTo(rows.end - 1, keys);
        Plane mask{};
        if (mask_ && !seen.empty()) {
          mask = mask_->view(arguments, {span.batch, rows, seen}, maskRows_.in(scratch));
          seen.end = key + masking_.reach(mask, rows.size(), seen.size());
        }
        if (seen.empty() && !isFirst) continue;

        if (!keysCall) keysCall = scoring_.present(arguments, {span.batch, {0, keyWidth_}, keys}, scratch);
        scoring_.multiply(*keysCall, queries_.in(scratch).at(i, 0, width_), scores, rows.size(), seen.size(), keyWidth_,
                          Update::overwrite);
        if (mask.data) masking_.apply(scores, mask, rows.size(), seen.size());
        countVisible(rows, seen, visible);
        const Plane own = states.at(i, 0, width_);
        softmax_.advance({scores, own, rows.size(), seen.size(), valueWidth_, visible, isFirst});
        if (!valuesCall) valuesCall = summing_.present(arguments, {span.batch, keys, {0, valueWidth_}}, scratch);
        summing_.multiply(*valuesCall, scores, sumsOf(own), rows.size(), valueWidth_, seen.size(),
                          isFirst ? Update::overwrite : Update::add);
      }
    }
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
  Index keys_, keyWidth_, valueWidth_;
  Index partKeys_, spanKeys_, blockKeys_, mc_;
  Index group_, firstVisible_;
  Scalar scale_;
  Product scoring_, summing_;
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
