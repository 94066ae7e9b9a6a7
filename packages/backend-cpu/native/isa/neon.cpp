// NEON: 6 × 4 sums, four vectors of b and the broadcasts of a, in 32 registers.
#include "../simd/neon.h"

#include "../kernels/move.h"
#include "../kernels/pool.h"
#include "../kernels/products.h"
#include "../kernels/quantized.h"
#include "../kernels/rows.h"
#include "../kernels/softmax.h"
#include "../kernels/widen.h"
#include "../kernels/winograd.h"

namespace warpweft {

void addNeonKernels(KernelSet& set) {
  addMoves(set);
  addWinograd(set);
  addSoftmax(set);
  addRowKernels<8>(set);
  addPools(set);
  addWidening(set);
  addFloatKernels<6, 4>(set, "neon");
  addIntegerKernels<4>(set, "neon");
  addQuantizedKernel<WidenedSteps, Form::quantized, 2, 1>(set, "neon");
}

}  // namespace warpweft
