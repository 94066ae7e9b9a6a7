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

// In the order of Activation.
inline constexpr Name kActivationNames[] = {"none",    "relu", "relu6",      "gelu",      "gelu_tanh",  "silu",
                                            "sigmoid", "tanh", "leaky_relu", "hardswish", "hardsigmoid"};

// A constant, or one of the scalars of a run.
struct Scalar {
  int argument;  // or -1
  double constant;

  double in(const Arguments& arguments) const { return argument < 0 ? constant : arguments.scalars[argument]; }
};

// What a job has while it is decoded.
struct Decoder {
  Matrix matrix(Field field) { return Matrix::read(field, needs); }
  const Microkernel& microkernel(Field field) const { return kernels.products[field.below(kernels.productCount)]; }

  Scalar scalar(Field field) {
    if (!field.isGroup()) return {-1, field.real()};
    const int argument = field["argument"].below(kMaxScalars);
    needs.scalarCount = std::max(needs.scalarCount, argument + 1);
    return {argument, 0};
  }

  const KernelSet& kernels;
  ScratchLayout scratch{};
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

  virtual void run(const Arguments& arguments, const Workers& workers) const = 0;
  // Scratch memory that all threads see.
  virtual Index sharedBytes() const { return 0; }
};

using DecodeJob = std::unique_ptr<Job> (*)(Decoder&, Field job);
void addJobKind(Name kind, DecodeJob decode);

// Each file under jobs/ defines one of these for its class, and that is all that it takes to add a kind of job.
template <class Class>
struct JobKind {
  explicit JobKind(Name kind) {
    addJobKind(kind, [](Decoder& decoder, Field job) -> std::unique_ptr<Job> {
      return std::make_unique<Class>(decoder, job);
    });
  }
};

}  // namespace warpweft
