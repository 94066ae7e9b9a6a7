#include "engine.h"

#include <cstring>
#include <iterator>

#include "processor.h"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace warpweft {
namespace {

constexpr Index kHugePageBytes = 2 << 20;

// In the order of JOB_KINDS in src/native/encode.ts.
constexpr decltype(&decodeMap) kDecoders[] = {
    &decodeMap, &decodeGemm, &decodePack, &decodeWinograd, &decodeWinogradWeights, &decodeDepthwise, &decodeStencil};

}  // namespace

Index paddingTo(const std::byte* address, Index alignment) {
  return static_cast<Index>((0 - reinterpret_cast<std::uintptr_t>(address)) % static_cast<std::uintptr_t>(alignment));
}

void adviseHugePages([[maybe_unused]] std::byte* memory, [[maybe_unused]] Index bytes) {
#ifdef __linux__
  const Index skipped = paddingTo(memory, kHugePageBytes);
  const Index pages = (bytes - skipped) / kHugePageBytes;
  if (pages > 0) madvise(memory + skipped, static_cast<std::size_t>(pages * kHugePageBytes), MADV_HUGEPAGE);
#endif
}

void discardPages([[maybe_unused]] std::byte* memory, [[maybe_unused]] Index bytes) {
#ifdef __linux__
  const Index pageBytes = sysconf(_SC_PAGESIZE);
  const Index skipped = paddingTo(memory, pageBytes);
  const Index pages = (bytes - skipped) / pageBytes;
  if (pages > 0) madvise(memory + skipped, static_cast<std::size_t>(pages * pageBytes), MADV_DONTNEED);
#endif
}

void trimHeap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// A block that is meant to fill the second-level cache does so evenly only if it is contiguous in physical memory.
std::byte* Engine::Arena::atLeast(Index bytes) {
  if (bytes <= bytes_) return aligned_;
  const Index alignment = bytes > kReserveBytes ? kHugePageBytes : kCacheLineBytes;
  const Index size = roundUp(bytes, alignment);
  memory_.reset(new std::byte[static_cast<std::size_t>(size + alignment)]);
  aligned_ = memory_.get() + paddingTo(memory_.get(), alignment);
  bytes_ = size;
  adviseHugePages(aligned_, size);
  std::memset(aligned_, 0, static_cast<std::size_t>(size));  // Kernels compute on the lanes past a row's end.
  return aligned_;
}

Engine::Engine(const std::string& isa, int threads)
    : kernels_(kernelsFor(isa)), arenas_(threads), scratch_(threads), pool_(threads) {}

std::shared_ptr<const CompiledJob> Engine::decode(const double* words, std::size_t count) const {
  Decoder decoder(words, count, *kernels_);
  const auto decodeJob = kDecoders[decoder.below(static_cast<int>(std::size(kDecoders)))];
  const int threads = static_cast<int>(decoder.integer(1, pool_.size()));
  std::unique_ptr<Job> job = decodeJob(decoder);
  require(decoder.isAtEnd(), "the job has words to spare");
  return std::make_shared<CompiledJob>(CompiledJob{std::move(job), threads, decoder.scratch.bytes(), decoder.needs});
}

Index Engine::workspaceBytes(const CompiledJob& program) {
  return (program.scratchBytes > kReserveBytes ? program.threads * program.scratchBytes : 0) +
         program.job->sharedBytes();
}

void Engine::run(const CompiledJob& program, const Arguments& operands) {
  const Index bytes = std::max(program.scratchBytes, kReserveBytes);
  for (int thread = 0; thread < program.threads; ++thread) scratch_[thread] = arenas_[thread].atLeast(bytes);
  program.job->run(operands, {pool_, program.threads, scratch_.data(), shared_.atLeast(program.job->sharedBytes())});
}

}  // namespace warpweft
