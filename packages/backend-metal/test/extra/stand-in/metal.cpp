#include "metal.h"

#include <memory>
#include <thread>

namespace stand_in {

std::map<std::string, long> settings;
std::atomic<bool> isHeld;
std::function<void(const Launch&)> execute;

namespace {

using NSUInteger = unsigned long;
using Bytes = std::vector<uint8_t>;

struct MTLSize {
  NSUInteger width, height, depth;
};

struct NSRange {
  NSUInteger location, length;
};

struct String : Object {
  explicit String(std::string given) : Object("NSString"), text(std::move(given)) {
    on("UTF8String", [this](Arguments&) { return text.c_str(); });
  }
  std::string text;
};

Object* newError(long code, std::string text) {
  auto* error = new Object("NSError");
  error->on("code", [=](Arguments&) { return code; });
  error->on("localizedDescription", [=](Arguments&) { return (new String(text))->autorelease(); });
  return error;
}

struct CompileOptions : Object {
  CompileOptions() : Object("MTLCompileOptions") {
    on("setLanguageVersion:", [this](Arguments& in) { version = in.next<NSUInteger>(); });
    on("setFastMathEnabled:", [this](Arguments& in) { isSafe = isPrecise = (in.next<int>() & 0xff) == 0; });
    if (settings["beforeMacOs15"]) return;
    on("setMathMode:", [this](Arguments& in) { isSafe = in.next<long>() == 0; });
    on("setMathFloatingPointFunctions:", [this](Arguments& in) { isPrecise = in.next<long>() == 1; });
  }
  NSUInteger version = 0;
  bool isSafe = false, isPrecise = false;
};

struct Function : Object {
  Function(std::string source, std::string name) : Object("MTLFunction"), source(source), name(name) {}
  std::string source, name;
};

struct PipelineState : Object {
  explicit PipelineState(const Function& function) : Object("MTLComputePipelineState"), function(function) {
    on("maxTotalThreadsPerThreadgroup", [this](Arguments&) { return maxThreads; });
  }
  const Function& function;
  NSUInteger maxThreads = settings["maxThreads"] ? settings["maxThreads"] : 1024;
};

struct Buffer : Object {
  explicit Buffer(size_t length) : Object("MTLBuffer"), bytes(length) {
    on("contents", [this](Arguments&) { return bytes.data(); });
  }
  uint8_t* words(NSUInteger offset, NSUInteger length) {
    demand(length > 0 && offset % 4 == 0 && length % 4 == 0, "a blit takes whole words");
    demand(offset + length <= bytes.size(), "the range leaves the buffer");
    return bytes.data() + offset;
  }
  Bytes bytes;
};

struct CommandBuffer : Object {
  enum Status : NSUInteger { kNotEnqueued = 0, kCommitted = 2, kCompleted = 4, kError = 5 };

  CommandBuffer() : Object("MTLCommandBuffer") {
    on("computeCommandEncoder",
       [this](Arguments&) { return addComputeMethods(newEncoder("MTLComputeCommandEncoder")); });
    on("blitCommandEncoder", [this](Arguments&) { return addBlitMethods(newEncoder("MTLBlitCommandEncoder")); });
    on("commit", [this](Arguments&) { commit(); });
    on("waitUntilCompleted", [this](Arguments&) { wait(); });
    on("status", [this](Arguments&) { return status; });
    on("error", [this](Arguments&) { return status == kError ? error : nullptr; });
  }

  void commit() {
    demand(status == kNotEnqueued && !isEncoding, "it is committed already, or an encoder is not ended");
    status = kCommitted;
    if (const long code = settings["commandBufferError"])
      return kept.push_back(error = newError(code, "the GPU said no"));
    for (const auto& command : commands) command();
  }

  void wait() {
    demand(status != kNotEnqueued, "it was never committed, so this would wait for ever");
    lock.unlock();
    while (isHeld) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    lock.lock();
    status = error ? kError : kCompleted;
  }

  Object* newEncoder(const char* className) {
    demand(status == kNotEnqueued && !isEncoding, "it is committed already, or has an encoder");
    isEncoding = true;
    auto* encoder = new Object(className);
    encoder->keep(*this);
    encoder->onDeallocation = [] { violations.push_back("an encoder is released without endEncoding"); };
    encoder->on("endEncoding", [this, encoder](Arguments&) {
      isEncoding = false;
      encoder->onDeallocation = nullptr;
      encoder->methods = {*encoder->methods.find("release")};
    });
    return encoder->autorelease();
  }

  template <typename Resource>
  Resource& use(Arguments& in) {
    Resource& resource = in.object<Resource>();
    keep(resource);
    return resource;
  }

  Object* addComputeMethods(Object* encoder) {
    encoder->on("setComputePipelineState:", [this](Arguments& in) {
      pipeline = &use<PipelineState>(in);
      bindings.clear();
    });
    encoder->on("setBuffer:offset:atIndex:", [this](Arguments& in) {
      Bytes& bytes = use<Buffer>(in).bytes;
      const auto offset = in.next<NSUInteger>();
      demand(offset < bytes.size(), "the offset is outside the buffer");
      bind(in.next<NSUInteger>(), {bytes.data() + offset, bytes.size() - offset});
    });
    encoder->on("setBytes:length:atIndex:", [this](Arguments& in) {
      const auto* data = in.next<const uint8_t*>();
      const auto length = in.next<NSUInteger>();
      demand(length > 0 && length <= 4096, "it takes 1 to 4096 bytes");
      bind(in.next<NSUInteger>(), {copies.emplace_back(data, data + length).data(), length});
    });
    encoder->on("dispatchThreadgroups:threadsPerThreadgroup:", [this](Arguments& in) {
      const auto grid = in.next<MTLSize>(), group = in.next<MTLSize>();
      demand(pipeline && grid.width * grid.height * grid.depth > 0, "there is no pipeline, or the grid is empty");
      demand(group.width <= pipeline->maxThreads && group.height == 1 && group.depth == 1, "the threadgroup is wrong");
      const Function& function = pipeline->function;
      const Launch launch{function.source, function.name, {grid.width, grid.height, grid.depth}, group.width, bindings};
      commands.push_back([launch] { execute(launch); });
    });
    return encoder;
  }

