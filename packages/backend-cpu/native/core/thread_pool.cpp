#include "thread_pool.h"

#include <algorithm>
#include <chrono>

#if defined(_MSC_VER)
#include <intrin.h>
#elif defined(__linux__)
#include <sched.h>
#endif

namespace warpweft {
namespace {

// Waking a thread takes some tens of microseconds, so between the layers of a model it is better to stay up.
constexpr std::chrono::microseconds kSpinTime{300};
constexpr int kPausesPerYield = 64;

void pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#elif defined(_M_X64)
  _mm_pause();
#elif defined(_M_ARM64)
  __yield();
#endif
}

#ifdef __linux__

int currentProcessor() { return sched_getcpu(); }

int processorCount() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

// Linux likes to wake a thread where its waker runs, and can take many milliseconds to part the two, which meanwhile
// run at half speed. This moves the calling thread elsewhere, and then leaves it free again.
void leaveProcessor(int processor) {
  cpu_set_t allowed;
  if (processor < 0 || sched_getcpu() != processor || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(processor, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

#else

int currentProcessor() { return -1; }
int processorCount() { return static_cast<int>(std::thread::hardware_concurrency()); }
void leaveProcessor(int) {}

#endif

template <class Condition>
bool spinBriefly(const Condition& isMet) {
  for (int i = 0; i < kPausesPerYield; ++i) {
    if (isMet()) return true;
    pause();
  }
  return false;
}

template <class Condition>
bool spinFor(std::chrono::microseconds duration, const Condition& isMet) {
  const auto deadline = std::chrono::steady_clock::now() + duration;
  while (!spinBriefly(isMet)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

}  // namespace

ThreadPool::ThreadPool(int threads)
    : size_(threads), isCrowded_(threads > processorCount()), workers_(new Worker[threads]) {}

ThreadPool::~ThreadPool() {
  for (int thread = 1; thread < size_; ++thread) {
    if (!workers_[thread].thread.joinable()) continue;
    workers_[thread].work = {};
    summon(thread);
    workers_[thread].thread.join();
  }
}

void ThreadPool::share(Index tasks, int threads, const void* context, Call call) {
  const Work work{context, call, static_cast<int>(std::min<Index>(threads, tasks)), currentProcessor()};
  for (int thread = 0; thread < work.threads; ++thread) {
    Worker& worker = workers_[thread];
    worker.work = work;
    worker.nextTask.store(tasks * thread / work.threads, std::memory_order_relaxed);
    worker.endTask = tasks * (thread + 1) / work.threads;
  }
  for (int thread = 1; thread < work.threads; ++thread) summon(thread);
  drain(work, 0);
  for (int thread = 1; thread < work.threads; ++thread) join(workers_[thread]);
}

void ThreadPool::summon(int thread) {
  Worker& worker = workers_[thread];
  worker.state = State::called;
  if (worker.isAsleep) {
    { std::lock_guard<std::mutex> untilItWaits(worker.mutex); }
    worker.wake.notify_one();
  } else if (!worker.thread.joinable()) {
    try {
      worker.thread = std::thread([this, thread] { serve(thread); });
    } catch (const std::exception&) {
      // The system has no thread to give. The others take this one's tasks.
    }
  }
}

// Waits for a worker only if it has started. One that is still waking up finds the call withdrawn.
void ThreadPool::join(Worker& worker) {
  State called = State::called;
  if (worker.state == called && worker.state.compare_exchange_strong(called, State::idle)) return;
  const auto isIdle = [&] { return worker.state == State::idle; };
  if (isIdle() || (!isCrowded_ && spinFor(kSpinTime, isIdle))) return;
  while (!spinBriefly(isIdle)) std::this_thread::yield();
}

void ThreadPool::serve(int thread) {
  Worker& worker = workers_[thread];
  while (true) {
    awaitCall(worker);
    State called = State::called;
    if (!worker.state.compare_exchange_strong(called, State::working)) continue;
    const Work work = worker.work;
    if (!work.call) return;
    if (!isCrowded_) leaveProcessor(work.callersProcessor);
    drain(work, thread);
    worker.state.store(State::idle, std::memory_order_release);
  }
}

void ThreadPool::awaitCall(Worker& worker) {
  const auto isCalled = [&] { return worker.state == State::called; };
  if (!isCrowded_ && spinFor(kSpinTime, isCalled)) return;
  std::unique_lock<std::mutex> lock(worker.mutex);
  worker.isAsleep = true;
  // Woken too late for one call, it goes back to spinning, and so is in time for the next.
  if (!isCalled()) worker.wake.wait(lock);
  worker.isAsleep = false;
}

void ThreadPool::drain(const Work& work, int thread) {
  for (int turn = 0; turn < work.threads; ++turn) {
    Worker& worker = workers_[(thread + turn) % work.threads];
    while (worker.nextTask.load(std::memory_order_relaxed) < worker.endTask && !isCancelled()) {
      const Index task = worker.nextTask.fetch_add(1, std::memory_order_relaxed);
      if (task < worker.endTask) work.call(work.context, task, thread);
    }
  }
}

}  // namespace warpweft
