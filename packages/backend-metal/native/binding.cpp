// MetalSession of src/driver.ts, for JavaScript. Objects stay on this side and go by number, and every number, offset
// and length that comes back is checked.
#include <napi.h>

#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "commands.h"

namespace warpweft {
namespace {

using Call = Napi::CallbackInfo;

size_t countOf(Napi::Value value) {
  const double number = value.IsNumber() ? value.As<Napi::Number>().DoubleValue() : -1;
  if (number >= 0 && number < 0x1p53 && number == double(size_t(number))) return size_t(number);
  throw Failure("INVALID_ARGUMENT", "expected a whole number that is not negative");
}

Napi::Uint8Array bytesOf(Napi::Value value) {
  if (value.IsTypedArray() && value.As<Napi::TypedArray>().TypedArrayType() == napi_uint8_array) {
    return value.As<Napi::Uint8Array>();
  }
  throw Failure("INVALID_ARGUMENT", "expected a Uint8Array");
}

KernelSource kernelOf(Napi::Value value) {
  const auto kernel = value.As<Napi::Object>();
  return {kernel.Get("source").As<Napi::String>(), kernel.Get("functionName").As<Napi::String>(),
          countOf(kernel.Get("threads"))};
}

template <typename Item>
class Table {
 public:
  size_t add(Item item) { return items_.emplace(++last_, std::move(item)).first->first; }

  const Item& at(Napi::Value number) const {
    const auto found = items_.find(countOf(number));
    if (found == items_.end()) throw Failure("DISPOSED", "no object has the number " + std::to_string(countOf(number)));
    return found->second;
  }

  Item take(Napi::Value number) {
    Item item = at(number);
    items_.erase(countOf(number));
    return item;
  }

 private:
  std::unordered_map<size_t, Item> items_;
  size_t last_ = 0;
};

class Session : public Napi::ObjectWrap<Session> {
 public:
  static Napi::Function defineClass(Napi::Env env) {
    return DefineClass(env, "Session",
                       {
                           method<&Session::newBuffer>("newBuffer"),
                           method<&Session::releaseBuffer>("releaseBuffer"),
                           method<&Session::write>("write"),
                           method<&Session::read>("read"),
                           method<&Session::compile>("compile"),
                           method<&Session::compileAsync>("compileAsync"),
                           method<&Session::releasePipeline>("releasePipeline"),
                           method<&Session::dispatch>("dispatch"),
                           method<&Session::copy>("copy"),
                           method<&Session::clear>("clear"),
                           method<&Session::commit>("commit"),
                           method<&Session::hasEnded>("hasEnded"),
                           method<&Session::wait>("wait"),
                           method<&Session::waitAsync>("waitAsync"),
                           method<&Session::retire>("retire"),
                           method<&Session::close>("close"),
                       });
  }

  // new Session(libraries, makeError)
  explicit Session(const Call& call) : ObjectWrap(call), makeError_(Napi::Persistent(call[1].As<Napi::Function>())) {
    const auto given = call[0].As<Napi::Array>();
    std::vector<std::string> libraries;
    for (uint32_t index = 0; index < given.Length(); ++index) libraries.push_back(given.Get(index).As<Napi::String>());
    try {
      objc::load(libraries);
      const objc::AutoreleasePool pool;
      open_ = std::make_unique<Open>();
      call.This().As<Napi::Object>().Set("gpu", describe(open_->gpu));
    } catch (const Failure& failure) {
      throw errorOf(failure);
    }
  }

 private:
  // All that closing releases.
  struct Open {
    Gpu gpu;
    CommandStream commands{gpu};
    Table<Buffer> buffers;
    Table<Pipeline> pipelines;
    Table<objc::Reference> commandBuffers;
  };

  // Does some work on one of Node's threads. The work gives what is left to do on the main thread.
  class Task : public Napi::AsyncWorker {
   public:
    using Finish = std::function<Napi::Value()>;

    static Napi::Promise start(Session& session, std::function<Finish()> work) {
      auto* task = new Task(session, std::move(work));  // it deletes itself
      task->Queue();
      return task->deferred_.Promise();
    }

   private:
    Task(Session& session, std::function<Finish()> work)
        : AsyncWorker(session.Env()),
          session_(session),
          keepsSession_(Napi::Persistent(session.Value())),
          work_(std::move(work)),
          deferred_(session.Env()) {}

    void Execute() override {
      const objc::AutoreleasePool pool;
      try {
        finish_ = work_();
      } catch (const Failure& failure) {
        finish_ = [failure]() -> Napi::Value { throw failure; };
      }
      work_ = nullptr;
    }

    void OnOK() override {
      const objc::AutoreleasePool pool;
      try {
        deferred_.Resolve(std::exchange(finish_, nullptr)());
      } catch (const Failure& failure) {
        deferred_.Reject(session_.errorOf(failure).Value());
      }
    }

    void OnError(const Napi::Error& error) override {
      deferred_.Reject(session_.errorOf(Failure("OUT_OF_MEMORY", error.Message())).Value());
    }

    Session& session_;
    Napi::ObjectReference keepsSession_;
    std::function<Finish()> work_;
    Finish finish_;
    Napi::Promise::Deferred deferred_;
  };

