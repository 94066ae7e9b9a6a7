// A kernel multiplies an absent factor as zero, which makes NaN of an infinite one. Where such terms are to be left
// out, the sums that came out NaN are done again without them. See `Terms` in src/jobs/jobs.ts.
#pragma once

#include "grid.h"

namespace warpweft {

class Terms {
 public:
  Terms(Decoder& decoder, Field terms, const Grid& grid, DType sum);

  void redoNaNs(const Arguments& arguments, const Block& block, Plane sums) const;

 private:
  template <class Real>
  void redo(const Arguments& arguments, const Block& block, Plane sums) const;

  Matrix a_, b_;
  Index rows_, columns_;  // of the job
  bool skipsAbsent_;
  DType sum_;
  Move widen_;
  AllFinite allFinite_;
};

}  // namespace warpweft
