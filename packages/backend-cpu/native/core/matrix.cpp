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

Axes readAxes(Field list, int windows, const Coordinates& windowStrides, Reach& reach) {
  Axes axes;
  axes.rank = 0;
  axes.size = 1;
  for (Field item : list) {
    require(axes.rank < kMaxAxes, "an index has too many axes");
    const std::optional<Field> window = item.find("window");
    Axis& axis = axes.axis[axes.rank++];
    axis = {item["size"].integer(0), item["stride"].integer(), window ? window->below(windows) : kNoWindow,
            window ? item["step"].integer() : 0};
    require(!window || axis.step != 0, "an axis in a window must move it");
    reach.add(axis.size, axis.stride);
    // Absent elements have offsets too, which must not overflow.
    checkedProduct(checkedProduct(std::max<Index>(axis.size, 1), std::abs(axis.step)),
                   std::max<Index>(windowStrides[axis.window], 1));
    axis.stride += axis.step * windowStrides[axis.window];
    axes.size = checkedProduct(axes.size, axis.size);
  }
  require(axes.rank > 0, "an index has no axis");
  return axes;
}

void locate(const Axes& axes, Index index, Index& offset, Coordinates& at) {
  for (int i = axes.rank - 1; i >= 0; index /= axes.axis[i--].size) {
    const Axis& axis = axes.axis[i];
    offset += index % axis.size * axis.stride;
    at[axis.window] += index % axis.size * axis.step;
  }
}

}  // namespace

Matrix Matrix::read(Field field, Needs& needs) {
  Matrix matrix;
  matrix.operand = field["operand"].below(kMaxOperands);
  matrix.dtype = field["dtype"].dtype();
  matrix.width = widthOf(matrix.dtype);
  matrix.conjugate = field["conjugate"].flag() && isComplex(matrix.dtype);
  matrix.offset = field["offset"].integer(0);
  matrix.origin.fill(0);
  matrix.extent.fill(1);

  Reach reach{matrix.offset, matrix.offset};
  Coordinates windowStrides{};
  bool isEmpty = false;
  int windows = 0;
  for (Field item : field["windows"]) {
    const int window = windows++;
    require(window < kMaxWindows, "a matrix has too many windows");
    matrix.origin[window] = item["origin"].integer();
    matrix.extent[window] = item["extent"].integer(0);
    windowStrides[window] = item["stride"].integer(0);
    reach.add(matrix.extent[window], windowStrides[window]);
    checkedProduct(std::abs(matrix.origin[window]), windowStrides[window]);
    matrix.offset += matrix.origin[window] * windowStrides[window];
    isEmpty = isEmpty || matrix.extent[window] == 0;
  }
  matrix.batch = readAxes(field["batch"], 0, windowStrides, reach);
  matrix.rows = readAxes(field["rows"], windows, windowStrides, reach);
  matrix.columns = readAxes(field["columns"], windows, windowStrides, reach);
  isEmpty = isEmpty || matrix.batch.size == 0 || matrix.rows.size == 0 || matrix.columns.size == 0;
  matrix.isWhole = windows == 0 && !isEmpty;
  matrix.isStrided = matrix.isWhole && matrix.rows.rank == 1 && matrix.columns.rank == 1;

  needs.operandCount = std::max(needs.operandCount, matrix.operand + 1);
  if (!isEmpty) {
    require(reach.low >= 0, "a matrix starts before its operand");
    Needs::Operand& need = needs.operands[matrix.operand];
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

std::byte* Matrix::find(const Arguments& arguments, Index batchIndex, Index row, Index column) const {
  Index element = offset + batch.offsetOf(batchIndex);
  Coordinates at = origin;
  locate(rows, row, element, at);
  locate(columns, column, element, at);
  for (int window = 0; window < kMaxWindows; ++window) {
    if (at[window] < 0 || at[window] >= extent[window]) return nullptr;
  }
  return arguments.operands[operand] + element * width;
}

}  // namespace warpweft
