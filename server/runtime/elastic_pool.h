// Threads that start when there is work and end when there has been none for a while.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace kiln::runtime {

// Thread-safe. Tasks start in the order given, on the thread that has been idle the shortest time,
// so a light load keeps one thread and its thread-local state warm and lets the others end.
class ElasticPool {
 public:
  ElasticPool(int max_threads, std::chrono::milliseconds idle_limit)
      : max_threads_(max_threads), idle_limit_(idle_limit) {}
  // Runs the remaining tasks.
  ~ElasticPool();

  void Post(std::function<void()> task);
  // Lowers the limit for threads that start from now on.
  void Narrow(int max_threads);

 private:
  struct Worker {
    std::thread thread;
    std::condition_variable wake;
    bool ended = false;
  };
  void Work(Worker& self);

  int max_threads_;
  const std::chrono::milliseconds idle_limit_;
  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
  std::list<Worker> workers_;
  std::deque<Worker*> idle_;
  int running_ = 0;
  bool closing_ = false;
};

}  // namespace kiln::runtime
