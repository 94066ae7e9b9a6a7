// A Metal device, its buffers and its pipelines. Callers provide the autorelease pool.
#pragma once

#include <cstddef>
#include <string>

#include "messages.h"

namespace warpweft {

using objc::Reference;

struct Buffer {
  Reference object;
  std::byte* contents;
  size_t bytes;
};

struct KernelSource {
  std::string source, functionName;
  size_t threads;
};

struct Pipeline {
  Reference state;
  size_t threads;
};

// A copy stands for the same device, and any thread may use one.
class Gpu {
 public:
  // The system's default.
  Gpu();

  std::string name() const;
  bool hasSimdgroupMatrices() const;
  size_t maxBufferBytes() const;
  size_t workingSetBytes() const;
  size_t maxThreadgroupBytes() const;

  Reference newCommandQueue() const;
  Buffer newBuffer(size_t bytes) const;
  Pipeline compile(const KernelSource& kernel) const;

 private:
  Reference device_;
};

// Of an NSError, or of nil.
std::string describeError(Id error);

}  // namespace warpweft
