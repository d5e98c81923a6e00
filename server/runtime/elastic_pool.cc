#include "server/runtime/elastic_pool.h"

#include <algorithm>
#include <utility>

namespace kiln::runtime {

ElasticPool::~ElasticPool() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  for (Worker& worker : workers_) worker.wake.notify_one();
  lock.unlock();
  for (Worker& worker : workers_) worker.thread.join();
}

void ElasticPool::Post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  if (!idle_.empty()) {
    idle_.back()->wake.notify_one();
    idle_.pop_back();
    return;
  }
  // While closing only a task can post, and its own thread takes the new one.
  if (running_ >= max_threads_ || closing_) return;
  workers_.remove_if([](Worker& worker) {
    if (worker.ended) worker.thread.join();
    return worker.ended;
  });
  ++running_;
  Worker& worker = workers_.emplace_back();
  worker.thread = std::thread([this, &worker] { Work(worker); });
}

void ElasticPool::Narrow(int max_threads) {
  const std::lock_guard lock(mutex_);
  max_threads_ = std::min(max_threads_, max_threads);
}

void ElasticPool::Work(Worker& self) {
  std::unique_lock lock(mutex_);
  while (true) {
    if (tasks_.empty()) {
      idle_.push_back(&self);
      const bool called = self.wake.wait_for(
          lock, idle_limit_, [&] { return closing_ || std::ranges::count(idle_, &self) == 0; });
      std::erase(idle_, &self);
      if (tasks_.empty() && (!called || closing_)) break;
      continue;
    }
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
  }
  --running_;
  self.ended = true;
}

}  // namespace kiln::runtime
