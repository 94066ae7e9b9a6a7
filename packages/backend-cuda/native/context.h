// One stream on one GPU, with its memory. This is CudaContext of src/driver/interface.ts, without Node in it.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "gpu.h"
#include "staging.h"

namespace warpweft {

struct KernelImage {
  std::string ptx, entry;
  unsigned threads, dynamicSharedBytes;
  std::vector<std::size_t> parameterOffsets;
  std::size_t parameterBytes;
};

struct Kernel {
  KernelImage image;
  std::shared_ptr<CUmod_st> module;
  CUfunc_st* function;
};

// A point in the stream, and the bytes that have been downloaded by then, if any.
struct Marker {
  Event event;
  Pinned downloaded;
  std::size_t count = 0;
};

// These two take long, and may run on any thread.
Kernel loadKernel(Gpu& gpu, KernelImage image);
void waitFor(Gpu& gpu, const Marker& marker, std::byte* target);

// For one thread at a time. The context must be current, also for the constructor.
class Context {
 public:
  explicit Context(std::shared_ptr<Gpu> gpu);
  ~Context();

  Address allocate(std::size_t count);
  void free(Address address);
  void zero(Address address, std::size_t count);
  void copy(Address target, Address source, std::size_t count);
  void upload(Address address, const std::byte* source, std::size_t count);
  void download(Address address, std::byte* target, std::size_t count);
  void launch(const Kernel& kernel, const std::array<unsigned, 3>& grid, std::byte* parameters);
  void synchronize();

  Marker mark(bool isTimed);
  Marker startDownload(Address address, std::size_t count);
  // The stream must have passed it.
  void recycle(Marker marker);

 private:
  std::shared_ptr<Gpu> gpu_;
  const Api& api_;
  std::shared_ptr<CUstream_st> stream_;
  UploadRing uploads_;
  PinnedPool downloads_;
  std::set<Address> allocations_;
  std::vector<void*> parameterPointers_;
};

}  // namespace warpweft
