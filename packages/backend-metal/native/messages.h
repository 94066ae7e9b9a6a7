// Every message that the addon sends, by class or protocol, as Apple's Foundation and Metal headers declare it.
// All are in macOS 11, except where noted.
#pragma once

#include <cstdint>

#include "objc.h"

namespace warpweft {

using objc::Bool;
using objc::Id;
using objc::Integer;
using objc::Message;
using objc::UInteger;

namespace ns {

struct Range {
  UInteger location, length;
};

namespace object {
constexpr Message<Id()> create{"new"};
constexpr Message<Id()> retain{"retain"};
constexpr Message<void()> release{"release"};
constexpr Message<Bool(objc::Selector)> respondsToSelector{"respondsToSelector:"};
}  // namespace object

namespace string {
constexpr Message<Id(const char*)> stringWithUTF8String{"stringWithUTF8String:"};
constexpr Message<const char*()> utf8String{"UTF8String"};
}  // namespace string

namespace array {
constexpr Message<Id()> firstObject{"firstObject"};
}  // namespace array

namespace error {
constexpr Message<Integer()> code{"code"};
constexpr Message<Id()> localizedDescription{"localizedDescription"};
}  // namespace error

}  // namespace ns

namespace mtl {

struct Size {
  UInteger width, height, depth;
};

// The M1 and later: the first with simdgroup matrices.
constexpr Integer kGpuFamilyApple7 = 1007;
// With the default cache mode, and hazards tracked: a command sees what earlier ones wrote, across encoders too.
constexpr UInteger kResourceStorageModeShared = 0;
constexpr UInteger kLanguageVersion2_3 = (2 << 16) + 3;
constexpr Integer kMathModeSafe = 0, kMathFloatingPointFunctionsPrecise = 1;
constexpr UInteger kStatusCompleted = 4, kStatusError = 5;
constexpr Integer kErrorAccessRevoked = 4, kErrorOutOfMemory = 8, kErrorDeviceRemoved = 11;

namespace device {
constexpr Message<Id()> name{"name"};
constexpr Message<Bool(Integer family)> supportsFamily{"supportsFamily:"};
constexpr Message<UInteger()> maxBufferLength{"maxBufferLength"};
constexpr Message<uint64_t()> recommendedMaxWorkingSetSize{"recommendedMaxWorkingSetSize"};
constexpr Message<UInteger()> maxThreadgroupMemoryLength{"maxThreadgroupMemoryLength"};
constexpr Message<Id()> newCommandQueue{"newCommandQueue"};
constexpr Message<Id(UInteger length, UInteger options)> newBuffer{"newBufferWithLength:options:"};
constexpr Message<Id(Id source, Id options, Id* error)> newLibrary{"newLibraryWithSource:options:error:"};
constexpr Message<Id(Id function, Id* error)> newComputePipelineState{"newComputePipelineStateWithFunction:error:"};
}  // namespace device

namespace compileOptions {
constexpr Message<void(UInteger)> setLanguageVersion{"setLanguageVersion:"};
constexpr Message<void(Bool)> setFastMathEnabled{"setFastMathEnabled:"};
// These two replace it from macOS 15.
constexpr Message<void(Integer)> setMathMode{"setMathMode:"};
constexpr Message<void(Integer)> setMathFloatingPointFunctions{"setMathFloatingPointFunctions:"};
}  // namespace compileOptions

namespace library {
constexpr Message<Id(Id name)> newFunction{"newFunctionWithName:"};
}  // namespace library

namespace computePipelineState {
constexpr Message<UInteger()> maxTotalThreadsPerThreadgroup{"maxTotalThreadsPerThreadgroup"};
}  // namespace computePipelineState

namespace buffer {
constexpr Message<void*()> contents{"contents"};
}  // namespace buffer

namespace commandQueue {
constexpr Message<Id()> commandBuffer{"commandBuffer"};
}  // namespace commandQueue

namespace commandBuffer {
// Its dispatches run one after another.
constexpr Message<Id()> computeCommandEncoder{"computeCommandEncoder"};
constexpr Message<Id()> blitCommandEncoder{"blitCommandEncoder"};
constexpr Message<void()> commit{"commit"};
constexpr Message<void()> waitUntilCompleted{"waitUntilCompleted"};
constexpr Message<UInteger()> status{"status"};
constexpr Message<Id()> error{"error"};
}  // namespace commandBuffer

namespace encoder {
constexpr Message<void()> endEncoding{"endEncoding"};
}  // namespace encoder

namespace computeEncoder {
constexpr Message<void(Id state)> setComputePipelineState{"setComputePipelineState:"};
constexpr Message<void(Id buffer, UInteger offset, UInteger index)> setBuffer{"setBuffer:offset:atIndex:"};
constexpr Message<void(const void* bytes, UInteger length, UInteger index)> setBytes{"setBytes:length:atIndex:"};
constexpr Message<void(Size threadgroups, Size threads)> dispatchThreadgroups{
    "dispatchThreadgroups:threadsPerThreadgroup:"};
}  // namespace computeEncoder

namespace blitEncoder {
constexpr Message<void(Id source, UInteger sourceOffset, Id target, UInteger targetOffset, UInteger size)> copy{
    "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:"};
constexpr Message<void(Id buffer, ns::Range range, uint8_t value)> fill{"fillBuffer:range:value:"};
}  // namespace blitEncoder

}  // namespace mtl
}  // namespace warpweft
