#include "matrix.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace warpweft {
namespace {

// The least and the greatest offset of an element that is present.
struct Reach {
  Index low, high;

  void add(Index size, Index stride) {
    (stride < 0 ? low : high) += (stride < 0 ? -1 : 1) * checkedProduct(std::max<Index>(size - 1, 0), std::abs(stride));
  }
};

Axes readAxes(Reader& reader, int windows, const Coordinates& windowStrides, Reach& reach) {
  Axes axes{static_cast<int>(reader.integer(1, kMaxAxes)), {}, 1};
  for (int i = 0; i < axes.rank; ++i) {
    Axis& axis = axes.axis[i];
    axis.size = reader.integer(0);
    axis.stride = reader.integer();
    axis.window = static_cast<int>(reader.integer(-1, windows - 1));
    axis.step = reader.integer();
    require((axis.window < 0) == (axis.step == 0), "an axis has a step if and only if it has a window");
    if (axis.window < 0) axis.window = kNoWindow;
    reach.add(axis.size, axis.stride);
    // Absent elements have offsets too, which must not overflow.
    checkedProduct(checkedProduct(std::max<Index>(axis.size, 1), std::abs(axis.step)),
                   std::max<Index>(windowStrides[axis.window], 1));
    axis.stride += axis.step * windowStrides[axis.window];
    axes.size = checkedProduct(axes.size, axis.size);
  }
  return axes;
}

void locate(const Axes& axes, Index index, Index& offset, Coordinates& at) {
  for (int i = axes.rank - 1; i >= 0; index /= axes.axis[i--].size) {
    const Axis& axis = axes.axis[i];
    offset += index % axis.size * axis.stride;
    at[axis.window] += index % axis.size * axis.step;
  }
}

bool hasNoWindow(const Axes& axes) { return axes.rank == 1 && axes.axis[0].window == kNoWindow; }

}  // namespace

Matrix Matrix::read(Reader& reader, Needs& needs) {
  Matrix matrix{};
  matrix.operand = reader.below(kMaxOperands);
  matrix.dtype = reader.dtype();
  matrix.width = widthOf(matrix.dtype);
  matrix.conjugate = reader.flag() && isComplex(matrix.dtype);
  matrix.offset = reader.integer(0);
  matrix.extent.fill(1);

  Reach reach{matrix.offset, matrix.offset};
  Coordinates windowStrides{};
  bool isEmpty = false;
  const int windows = reader.below(kMaxWindows + 1);
  for (int window = 0; window < windows; ++window) {
    matrix.origin[window] = reader.integer();
    matrix.extent[window] = reader.integer(0);
    windowStrides[window] = reader.integer(0);
    reach.add(matrix.extent[window], windowStrides[window]);
    checkedProduct(std::abs(matrix.origin[window]), windowStrides[window]);
    matrix.offset += matrix.origin[window] * windowStrides[window];
    isEmpty = isEmpty || matrix.extent[window] == 0;
  }
  matrix.batch = readAxes(reader, 0, windowStrides, reach);
  matrix.rows = readAxes(reader, windows, windowStrides, reach);
  matrix.columns = readAxes(reader, windows, windowStrides, reach);
  isEmpty = isEmpty || matrix.batch.size == 0 || matrix.rows.size == 0 || matrix.columns.size == 0;
  matrix.isStrided = windows == 0 && hasNoWindow(matrix.rows) && hasNoWindow(matrix.columns) && !isEmpty;

  if (!isEmpty) {
    require(reach.low >= 0, "a matrix starts before its operand");
    Need& need = needs[matrix.operand];
    need.bytes = std::max(need.bytes, checkedProduct(reach.high + 1, matrix.width));
    need.alignment =
        std::max(need.alignment, static_cast<std::uintptr_t>(std::min<Index>(matrix.width, sizeof(double))));
  }
  return matrix;
}

const Matrix& Matrix::expect(Index batchSize, Index rowCount, Index columnCount) const {
  require(batch.size == batchSize && rows.size == rowCount && columns.size == columnCount,
          "a matrix has the wrong shape");
  return *this;
}

Matrix Matrix::transposed() const {
  Matrix result = *this;
  std::swap(result.rows, result.columns);
  return result;
}

std::byte* Matrix::find(const Arguments& operands, Index batchIndex, Index row, Index column) const {
  Index element = offset + batch.offsetOf(batchIndex);
  Coordinates at = origin;
  locate(rows, row, element, at);
  locate(columns, column, element, at);
  for (int window = 0; window < kMaxWindows; ++window) {
    if (at[window] < 0 || at[window] >= extent[window]) return nullptr;
  }
  return operands[operand] + element * width;
}

}  // namespace warpweft
