// The one blocked loop nest, for matmul and for every convolution that is an implicit GEMM.
//
//   for each block of the result                 a task: threads share nothing, and meet only at the end
//     for each slice of k                        a block of b, sized for the second-level cache
//       for each band of rows                    staged if a needs converting, and finished after the last slice
//         for each run of columns                all of them, unless b is a staged image with gaps
//           for each strip of mr rows            which stays in the first-level cache
//             for each panel of nr columns       inside the kernel
//
// A slice resumes from the sums that the one before it stored, so each sum takes its terms in ascending k. Or, if
// the job reorders, it starts from zero and is added to them.
#pragma once

#include "grid.h"
#include "output.h"
#include "rhs.h"

namespace warpweft {

// Runs the kernel down `rows` rows of a and c, at most `stripRows` at a time.
void multiplyRows(const ProductKernel& kernel, Index stripRows, Strip& strip, Index rows);

class GemmJob : public Job {
 public:
  explicit GemmJob(Decoder& decoder);

  void run(const Operands& operands, const Workers& workers) const override;
  Index sharedBytes() const override { return sharedBytes_; }

  const Grid& grid() const { return grid_; }
  // Computes and writes any part of the result, on the calling thread, if the job allows that.
  bool canComputeParts() const { return splitDepth_ >= depth_ && source_ == RhsSource::packed; }
  void compute(const Operands& operands, const Block& part, std::byte* scratch) const;

 private:
  // Sums `depth` into a block, and calls finished(band, sums) as each band of it completes.
  template <class Finished>
  void multiply(const Operands& operands, const Block& block, Range depth, Plane sums, bool holdsBlock,
                std::byte* scratch, const Finished& finished) const;
  Plane stageLhs(const Operands& operands, const Block& block, std::byte* scratch) const;
  Ahead ahead(const Operands& operands, const Block& block, Range slice, Range depth) const;
  void computeBlock(const Operands& operands, const Block& block, std::byte* scratch) const;
  void finish(const Operands& operands, const Block& band, Plane sums, std::byte* scratch) const;

  Strip describeSmall() const;
  void runSmall(const Operands& operands, const Workers& workers) const;
  void runSplit(const Operands& operands, const Workers& workers) const;

  Grid grid_;
  const ProductKernel& kernel_;
  Index depth_, sliceDepth_, bandRows_, stripRows_;
  Index splitDepth_;  // less than depth_ if threads share k, each with sums of its own
  Update update_;     // of every slice but the first
  bool skipsAbsent_;
  Gather a_;
  Matrix b_;
  RhsSource source_;
  std::unique_ptr<Rhs> rhs_;
  Output output_;
  const KernelSet& kernels_;
  bool stagesLhs_, isSmall_;
  Strip smallStrip_{};  // all but its pointers and columns
  Index sharedBytes_ = 0;
  ScratchLayout::Region lhsBuffer_, sumsBuffer_;
};

}  // namespace warpweft
