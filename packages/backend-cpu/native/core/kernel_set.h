// The contract between the jobs, which know no instruction set, and the kernels, which know nothing else.
#pragma once

#include "basics.h"
#include "quantized.h"

namespace warpweft {

// Memory that a kernel draws into the cache as it works: at each k of each panel, the line at
// address + k · step + panel · panelStep. The next call starts `rowStep` further for each row. Any address is safe.
struct Ahead {
  std::uintptr_t address;
  Index step, panelStep, rowStep;
};

// What a kernel does with the sums that are in c.
enum class Update {
  overwrite,  // nothing, so they may be NaN
  resume,     // starts from them, which keeps the whole sum in ascending k
  add,        // starts from zero and adds them last, which keeps a long sum accurate; only for floats
};

// The commonest epilogues, which a kernel applies to float32 sums while they are in its registers:
// target = sums + bias + beta · addend. A `ceiling` above zero then confines that to [0, ceiling], as relu and relu6
// do. Null data means absent. The bias is contiguous one way and has a stride of 0 the other. The target may be exactly
// the sums or the addend.
struct Epilogue {
  Plane target, bias, addend;
  float beta, ceiling;
};

// One call of a microkernel: c = a · b or c += a · b, for as many rows as the kernel was compiled for.
// Nothing outside those rows, `columns` and `depth` is read or written.
//
//   form       element (k, j) of b is at                       order of the sum
//   broadcast  b + (j / nr) · bPanel + k · bPitch + j % nr     ascending k
//   shifted    b + bOffsets[k] + j                             ascending k
//   indirect   as broadcast                                    ascending k
//   dot        b + j · bPitch + k                              by vector lane
//
// Kernels whose `kr` exceeds 1 take that many consecutive k as one element of a and of b. They read only a b that
// their `packRhs` has laid out, and may load the rest of its last vector.
// Pitches and offsets are in bytes.
//
// For an indirect kernel, a is a table of pointers, aPitch apart. Element (i, k) is aOffsets[k] on from the ith.
//
// A kernel that `finishes` may be given an epilogue, in whose planes c starts at (row, column). It then stores to that
// one's target, and not to c.
//
// A stencil takes a as a filter of `height` rows and `depth` columns, and c has at most height + 1 rows. Element (i, j)
// of c is the sum of a[y][k] times the cell at b + (i + y) · bPitch + k · bPanel + j, row by row. It reads whole
// vectors of cells, and always overwrites.
//
// A quantized or expanded kernel takes b as at most nr rows of weights in `format`, in panels that are bPanel apart.
// Its a is floats, or RoundedStep[step][row]. It always adds, to all nr columns of c. At each step it prefetches
// ahead.step more bytes of each panel. It has functions for only some counts of rows, 1 among them.
struct Call {
  Index columns, depth, height;
  const std::byte* a;
  Index aPitch;
  const std::int32_t* aOffsets;
  const std::byte* b;
  Index bPitch, bPanel;
  const std::int32_t* bOffsets;
  std::byte* c;
  Index cPitch;
  Update update;
  Ahead ahead;
  const Epilogue* epilogue;
  Index row, column;
  int format;
  bool hasTinyRhs;  // what `packRhs` returned for any part of b
};

enum class Form { broadcast, indirect, shifted, dot, stencil, quantized, expanded };

constexpr int kMaxMr = 8;

struct KernelSet;

// Lays `depth` × `columns` of b out as a micro-panel: at most nr columns, unless depth is at most kr. Either stride of
// b is 1, and it is readable up to a multiple of kr. Its elements are `width` bytes: those of `rhs`, or narrower ones
// that are widened afterwards. Returns whether any is so tiny that the kernel's fastest instructions might flush a
// term.
using PackRhs = bool (*)(Plane b, std::byte* panel, Index depth, Index columns, Index width, const KernelSet& moves);

struct Microkernel {
  const char* arithmetic;  // as in src/plan/product.ts
  const char* isa;
  Form form;
  DType lhs;  // what a is read as
  DType rhs;  // what b is read as: the same, or a narrower type that widens as it is loaded
  DType sum;
  int mr, nr;
  int kr;                               // k is padded to a multiple of this
  double cyclesPerTerm;                 // about how long one multiply-add takes
  bool exact;                           // whether each step is a fused multiply-add, or in integers
  bool finishes;                        // whether it takes an Epilogue
  PackRhs packRhs;                      // null if it reads plain micro-panels; kr is then 1
  void (*byRows[kMaxMr])(const Call&);  // by row count, from 1 to mr
  QuantizedPacking quantized;
};

// Converts a block from one dtype to another, under any strides. The two planes do not overlap.
using Move = void (*)(Plane from, Plane to, Index rows, Index columns);

enum class Activation { none, relu, relu6, gelu, geluTanh, silu, sigmoid, tanh, leakyRelu, hardswish, hardsigmoid };

struct Scaling {
  double alpha, beta, slope;
  Activation activation;
};

// target = activation(alpha · sums + bias + beta · addend), all in the sum type, with unit column strides, except
// that the bias may have 0. Null data means absent. The target may be exactly the sums or the addend, and without
// sums it is only activated.
struct Finishing {
  Plane sums, bias, addend, target;
  Index rows, columns;
};

using Finish = void (*)(const Finishing&, const Scaling&);
// Multiplies sums by their factors, where they lie. One stride of the factors is 0. Integers become float32.
using Scale = void (*)(Plane sums, Plane factors, Index rows, Index columns);
using AllFinite = bool (*)(Plane block, Index rows, Index columns);

// A small grid of cells, each a run of channels that a transform treats alike. Strides are in elements.
struct Cells {
  std::byte* data;
  Index rowStride, columnStride;
};

// Winograd's F(tileHeight × tileWidth, 3 × 3), or 1 × 3 where tileHeight is 1. Each transform works on `channels`
// rounded up to whole vectors.
struct WinogradKernel {
  DType dtype;
  int tileHeight, tileWidth;
  using Transform = void (*)(Cells from, Cells to, Index channels);
  Transform input, weight, output;
  // Raises each of `count` peaks to the largest magnitude in one of as many patches side by side. A patch of the input
  // is two cells along each tiled axis, and one of the output is a pixel. A peak is twice the top 32 bits of a float,
  // which drops the sign, and leaves magnitudes in order with NaN above infinity.
  using Measure = void (*)(Cells from, Index count, Index channels, std::uint32_t* peaks);
  Measure measureInput, measureOutput;
};

constexpr Index kMaxDepthwiseRows = 48;

// sums[i][j] = Σ_t weights[t][j] · cells[t · kMaxDepthwiseRows + i][j], in ascending t. Nothing else is read or
// written. Sums of float32 may go through an epilogue instead.
struct DepthwiseCall {
  const std::byte* const* cells;
  Plane weights, sums;
  Index taps, rows, columns;
  const Epilogue* epilogue;
};

using Depthwise = void (*)(const DepthwiseCall&);

// The state of a query's running softmax is a row. This much of it is the kernel's own, and the sums of weighted values
// follow.
constexpr Index kSoftmaxHeaderBytes = kCacheLineBytes;

// Turns a block of scores into weights, where they lie, and readies the states for their products to be added. Row i
// sees the first visible[i] columns. The rows of scores are whole vectors, and have room for one more.
struct SoftmaxStep {
  Plane scores, states;
  Index rows, columns, valueWidth;
  const Index* visible;
  bool isFirst;  // the states are not read, and their sums are left to be overwritten
};

// What attention does between its products. But for masks, it works on whole vectors.
struct SoftmaxKernel {
  struct Masking {
    // The count of columns up to the last that some row sees.
    Index (*reach)(Plane mask, Index rows, Index columns);
    // A hidden score becomes −∞, whatever it was.
    void (*apply)(Plane scores, Plane mask, Index rows, Index columns);
  };

