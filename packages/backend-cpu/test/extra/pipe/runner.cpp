// The native core as a program, for the sanitizers and emulators that cannot host Node. addon.ts is the other side.
//
// A message is a length and then that many bytes. A request is a message of doubles, [command, ...], and then those
// that its command takes. A reply is an error code, which is empty for success, and then the results or the reason.
//
// Every operand and all scratch memory is a block of exactly the size that its job asked for, so that
// AddressSanitizer sees the first byte too many.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#include "../../../native/core/description.h"
#include "../../../native/core/queue.h"

namespace warpweft {

// A build links only the instruction sets that it tests.
__attribute__((weak)) void addAvx2Kernels(KernelSet&) {}
__attribute__((weak)) void addAvx2QuantizedKernels(KernelSet&) {}
__attribute__((weak)) void addAvxVnniKernels(KernelSet&) {}
__attribute__((weak)) void addAvx512Kernels(KernelSet&) {}
__attribute__((weak)) void addAvx512VnniKernels(KernelSet&) {}
__attribute__((weak)) void addAvx512Bf16Kernels(KernelSet&) {}

namespace {

// In the order of COMMANDS in addon.ts.
enum class Command { isas, open, load, run, abandon };

// Uninitialised, and with not a byte to spare.
struct Bytes {
  explicit Bytes(std::size_t size) : count(size), data(new std::byte[size]) {}

  const double* words() const { return reinterpret_cast<const double*>(data.get()); }

  std::size_t count;
  std::unique_ptr<std::byte[]> data;
};

Bytes receive() {
  double count = 0;
  if (std::fread(&count, sizeof count, 1, stdin) != 1) std::abort();
  Bytes message(static_cast<std::size_t>(count));
  if (std::fread(message.data.get(), 1, message.count, stdin) != message.count) std::abort();
  return message;
}

void send(const void* data, std::size_t size) {
  const double count = static_cast<double>(size);
  std::fwrite(&count, sizeof count, 1, stdout);
  std::fwrite(data, 1, size, stdout);
}

void send(const std::string& text) { send(text.data(), text.size()); }

void succeed() { send(""); }

void fail(const char* code, const std::exception& error) {
  send(code);
  send(error.what());
}

// The numbers of a request, in turn.
struct Reader {
  const double* next;

  double real() { return *next++; }
  Index integer() { return static_cast<Index>(real()); }
};

class Runner {
 public:
  void serve(Reader request) {
    switch (static_cast<Command>(request.integer())) {
      case Command::isas:
        return listIsas();
      case Command::open:
        return open(request);
      case Command::load:
        return load(request);
      case Command::run:
        return run(request);
      case Command::abandon:
        return abandon(request);
    }
  }

 private:
  struct Launch {
    std::shared_ptr<const CompiledJob> compiled;
    std::vector<Bytes> blocks;
    Arguments arguments;
  };

  void listIsas() {
    std::string names;
    for (const std::string& isa : availableIsas()) names += isa + ' ';
    succeed();
    send(names);
  }

  // [threads, isQueued], isa → description
  void open(Reader& request) {
    const Bytes isa = receive();
    const int threads = static_cast<int>(request.integer());
    engine_ = std::make_unique<Engine>(std::string(reinterpret_cast<char*>(isa.data.get()), isa.count), threads);
    pool_ = std::make_unique<ThreadPool>(threads);
    if (request.integer() != 0) queue_ = std::make_unique<Queue>(*engine_, [] {});
    succeed();
    send(describe(engine_->kernels()));
  }

  // [slot], job → [workspace, the length's place, the bytes that each operand needs and their growth]
  void load(Reader& request) {
    const Bytes job = receive();
    const auto compiled = engine_->decode(job.words(), job.count / sizeof(double));
    jobs_[request.integer()] = compiled;
    std::vector<double> sizes{static_cast<double>(Engine::workspaceBytes(*compiled))};
    const Needs& needs = compiled->needs;
    sizes.push_back(needs.lengthArgument);
    for (int i = 0; i < needs.operandCount; ++i) {
      for (Index bytes : {needs.operands[i].bytes, needs.operands[i].growthBytes})
        sizes.push_back(static_cast<double>(bytes));
    }
    succeed();
    send(sizes.data(), sizes.size() * sizeof(double));
  }

  // [slot, block count, each operand's block or -1, scalar count, scalars], blocks
  Launch receiveCall(Reader& request) {
    Launch call{jobs_.at(request.integer()), {}, {}};
    for (Index count = request.integer(); count > 0; --count) call.blocks.push_back(receive());
    for (int i = 0; i < call.compiled->needs.operandCount; ++i) {
      if (const Index block = request.integer(); block >= 0)
        call.arguments.operands[i] = call.blocks.at(block).data.get();
    }
    const Index scalars = request.integer();
    require(scalars >= call.compiled->needs.scalarCount, "expected a scalar");
    for (int i = 0; i < call.compiled->needs.scalarCount; ++i) call.arguments.scalars[i] = request.real();
    call.compiled->needs.lengthIn(call.arguments);
    return call;
  }

  // a call → its blocks
  void run(Reader& request) {
    const Launch call = receiveCall(request);
    queue_ ? runQueued(call) : runOnExactScratch(call);
    succeed();
    for (const Bytes& block : call.blocks) send(block.data.get(), block.count);
  }

  void runQueued(const Launch& call) {
    queue_->submit(call.compiled, call.arguments);
    queue_->watch(++issued_);
    queue_->wait(issued_);
    if (queue_->takeFailure() != 0) throw std::bad_alloc();
  }

  // The scratch memory is full of NaN, as an earlier job may leave it.
  void runOnExactScratch(const Launch& call) {
    const CompiledJob& compiled = *call.compiled;
    std::vector<Bytes> blocks;
    const auto reserve = [&](Index count) {
      const Bytes& block = blocks.emplace_back(static_cast<std::size_t>(count));
      return static_cast<std::byte*>(std::memset(block.data.get(), 0xff, block.count));
    };
    std::vector<std::byte*> scratch(compiled.threads);
    for (std::byte*& own : scratch) own = reserve(compiled.scratchBytes);
    compiled.job->run(call.arguments, {*pool_, compiled.threads, scratch.data(), reserve(compiled.job->sharedBytes())});
  }

  // Queues a call many times, and ends the queue under it. Its operands are freed at once.
  void abandon(Reader& request) {
    constexpr int kRuns = 100;
    const Launch call = receiveCall(request);
    for (int i = 0; i < kRuns; ++i) queue_->submit(call.compiled, call.arguments);
    queue_->watch(issued_ + 2);
    queue_->wait(issued_ + 1);
    queue_.reset();
    succeed();
  }

  std::unique_ptr<Engine> engine_;
  std::unique_ptr<ThreadPool> pool_;
  std::map<Index, std::shared_ptr<const CompiledJob>> jobs_;
  std::unique_ptr<Queue> queue_;
  Index issued_ = 0;
};

}  // namespace
}  // namespace warpweft

int main() {
  using namespace warpweft;
  for (Runner runner; std::ungetc(std::getc(stdin), stdin) != EOF; std::fflush(stdout)) {
    const Bytes request = receive();
    try {
      runner.serve({request.words()});
    } catch (const std::invalid_argument& error) {
      fail("INVALID_ARGUMENT", error);
    } catch (const std::length_error& error) {
      fail("LIMIT_EXCEEDED", error);
    }
  }
}
