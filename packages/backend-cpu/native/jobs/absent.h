// Transposed convolutions and gradients skip the terms that fall outside the image. The kernels multiply them as zeros,
// which is the same unless the other factor is infinite or NaN. So a sum that comes out NaN is taken again, with care.
#pragma once

#include "../core/transfer.h"

namespace warpweft {

bool canRedoWithoutAbsent(const Matrix& a, const Matrix& b, DType sum);

// Replaces each NaN among the sums of a block of a · b.
void redoWithoutAbsent(const Arguments& arguments, const Matrix& a, const Matrix& b, const Block& block, Plane sums,
                       DType sum, const KernelSet& kernels);

}  // namespace warpweft
