#include "queue.h"

#include <utility>

namespace warpweft {

Queue::Queue(Engine& engine, std::function<void()> onReached)
    : engine_(engine), onReached_(std::move(onReached)), thread_([this] { serve(); }) {}

Queue::~Queue() {
  {
    std::lock_guard<std::mutex> lock(mutex_);
    stopping_ = true;
  }
  engine_.cancel();
  submitted_.notify_one();
  thread_.join();
}

void Queue::submit(std::shared_ptr<const CompiledJob> compiled, const Arguments& arguments) {
  {
    std::lock_guard<std::mutex> lock(mutex_);
    entries_.push_back({std::move(compiled), arguments});
  }
  submitted_.notify_one();
}

void Queue::wait(Index fence) {
  std::unique_lock<std::mutex> lock(mutex_);
  finished_.wait(lock, [&] { return done_ >= fence || entries_.empty(); });
}

bool Queue::watch(Index fence) {
  std::lock_guard<std::mutex> lock(mutex_);
  watched_ = fence;
  return done_ < fence;
}

Index Queue::takeFailure() {
  std::lock_guard<std::mutex> lock(mutex_);
  return std::exchange(failed_, 0);
}

void Queue::serve() {
  std::unique_lock<std::mutex> lock(mutex_);
  while (true) {
    submitted_.wait(lock, [&] { return stopping_ || !entries_.empty(); });
    if (stopping_) return;
    const Entry& entry = entries_.front();  // It stays queued, and in place, while it runs.
    lock.unlock();
    bool hasFailed = false;
    try {
      engine_.run(*entry.compiled, entry.arguments);
    } catch (const std::bad_alloc&) {
      hasFailed = true;
    }
    lock.lock();
    entries_.pop_front();
    ++done_;
    if (hasFailed && failed_ == 0) failed_ = done_;
    finished_.notify_all();
    if (done_ == watched_ && !stopping_) onReached_();
  }
}

}  // namespace warpweft
