// The driver calls behind each operation of a context.
#include "context.h"

#include <cstring>
#include <iterator>
#include <utility>

namespace warpweft {
namespace {

std::shared_ptr<CUstream_st> createStream(Gpu& gpu) {
  CUstream_st* stream = nullptr;
  gpu.api.streamCreate(&stream, kStreamNonBlocking);  // It does not wait for other libraries' default stream.
  return gpu.own(stream, gpu.api.streamDestroy);
}

std::shared_ptr<CUmod_st> compile(Gpu& gpu, const std::string& ptx) {
  char log[4096] = {};
  int options[] = {kJitErrorLog, kJitErrorLogBytes};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};  // A number is passed in place of its pointer.
  CUmod_st* module = nullptr;
  try {
    gpu.api.moduleLoadDataEx(&module, ptx.c_str(), static_cast<unsigned>(std::size(options)), options, values);
  } catch (const DriverError& error) {
    if (log[0] == '\0') throw;
    throw DriverError(error.result, std::string(error.what()) + ": " + log);
  }
  return gpu.own(module, gpu.api.moduleUnload);
}

}  // namespace

Kernel loadKernel(Gpu& gpu, KernelImage image) {
  return gpu.enter([&] {
    std::shared_ptr<CUmod_st> module = compile(gpu, std::exchange(image.ptx, {}));
    CUfunc_st* function = nullptr;
    gpu.api.moduleGetFunction(&function, module.get(), image.entry.c_str());
    // Without this, a launch is refused more than 48 KiB.
    const int sharedBytes = static_cast<int>(image.dynamicSharedBytes);
    if (sharedBytes > 0) gpu.api.funcSetAttribute(function, kFunctionMaxDynamicSharedBytes, sharedBytes);
    return Kernel{std::move(image), std::move(module), function};
  });
}

void waitFor(Gpu& gpu, const Marker& marker, std::byte* target) {
  gpu.enter([&] { gpu.api.eventSynchronize(marker.event.get()); });
  gpu.throwDeferredFailure();
  if (marker.count > 0) std::memcpy(target, marker.downloaded.memory.get(), marker.count);
}

Context::Context(std::shared_ptr<Gpu> gpu)
    : gpu_(std::move(gpu)), api_(gpu_->api), stream_(createStream(*gpu_)), uploads_(*gpu_), downloads_(*gpu_) {}

// Nothing may be released while queued work uses it.
Context::~Context() {
  gpu_->deferringFailure([&] {
    gpu_->enter([&] {
      gpu_->deferringFailure([&] { synchronize(); });
      for (const Address address : allocations_) gpu_->deferringFailure([&] { api_.memFree(address); });
    });
  });
}

Address Context::allocate(std::size_t count) {
  Address address = 0;
  api_.memAlloc(&address, count);
  allocations_.insert(address);
  return address;
}

void Context::free(Address address) {
  if (allocations_.count(address) == 0) throw std::invalid_argument("that address was not allocated here");
  synchronize();  // cuMemFree may do so too, but does not promise to.
  api_.memFree(address);
  allocations_.erase(address);
}

void Context::zero(Address address, std::size_t count) { api_.memsetD8Async(address, 0, count, stream_.get()); }

void Context::copy(Address target, Address source, std::size_t count) {
  api_.memcpyDtoDAsync(target, source, count, stream_.get());
}

void Context::upload(Address address, const std::byte* source, std::size_t count) {
  uploads_.upload(address, source, count, stream_.get());
}

void Context::download(Address address, std::byte* target, std::size_t count) {
  api_.memcpyDtoHAsync(target, address, count, stream_.get());
  synchronize();
  gpu_->throwDeferredFailure();
}

void Context::launch(const Kernel& kernel, const std::array<unsigned, 3>& grid, std::byte* parameters) {
  const KernelImage& image = kernel.image;
  parameterPointers_.clear();
  for (const std::size_t offset : image.parameterOffsets) parameterPointers_.push_back(parameters + offset);
  // The driver copies the parameters before it returns.
  api_.launchKernel(kernel.function, grid[0], grid[1], grid[2], image.threads, 1, 1, image.dynamicSharedBytes,
                    stream_.get(), parameterPointers_.data(), nullptr);
}

void Context::synchronize() { api_.streamSynchronize(stream_.get()); }

Marker Context::mark(bool isTimed) {
  Marker marker{createEvent(*gpu_, isTimed), {}, 0};
  api_.eventRecord(marker.event.get(), stream_.get());
  return marker;
}

Marker Context::startDownload(Address address, std::size_t count) {
  Marker marker{createEvent(*gpu_, false), downloads_.take(count), count};
  api_.memcpyDtoHAsync(marker.downloaded.memory.get(), address, count, stream_.get());
  try {
    api_.eventRecord(marker.event.get(), stream_.get());
  } catch (const DriverError&) {
    synchronize();  // The copy must not outlast its target.
    throw;
  }
  return marker;
}

void Context::recycle(Marker marker) { downloads_.give(std::move(marker.downloaded)); }

}  // namespace warpweft
