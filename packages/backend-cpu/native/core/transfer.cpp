// A range of a multi-axis index is a few boxes, so a block is a few boxes in the product of the row and column axes.
// Two axes of a box make the rectangles that a Move handles, and the others are walked here.
#include "transfer.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace warpweft {
namespace {

// One axis of a box. `stride` is in the matrix, and `localStride` in the plain memory.
struct Span {
  Index count, stride, localStride;
  int window;
  Index step;
};

constexpr Span kSingle{1, 0, 0, kNoWindow, 0};

struct Corner {
  Index offset, localOffset;
  Coordinates at;

  void advance(const Span& span, Index count) {
    offset += count * span.stride;
    localOffset += count * span.localStride;
    at[span.window] += count * span.step;
  }
};

// Cuts a range of `axes` into boxes, and calls visit(corner, end) with each one's spans stored from `spans` to `end`.
template <class Visit>
void forEachBox(const Axes& axes, Range range, Index localStride, const Corner& start, Span* spans,
                const Visit& visit) {
  for (Index first = range.begin, taken = 1; first < range.end; first += taken) {
    Corner corner = start;
    corner.localOffset += (first - range.begin) * localStride;
    Span* end = spans;
    bool isWhole = true;  // whether the box spans all of every axis so far
    taken = 1;
    Index digits = first;
    for (int i = axes.rank - 1; i >= 0; --i) {
      const Axis& axis = axes.axis[i];
      const Index digit = i == 0 ? digits : digits % axis.size;
      if (i > 0) digits /= axis.size;
      corner.offset += digit * axis.stride;
      corner.at[axis.window] += digit * axis.step;
      if (!isWhole) continue;
      const Index count = std::min(axis.size - digit, (range.end - first) / taken);
      if (count > 1) *end++ = {count, axis.stride, taken * localStride, axis.window, axis.step};
      isWhole = count == axis.size;
      taken *= count;
    }
    visit(corner, end);
  }
}

// Removes and returns the span with the highest score, or a span of one element if none scores above zero.
template <class Score>
Span takeBest(Span* spans, Span*& end, const Score& score) {
  Span* best = nullptr;
  Index bestScore = 0;
  for (Span* span = spans; span < end; ++span) {
    if (const Index value = score(*span); value > bestScore) best = span, bestScore = value;
  }
  if (!best) return kSingle;
  const Span taken = *best;
  for (--end; best < end; ++best) best[0] = best[1];
  return taken;
}

// The part of a span that is inside its window.
Range clip(const Span& span, const Coordinates& at, const Coordinates& extent) {
  const Index size = extent[span.window], step = std::abs(span.step);
  const Index first = span.step < 0 ? size - 1 - at[span.window] : at[span.window];  // mirrored, so that it ascends
  const auto stepsTo = [&](Index bound) {
    return std::min(span.count, step == 1 ? bound - first : ceilDiv(bound - first, step));
  };
  const Index begin = first >= 0 ? 0 : stepsTo(0);
  return {begin, first + (span.count - 1) * step < size ? span.count : first >= size ? 0 : stepsTo(size)};
}

struct Rectangle {
  Span rows, columns;
  Corner corner;
  Range presentRows, presentColumns;

  bool hasAny() const { return !presentRows.empty() && !presentColumns.empty(); }