  void bind(NSUInteger index, BoundBytes bytes) {
    demand(index < 31, "there are 31 buffer indices");
    bindings.resize(std::max<size_t>(bindings.size(), index + 1));
    bindings[index] = bytes;
  }

  Object* addBlitMethods(Object* encoder) {
    encoder->on("copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", [this](Arguments& in) {
      Buffer& source = use<Buffer>(in);
      const auto sourceOffset = in.next<NSUInteger>();
      Buffer& target = use<Buffer>(in);
      const auto targetOffset = in.next<NSUInteger>(), size = in.next<NSUInteger>();
      uint8_t *from = source.words(sourceOffset, size), *to = target.words(targetOffset, size);
      commands.push_back([=] { std::memmove(to, from, size); });
    });
    encoder->on("fillBuffer:range:value:", [this](Arguments& in) {
      Buffer& buffer = use<Buffer>(in);
      const auto range = in.next<NSRange>();
      uint8_t* start = buffer.words(range.location, range.length);
      commands.push_back([=, value = in.next<int>()] { std::memset(start, value, range.length); });
    });
    return encoder;
  }

  Status status = kNotEnqueued;
  Object* error = nullptr;
  bool isEncoding = false;
  PipelineState* pipeline = nullptr;
  std::vector<BoundBytes> bindings;
  std::vector<Bytes> copies;
  std::vector<std::function<void()>> commands;
};

Object* newLibrary(Arguments& in) {
  const std::string source = in.object<String>().text;
  const auto& options = in.object<CompileOptions>();
  demand(options.version == (2 << 16) + 3, "the language version is not 2.3");
  demand(options.isSafe && options.isPrecise, "fast math is on");
  const bool fails = settings["compileError"];
  *in.next<Object**>() = newError(fails ? 3 : 4, fails ? "error: expected ';'" : "warning: unused")->autorelease();
  if (fails) return nullptr;
  auto* library = new Object("MTLLibrary");
  library->on("newFunctionWithName:", [source](Arguments& in) {
    const std::string name = in.object<String>().text;
    return source.find("kernel void " + name + "(") == std::string::npos ? nullptr : new Function(source, name);
  });
  return library;
}

Object* newPipelineState(Arguments& in) {
  const auto& function = in.object<Function>();
  if (!settings["pipelineError"]) return new PipelineState(function);
  *in.next<Object**>() = newError(2, "too many registers")->autorelease();
  return nullptr;
}

Object* newDevice() {
  auto* device = new Object("MTLDevice");
  device->on("name", [](Arguments&) { return (new String("Stand-in GPU"))->autorelease(); });
  device->on("supportsFamily:", [](Arguments& in) { return in.next<long>() == 1007 && !settings["isIntel"]; });
  device->on("recommendedMaxWorkingSetSize", [](Arguments&) { return NSUInteger{3} << 32; });
  device->on("maxBufferLength", [](Arguments&) { return NSUInteger{1} << 33; });
  device->on("maxThreadgroupMemoryLength", [](Arguments&) { return 32768; });
  device->on("newLibraryWithSource:options:error:", newLibrary);
  device->on("newComputePipelineStateWithFunction:error:", newPipelineState);
  device->on("newBufferWithLength:options:", [](Arguments& in) {
    const auto length = in.next<NSUInteger>();
    demand(length > 0 && in.next<NSUInteger>() == 0, "a buffer has to be shared and tracked, and not empty");
    return settings["isOutOfMemory"] ? nullptr : new Buffer(length);
  });
  device->on("newCommandQueue", [](Arguments&) {
    auto* queue = new Object("MTLCommandQueue");
    queue->on("commandBuffer", [](Arguments&) { return (new CommandBuffer())->autorelease(); });
    return queue;
  });
  return device;
}

}  // namespace

void defineClasses() {
  (classes["NSString"] = new Object("Class"))->on("stringWithUTF8String:", [](Arguments& in) {
    return (new String(in.next<const char*>()))->autorelease();
  });
  (classes["MTLCompileOptions"] = new Object("Class"))->on("new", [](Arguments&) { return new CompileOptions(); });
}

#pragma GCC visibility push(default)
extern "C" {

Object* MTLCreateSystemDefaultDevice() {
  const std::lock_guard guard(lock);
  return settings["isHeadless"] || settings["hasNoGpu"] ? nullptr : newDevice();
}

Object* MTLCopyAllDevices() {
  const std::lock_guard guard(lock);
  auto* array = new Object("NSArray");
  if (!settings["hasNoGpu"]) array->kept.push_back(newDevice());
  array->on("firstObject", [array](Arguments&) { return array->kept.empty() ? nullptr : array->kept[0]; });
  return array;
}
}
#pragma GCC visibility pop

}  // namespace stand_in
