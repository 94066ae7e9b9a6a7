#include "absent.h"

#include <cmath>

namespace warpweft {
namespace {

bool widensTo(DType dtype, DType sum) {
  return sum == DType::float64 ? dtype == sum : sum == DType::float32 && dtype >= sum && dtype <= DType::float8_e5m2;
}

template <class Real>
void redo(const Arguments& arguments, const Matrix& a, const Matrix& b, const Block& block, Plane sums, Move widen) {
  const auto valueAt = [&](std::byte* element) {
    Real value;
    widen({element, 0}, {reinterpret_cast<std::byte*>(&value), 0}, 1, 1);
    return value;
  };
  for (Index i = block.rows.begin; i < block.rows.end; ++i) {
    for (Index j = block.columns.begin; j < block.columns.end; ++j) {
      Real& sum = *reinterpret_cast<Real*>(sums.at(i - block.rows.begin, j - block.columns.begin, sizeof(Real)).data);
      if (!std::isnan(sum)) continue;
      sum = 0;
      for (Index k = 0; k < a.columns.size && !std::isnan(sum); ++k) {
        std::byte *left = a.find(arguments, block.batch, i, k), *right = b.find(arguments, block.batch, k, j);
        if (left && right) sum = std::fma(valueAt(left), valueAt(right), sum);
      }
    }
  }
}

}  // namespace

bool canRedoWithoutAbsent(const Matrix& a, const Matrix& b, DType sum) {
  return a.dtype == b.dtype && widensTo(a.dtype, sum);
}

void redoWithoutAbsent(const Arguments& arguments, const Matrix& a, const Matrix& b, const Block& block, Plane sums,
                       DType sum, const KernelSet& kernels) {
  (sum == DType::float32 ? redo<float> : redo<double>)(arguments, a, b, block, sums, kernels.move(a.dtype, sum));
}

}  // namespace warpweft
