// Persistent workers that share the tasks of one job with the calling thread, and sleep when there are none.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "basics.h"

namespace warpweft {

class ThreadPool {
 public:
  // The caller counts as thread 0. The others start when a job first wants them.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const { return size_; }

  // Calls body(task, thread) for each task below `tasks`, on up to `threads` threads, and waits. The body must not
  // throw. Each thread takes its own run of tasks in order, which keeps caches warm, and then helps with the others'
  // runs.
  template <class Body>
  void run(Index tasks, int threads, const Body& body) {
    if (threads == 1 || tasks == 1) {
      for (Index task = 0; task < tasks && !isCancelled(); ++task) body(task, 0);
      return;
    }
    share(tasks, threads, &body,
          [](const void* context, Index task, int thread) { (*static_cast<const Body*>(context))(task, thread); });
  }

  // From now on, tasks that have not started are dropped.
  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  bool isCancelled() const { return cancelled_.load(std::memory_order_relaxed); }

 private:
  using Call = void (*)(const void* context, Index task, int thread);

  struct Work {
    const void* context;
    Call call;  // null tells the worker to end
    int threads;
    int callersProcessor;
  };

  enum class State { idle, called, working };

  // A worker learns all that it needs from one cache line.
  struct alignas(2 * kCacheLineBytes) Worker {
    std::atomic<State> state{State::idle};
    std::atomic<bool> isAsleep{false};
    Work work{};
    std::atomic<Index> nextTask{0};
    Index endTask = 0;
    std::mutex mutex;
    std::condition_variable wake;
    std::thread thread;
  };

  void share(Index tasks, int threads, const void* context, Call call);
  void summon(int thread);
  void join(Worker& worker);
  void serve(int thread);
  void awaitCall(Worker& worker);
  void drain(const Work& work, int thread);

  const int size_;
  const bool isCrowded_;  // more threads than processors: one that spins keeps another from working
  const std::unique_ptr<Worker[]> workers_;
  std::atomic<bool> cancelled_{false};
};

}  // namespace warpweft