  void (*scale)(Plane block, Index rows, Index columns, double factor);
  Masking boolMask, floatMask;
  void (*advance)(const SoftmaxStep&);
  // Adds to each state one that has seen other keys.
  void (*merge)(Plane states, Plane others, Index rows, Index valueWidth);
  // Leaves the result in the sums, which is zero for a row that saw no key.
  void (*normalize)(Plane states, Index rows, Index valueWidth);
};

// One loop over the cells of a window, which are `stride` elements apart.
struct Taps {
  Index count, stride;
};

// to[i][j] is the maximum of the window that starts at from[i][j], or its sum over `divisor`, in the accumulator type.
// The rows of `to` are contiguous. Nothing else is read or written.
struct Pooling {
  Plane from, to;
  Index rows, columns;
  Taps taps[3];  // outermost first
  double divisor;
};

using Pool = void (*)(const Pooling&);

// Lists the places of the elements that exceed `threshold` or are NaN, in order, and counts them. `places` has room for
// all `count`.
using Sift = Index (*)(const std::byte* block, Index count, double threshold, std::int32_t* places);

// The instructions of a row program, which src/jobs/rows.ts defines. Those before `square` name a slot.
// clang-format off
enum class RowOp {
  load, store, add, sub, mul, div, max, min, locate, reduceAdd, reduceMax, reduceMin,
  square, exp, log, sqrt, abs, activate,
};
// clang-format on

constexpr bool isReduction(RowOp op) { return op >= RowOp::reduceAdd && op <= RowOp::reduceMin; }
// One number to switch on. A splat is an operand with one value for each row.
constexpr int opcodeOf(RowOp op, bool isSplat = false) { return 2 * static_cast<int>(op) + isSplat; }

struct RowInstruction {
  int opcode, slot;
  Activation activation;
  double slope;

