// The one blocked loop nest, for matmul and for every convolution that is an implicit GEMM.
//
//   for each block of the result, nc wide        a task: threads share nothing, and meet only at the end
//     for each kc of k                           a kc × nc block of b, sized for the second-level cache
//       for each mc rows                         packed if a needs it, and finished after the last kc
//         for each segment of columns            all of them, unless b is a staged image with gaps
//           for each mr rows                     a micro-panel of a, which stays in the first-level cache
//             for each micro-panel of b          nr columns, inside the microkernel
//
// Each block of k resumes from the sums that the one before it stored, so each sum takes its terms in ascending k. Or,
// if the job reorders, it starts from zero and is added to them. Very many blocks are added in several chains.
#pragma once

#include "absent.h"
#include "grid.h"
#include "lhs.h"
#include "output.h"
#include "rhs.h"

namespace warpweft {

// Runs the kernel down `rows` rows of a and c, at most `mr` at a time.
void multiplyRows(const Microkernel& kernel, Index mr, Call& call, Index rows);

class GemmJob : public Job {
 public:
  GemmJob(Decoder& decoder, Field job);

  void run(const Arguments& arguments, const Workers& workers) const override;
  Index sharedBytes() const override { return sharedBytes_; }

  const Grid& grid() const { return grid_; }
  // Computes and writes any part of the result, on the calling thread, if the job allows that.
  bool canComputeParts() const { return splitDepth_ >= depth_ && packsRhs_; }
  void compute(const Arguments& arguments, const Block& part, std::byte* scratch) const;

 private:
  // Sums `depth` into a block, and calls finished(part, sums) as each mc rows of it complete, unless the kernel
  // finishes them.
  template <class Finished>
  void multiply(const Arguments& arguments, const Block& block, Range depth, Plane sums, bool holdsBlock,
                std::byte* scratch, const Finished& finished) const;
  Ahead ahead(const Arguments& arguments, const Block& block, Range ks, Range depth) const;
  void computeBlock(const Arguments& arguments, const Block& block, std::byte* scratch) const;
  void add(const Block& part, Plane sums, Plane total) const;
  void finish(const Arguments& arguments, const Block& part, Plane sums, std::byte* scratch) const;

  Call describeSmall() const;
  void runSmall(const Arguments& arguments, const Workers& workers) const;
  void runSplit(const Arguments& arguments, const Workers& workers) const;

  Grid grid_;
  const Microkernel& kernel_;
  Index depth_, kc_, mc_, mr_;
  Index splitDepth_;  // less than depth_ if threads share k, each with sums of its own
  Index chainDepth_;  // of the blocks of k that are added one after the other
  Update update_;     // of every block of k but the first
  std::optional<Terms> terms_;
  Lhs lhs_;
  Matrix b_;
  bool packsRhs_;
  std::unique_ptr<Rhs> rhs_;
  Output output_;
  const KernelSet& kernels_;
  bool isSmall_;
  bool kernelFinishes_;  // whether the last block of k goes through the epilogue in the kernel
  Call smallCall_{};     // all but its pointers and columns
  Index sharedBytes_ = 0;
  ScratchLayout::Region sumsBuffer_, chainBuffer_;
};

}  // namespace warpweft
