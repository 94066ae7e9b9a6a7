// The k largest elements of each row, in one pass.
//
// The best k so far are kept in order, and the last of them is a threshold that few later elements pass. Those that do
// are collected, and once there are k they are sorted and merged in. With k = length, that is one merge sort. Merging
// is stable, and so keeps the lower index first among equals.
#include <cstring>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "grid.h"

namespace warpweft {
namespace {

template <class T>
struct Entry {
  using Key = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
  static constexpr Key kTop = std::numeric_limits<Key>::max();

  // Integers in the order of the values, with NaN above all, and the two zeros equal.
  static Key keyOf(T value) {
    Key bits;
    std::memcpy(&bits, &value, sizeof bits);
    return std::is_integral_v<T> ? bits : value != value ? kTop : bits < 0 ? -(bits & kTop) : bits;
  }

  // Of a key below kTop.
  double value() const {
    const Key magnitude = std::is_integral_v<T> || key >= 0 ? key : -key;
    T result;
    std::memcpy(&result, &magnitude, sizeof result);
    return magnitude == key ? result : -static_cast<double>(result);
  }

  Key key;
  std::int32_t index;
};

// The first `count` of two descending runs, with no branch on the data. `to` may end where it would overtake `b`.
template <class E>
void merge(const E* a, const E* aEnd, const E* b, const E* bEnd, E* to, Index count) {
  for (; count > 0 && a < aEnd && b < bEnd; --count) {
    const bool takesB = b->key > a->key;
    *to++ = *(takesB ? b : a);
    a += !takesB;
    b += takesB;
  }
  for (const E* rest = a < aEnd ? a : b; count > 0; --count) *to++ = *rest++;
}

// Gives whichever of the two buffers the result is in.
template <class E>
E* sort(E* from, E* to, Index count) {
  for (Index run = 1; run < count; run *= 2, std::swap(from, to)) {
    for (Index i = 0; i < count; i += 2 * run) {
      const Index middle = std::min(i + run, count), end = std::min(i + 2 * run, count);
      merge(from + i, from + middle, from + middle, from + end, to + i, end - i);
    }
  }
  return from;
}

class TopKJob : public Job {
 public:
  TopKJob(Decoder& decoder, Field job)
      : grid_(job["grid"]),
        via_(job["via"].dtype()),
        sift_(decoder.kernels.sifts[static_cast<int>(via_)]),
        blockLength_(job["blockLength"].blockSize()),
        x_(decoder.matrix(job["x"]), via_, decoder.kernels),
        values_(decoder.matrix(job["values"])),
        length_(x_.matrix().columns.size),
        k_(values_.columns.size),
        indices_(decoder.matrix(job["indices"]).expect(grid_.batch, 1, k_)),
        staged_(decoder.scratch.reserve(x_.isInPlace() ? 0 : 1, blockLength_, widthOf(via_))),
        places_(decoder.scratch.reserve(1, blockLength_, sizeof(std::int32_t))),
        entries_(decoder.scratch.reserve(2, std::min(length_, 2 * k_ + blockLength_), 2 * widthOf(via_))) {
    values_.expect(grid_.batch, 1, k_);
    const Matrix& x = x_.matrix().expect(grid_.batch, 1, length_);
    require(sift_ && x.isStrided && values_.hasRowsOf(x.dtype) && indices_.hasRowsOf(DType::int32),
            "no kernel for these operands");
    require(k_ <= length_ && length_ <= Index{1} << 31, "k or the length is out of range");
  }

  void run(const Arguments& arguments, const Workers& workers) const override {
    workers.run(grid_.tasks(), [&](Index task, std::byte* scratch) {
      grid_.forEachBlock(task, [&](const Block& block) {
        if (via_ == DType::float32) return select<float>(arguments, block.batch, scratch);
        if (via_ == DType::float64) return select<double>(arguments, block.batch, scratch);
        select<std::int32_t>(arguments, block.batch, scratch);
      });
    });
  }

 private:
  template <class T>
  void select(const Arguments& arguments, Index row, std::byte* scratch) const {
    using E = Entry<T>;
    E* best = reinterpret_cast<E*>(entries_.in(scratch).data);
    E* spare = best + entries_.pitch;
    auto* places = reinterpret_cast<std::int32_t*>(places_.in(scratch).data);
    Index held = 0, count = 0;  // `best` has so many in order, and so many in all
    for (Index seen = 0; seen < length_ && (held == 0 || best[k_ - 1].key != E::kTop);) {
      // Blocks double, so that each brings about k more.
      const Range columns =
          Range{0, length_}.chunk(seen, std::min(held ? std::max(seen, kMinBlock) : k_, blockLength_));
      const std::byte* block = x_.view(arguments, {row, {0, 1}, columns}, staged_.in(scratch)).data;
      const Index found = held ? sift_(block, columns.size(), best[k_ - 1].value(), places) : columns.size();
      if (held == 0) std::iota(places, places + found, 0);
      for (Index i = 0; i < found; ++i) {
        best[count++] = {E::keyOf(reinterpret_cast<const T*>(block)[places[i]]),
                         static_cast<std::int32_t>(seen + places[i])};
      }
      seen = columns.end;
      if (count - held < (seen < length_ ? k_ : 1)) continue;
      const E* fresh = sort(best + held, spare + held, count - held);
      merge<E>(best, best + held, fresh, fresh + (count - held), spare, k_);
      std::swap(best, spare);
      held = count = k_;
    }
    write(arguments, row, best);
  }

  // The values come from the row itself, so that their bits are kept.
  template <class E>
  void write(const Arguments& arguments, Index row, const E* best) const {
    const Plane x = x_.matrix().plane(arguments, row, 0, 0);
    std::byte* values = values_.plane(arguments, row, 0, 0).data;
    auto* indices = reinterpret_cast<std::int32_t*>(indices_.plane(arguments, row, 0, 0).data);
    const auto copy = [&](auto element) {
      for (Index i = 0; i < k_; ++i) {
        indices[i] = best[i].index;
        std::memcpy(&element, x.at(0, best[i].index, sizeof element).data, sizeof element);
        std::memcpy(values + i * sizeof element, &element, sizeof element);
      }
    };
    if (values_.width == 2) copy(std::uint16_t{});
    if (values_.width == 4) copy(std::uint32_t{});
    if (values_.width == 8) copy(std::uint64_t{});
  }

  static constexpr Index kMinBlock = 8;

  Grid grid_;
  DType via_;
  Sift sift_;
  Index blockLength_;
  Gather x_;
  Matrix values_;
  Index length_, k_;
  Matrix indices_;
  ScratchLayout::Region staged_, places_, entries_;
};

const JobKind<TopKJob> kTopK("topK");

}  // namespace
}  // namespace warpweft