  // Both start at the first element that is present.
  Plane inMatrix(std::byte* base, Index width) const {
    const Index offset = corner.offset + presentRows.begin * rows.stride + presentColumns.begin * columns.stride;
    return {base + offset * width, rows.stride, columns.stride};
  }
  Plane inLocal(std::byte* base, Index width) const {
    return whole(base, width).at(presentRows.begin, presentColumns.begin, width);
  }
  Plane whole(std::byte* base, Index width) const {
    return {base + corner.localOffset * width, rows.localStride, columns.localStride};
  }
};

template <class Visit>
void walk(const Coordinates& extent, Rectangle& rectangle, const Span* spans, const Span* end, const Visit& visit) {
  if (spans < end) {
    const Span& span = end[-1];
    for (Index i = 0; i < span.count; ++i, rectangle.corner.advance(span, 1))
      walk(extent, rectangle, spans, end - 1, visit);
    return rectangle.corner.advance(span, -span.count);
  }
  const Coordinates& at = rectangle.corner.at;
  rectangle.presentRows = clip(rectangle.rows, at, extent);
  rectangle.presentColumns = clip(rectangle.columns, at, extent);
  for (int window = 0; window < kMaxWindows; ++window) {
    const bool isClipped = window == rectangle.rows.window || window == rectangle.columns.window;
    if (!isClipped && (at[window] < 0 || at[window] >= extent[window])) rectangle.presentRows = {0, 0};
  }
  visit(rectangle);
}

template <class Visit>
void forEachRectangle(const Matrix& matrix, const Block& block, const Plane& local, const Visit& visit) {
  // A contiguous axis is worth more than any other, if it is long enough for vectors.
  const auto worth = [](Index count, Index stride) { return stride == 1 && count >= 4 ? kMaxIndex : count; };
  Span spans[2 * kMaxAxes];
  const Corner origin{matrix.offset + matrix.batch.offsetOf(block.batch), 0, matrix.origin};
  forEachBox(matrix.rows, block.rows, local.rowStride, origin, spans, [&](const Corner& rowCorner, Span* rowsEnd) {
    forEachBox(
        matrix.columns, block.columns, local.columnStride, rowCorner, rowsEnd, [&](const Corner& corner, Span* boxEnd) {
          Span rest[2 * kMaxAxes];
          Span* end = std::copy(spans, boxEnd, rest);
          const Span columns =
              takeBest(rest, end, [&](const Span& span) { return worth(span.count, span.localStride); });
          const Span rows = takeBest(rest, end, [&](const Span& span) {
            // Two axes that move one coordinate would make its border a diagonal.
            return span.window != kNoWindow && span.window == columns.window ? 0 : worth(span.count, span.stride);
          });
          Rectangle rectangle{rows, columns, corner, {}, {}};
          walk(matrix.extent, rectangle, rest, end, visit);
        });
  });
}

void conjugate(Plane block, Index rows, Index columns, Index width) {
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) block.at(i, j, width).data[width - 1] ^= std::byte{0x80};
  }
}

}  // namespace

Gather::Gather(const Matrix& matrix, DType as, const KernelSet& kernels)
    : matrix_(matrix), as_(as), move_(kernels.move(matrix.dtype, as)), isInPlace_(matrix.hasRowsOf(as)) {}

void Gather::copy(const Arguments& arguments, const Block& block, Plane to, Absent absent) const {
  const Index width = widthOf(as_);
  if (matrix_.isStrided) {
    move_(matrix_.plane(arguments, block.batch, block.rows.begin, block.columns.begin), to, block.rows.size(),
          block.columns.size());
  } else {
    alignas(16) std::byte zero[16] = {};  // in every dtype
    forEachRectangle(matrix_, block, to, [&](const Rectangle& rectangle) {
      const auto clear = [&](Range rows, Range columns) {
        if (absent == Absent::skipped || rows.empty() || columns.empty()) return;
        move_({zero, 0, 0}, rectangle.whole(to.data, width).at(rows.begin, columns.begin, width), rows.size(),
              columns.size());
      };
      const Range allRows{0, rectangle.rows.count}, allColumns{0, rectangle.columns.count};
      const Range rows = rectangle.presentRows, columns = rectangle.presentColumns;
      if (!rectangle.hasAny()) return clear(allRows, allColumns);
      move_(rectangle.inMatrix(arguments.operands[matrix_.operand], matrix_.width), rectangle.inLocal(to.data, width),
            rows.size(), columns.size());
      clear({0, rows.begin}, allColumns);
      clear({rows.end, allRows.end}, allColumns);
      clear(rows, {0, columns.begin});
      clear(rows, {columns.end, allColumns.end});
    });
  }
  if (matrix_.conjugate) conjugate(to, block.rows.size(), block.columns.size(), width);
}

Scatter::Scatter(const Matrix& matrix, DType from, const KernelSet& kernels)
    : matrix_(matrix), width_(widthOf(from)), move_(kernels.move(from, matrix.dtype)) {}

void Scatter::copy(const Arguments& arguments, const Block& block, Plane from) const {
  if (matrix_.isStrided) {
    return move_(from, matrix_.plane(arguments, block.batch, block.rows.begin, block.columns.begin), block.rows.size(),
                 block.columns.size());
  }
  forEachRectangle(matrix_, block, from, [&](const Rectangle& rectangle) {
    if (!rectangle.hasAny()) return;
    move_(rectangle.inLocal(from.data, width_), rectangle.inMatrix(arguments.operands[matrix_.operand], matrix_.width),
          rectangle.presentRows.size(), rectangle.presentColumns.size());
  });
}

}  // namespace warpweft
