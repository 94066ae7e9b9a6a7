// The part of NVIDIA's driver API that we call, declared here so that the addon builds with no CUDA installed, and
// found in the driver's library at run time. test/extra/host/stand-in/abi.cpp holds every line of it against cuda.h.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;

namespace warpweft {

using Result = int;
using Device = int;
using Address = unsigned long long;

constexpr Result kSuccess = 0;
constexpr int kAttributeMultiprocessors = 16;
constexpr int kAttributeMajor = 75;
constexpr int kAttributeMinor = 76;
constexpr int kAttributeMaxSharedBytes = 97;
constexpr int kFunctionMaxDynamicSharedBytes = 8;
constexpr int kJitErrorLog = 5;
constexpr int kJitErrorLogBytes = 6;
constexpr unsigned kStreamNonBlocking = 1;
constexpr unsigned kEventBlockingSync = 1;
constexpr unsigned kEventDisableTiming = 2;

// There is no driver, or no GPU, that will serve. The message says what to do.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A call that did not return kSuccess. src/driver/errors.ts gives it one of our codes.
struct DriverError : std::runtime_error {
  DriverError(Result code, const std::string& message) : std::runtime_error(message), result(code) {}
  Result result;
};

// Never unloaded: the driver has threads and exit handlers of its own.
class Library {
 public:
  explicit Library(const std::string& path);
  // `olderName`, if any, is the same function as older drivers export it.
  void* find(const char* name, const char* olderName) const;
  [[noreturn]] void fail(const char* call, Result result) const;

 private:
  void* handle_;
};

// Calling it checks the result, so no return code can be forgotten.
template <class... Parameters>
class Function {
 public:
  Function(const Library& library, const char* name, const char* olderName = nullptr)
      : library_(library), name_(name), pointer_(reinterpret_cast<Pointer>(library.find(name, olderName))) {}

  void operator()(Parameters... arguments) const {
    const Result result = pointer_(arguments...);
    if (result != kSuccess) library_.fail(name_, result);
  }

 private:
  using Pointer = Result (*)(Parameters...);
  Library library_;
  const char* name_;
  Pointer pointer_;
};

// cuda.h renames many calls by macro. Their bare names resolve too, but to older functions with other parameters.
struct Api {
  explicit Api(const std::string& path) : library(path) {}
  Library library;

  Function<unsigned> init{library, "cuInit"};
  Function<int*> driverGetVersion{library, "cuDriverGetVersion"};
  Function<int*> deviceGetCount{library, "cuDeviceGetCount"};
  Function<Device*, int> deviceGet{library, "cuDeviceGet"};
  Function<char*, int, Device> deviceGetName{library, "cuDeviceGetName"};
  Function<int*, int, Device> deviceGetAttribute{library, "cuDeviceGetAttribute"};
  Function<std::size_t*, Device> deviceTotalMem{library, "cuDeviceTotalMem_v2"};

  Function<CUctx_st**, Device> devicePrimaryCtxRetain{library, "cuDevicePrimaryCtxRetain"};
  Function<Device> devicePrimaryCtxRelease{library, "cuDevicePrimaryCtxRelease_v2"};
  Function<CUctx_st*> ctxPushCurrent{library, "cuCtxPushCurrent_v2"};
  Function<CUctx_st**> ctxPopCurrent{library, "cuCtxPopCurrent_v2"};

  Function<CUstream_st**, unsigned> streamCreate{library, "cuStreamCreate"};
  Function<CUstream_st*> streamSynchronize{library, "cuStreamSynchronize"};
  Function<CUstream_st*> streamDestroy{library, "cuStreamDestroy_v2"};

  Function<CUevent_st**, unsigned> eventCreate{library, "cuEventCreate"};
  Function<CUevent_st*, CUstream_st*> eventRecord{library, "cuEventRecord"};
  Function<CUevent_st*> eventSynchronize{library, "cuEventSynchronize"};
  Function<CUevent_st*> eventDestroy{library, "cuEventDestroy_v2"};
  // The exception: this one was renamed long after CUDA 12.0, and kept its parameters.
  Function<float*, CUevent_st*, CUevent_st*> eventElapsedTime{library, "cuEventElapsedTime_v2", "cuEventElapsedTime"};

  Function<Address*, std::size_t> memAlloc{library, "cuMemAlloc_v2"};
  Function<Address> memFree{library, "cuMemFree_v2"};
  Function<void**, std::size_t, unsigned> memHostAlloc{library, "cuMemHostAlloc"};
  Function<void*> memFreeHost{library, "cuMemFreeHost"};
  Function<Address, unsigned char, std::size_t, CUstream_st*> memsetD8Async{library, "cuMemsetD8Async"};
  Function<Address, const void*, std::size_t, CUstream_st*> memcpyHtoDAsync{library, "cuMemcpyHtoDAsync_v2"};
  Function<Address, Address, std::size_t, CUstream_st*> memcpyDtoDAsync{library, "cuMemcpyDtoDAsync_v2"};
  Function<void*, Address, std::size_t, CUstream_st*> memcpyDtoHAsync{library, "cuMemcpyDtoHAsync_v2"};

  Function<CUmod_st**, const void*, unsigned, int*, void**> moduleLoadDataEx{library, "cuModuleLoadDataEx"};
  Function<CUfunc_st**, CUmod_st*, const char*> moduleGetFunction{library, "cuModuleGetFunction"};
  Function<CUmod_st*> moduleUnload{library, "cuModuleUnload"};
  Function<CUfunc_st*, int, int> funcSetAttribute{library, "cuFuncSetAttribute"};
  // The kernel, the grid, the block, the bytes of dynamic shared memory, the stream, the parameters, and extras.
  Function<CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream_st*, void**,
           void**>
      launchKernel{library, "cuLaunchKernel"};
};

}  // namespace warpweft
