// Compiles only if native/api.h agrees with cuda.h: every parameter of every function, and every constant.
#include <cuda.h>

#include <type_traits>

#include "../../../../native/api.h"

namespace warpweft {
namespace {

// api.h writes int for an enumeration.
template <class Type, bool = std::is_enum_v<Type>>
struct Plain {
  using type = Type;
};
template <class Enumeration>
struct Plain<Enumeration, true> {
  static_assert(sizeof(Enumeration) == sizeof(int));
  using type = int;
};
template <>
struct Plain<CUjit_option*> {
  using type = Plain<CUjit_option>::type*;
};

template <class Ours, class... Parameters>
constexpr bool agrees(Ours Api::*, CUresult (*)(Parameters...)) {
  return std::is_same_v<Ours, Function<typename Plain<Parameters>::type...>>;
}

static_assert(std::is_same_v<Plain<CUresult>::type, Result>);
static_assert(std::is_same_v<decltype(&cuGetErrorName), CUresult (*)(CUresult, const char**)>);
static_assert(std::is_same_v<decltype(&cuGetErrorString), CUresult (*)(CUresult, const char**)>);

constexpr bool kAgreements[] = {
    agrees(&Api::init, cuInit),
    agrees(&Api::driverGetVersion, cuDriverGetVersion),
    agrees(&Api::deviceGetCount, cuDeviceGetCount),
    agrees(&Api::deviceGet, cuDeviceGet),
    agrees(&Api::deviceGetName, cuDeviceGetName),
    agrees(&Api::deviceGetAttribute, cuDeviceGetAttribute),
    agrees(&Api::deviceTotalMem, cuDeviceTotalMem),
    agrees(&Api::devicePrimaryCtxRetain, cuDevicePrimaryCtxRetain),
    agrees(&Api::devicePrimaryCtxRelease, cuDevicePrimaryCtxRelease),
    agrees(&Api::ctxPushCurrent, cuCtxPushCurrent),
    agrees(&Api::ctxPopCurrent, cuCtxPopCurrent),
    agrees(&Api::streamCreate, cuStreamCreate),
    agrees(&Api::streamSynchronize, cuStreamSynchronize),
    agrees(&Api::streamDestroy, cuStreamDestroy),
    agrees(&Api::eventCreate, cuEventCreate),
    agrees(&Api::eventRecord, cuEventRecord),
    agrees(&Api::eventSynchronize, cuEventSynchronize),
    agrees(&Api::eventDestroy, cuEventDestroy),
    agrees(&Api::eventElapsedTime, cuEventElapsedTime),
    agrees(&Api::memAlloc, cuMemAlloc),
    agrees(&Api::memFree, cuMemFree),
    agrees(&Api::memHostAlloc, cuMemHostAlloc),
    agrees(&Api::memFreeHost, cuMemFreeHost),
    agrees(&Api::memsetD8Async, cuMemsetD8Async),
    agrees(&Api::memcpyHtoDAsync, cuMemcpyHtoDAsync),
    agrees(&Api::memcpyDtoDAsync, cuMemcpyDtoDAsync),
    agrees(&Api::memcpyDtoHAsync, cuMemcpyDtoHAsync),
    agrees(&Api::moduleLoadDataEx, cuModuleLoadDataEx),
    agrees(&Api::moduleGetFunction, cuModuleGetFunction),
    agrees(&Api::moduleUnload, cuModuleUnload),
    agrees(&Api::funcSetAttribute, cuFuncSetAttribute),
    agrees(&Api::launchKernel, cuLaunchKernel),
};

constexpr bool allAgree() {
  for (const bool agreement : kAgreements) {
    if (!agreement) return false;
  }
  return true;
}

static_assert(allAgree());
static_assert(sizeof(Api) == sizeof(Library) + sizeof kAgreements * sizeof(Function<>), "a function is not listed");

static_assert(kSuccess == CUDA_SUCCESS);
static_assert(kAttributeMultiprocessors == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(kAttributeMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kAttributeMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kAttributeMaxSharedBytes == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
static_assert(kFunctionMaxDynamicSharedBytes == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(kJitErrorLog == CU_JIT_ERROR_LOG_BUFFER);
static_assert(kJitErrorLogBytes == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
static_assert(kStreamNonBlocking == CU_STREAM_NON_BLOCKING);
static_assert(kEventBlockingSync == CU_EVENT_BLOCKING_SYNC);
static_assert(kEventDisableTiming == CU_EVENT_DISABLE_TIMING);

}  // namespace
}  // namespace warpweft
