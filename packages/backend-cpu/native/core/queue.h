// Runs an engine's jobs in order on a thread of its own, for a device that works in the background.
#pragma once

#include <deque>
#include <functional>

#include "engine.h"

namespace warpweft {

class Queue {
 public:
  // `onReached` is called on the queue's thread when the fence given to `watch` is done.
  Queue(Engine& engine, std::function<void()> onReached);
  // Drops what is queued, and returns once no thread touches an operand.
  ~Queue();

  // Fence n is reached once the first n jobs are done. The operands must stay valid until theirs is.
  void submit(std::shared_ptr<const CompiledJob> compiled, const Arguments& arguments);
  Index done() const { return done_; }
  void wait(Index fence);
  // Replaces the fence being watched. False if it is done already, and then nothing is called.
  bool watch(Index fence);
  // The first fence since the last call whose scratch memory could not be had, or 0.
  Index takeFailure();

 private:
  struct Entry {
    std::shared_ptr<const CompiledJob> compiled;
    Arguments arguments;
  };

  void serve();

  Engine& engine_;
  const std::function<void()> onReached_;
  std::mutex mutex_;
  std::condition_variable submitted_, finished_;
  std::deque<Entry> entries_;
  std::atomic<Index> done_{0};
  Index watched_ = 0, failed_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace warpweft
