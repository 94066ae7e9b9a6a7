// The engine as JavaScript sees it; src/native/addon.ts has the types. Every argument is checked here, and every
// operand against the bytes that its job may touch, so no call can reach outside its buffers.
#include <napi.h>

#include <cmath>
#include <system_error>
#include <unordered_map>
#include <utility>

#include "core/description.h"
#include "core/queue.h"

namespace warpweft {
namespace {

// Jobs live in numbered slots that JavaScript reuses, so none waits for a finalizer.
constexpr Index kSlots = 1024;
constexpr Index kMaxThreads = 1024;
// As in src/native/addon.ts.
constexpr int kUsualOperands = 7, kUsualScalars = 2;
constexpr std::size_t kMaxValues = 1 + 2 * kMaxOperands + kMaxScalars;

[[noreturn]] void fail(Napi::Env env, const char* code, const char* message) {
  Napi::Error error = Napi::Error::New(env, message);
  error.Set("code", code);
  throw error;
}

// Gives the core's exceptions their WarpweftError codes.
template <class Body>
auto translating(Napi::Env env, const Body& body) {
  try {
    return body();
  } catch (const std::invalid_argument& error) {
    fail(env, "INVALID_ARGUMENT", error.what());
  } catch (const std::length_error& error) {
    fail(env, "LIMIT_EXCEEDED", error.what());
  } catch (const std::bad_alloc&) {
    fail(env, "OUT_OF_MEMORY", "could not allocate scratch memory");
  } catch (const std::system_error&) {
    fail(env, "OUT_OF_MEMORY", "could not start a thread");
  }
}

Index toIndex(napi_env env, napi_value value, Index min, Index max) {
  double number = NAN;
  napi_get_value_double(env, value, &number);
  require(number >= static_cast<double>(min) && number <= static_cast<double>(max), "expected a number in range");
  return static_cast<Index>(number);
}

struct Bytes {
  std::byte* data;
  Index count;
};

// A view whose buffer was detached, or has shrunk past it, has no bytes.
Bytes toBytes(napi_env env, napi_value value) {
  void* data = nullptr;
  std::size_t count = 0;
  // A count of elements, which is never more than the bytes. Asking for their type too would double the cost.
  require(napi_get_typedarray_info(env, value, nullptr, &count, &data, nullptr, nullptr) == napi_ok,
          "expected a typed array");
  return {static_cast<std::byte*>(data), static_cast<Index>(count)};
}

std::byte* toOperand(napi_env env, napi_value memory, napi_value byteOffset, const Needs::Operand& need, Index length) {
  if (need.bytes == 0) return nullptr;
  void* data = nullptr;
  std::size_t count = 0;
  const Bytes bytes = napi_get_arraybuffer_info(env, memory, &data, &count) == napi_ok
                          ? Bytes{static_cast<std::byte*>(data), static_cast<Index>(count)}
                          : toBytes(env, memory);
  const Index offset = toIndex(env, byteOffset, 0, kMaxIndex);
  require(offset + need.bytes + (length - 1) * need.growthBytes <= bytes.count,
          "an operand's memory is too short: its ArrayBuffer was detached or resized");
  require((reinterpret_cast<std::uintptr_t>(bytes.data + offset) & (need.alignment - 1)) == 0,
          "an operand is misaligned");
  return bytes.data + offset;
}

// Shared by the functions of one opened engine, and by the hook that stops it before its environment's memory goes.
class Session {
 public:
  explicit Session(Napi::Env env) : env_(env), jobs_(kSlots) {}
  ~Session() { close(); }

  void open(const Napi::CallbackInfo& info) {
    require(info[0].IsString(), "expected the name of an instruction set");
    const int threads = static_cast<int>(toIndex(env_, info[1], 1, kMaxThreads));
    engine_ = std::make_unique<Engine>(info[0].As<Napi::String>(), threads);
    if (info[2].IsFunction()) {
      onReached_ = Napi::ThreadSafeFunction::New(env_, info[2].As<Napi::Function>(), "warpweft", 0, 1);
      onReached_.Unref(env_);
    }
    // Hooks run last to first, so this one stops the queue while its callback still exists.
    napi_add_env_cleanup_hook(env_, &closeHook, this);
    isHooked_ = true;
    if (onReached_) queue_ = std::make_unique<Queue>(*engine_, [this] { onReached_.NonBlockingCall(); });
  }

