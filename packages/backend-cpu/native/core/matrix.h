// The one kind of operand that jobs have: a batch of matrices whose batch, row and column indices may each run over
// several axes of a tensor. See `Matrix` in src/jobs/matrix.ts, which says how convolutions come down to this.
#pragma once

#include <array>

#include "field.h"

namespace warpweft {

constexpr int kMaxOperands = 16;
constexpr int kMaxScalars = 16;
constexpr int kMaxAxes = 10;
constexpr int kMaxWindows = 3;
constexpr int kNoWindow = kMaxWindows;

// What changes from one run of a job to the next.
struct Arguments {
  std::array<std::byte*, kMaxOperands> operands;  // the first byte of each input, output and temporary
  std::array<double, kMaxScalars> scalars;
};

// What a job needs of its arguments.
struct Needs {
  struct Operand {
    Index bytes = 0;
    Index growthBytes = 0;  // more for each unit of the length after the first
    std::uintptr_t alignment = 1;
  };

  std::array<Operand, kMaxOperands> operands;
  int operandCount = 0, scalarCount = 0;  // up to the last that it names
  // The scalar that is a length, such as that of a cache, if there is one.
  int lengthArgument = -1;
  Index maxLength = 1;

  Index lengthIn(const Arguments& arguments) const {
    const double length = lengthArgument < 0 ? 1 : arguments.scalars[lengthArgument];
    require(length >= 1 && length <= static_cast<double>(maxLength), "the length is out of range");
    return static_cast<Index>(length);
  }
};

// One per window, and a spare that stays 0, for the axes that are in none.
using Coordinates = std::array<Index, kMaxWindows + 1>;

struct Axis {
  Index size;
  Index stride;  // in elements, with what `step` adds
  int window;    // the coordinate that this axis moves
  Index step;
};

// The digits of one index, outermost first. There is at least one.
struct Axes {
  int rank;
  std::array<Axis, kMaxAxes> axis;
  Index size;

  Index offsetOf(Index index) const {
    Index offset = 0;
    for (int i = rank - 1; i > 0; index /= axis[i--].size) offset += index % axis[i].size * axis[i].stride;
    return offset + index * axis[0].stride;
  }
};

struct Matrix {
  int operand;
  DType dtype;
  Index width;
  bool conjugate;
  Index offset;  // of element (0, 0), even if that is absent
  Axes batch, rows, columns;
  // An element is absent unless every coordinate, from `origin` on, is within [0, extent).
  Coordinates origin, extent;
  bool isWhole;    // it has elements, and no window
  bool isStrided;  // it is whole, and has one axis each way

  // Raises `needs` to cover every element that is present.
  static Matrix read(Field field, Needs& needs);

  // Requires the shape that a job expects.
  const Matrix& expect(Index batchSize, Index rowCount, Index columnCount) const;

  Matrix transposed() const;

  // Only where isStrided.
  Plane plane(const Arguments& arguments, Index batchIndex, Index row, Index column) const {
    const Plane whole{arguments.operands[operand] + (offset + batch.offsetOf(batchIndex)) * width, rows.axis[0].stride,
                      columns.axis[0].stride};
    return whole.at(row, column, width);
  }

  // Whether a kernel can use the rows where they lie, as `as`.
  bool hasRowsOf(DType as) const {
    return isStrided && !conjugate && keepsBits(dtype, as) && (columns.axis[0].stride == 1 || columns.size == 1);
  }

  // Null if the element is absent.
  std::byte* find(const Arguments& arguments, Index batchIndex, Index row, Index column) const;
};

}  // namespace warpweft
