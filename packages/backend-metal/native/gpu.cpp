#include "gpu.h"

namespace warpweft {
namespace {

using std::to_string;

// A session without a display may have no default device, and still have a GPU.
Reference findDevice() {
  if (Id device = objc::functions().createSystemDefaultDevice()) return Reference::adopt(device);
  const Reference all = Reference::adopt(objc::functions().copyAllDevices());
  return Reference::retain(all ? ns::array::firstObject(all) : nullptr);
}

// Fast math is on unless it is turned off, and would reorder sums and assume that there is no NaN.
Reference newCompileOptions() {
  Reference options = Reference::adopt(ns::object::create(objc::functions().getClass("MTLCompileOptions")));
  mtl::compileOptions::setLanguageVersion(options, mtl::kLanguageVersion2_3);
  if (ns::object::respondsToSelector(options, mtl::compileOptions::setMathMode.selector())) {
    mtl::compileOptions::setMathMode(options, mtl::kMathModeSafe);
    mtl::compileOptions::setMathFloatingPointFunctions(options, mtl::kMathFloatingPointFunctionsPrecise);
  } else {
    mtl::compileOptions::setFastMathEnabled(options, false);
  }
  return options;
}

}  // namespace

std::string describeError(Id error) {
  return error ? objc::textOf(ns::error::localizedDescription(error)) : "Metal gives no reason";
}

Gpu::Gpu() : device_(findDevice()) {
  if (!device_) throw Failure("BACKEND_UNAVAILABLE", "this Mac has no GPU that Metal can use");
}

std::string Gpu::name() const { return objc::textOf(mtl::device::name(device_)); }

bool Gpu::hasSimdgroupMatrices() const { return mtl::device::supportsFamily(device_, mtl::kGpuFamilyApple7); }

size_t Gpu::maxBufferBytes() const { return mtl::device::maxBufferLength(device_) / 16 * 16; }

size_t Gpu::workingSetBytes() const { return mtl::device::recommendedMaxWorkingSetSize(device_); }

size_t Gpu::maxThreadgroupBytes() const { return mtl::device::maxThreadgroupMemoryLength(device_); }

Reference Gpu::newCommandQueue() const {
  Reference queue = Reference::adopt(mtl::device::newCommandQueue(device_));
  if (!queue) throw Failure("BACKEND_UNAVAILABLE", "the GPU gives no command queue");
  return queue;
}

Buffer Gpu::newBuffer(size_t bytes) const {
  if (bytes == 0 || bytes > maxBufferBytes()) {
    throw Failure("INVALID_ARGUMENT", "a buffer cannot have " + to_string(bytes) + " bytes");
  }
  Reference buffer = Reference::adopt(mtl::device::newBuffer(device_, bytes, mtl::kResourceStorageModeShared));
  void* contents = buffer ? mtl::buffer::contents(buffer) : nullptr;
  if (!contents)
    throw Failure("OUT_OF_MEMORY", "no memory for " + to_string(bytes) + " bytes; dispose of some tensors");
  return {std::move(buffer), static_cast<std::byte*>(contents), bytes};
}

Pipeline Gpu::compile(const KernelSource& kernel) const {
  const std::string& name = kernel.functionName;
  const Id source = objc::makeString(kernel.source), functionName = objc::makeString(name);
  if (!source || !functionName) throw Failure("INVALID_ARGUMENT", "a kernel's source and name must be UTF-8");

  // Warnings also come as an error, so only nil means failure.
  Id error = nullptr;
  const Reference library = Reference::adopt(mtl::device::newLibrary(device_, source, newCompileOptions(), &error));
  if (!library) throw Failure("KERNEL_FAULT", name + " does not compile: " + describeError(error));
  const Reference function = Reference::adopt(mtl::library::newFunction(library, functionName));
  if (!function) throw Failure("KERNEL_FAULT", "the source has no kernel " + name);
  error = nullptr;
  Reference state = Reference::adopt(mtl::device::newComputePipelineState(device_, function, &error));
  if (!state) throw Failure("KERNEL_FAULT", name + " does not compile for this GPU: " + describeError(error));

  const size_t most = mtl::computePipelineState::maxTotalThreadsPerThreadgroup(state);
  if (kernel.threads > most) {
    throw Failure("LIMIT_EXCEEDED", name + " needs " + to_string(kernel.threads) +
                                        " threads in a threadgroup, and this GPU runs it with " + to_string(most) +
                                        "; take a smaller tile");
  }
  return {std::move(state), kernel.threads};
}

}  // namespace warpweft