  void close() {
    if (!std::exchange(isHooked_, false)) return;
    napi_remove_env_cleanup_hook(env_, &closeHook, this);
    queue_.reset();
    if (onReached_) onReached_.Release();
    jobs_.clear();
    engine_.reset();
    handles_.clear();
  }

  Index weakHandle(Napi::Value target) {
    engine();
    require(target.IsObject(), "expected an object");
    handles_.emplace(++lastHandle_, Napi::Weak(target.As<Napi::Object>()));
    return lastHandle_;
  }

  Napi::Value deref(Index handle) const {
    const auto found = handles_.find(handle);
    const Napi::Object target = found == handles_.end() ? Napi::Object() : found->second.Value();
    return target.IsEmpty() ? env_.Undefined() : Napi::Value(env_, target);
  }

  void dropHandle(Index handle) { handles_.erase(handle); }

  Engine& engine() const {
    if (!engine_) fail(env_, "DISPOSED", "the engine is closed");
    return *engine_;
  }

  Queue& queue() const {
    engine();
    require(queue_ != nullptr, "the engine has no queue");
    return *queue_;
  }

  double load(const Napi::CallbackInfo& info) {
    require(info[1].IsTypedArray() && info[1].As<Napi::TypedArray>().TypedArrayType() == napi_float64_array,
            "expected a Float64Array");
    const Bytes words = toBytes(env_, info[1]);
    auto compiled = engine().decode(reinterpret_cast<const double*>(words.data), static_cast<std::size_t>(words.count));
    const Index workspaceBytes = Engine::workspaceBytes(*compiled);
    jobs_[toIndex(env_, info[0], 0, kSlots - 1)] = std::move(compiled);
    return static_cast<double>(workspaceBytes);
  }

  // (slot, then for each operand its bytes and a byte offset, then the scalars)
  void run(napi_callback_info info, napi_value* values) {
    Engine& runner = engine();
    const std::shared_ptr<const CompiledJob>& compiled = jobs_[toIndex(env_, *values++, 0, kSlots - 1)];
    require(compiled != nullptr, "the slot is empty");
    if (compiled->needs.operandCount > kUsualOperands || compiled->needs.scalarCount > kUsualScalars) {
      std::size_t count = kMaxValues;
      napi_get_cb_info(env_, info, &count, values - 1, nullptr, nullptr);
    }
    Arguments arguments;
    const Needs& needs = compiled->needs;
    const napi_value* scalars = values + 2 * std::max(needs.operandCount, kUsualOperands);
    for (int i = 0; i < needs.scalarCount; ++i) {
      require(napi_get_value_double(env_, scalars[i], &arguments.scalars[i]) == napi_ok, "expected a scalar");
    }
    const Index length = needs.lengthIn(arguments);
    for (int i = 0; i < needs.operandCount; ++i) {
      arguments.operands[i] = toOperand(env_, values[2 * i], values[2 * i + 1], needs.operands[i], length);
    }
    if (queue_) return queue_->submit(compiled, arguments);
    runner.run(*compiled, arguments);
  }

  // While a fence is watched, the process stays alive for it.
  bool watch(Index fence) {
    const bool isPending = queue().watch(fence);
    isPending ? onReached_.Ref(env_) : onReached_.Unref(env_);
    return isPending;
  }

 private:
  static void closeHook(void* session) { static_cast<Session*>(session)->close(); }