  constexpr RowOp op() const { return static_cast<RowOp>(opcode / 2); }
  constexpr bool isSplat() const { return opcode % 2 == 1; }
};

constexpr int kMaxRowSlots = 48;  // with the locals

// Runs the code on every element of a block. The slots from `slotCount` on are the kernel's own locals.
struct RowCall {
  const RowInstruction *code, *end;
  const Plane* slots;
  int slotCount, localCount;
  Index rows, columns;
  // For `locate`: the position of the first element, and whether it goes up from row to row or along a row.
  Index position;
  bool countsRows;
};

using RowKernel = void (*)(const RowCall&);

// No vector of any kernel is wider.
constexpr Index kMaxVectorBytes = 64;

// Each instruction set starts from the set of a plainer one, and overrides what it does better.
struct KernelSet {
  static constexpr int kMaxProducts = 128;
  static constexpr int kWinogradTiles = 3;

  Microkernel products[kMaxProducts];  // the later, the better
  int productCount;
  Move moves[kDTypeCount][kDTypeCount];  // [from][to], null where there is no direct one
  Move movesOfWidth[17];                 // keep the bits
  Finish finishes[kDTypeCount];
  Scale scales[kDTypeCount];
  AllFinite allFinite[kDTypeCount];
  Depthwise depthwise[kDTypeCount];
  Pool maxPools[kDTypeCount], avgPools[kDTypeCount];
  Sift sifts[kDTypeCount];
  RowKernel rows[kDTypeCount];
  // A faster kernel than that for float32, if there is one for this code.
  RowKernel (*fusionOf)(const RowInstruction* code, const RowInstruction* end);
  WinogradKernel winograd[2][kWinogradTiles];  // in float32, and in float64
  SoftmaxKernel softmax[2];                    // likewise
  Widen widen[kQuantFormatCount];
  Quantize quantizeQ8, quantizeQ4;

  void add(const Microkernel& kernel);
  // Throws std::invalid_argument where there is none.
  Move move(DType from, DType to) const;
};

// One per file under isa/.
void addCasts(KernelSet& set);
void addPortableKernels(KernelSet& set);
void addAvx2Kernels(KernelSet& set);
void addAvx2QuantizedKernels(KernelSet& set);
void addAvxVnniKernels(KernelSet& set);
void addAvx512Kernels(KernelSet& set);
void addAvx512VnniKernels(KernelSet& set);
void addAvx512Bf16Kernels(KernelSet& set);
void addNeonKernels(KernelSet& set);
void addNeonDotKernels(KernelSet& set);
void addNeonI8mmKernels(KernelSet& set);
void addNeonBf16Kernels(KernelSet& set);

}  // namespace warpweft
