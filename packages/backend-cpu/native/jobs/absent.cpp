#include "absent.h"

#include <cmath>

namespace warpweft {
namespace {

bool widensTo(DType dtype, DType sum) {
  return sum == DType::float64 ? dtype == sum : sum == DType::float32 && dtype >= sum && dtype <= DType::float8_e5m2;
}

}  // namespace

Terms::Terms(Decoder& decoder, Field terms, const Grid& grid, DType sum)
    : a_(decoder.matrix(terms["a"])),
      b_(decoder.matrix(terms["b"])),
      rows_(grid.rows),
      columns_(grid.columns),
      skipsAbsent_(terms["skipsAbsent"].flag()),
      sum_(sum),
      widen_(decoder.kernels.move(a_.dtype, sum)),
      allFinite_(decoder.kernels.allFinite[static_cast<int>(sum)]) {
  b_.expect(a_.batch.size, a_.columns.size, b_.columns.size);
  require(checkedProduct(checkedProduct(a_.batch.size, a_.rows.size), b_.columns.size) ==
              checkedProduct(checkedProduct(grid.batch, rows_), columns_),
          "the terms are of another count of sums");
  require(a_.dtype == b_.dtype && widensTo(a_.dtype, sum), "these dtypes have no NaN");
}

template <class Real>
void Terms::redo(const Arguments& arguments, const Block& block, Plane sums) const {
  const auto valueAt = [&](std::byte* element) {
    Real value = 0;
    if (element) widen_({element, 0}, {reinterpret_cast<std::byte*>(&value), 0}, 1, 1);
    return value;
  };
  for (Index i = block.rows.begin; i < block.rows.end; ++i) {
    for (Index j = block.columns.begin; j < block.columns.end; ++j) {
      Real& sum = *reinterpret_cast<Real*>(sums.at(i - block.rows.begin, j - block.columns.begin, sizeof(Real)).data);
      if (!std::isnan(sum)) continue;
      const Index place = (block.batch * rows_ + i) * columns_ + j, column = place % b_.columns.size;
      const Index row = place / b_.columns.size % a_.rows.size, batch = place / b_.columns.size / a_.rows.size;
      sum = 0;
      for (Index k = 0; k < a_.columns.size && !std::isnan(sum); ++k) {
        std::byte *left = a_.find(arguments, batch, row, k), *right = b_.find(arguments, batch, k, column);
        if (!skipsAbsent_ || (left && right)) sum = std::fma(valueAt(left), valueAt(right), sum);
      }
    }
  }
}

void Terms::redoNaNs(const Arguments& arguments, const Block& block, Plane sums) const {
  if (allFinite_(sums, block.rows.size(), block.columns.size())) return;
  sum_ == DType::float32 ? redo<float>(arguments, block, sums) : redo<double>(arguments, block, sums);
}

}  // namespace warpweft