  Napi::Env env_;
  std::unique_ptr<Engine> engine_;
  std::vector<std::shared_ptr<const CompiledJob>> jobs_;
  Napi::ThreadSafeFunction onReached_;
  std::unique_ptr<Queue> queue_;
  std::unordered_map<Index, Napi::ObjectReference> handles_;
  Index lastHandle_ = 0;
  bool isHooked_ = false;
};

// The hot path. It takes its arguments in one call, where Napi::CallbackInfo would allocate for so many.
napi_value runJob(napi_env env, napi_callback_info info) {
  napi_value values[kMaxValues];
  std::size_t count = 1 + 2 * kUsualOperands + kUsualScalars;
  void* session = nullptr;
  napi_get_cb_info(env, info, &count, values, nullptr, &session);
  try {
    translating(env, [&] { static_cast<Session*>(session)->run(info, values); });
  } catch (const Napi::Error& error) {
    error.ThrowAsJavaScriptException();
  }
  return nullptr;
}

Napi::Function runFunction(Napi::Env env, const std::shared_ptr<Session>& session) {
  napi_value value = nullptr;
  if (napi_create_function(env, "run", NAPI_AUTO_LENGTH, &runJob, session.get(), &value) != napi_ok)
    throw Napi::Error::New(env);
  Napi::Function function(env, value);
  function.AddFinalizer([](Napi::Env, std::shared_ptr<Session>* owner) { delete owner; },
                        new std::shared_ptr<Session>(session));
  return function;
}

// Detaching frees the memory, which the C library may then keep. Its pages go back to the system either way.
void discard(Napi::Env env, Napi::Value view) {
  const Bytes bytes = toBytes(env, view);
  napi_value buffer = nullptr;
  napi_get_typedarray_info(env, view, nullptr, nullptr, nullptr, &buffer, nullptr);
  require(Napi::Value(env, buffer).IsArrayBuffer(), "expected memory that is not shared");
  discardPages(bytes.data, bytes.count);
  napi_detach_arraybuffer(env, buffer);
}

Napi::Value open(const Napi::CallbackInfo& arguments) {
  using Info = const Napi::CallbackInfo&;
  Napi::Env env = arguments.Env();
  const auto session = std::make_shared<Session>(env);
  translating(env, [&] { session->open(arguments); });

  Napi::Object engine = Napi::Object::New(env);
  const auto define = [&](const char* name, auto body) {
    engine.Set(
        name,
        Napi::Function::New(
            env, [session, body](Info info) { return translating(info.Env(), [&] { return body(*session, info); }); },
            name));
  };
  const auto number = [](Info info, auto value) { return Napi::Number::New(info.Env(), static_cast<double>(value)); };
  const auto index = [](Info info) { return toIndex(info.Env(), info[0], 0, kMaxIndex); };
  engine.Set("description", describe(session->engine().kernels()));
  engine.Set("run", runFunction(env, session));
  define("load", [=](Session& self, Info info) { return number(info, self.load(info)); });
  define("done", [=](Session& self, Info info) { return number(info, self.queue().done()); });
  define("takeFailure", [=](Session& self, Info info) { return number(info, self.queue().takeFailure()); });
  define("wait", [=](Session& self, Info info) { self.queue().wait(index(info)); });
  define("watch", [=](Session& self, Info info) { return Napi::Boolean::New(info.Env(), self.watch(index(info))); });
  define("weakHandle", [=](Session& self, Info info) { return number(info, self.weakHandle(info[0])); });
  define("deref", [=](Session& self, Info info) { return self.deref(index(info)); });
  define("dropHandle", [=](Session& self, Info info) { self.dropHandle(index(info)); });
  define("discard", [](Session&, Info info) { discard(info.Env(), info[0]); });
  define("close", [](Session& self, Info) {
    self.close();
    trimHeap();
  });
  return engine;
}

// Readies new memory, and gives the offset of its first cache line.
Napi::Value prepareMemory(const Napi::CallbackInfo& info) {
  const Bytes bytes = translating(info.Env(), [&] { return toBytes(info.Env(), info[0]); });
  adviseHugePages(bytes.data, bytes.count);
  return Napi::Number::New(info.Env(), static_cast<double>(paddingTo(bytes.data, kCacheLineBytes)));
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  Napi::Array isas = Napi::Array::New(env);
  for (const std::string& isa : availableIsas()) isas.Set(isas.Length(), isa);
  exports.Set("isas", isas);
  exports.Set("performanceCores", performanceCores());
  exports.Set("open", Napi::Function::New(env, open, "open"));
  exports.Set("prepareMemory", Napi::Function::New(env, prepareMemory, "prepareMemory"));
  return exports;
}

}  // namespace

NODE_API_MODULE(warpweft_cpu, initialize)

}  // namespace warpweft
