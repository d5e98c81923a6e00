#include "server/runtime/device.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>

#include "server/cache/digest.h"
#include "server/runtime/discovery.h"
#include "server/runtime/opencl.h"
#include "server/runtime/self_checks.h"

namespace kiln::runtime {
namespace {

// A loaded program takes more than its binary: code on the device, and the driver's bookkeeping.
constexpr int64_t kProgramOverheadBytes = int64_t{256} * 1024;

absl::StatusOr<DeviceSpec> SpecOf(const Context& context, const Options& options,
                                  Compiler& compiler) {
  cl_int code = CL_SUCCESS;
  const cl::CommandQueue queue(context.context, context.device, 0, &code);
  KILN_RETURN_IF_ERROR(ToStatus(code, "creating a queue"));
  DeviceSpec spec = ReportedSpec(queue);
  compiler.MakeRoomOn(spec);
  spec.family = options.family.value_or(spec.family);
  spec.global_bytes = std::min(spec.global_bytes, options.device_bytes.value_or(spec.global_bytes));
  spec.max_allocation_bytes = std::min(spec.max_allocation_bytes, spec.global_bytes) / 256 * 256;
  return spec;
}

int64_t HostBytesOf(const Recipe& recipe) {
  size_t bytes = sizeof(Executable) + 1024 * recipe.slots.size();
  for (const Kernel& kernel : recipe.kernels) bytes += kernel.source.size();
  for (const Launch& launch : recipe.launches) {
    bytes += sizeof launch + launch.arguments.size() * sizeof(Argument);
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace

absl::StatusOr<std::vector<std::unique_ptr<Device>>> Device::OpenAll(const Options& options,
                                                                     KernelStore& store,
                                                                     const Hooks& hooks) {
  KILN_ASSIGN_OR_RETURN(const std::vector<int> positions, SelectDevices(options.devices));
  std::vector<std::unique_ptr<Device>> devices;
  for (const int position : positions) {
    KILN_ASSIGN_OR_RETURN(Context context, CreateContext(position));
    KILN_ASSIGN_OR_RETURN(DeviceSpec spec, SpecOf(context, options, store.compiler()));
    devices.emplace_back(
        new Device(std::make_unique<Context>(std::move(context)), std::move(spec), store, hooks));
    KILN_RETURN_IF_ERROR(devices.back()->Start(options));
  }
  return devices;
}

Device::Device(std::unique_ptr<Context> context, DeviceSpec spec, KernelStore& store, Hooks hooks)
    : context_(std::move(context)),
      spec_(std::move(spec)),
      store_(store),
      hooks_(std::move(hooks)),
      pool_(*context_, spec_),
      tuning_(std::make_shared<Tuning>(store.LoadTuning(spec_))) {}

Device::~Device() = default;

absl::Status Device::Start(const Options& options) {
  KILN_ASSIGN_OR_RETURN(fill_queue_, Queue::Create(*this));
  KILN_ASSIGN_OR_RETURN(spare_queue_, Queue::Create(*this));
  KILN_ASSIGN_OR_RETURN(const Proven proven, RunSelfChecks(*this, *spare_queue_, options));
  spec_.capabilities = proven.capabilities;
  shares_mailboxes_ = proven.shared_mailbox;
  if (spec_.Has(Capability::kLargeLocal)) {
    spec_.local_bytes = std::max(spec_.local_bytes, kLargeLocalBytes);
  }
  spec_.local_bytes = std::min(spec_.local_bytes, options.local_bytes.value_or(spec_.local_bytes));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Block>> Device::Take(int64_t bytes) {
  auto block = pool_.Take(bytes);
  if (block.ok() || bytes > spec_.max_allocation_bytes) return block;
  hooks_.on_memory_shortage();
  pool_.Trim({});
  return pool_.Take(bytes);
}

absl::StatusOr<std::shared_ptr<Block>> Device::TakeFilled(
    int64_t bytes, const std::function<absl::Status(Queue&, const Block&)>& fill) {
  KILN_ASSIGN_OR_RETURN(std::shared_ptr<Block> block, Take(bytes));
  const std::lock_guard lock(fill_mutex_);
  absl::Status status = fill(*fill_queue_, *block);
  status.Update(fill_queue_->Finish());
  if (status.ok()) return block;
  // A block that the driver could not back must not be handed out again.
  block.reset();
  pool_.Trim({});
  return status;
}

absl::StatusOr<std::shared_ptr<Block>> Device::TakeZeroed(int64_t bytes) {
  return TakeFilled(bytes,
                    [&](Queue& queue, const Block& block) { return queue.Zero(block, bytes); });
}

absl::StatusOr<std::shared_ptr<Program>> Device::ProgramOf(const Kernel& kernel) {
  using Charged = decltype(programs_)::Charged;
  return programs_.GetOrMake(
      cache::Digest({kernel.source, kernel.options}), [&]() -> absl::StatusOr<Charged> {
        KILN_ASSIGN_OR_RETURN(auto program, store_.Load(*context_, spec_, kernel));
        return Charged{std::move(program)};
      });
}

absl::StatusOr<std::shared_ptr<Block>> Device::BlockOf(const Table& table) {
  using Charged = decltype(tables_)::Charged;
  return tables_.GetOrMake(table.key, [&]() -> absl::StatusOr<Charged> {
    std::vector<std::byte> contents;
    try {
      contents.resize(table.bytes);
      table.fill(contents);
    } catch (const std::bad_alloc&) {
      return absl::ResourceExhaustedError("problem: its tables do not fit in the host's memory");
    }
    KILN_ASSIGN_OR_RETURN(auto block, TakeFilled(table.bytes, [&](Queue& queue, const Block& to) {
                            return queue.Write(to, 0, contents);
                          }));
    return Charged{std::move(block)};
  });
}

absl::StatusOr<std::shared_ptr<const Executable>> Device::Bake(Recipe recipe) {
  const Pace pace = Pace::Of(recipe, spec_);
  auto executable = std::make_shared<Executable>(Executable{std::move(recipe), pace});
  executable->bytes = HostBytesOf(executable->recipe);

  // Missing programs compile side by side while the tables are filled. Starting threads for live
  // ones would double the cost of planning a BLAS call of a new size.
  std::vector<std::future<absl::StatusOr<std::shared_ptr<Program>>>> programs;
  for (const Kernel& kernel : executable->recipe.kernels) {
    const bool live = programs_.Find(cache::Digest({kernel.source, kernel.options})) != nullptr;
    programs.push_back(std::async(live ? std::launch::deferred : std::launch::async,
                                  [this, &kernel] { return ProgramOf(kernel); }));
  }
  for (const Table& table : executable->recipe.tables) {
    KILN_ASSIGN_OR_RETURN(auto block, BlockOf(table));
    executable->bytes += block->bytes;
    executable->tables.push_back(std::move(block));
  }
  for (auto& pending : programs) {
    KILN_ASSIGN_OR_RETURN(auto program, pending.get());
    executable->bytes += program->binary_bytes + kProgramOverheadBytes;
    executable->programs.push_back(std::move(program));
  }
  return executable;
}

std::shared_ptr<const void> Device::Pin(std::span<std::byte> memory,
                                        std::shared_ptr<const void> owner) {
  if (std::ssize(memory) > spec_.max_allocation_bytes) return nullptr;
  auto buffer = std::make_shared<cl::Buffer>(
      CreateNvidiaBuffer(*context_, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, NvidiaMemory::kPinned,
                         memory.size(), memory.data()));
  if ((*buffer)() == nullptr) return nullptr;
  buffer->setDestructorCallback(
      [](cl_mem, void* held) { delete static_cast<std::shared_ptr<const void>*>(held); },
      new std::shared_ptr<const void>(std::move(owner)));
  return buffer;
}

std::shared_ptr<const Tuning> Device::tuning() const {
  const std::lock_guard lock(tuning_mutex_);
  return tuning_;
}

absl::Status Device::Retune(const std::string& key, const std::string& variant) {
  {
    const std::lock_guard lock(tuning_mutex_);
    auto changed = std::make_shared<Tuning>(*tuning_);
    (*changed)[key] = variant;
    tuning_ = std::move(changed);
  }
  return store_.SaveTuning(spec_, key, variant);
}

void Device::Forget() {
  programs_.Clear();
  auto stored = std::make_shared<Tuning>(store_.LoadTuning(spec_));
  const std::lock_guard lock(tuning_mutex_);
  tuning_ = std::move(stored);
}

absl::Status Device::Diagnose(absl::Status failure) {
  if (!absl::IsInternal(failure)) return failure;
  spdlog::error("{}: {}", spec_.name, std::string(failure.message()));
  // Error codes do not tell a refused command from a dead context, so try a harmless one.
  cl_int code = CL_SUCCESS;
  const cl::CommandQueue queue(context_->context, context_->device, 0, &code);
  const cl::Buffer word(context_->context, CL_MEM_READ_WRITE, sizeof(cl_uint));
  if (code == CL_SUCCESS) code = queue.enqueueFillBuffer(word, cl_uint{0}, 0, sizeof(cl_uint));
  if (code == CL_SUCCESS) code = queue.finish();
  if (code == CL_SUCCESS) return failure;
  const std::string reason =
      fmt::format("{} is lost ({})", spec_.name, std::string(failure.message()));
  hooks_.on_lost(reason);
  return absl::UnavailableError(reason);
}

absl::Status Device::WithSpareQueue(const std::function<absl::Status(Queue&)>& use) {
  const std::lock_guard lock(spare_mutex_);
  return use(*spare_queue_);
}

}  // namespace kiln::runtime
