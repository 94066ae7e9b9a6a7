// AVX-512: 8 × 3 sums, which read b at 16 bytes a cycle, and so can stream it from the second-level cache.
// Moves stay those of AVX2, whose smaller squares fit more blocks.
#include "../simd/avx512.h"

#include "../kernels/finish.h"
#include "../kernels/pool.h"
#include "../kernels/products.h"
#include "../kernels/quantized.h"
#include "../kernels/rows.h"
#include "../kernels/sift.h"
#include "../kernels/softmax.h"
#include "../kernels/widen.h"
#include "../kernels/winograd.h"

namespace warpweft {

void addAvx512Kernels(KernelSet& set) {
  addFinishers(set);
  addWinograd(set);
  addSoftmax(set);
  addRowKernels<8>(set);
  addPools(set);
  addSifts(set);
  addWidening(set);
  addFloatKernels<8, 3>(set, "avx512");
  addIntegerKernels<3>(set, "avx512");
  addBroadcastKernels<Int16Pairs<>, 8, 3>(set, "i16", "avx512");
  addQuantizedKernel<WidenedSteps, Form::quantized, 2, 2>(set, "avx512");
}

}  // namespace warpweft
