#include "engine.h"

#include <cstring>
#include <utility>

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

// Filled while the addon loads.
std::vector<std::pair<Name, DecodeJob>>& jobKinds() {
  static std::vector<std::pair<Name, DecodeJob>> kinds;
  return kinds;
}

}  // namespace

void addJobKind(Name kind, DecodeJob decode) { jobKinds().emplace_back(kind, decode); }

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
  require(count >= 2, "the job is empty");
  const Field fields(words, words + count, "job"), kind = fields["kind"];
  const auto found =
      std::find_if(jobKinds().begin(), jobKinds().end(), [&](const auto& row) { return kind.is(row.first); });
  require(found != jobKinds().end(), "there is no such kind of job");
  const int threads = static_cast<int>(fields["threads"].integer(1, pool_.size()));
  Decoder decoder{*kernels_};
  std::unique_ptr<Job> job = found->second(decoder, fields);
  return std::make_shared<CompiledJob>(CompiledJob{std::move(job), threads, decoder.scratch.bytes(), decoder.needs});
}

Index Engine::workspaceBytes(const CompiledJob& compiled) {
  return (compiled.scratchBytes > kReserveBytes ? compiled.threads * compiled.scratchBytes : 0) +
         compiled.job->sharedBytes();
}

void Engine::run(const CompiledJob& compiled, const Arguments& arguments) {
  const Index bytes = std::max(compiled.scratchBytes, kReserveBytes);
  for (int thread = 0; thread < compiled.threads; ++thread) scratch_[thread] = arenas_[thread].atLeast(bytes);
  compiled.job->run(arguments,
                    {pool_, compiled.threads, scratch_.data(), shared_.atLeast(compiled.job->sharedBytes())});
}

}  // namespace warpweft
