// One OpenCL device with its own context, memory, live programs and tuning.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/device_spec.h"
#include "kernels/core/recipe.h"
#include "server/cache/single_flight_lru.h"
#include "server/runtime/executable.h"
#include "server/runtime/kernel_store.h"
#include "server/runtime/memory_pool.h"
#include "server/runtime/options.h"
#include "server/runtime/queue.h"

namespace kiln::runtime {

// Thread-safe. It must outlive the queues, blocks and executables that come from it.
class Device {
 public:
  struct Hooks {
    std::function<void(const std::string& reason)> on_lost;
    // Should let go of whatever memory can be made again.
    std::function<void()> on_memory_shortage;
  };

  // The devices that the options select, with their capabilities proven.
  static absl::StatusOr<std::vector<std::unique_ptr<Device>>> OpenAll(const Options& options,
                                                                      KernelStore& store,
                                                                      const Hooks& hooks);
  ~Device();

  const DeviceSpec& spec() const { return spec_; }
  const Context& context() const { return *context_; }
  MemoryPool& pool() { return pool_; }
  // Whether kernels were seen to work on a mapped Queue::Mailbox.
  bool shares_mailboxes() const { return shares_mailboxes_; }

  absl::StatusOr<std::shared_ptr<Block>> Take(int64_t bytes);
  // These two block.
  absl::StatusOr<std::shared_ptr<Block>> TakeZeroed(int64_t bytes);
  absl::StatusOr<std::shared_ptr<const Executable>> Bake(Recipe recipe);

  // Transfers to and from the memory are direct while the result lives. `owner` is held until the
  // driver has let go. Null where the driver offers no such thing.
  std::shared_ptr<const void> Pin(std::span<std::byte> memory, std::shared_ptr<const void> owner);

  std::shared_ptr<const Tuning> tuning() const;
  absl::Status Retune(const std::string& key, const std::string& variant);
  // Later plans take their programs and tuning from the store again.
  void Forget();

  // `failure` if the device still works; otherwise it reports the loss and gives UNAVAILABLE.
  absl::Status Diagnose(absl::Status failure);

  // Gives `use` a queue of its own, for long work such as tuning. Callers take turns.
  absl::Status WithSpareQueue(const std::function<absl::Status(Queue&)>& use);

 private:
  friend class Queue;
  Device(std::unique_ptr<Context> context, DeviceSpec spec, KernelStore& store, Hooks hooks);
  absl::Status Start(const Options& options);
  absl::StatusOr<std::shared_ptr<Program>> ProgramOf(const Kernel& kernel);
  absl::StatusOr<std::shared_ptr<Block>> BlockOf(const Table& table);
  // Takes a block, and waits for the commands that `fill` issues.
  absl::StatusOr<std::shared_ptr<Block>> TakeFilled(
      int64_t bytes, const std::function<absl::Status(Queue&, const Block&)>& fill);

  const std::unique_ptr<Context> context_;
  DeviceSpec spec_;
  KernelStore& store_;
  const Hooks hooks_;
  MemoryPool pool_;
  // These hold nothing alive: executables do.
  cache::SingleFlightLru<std::string, Program> programs_{0};
  cache::SingleFlightLru<std::string, Block> tables_{0};
  bool shares_mailboxes_ = false;
  std::atomic<int> queues_made_ = 0;

  std::mutex fill_mutex_;
  std::unique_ptr<Queue> fill_queue_;
  std::mutex spare_mutex_;
  std::unique_ptr<Queue> spare_queue_;
  mutable std::mutex tuning_mutex_;
  std::shared_ptr<const Tuning> tuning_;
};

}  // namespace kiln::runtime
