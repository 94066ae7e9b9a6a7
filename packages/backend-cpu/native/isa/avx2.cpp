// AVX2: 6 × 2 sums, two vectors of b and a broadcast of a take 15 of the 16 registers.
#include "../simd/avx2.h"

#include "../kernels/finish.h"
#include "../kernels/move.h"
#include "../kernels/pool.h"
#include "../kernels/products.h"
#include "../kernels/rows.h"
#include "../kernels/sift.h"
#include "../kernels/softmax.h"
#include "../kernels/winograd.h"

namespace warpweft {

void addAvx2Kernels(KernelSet& set) {
  addMoves(set);
  addFinishers(set);
  addWinograd(set);
  addSoftmax(set);
  addRowKernels<8>(set);
  addPools(set);
  addSifts(set);
  addFloatKernels<6, 2>(set, "avx2");
  addIntegerKernels<2>(set, "avx2");
  addBroadcastKernels<Int16Pairs<>, 6, 2>(set, "i16", "avx2");
}

}  // namespace warpweft
