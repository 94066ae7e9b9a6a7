// How a batch of matrices is cut into tasks.
#pragma once

#include "../core/job.h"
#include "../core/transfer.h"

namespace warpweft {

// A task is one block, of each of a run of matrices. Neighbouring tasks lie side by side.
class Grid {
 public:
  explicit Grid(Field grid)
      : batch(grid["batch"].integer(1)),
        rows(grid["rows"].integer(1)),
        columns(grid["columns"].integer(1)),
        blockBatch(grid["blockBatch"].integer(1)),
        blockRows(grid["blockRows"].integer(1)),
        blockColumns(grid["blockColumns"].blockSize()),
        rowBlocks_(ceilDiv(rows, blockRows)),
        columnBlocks_(ceilDiv(columns, blockColumns)),
        tasks_(checkedProduct(ceilDiv(batch, blockBatch), checkedProduct(rowBlocks_, columnBlocks_))) {}

  Index tasks() const { return tasks_; }

  template <class Visit>
  void forEachBlock(Index task, const Visit& visit) const {
    Index column = 0, row = 0;
    if (columnBlocks_ > 1) column = task % columnBlocks_ * blockColumns, task /= columnBlocks_;
    if (rowBlocks_ > 1) row = task % rowBlocks_ * blockRows, task /= rowBlocks_;
    const Range matrices = Range{0, batch}.chunk(task * blockBatch, blockBatch);
    Block block{matrices.begin, Range{0, rows}.chunk(row, blockRows), Range{0, columns}.chunk(column, blockColumns)};
    for (; block.batch < matrices.end; ++block.batch) visit(block);
  }

  const Index batch, rows, columns;
  const Index blockBatch, blockRows, blockColumns;

 private:
  const Index rowBlocks_, columnBlocks_, tasks_;
};

}  // namespace warpweft
