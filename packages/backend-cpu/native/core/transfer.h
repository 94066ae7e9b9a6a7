// Moving a block of a Matrix to or from plain memory, converting it on the way. This is how operands are packed, how a
// convolution's patches are gathered, and how results reach an output of any layout.
#pragma once

#include "kernel_set.h"
#include "matrix.h"

namespace warpweft {

// Some rows and columns of one matrix of a batch.
struct Block {
  Index batch;
  Range rows, columns;

  Block transposed() const { return {batch, columns, rows}; }
};

// What a copy does where an element is absent.
enum class Absent { zeroed, skipped };

class Gather {
 public:
  Gather(const Matrix& matrix, DType as, const KernelSet& kernels);

  const Matrix& matrix() const { return matrix_; }
  bool isInPlace() const { return isInPlace_; }

  void copy(const Arguments& arguments, const Block& block, Plane to, Absent absent = Absent::zeroed) const;

  // The block with contiguous rows: where it lies if that will do, and otherwise copied to `buffer`.
  Plane view(const Arguments& arguments, const Block& block, Plane buffer) const {
    if (isInPlace_)
      return {matrix_.plane(arguments, block.batch, block.rows.begin, block.columns.begin).data,
              matrix_.rows.axis[0].stride};
    copy(arguments, block, buffer);
    return buffer;
  }

 private:
  Matrix matrix_;
  DType as_;
  Move move_;
  bool isInPlace_;
};

class Scatter {
 public:
  Scatter(const Matrix& matrix, DType from, const KernelSet& kernels);

  // Absent elements are dropped.
  void copy(const Arguments& arguments, const Block& block, Plane from) const;

 private:
  Matrix matrix_;
  Index width_;
  Move move_;
};

}  // namespace warpweft
