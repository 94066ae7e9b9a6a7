// Kernels, threads and scratch memory: all that a device needs to run jobs. It knows nothing of Node.
#pragma once

#include <string>

#include "job.h"

namespace warpweft {

// A decoded job, and what it needs.
struct CompiledJob {
  std::unique_ptr<Job> job;
  int threads;
  Index scratchBytes;  // per thread
  Needs needs;
};

class Engine {
 public:
  // Each thread has this much scratch memory for as long as it lives, so it does not count as a job's workspace.
  static constexpr Index kReserveBytes = 64 << 10;

  Engine(const std::string& isa, int threads);

  const KernelSet& kernels() const { return *kernels_; }

  // Throws std::invalid_argument for a malformed job, and std::length_error for one beyond the limits.
  std::shared_ptr<const CompiledJob> decode(const double* words, std::size_t count) const;
  static Index workspaceBytes(const CompiledJob& compiled);

  // The operands must meet the job's needs. One call at a time. Throws std::bad_alloc before it writes anything.
  void run(const CompiledJob& compiled, const Arguments& arguments);

  // May be called from any thread. Jobs end early from then on.
  void cancel() { pool_.cancel(); }

 private:
  class Arena {
   public:
    std::byte* atLeast(Index bytes);

   private:
    std::unique_ptr<std::byte[]> memory_;
    std::byte* aligned_ = nullptr;
    Index bytes_ = 0;
  };

  std::unique_ptr<KernelSet> kernels_;
  std::vector<Arena> arenas_;
  std::vector<std::byte*> scratch_;
  Arena shared_;
  ThreadPool pool_;
};

// Bytes from `address` to the next multiple of `alignment`.
Index paddingTo(const std::byte* address, Index alignment);

// Asks for huge pages, where the system gives them on request. They spare the TLB, and most page faults.
void adviseHugePages(std::byte* memory, Index bytes);

// Gives the system back the whole pages of memory that is about to be freed, whose contents are then lost.
void discardPages(std::byte* memory, Index bytes);

// Gives the system back what the C library has kept of freed memory.
void trimHeap();

}  // namespace warpweft
