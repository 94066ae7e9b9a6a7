// The ways in which a block of b reaches the kernel. `RhsSource` in src/jobs/jobs.ts says when each pays.
#pragma once

#include "../core/job.h"
#include "../core/transfer.h"

namespace warpweft {

// The kernel calls that one block of b takes: so many rows, mr at a time, each so many micro-panels of so many steps.
struct Work {
  Index rows, mr, panels, depth;

  // Spreads contiguous memory evenly over them.
  Ahead spread(std::uintptr_t address, Index bytes) const {
    const Index rowStep = ceilDiv(bytes, rows), panelStep = ceilDiv(rowStep * mr, panels);
    return {address, std::min(ceilDiv(panelStep, depth), 2 * kCacheLineBytes), panelStep, rowStep};
  }

  // Spreads `count` lines of `bytes` each over them, one line to a panel. Too few panels leave some lines out.
  Ahead spreadLines(std::uintptr_t address, Index count, Index bytes, Index pitch) const {
    const Index linesPerCall = ceilDiv(count * mr, rows);
    return {address, std::min(ceilDiv(bytes, depth), kCacheLineBytes), pitch, linesPerCall * pitch / mr};
  }
};

class Rhs {
 public:
  // `b` is k × n, and blocks are at most `maxDepth` × `maxColumns`. They start at multiples of those.
  static std::unique_ptr<Rhs> decode(Decoder& decoder, Field source, const Matrix& b, const Microkernel& kernel,
                                     Index maxDepth, Index maxColumns);
  virtual ~Rhs() = default;

  // Makes the block ready, and sets the fields of `call` that describe b.
  virtual void present(const Arguments& arguments, const Block& block, std::byte* scratch, Call& call) const = 0;

  // The kernel takes the columns of a block so many at a time, and each such run of b starts `bytes` after the last.
  struct Segments {
    Index columns, bytes;
  };
  virtual Segments segments() const { return {kMaxIndex, 0}; }

  // How to prefetch a block during the work on the one before it. The address is 0 if that would not pay.
  virtual Ahead ahead(const Arguments&, const Block&, const Work&) const { return {}; }
};

}  // namespace warpweft
