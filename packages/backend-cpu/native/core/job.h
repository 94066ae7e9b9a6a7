// A job is one parallel computation, decoded and checked once, and then run on any operands that are large enough.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "kernel_set.h"
#include "matrix.h"
#include "thread_pool.h"

namespace warpweft {

// Hands out the parts of a thread's scratch memory while a job is decoded.
class ScratchLayout {
 public:
  // Rows in scratch memory.
  struct Region {
    Index offsetBytes = 0, pitch = 0;

    Plane in(std::byte* scratch) const { return {scratch + offsetBytes, pitch}; }
  };

  Index bytes() const { return bytes_; }

  Index reserveBytes(Index count) {
    if (count > kMaxBytes - bytes_)
      throw std::length_error("the blocks need more than 1 GiB of scratch memory per thread");
    const Index offset = bytes_;
    bytes_ += roundUp(count, kCacheLineBytes);
    return offset;
  }

  // Each row holds whole vectors, and long ones take an odd number of cache lines, to spread over the cache's sets.
  static Index pitchFor(Index columns, Index width) {
    const Index lines = ceilDiv(columns * width, kCacheLineBytes);
    return (lines > 2 ? lines | 1 : lines) * kCacheLineBytes / width;
  }

  Region reserve(Index rows, Index columns, Index width) {
    const Index pitch = pitchFor(columns, width);
    return {reserveBytes(checkedProduct(rows, pitch * width)), pitch};
  }

 private:
  static constexpr Index kMaxBytes = Index{1} << 30;
  Index bytes_ = 0;
};

// What a job has while it is decoded.
struct Decoder : Reader {
  Decoder(const double* words, std::size_t count, const KernelSet& kernelSet)
      : Reader(words, count), kernels(kernelSet) {}

  Matrix matrix() { return Matrix::read(*this, needs); }
  const Microkernel& productKernel() { return kernels.products[below(kernels.productCount)]; }

  const KernelSet& kernels;
  ScratchLayout scratch;
  Needs needs{};
};

// What a job has while it runs.
struct Workers {
  ThreadPool& pool;
  int threads;
  std::byte* const* scratch;  // by thread
  std::byte* shared;

  // Calls body(task, scratch) for every task.
  template <class Body>
  void run(Index tasks, const Body& body) const {
    pool.run(tasks, threads, [&](Index task, int thread) { body(task, scratch[thread]); });
  }
};

class Job {
 public:
  virtual ~Job() = default;

  virtual void run(const Arguments& operands, const Workers& workers) const = 0;
  // Scratch memory that all threads see.
  virtual Index sharedBytes() const { return 0; }
};

// One per file under jobs/.
std::unique_ptr<Job> decodeMap(Decoder& decoder);
std::unique_ptr<Job> decodeGemm(Decoder& decoder);
std::unique_ptr<Job> decodePack(Decoder& decoder);
std::unique_ptr<Job> decodeWinograd(Decoder& decoder);
std::unique_ptr<Job> decodeWinogradWeights(Decoder& decoder);
std::unique_ptr<Job> decodeDepthwise(Decoder& decoder);
std::unique_ptr<Job> decodeStencil(Decoder& decoder);

}  // namespace warpweft
