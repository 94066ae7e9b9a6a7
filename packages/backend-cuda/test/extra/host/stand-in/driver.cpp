// The driver's functions, defined under cuda.h's own declarations, so that it alone decides their exported names.
// The host sees queued work complete as late as the rules allow: only when it waits.
#pragma GCC visibility push(default)
#include <cuda.h>
#ifdef OLDER_DRIVER
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float*, CUevent, CUevent);
#endif
#pragma GCC visibility pop

#include <cstdio>
#include <cstring>
#include <stdexcept>

#include "objects.h"

namespace {

constexpr int kMaxSharedBytes = 227 * 1024;
constexpr size_t kMaxPinnedBytes = 32 << 20;
// Not the ordinal, which a caller might pass by mistake.
constexpr CUdevice kFirstDevice = 100;

bool isInitialized = false;
CUctx_st primaryContext;
thread_local std::vector<CUcontext> contextStack;
Registry<CUstream> streams{"stream"};
Registry<CUevent> events{"event"};
Registry<CUmodule> modules{"module"};
Registry<CUdeviceptr> allocations{"allocation"};
Registry<const void*> pinned{"pinned"};

enum class Needs { kNothing, kInit, kContext };

// Logs a call, injects its failure, and notes any rule that it breaks.
template <class Body>
CUresult serve(const char* name, Needs needs, const Body& body) {
  State& now = state();
  std::unique_lock<std::mutex> lock(now.mutex);
  now.calls.push_back(name);
  try {
    expect(needs == Needs::kNothing || isInitialized, "called before cuInit");
    expect(needs != Needs::kContext || (!contextStack.empty() && now.live["context"] > 0), "no context is current");
    if (now.failure.call == name && now.failure.skipped-- == 0) {
      if (now.failure.isSticky) now.stickyResult = now.failure.result;
      return static_cast<CUresult>(now.failure.result);
    }
    if (needs == Needs::kContext && now.stickyResult) return static_cast<CUresult>(now.stickyResult);
    body(lock);
    return CUDA_SUCCESS;
  } catch (const std::exception& violation) {
    now.violations.push_back(std::string(name) + ": " + violation.what());
    return CUDA_ERROR_INVALID_VALUE;
  }
}

#define SERVE(needs, ...) return serve(__func__, Needs::needs, [&]([[maybe_unused]] auto& lock) { __VA_ARGS__; })

void checkDevice(CUdevice device) {
  expect(device >= kFirstDevice && device < kFirstDevice + state().deviceCount, "not a device");
}

void checkIdle() {
  for (const auto& [stream, size] : streams.sizes) {
    expect(stream->epoch != state().epoch || stream->pending.empty(), "queued work may still use it");
  }
}

int attributeOf(CUdevice_attribute attribute) {
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, kMaxSharedBytes},
  };
  return values.at(attribute);
}

}  // namespace

CUresult cuGetErrorName(CUresult error, const char** text) {
  *text = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : nullptr;
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuGetErrorString(CUresult, const char** text) {
  *text = "injected";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) { SERVE(kNothing, expect(flags == 0, "flags must be 0"); isInitialized = true); }
CUresult cuDriverGetVersion(int* version) { SERVE(kNothing, *version = state().version); }
CUresult cuDeviceGetCount(int* count) { SERVE(kInit, *count = state().deviceCount); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { SERVE(kInit, checkDevice(*device = kFirstDevice + ordinal)); }
CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  SERVE(kInit, checkDevice(device); std::snprintf(name, length, "Stand-in %d", device - kFirstDevice));
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  SERVE(kInit, checkDevice(device); *value = attributeOf(attribute));
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) { SERVE(kInit, checkDevice(device); *bytes = 80ull << 30); }

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  SERVE(kInit, checkDevice(device); state().live["context"]++; *context = &primaryContext);
}
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  SERVE(kInit, checkDevice(device); expect(contextStack.empty(), "the context is still current");
        expect(state().live["context"]-- > 0, "it was not retained"));
}
CUresult cuCtxPushCurrent(CUcontext context) {
  SERVE(kInit, expect(context == &primaryContext, "not a context"); contextStack.push_back(context));
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  const bool wasCurrent = !contextStack.empty();
  if (wasCurrent) contextStack.pop_back();
  SERVE(kInit, expect(wasCurrent, "no context is current"); *context = &primaryContext);
}

