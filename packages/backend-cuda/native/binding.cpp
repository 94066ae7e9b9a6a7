// A context as JavaScript sees it; src/driver/addon.ts has the types. Kernels and markers go by number, so that none
// waits for a finalizer. Work on Node's thread pool shares ownership of all that it touches, so no order of calls can
// free anything under it.
#include <napi.h>

#include <functional>
#include <map>
#include <utility>

#include "arguments.h"
#include "context.h"

namespace warpweft {
namespace {

using Napi::CallbackInfo;
using Napi::Value;

// Runs `work` on the thread pool, and then settles a promise with what `finish` gives on the JavaScript thread.
class Background : public Napi::AsyncWorker {
 public:
  static Value run(Napi::Env env, std::function<void()> work, std::function<Value(Napi::Env)> finish) {
    auto* task = new Background(env, std::move(work), std::move(finish));  // It deletes itself.
    task->Queue();
    return task->deferred_.Promise();
  }

 private:
  Background(Napi::Env env, std::function<void()> work, std::function<Value(Napi::Env)> finish)
      : AsyncWorker(env, "warpweft:cuda"), deferred_(env), work_(std::move(work)), finish_(std::move(finish)) {}

  void Execute() override {
    try {
      work_();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  void OnOK() override {
    // What the two own is let go before JavaScript hears, and perhaps closes the session.
    work_ = nullptr;
    const auto finish = std::exchange(finish_, nullptr);
    if (failure_) return deferred_.Reject(toError(Env(), failure_).Value());
    deferred_.Resolve(finish(Env()));
  }

  Napi::Promise::Deferred deferred_;
  std::function<void()> work_;
  std::function<Value(Napi::Env)> finish_;
  std::exception_ptr failure_;
};

// Shared by the functions of one opened GPU. Garbage collection and the end of a thread release it as `close` does.
class Session : public std::enable_shared_from_this<Session> {
 public:
  void open(const std::string& libraryPath, std::size_t index) {
    gpu_ = std::make_shared<Gpu>(libraryPath, index);
    context_ = gpu_->enter([&] { return std::make_unique<Context>(gpu_); });
  }

  Value toObject(Napi::Env env) {
    Napi::Object object = Napi::Object::New(env);
    object.Set("properties", describe(env, gpu_->properties()));
    using Method = Value (Session::*)(const CallbackInfo&);
    const std::pair<const char*, Method> methods[] = {
        {"allocate", &Session::allocate}, {"free", &Session::free},
        {"zero", &Session::zero},         {"upload", &Session::upload},
        {"load", &Session::load},         {"loadSync", &Session::loadSync},
        {"launch", &Session::launch},     {"downloadSync", &Session::downloadSync},
        {"mark", &Session::mark},         {"startDownload", &Session::startDownload},
        {"wait", &Session::wait},         {"elapsed", &Session::elapsed},
        {"forget", &Session::forget},     {"close", &Session::close},
        {"unload", &Session::unload},     {"copy", &Session::copy},
    };
    for (const auto& [name, method] : methods) {
      const auto call = [self = shared_from_this(), method = method](const CallbackInfo& info) {
        try {
          require(self->context_ != nullptr, "the session is closed");
          return (self.get()->*method)(info);
        } catch (...) {
          throw toError(info.Env(), std::current_exception());
        }
      };
      object.Set(name, Napi::Function::New(env, call, name));
    }
    return object;
  }

 private:
  static Value describe(Napi::Env env, const Properties& properties) {
    Napi::Array capability = Napi::Array::New(env);
    capability.Set(0u, properties.major);
    capability.Set(1u, properties.minor);
    Napi::Object object = Napi::Object::New(env);
    object.Set("name", properties.name);
    object.Set("computeCapability", capability);
    object.Set("multiprocessors", properties.multiprocessors);
    object.Set("maxSharedBytesPerBlock", properties.maxSharedBytesPerBlock);
    object.Set("memoryBytes", static_cast<double>(properties.memoryBytes));
    return object;
  }

  template <class Body>
  Value perform(const CallbackInfo& info, const Body& body) {
    gpu_->enter(body);
    return info.Env().Undefined();
  }

  Value allocate(const CallbackInfo& info) {
    const uint64_t address = gpu_->enter([&] { return context_->allocate(toSize(info[0])); });
    return Napi::BigInt::New(info.Env(), address);
  }

  Value free(const CallbackInfo& info) {
    gpu_->deferringFailure([&] { gpu_->enter([&] { context_->free(toAddress(info[0])); }); });
    return info.Env().Undefined();
  }

  Value zero(const CallbackInfo& info) {
    return perform(info, [&] { context_->zero(toAddress(info[0]), toSize(info[1])); });
  }

  Value copy(const CallbackInfo& info) {
    return perform(info, [&] { context_->copy(toAddress(info[0]), toAddress(info[1]), toSize(info[2])); });
  }

  Value upload(const CallbackInfo& info) {
    const Bytes source = toBytes(info[1]);
    return perform(info, [&] { context_->upload(toAddress(info[0]), source.data, source.count); });
  }

  Value downloadSync(const CallbackInfo& info) {
    const Bytes target = toBytes(info[1]);
    return perform(info, [&] { context_->download(toAddress(info[0]), target.data, target.count); });
  }

  Value load(const CallbackInfo& info) {
    const auto kernel = std::make_shared<Kernel>();
    return Background::run(
        info.Env(), [kernel, gpu = gpu_, image = toImage(info[0])] { *kernel = loadKernel(*gpu, image); },
        [kernel, self = shared_from_this()](Napi::Env env) { return self->keep(env, std::move(*kernel)); });
  }

  Value loadSync(const CallbackInfo& info) {
    const std::shared_ptr<Gpu> gpu = gpu_;  // Reading the image can run JavaScript.
    return keep(info.Env(), loadKernel(*gpu, toImage(info[0])));
  }

  Value launch(const CallbackInfo& info) {
    const Kernel& kernel = kernelOf(info[0]);
    const Bytes parameters = toBytes(info[4]);
    require(parameters.count == kernel.image.parameterBytes, "the parameters have the wrong length");
    const std::array<unsigned, 3> grid{toUnsigned(info[1]), toUnsigned(info[2]), toUnsigned(info[3])};
    return perform(info, [&] { context_->launch(kernel, grid, parameters.data); });
  }

  Value unload(const CallbackInfo& info) {
    kernelOf(info[0]);
    gpu_->deferringFailure([&] { gpu_->enter([&] { context_->synchronize(); }); });
    kernels_.erase(toSize(info[0]));
    return info.Env().Undefined();
  }

  Value mark(const CallbackInfo& info) {
    return keep(info.Env(), gpu_->enter([&] { return context_->mark(info[0].ToBoolean()); }));
  }

  Value startDownload(const CallbackInfo& info) {
    return keep(info.Env(), gpu_->enter([&] { return context_->startDownload(toAddress(info[0]), toSize(info[1])); }));
  }

  Value wait(const CallbackInfo& info) {
    const Marker& marker = markerOf(info[0]);
    const Bytes target = toBytes(info[1]);
    require(target.count == marker.count, "the target has the wrong length");
    const auto held = std::make_shared<Napi::ObjectReference>(Napi::Persistent(info[1].As<Napi::Object>()));
    return Background::run(
        info.Env(), [gpu = gpu_, marker, target] { waitFor(*gpu, marker, target.data); },
        [held](Napi::Env env) { return env.Undefined(); });
  }

  Value elapsed(const CallbackInfo& info) {
    float milliseconds = 0;
    const Marker &start = markerOf(info[0]), &end = markerOf(info[1]);
    gpu_->enter([&] { gpu_->api.eventElapsedTime(&milliseconds, start.event.get(), end.event.get()); });
    return Napi::Number::New(info.Env(), milliseconds);
  }

  Value forget(const CallbackInfo& info) {
    context_->recycle(std::move(markerOf(info[0])));
    markers_.erase(toSize(info[0]));
    return info.Env().Undefined();
  }

  Value close(const CallbackInfo& info) {
    context_.reset();
    markers_.clear();
    kernels_.clear();
    const std::shared_ptr<Gpu> gpu = std::move(gpu_);
    if (gpu.use_count() == 1) gpu->release();
    gpu->throwDeferredFailure();
    return info.Env().Undefined();
  }

  Value keep(Napi::Env env, Kernel kernel) {
    kernels_.emplace(++lastKernel_, std::move(kernel));
    return Napi::Number::New(env, static_cast<double>(lastKernel_));
  }

  Value keep(Napi::Env env, Marker marker) {
    markers_.emplace(++lastMarker_, std::move(marker));
    return Napi::Number::New(env, static_cast<double>(lastMarker_));
  }

  const Kernel& kernelOf(const Value& number) const {
    const auto found = kernels_.find(toSize(number));
    require(found != kernels_.end(), "no such kernel");
    return found->second;
  }

  Marker& markerOf(const Value& number) {
    const auto found = markers_.find(toSize(number));
    require(found != markers_.end(), "no such marker");
    return found->second;
  }

  std::shared_ptr<Gpu> gpu_;
  std::map<std::size_t, Kernel> kernels_;
  std::map<std::size_t, Marker> markers_;
  std::size_t lastKernel_ = 0, lastMarker_ = 0;
  // Last, and so destroyed first: it waits for the queued work that uses the others.
  std::unique_ptr<Context> context_;
};

// In the background, since the driver can take seconds to start.
Value open(const CallbackInfo& info) {
  try {
    const auto session = std::make_shared<Session>();
    return Background::run(
        info.Env(), [session, path = toString(info[0]), index = toSize(info[1])] { session->open(path, index); },
        [session](Napi::Env env) { return session->toObject(env); });
  } catch (...) {
    throw toError(info.Env(), std::current_exception());
  }
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  exports.Set("open", Napi::Function::New(env, open, "open"));
  return exports;
}

}  // namespace

NODE_API_MODULE(warpweft_cuda, initialize)

}  // namespace warpweft
