// Lays a block of b out as the broadcast kernels read it: micro-panels of nr columns, one after the other. Each goes k
// by k, unless the kernel has a packing of its own. What lies past the block's edge is never used.
#pragma once

#include "../core/job.h"
#include "../core/transfer.h"

namespace warpweft {

class Packer {
 public:
  // Blocks are at most `maxDepth` × `maxColumns`, and are packed as `as`.
  Packer(Decoder& decoder, const Matrix& b, const Microkernel& kernel, DType as, Index maxDepth, Index maxColumns);

  static Index panelElements(const Microkernel& kernel, Index depth) { return roundUp(depth, kernel.kr) * kernel.nr; }

  // b, transposed if that makes its rows the more contiguous, and a block of b within that.
  const Matrix& lines() const { return source_.matrix(); }
  Block linesOf(const Block& block) const { return isByColumns_ ? block.transposed() : block; }

  // Returns what a PackRhs does.
  bool pack(const Arguments& arguments, const Block& block, std::byte* panels, std::byte* scratch) const;

 private:
  bool packByRows(const Arguments& arguments, const Block& block, std::byte* panels, std::byte* scratch) const;
  bool packByColumns(const Arguments& arguments, const Block& block, std::byte* panels, std::byte* scratch) const;

  const Microkernel& kernel_;
  Index width_;
  bool isByColumns_;  // whether k is the direction in which b is contiguous
  Gather source_;     // transposed, if so
  const KernelSet& moves_;
  ScratchLayout::Region buffer_;
};

// A whole b, packed ahead of time: each matrix of the batch kc rows at a time, each as above.
// So any kc × nc block is contiguous. For a kernel that may find b tiny, a flag for each micro-panel follows.
struct PackedLayout {
  PackedLayout(const Matrix& panels, const Microkernel& kernel, Index batch, Index depth, Index columns, Index kc);

  // Of a block that starts at multiples of kc and nr.
  std::byte* find(const Arguments& arguments, Index batchIndex, Range ks, Index column) const;

  // Those of the block's micro-panels, which are empty unless the kernel has them.
  std::pair<std::byte*, std::byte*> flagsOf(const Arguments& arguments, const Block& block) const;

  const Microkernel& kernel;
  Matrix matrices;  // one row per matrix
  Index kc, paddedColumns, panelElements;
  bool hasFlags;
};

}  // namespace warpweft