CUresult cuStreamCreate(CUstream* stream, unsigned) { SERVE(kContext, *stream = streams.add(new CUstream_st)); }
CUresult cuStreamSynchronize(CUstream stream) { SERVE(kContext, streams.check(stream)->reach(stream->queued, lock)); }
CUresult cuStreamDestroy(CUstream stream) { SERVE(kContext, streams.remove(stream)); }

CUresult cuEventCreate(CUevent* event, unsigned flags) { SERVE(kContext, *event = events.add(new CUevent_st{flags})); }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  SERVE(kContext, events.check(event)->stream = streams.check(stream); event->position = stream->queue([] {}));
}
CUresult cuEventSynchronize(CUevent event) {
  SERVE(kContext, if (events.check(event)->stream) event->stream->reach(event->position, lock));
}
CUresult cuEventDestroy(CUevent event) { SERVE(kContext, events.remove(event)); }
// Each piece of work between the two takes one millisecond.
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  SERVE(kContext, events.check(start)->checkTimed(); events.check(end)->checkTimed();
        *milliseconds = static_cast<float>(end->position - start->position - 1));
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t count) {
  SERVE(kContext, expect(count > 0, "no bytes"); *address = allocations.add(gpu::allocate(count), count));
}
CUresult cuMemFree(CUdeviceptr address) { SERVE(kContext, checkIdle(); allocations.remove(address)); }
CUresult cuMemHostAlloc(void** memory, size_t count, unsigned) {
  SERVE(kContext, expect(count <= kMaxPinnedBytes, "locking so many pages would hold up the thread");
        pinned.add(*memory = new char[count], count));
}
CUresult cuMemFreeHost(void* memory) { SERVE(kContext, pinned.remove(memory); delete[] static_cast<char*>(memory)); }

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t count, CUstream stream) {
  SERVE(kContext, gpu::write(address, gpu::Bytes(count, value)); streams.check(stream)->queue([] {}));
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t count, CUstream stream) {
  SERVE(kContext, gpu::write(target, gpu::read(source, count)); streams.check(stream)->queue([] {}));
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr address, const void* source, size_t count, CUstream stream) {
  SERVE(kContext, {
    expect(pinned.holds(source, count), "the source is not page-locked");
    const auto* first = static_cast<const unsigned char*>(source);
    const gpu::Bytes bytes(first, first + count);
    gpu::write(address, bytes);
    streams.check(stream)->queue([=] {
      expect(pinned.holds(source, count), "an upload's source was freed under it");
      expect(std::memcmp(source, bytes.data(), count) == 0, "an upload's source was changed under it");
    });
  });
}
CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr address, size_t count, CUstream stream) {
  SERVE(kContext, {
    const bool wasPinned = pinned.holds(target, count);
    expect(wasPinned || !state().isHeld, "a copy to pageable memory would block");
    streams.check(stream)->queue([=, bytes = gpu::read(address, count)] {
      expect(!wasPinned || pinned.holds(target, count), "a download's target was freed under it");
      std::memcpy(target, bytes.data(), count);
    });
  });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options, void** values) {
  std::map<CUjit_option, void*> given;
  for (unsigned position = 0; position < count; position++) given[options[position]] = values[position];
  const auto result = serve(__func__, Needs::kContext,
                            [&](auto&) { *module = modules.add(new CUmod_st{static_cast<const char*>(image)}); });
  if (result == CUDA_ERROR_INVALID_PTX) {
    const auto capacity = reinterpret_cast<size_t>(given[CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]);
    std::snprintf(static_cast<char*>(given[CU_JIT_ERROR_LOG_BUFFER]), capacity, "line 7: the compiler's complaint\n");
  }
  return result;
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  SERVE(kContext, {
    expect(modules.check(module)->ptx.find(std::string(".entry ") + name) != std::string::npos, "no such entry");
    *function = new CUfunc_st{module, name};
  });
}
CUresult cuModuleUnload(CUmodule module) { SERVE(kContext, modules.remove(module); if (module->hasRun) checkIdle()); }
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  SERVE(kContext, {
    expect(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= kMaxSharedBytes, "not allowed");
    function->maxDynamicSharedBytes = value;
  });
}
CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream, void** parameters,
                        void** extra) {
  SERVE(kContext, {
    expect(parameters && !extra, "the parameters must come one way");
    expect(sharedBytes <= function->maxDynamicSharedBytes, "more shared memory than the function has asked for");
    const std::vector<unsigned> dimensions = {gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes};
    gpu::launch(modules.check(function->module)->ptx, function->entry, dimensions, parameters);
    function->module->hasRun = true;
    streams.check(stream)->queue([] {});
  });
}