  template <auto Method>
  static PropertyDescriptor method(const char* name) {
    return InstanceMethod<&Session::guarded<Method>>(name);
  }

  template <auto Method>
  Napi::Value guarded(const Call& call) {
    const objc::AutoreleasePool pool;
    try {
      if constexpr (std::is_void_v<decltype((this->*Method)(call))>) {
        (this->*Method)(call);
        return Env().Undefined();
      } else {
        return Napi::Value::From(Env(), (this->*Method)(call));
      }
    } catch (const Failure& failure) {
      throw errorOf(failure);
    }
  }

  Napi::Error errorOf(const Failure& failure) {
    return {Env(), makeError_.Call({Napi::String::New(Env(), failure.code), Napi::String::New(Env(), failure.what())})};
  }

  Napi::Object describe(const Gpu& gpu) {
    Napi::Object description = Napi::Object::New(Env());
    description["name"] = gpu.name();
    description["simulated"] = false;
    description["simdgroupMatrices"] = gpu.hasSimdgroupMatrices();
    description["maxBufferBytes"] = gpu.maxBufferBytes();
    description["workingSetBytes"] = gpu.workingSetBytes();
    description["maxThreadgroupBytes"] = gpu.maxThreadgroupBytes();
    return description;
  }

  Open& open() {
    if (!open_) throw Failure("DISPOSED", "the device is closed");
    return *open_;
  }

  Place placeOf(Napi::Value number, size_t offset, size_t bytes) {
    const Buffer& buffer = open().buffers.at(number);
    if (offset < buffer.bytes && bytes <= buffer.bytes - offset) return {buffer, offset};
    throw Failure("INVALID_ARGUMENT", std::to_string(bytes) + " bytes from byte " + std::to_string(offset) +
                                          " do not fit a buffer of " + std::to_string(buffer.bytes));
  }

  size_t newBuffer(const Call& call) { return open().buffers.add(open().gpu.newBuffer(countOf(call[0]))); }

  void releaseBuffer(const Call& call) { open().buffers.take(call[0]); }

  void write(const Call& call) {
    const Napi::Uint8Array bytes = bytesOf(call[2]);
    const auto [buffer, offset] = placeOf(call[0], countOf(call[1]), bytes.ByteLength());
    if (bytes.ByteLength() > 0) std::memcpy(buffer.contents + offset, bytes.Data(), bytes.ByteLength());
  }

  void read(const Call& call) {
    Napi::Uint8Array into = bytesOf(call[2]);
    const auto [buffer, offset] = placeOf(call[0], countOf(call[1]), into.ByteLength());
    if (into.ByteLength() > 0) std::memcpy(into.Data(), buffer.contents + offset, into.ByteLength());
  }

  size_t compile(const Call& call) { return open().pipelines.add(open().gpu.compile(kernelOf(call[0]))); }

  Napi::Promise compileAsync(const Call& call) {
    return Task::start(*this, [this, gpu = open().gpu, kernel = kernelOf(call[0])] {
      return
          [this, pipeline = gpu.compile(kernel)] { return Napi::Value::From(Env(), open().pipelines.add(pipeline)); };
    });
  }

  void releasePipeline(const Call& call) { open().pipelines.take(call[0]); }

  void dispatch(const Call& call) {
    const auto grid = call[1].As<Napi::Array>(), ranges = call[2].As<Napi::Array>();
    const mtl::Size size{countOf(grid.Get(0u)), countOf(grid.Get(1u)), countOf(grid.Get(2u))};
    std::vector<Place> operands;
    for (uint32_t first = 0, end = ranges.Length(); first < end; first += 3) {
      operands.push_back(placeOf(ranges.Get(first), countOf(ranges.Get(first + 1)), countOf(ranges.Get(first + 2))));
    }
    const Napi::Uint8Array arguments = bytesOf(call[3]);
    open().commands.dispatch(open().pipelines.at(call[0]), size, operands, arguments.Data(), arguments.ByteLength());
  }

  void copy(const Call& call) {
    const size_t bytes = countOf(call[4]);
    open().commands.copy(placeOf(call[0], countOf(call[1]), bytes), placeOf(call[2], countOf(call[3]), bytes), bytes);
  }

  void clear(const Call& call) { open().commands.clear(placeOf(call[0], 0, countOf(call[1])), countOf(call[1])); }

  size_t commit(const Call&) { return open().commandBuffers.add(open().commands.commit()); }

  bool hasEnded(const Call& call) { return warpweft::hasEnded(open().commandBuffers.at(call[0])); }

  void wait(const Call& call) { mtl::commandBuffer::waitUntilCompleted(open().commandBuffers.at(call[0])); }

  Napi::Promise waitAsync(const Call& call) {
    return Task::start(*this, [this, commandBuffer = open().commandBuffers.at(call[0])] {
      mtl::commandBuffer::waitUntilCompleted(commandBuffer);
      return [this] { return Env().Undefined(); };
    });
  }

  void retire(const Call& call) { checkOutcome(open().commandBuffers.take(call[0])); }

  void close(const Call&) { open_.reset(); }

  Napi::FunctionReference makeError_;
  std::unique_ptr<Open> open_;
};

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  exports["Session"] = Session::defineClass(env);
  return exports;
}

}  // namespace

NODE_API_MODULE(warpweft_metal, initialize)

}  // namespace warpweft
