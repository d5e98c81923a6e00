#include "server/runtime/queue.h"

#include <algorithm>
#include <cmath>
#include <variant>
#include <vector>

#include "kernels/core/types.h"
#include "server/runtime/device.h"
#include "server/runtime/opencl.h"

namespace kiln::runtime {
namespace {

// NVIDIA's driver has hung on a very large fill, so beyond this zeros are copied.
constexpr int64_t kFillPieceBytes = int64_t{1} << 30;
constexpr double kLaunchSeconds = 5e-6;

// Sets a kernel's parameters from a launch's arguments, for the slice that starts at run.next_item.
class ArgumentSetter {
 public:
  ArgumentSetter(cl::Kernel& kernel, const Run& run, int64_t items)
      : kernel_(kernel), run_(run), items_(items) {}

  cl_int code() const { return code_; }

  void operator()(const PointerArgument& pointer) {
    const int index = pointer.memory.index;
    if (pointer.memory.kind == Memory::Kind::kScratch) {
      SetPointer(run_.scratch[index].get(), pointer.offset_bytes);
    } else if (pointer.memory.kind == Memory::Kind::kTable) {
      SetPointer(run_.executable->tables[index].get(), pointer.offset_bytes);
    } else {
      const int64_t skipped = run_.next_item * run_.executable->recipe.slots[index].distance_bytes;
      const Placement& place = run_.slots[index];
      SetPointer(place.block, place.origin_bytes + skipped + pointer.offset_bytes);
    }
  }
  void operator()(const OffsetListArgument& list) {
    SetPointer(run_.slots[list.slot].offsets, run_.next_item * SizeOf(Type::kI64));
  }
  void operator()(const BatchArgument& /*batch*/) { Set(items_); }
  void operator()(const CoefficientArgument& argument) {
    const std::complex<double> value = ValueOf(argument.value);
    if (argument.type == Type::kC128) {
      Set(value);
    } else if (argument.type == Type::kF64) {
      Set(value.real());
    } else if (argument.type == Type::kC64) {
      Set(std::complex<float>(value));
    } else {
      Set(static_cast<float>(value.real()));
    }
  }
  void operator()(int32_t value) { Set(value); }
  void operator()(int64_t value) { Set(value); }

 private:
  std::complex<double> ValueOf(const Coefficient& coefficient) const {
    if (!coefficient.scalar) return coefficient.factor;
    const size_t index = *coefficient.scalar;
    std::complex<double> value = index < run_.scalars.size()
                                     ? run_.scalars[index]
                                     : run_.executable->recipe.default_scalars[index];
    if (coefficient.part == Coefficient::Part::kConjugate) value = std::conj(value);
    if (coefficient.part == Coefficient::Part::kReal) value = value.real();
    // A complex product would turn an infinite scalar's zero part into NaN.
    return coefficient.factor.imag() == 0 ? value * coefficient.factor.real()
                                          : value * coefficient.factor;
  }

  void SetPointer(const Block* block, int64_t offset_bytes) {
    SetBytes(sizeof(cl_mem), block != nullptr ? &block->buffer() : nullptr);
    Set(offset_bytes);
  }
  template <typename T>
  void Set(const T& value) {
    SetBytes(sizeof value, &value);
  }
  void SetBytes(size_t size, const void* value) {
    if (code_ == CL_SUCCESS) code_ = kernel_.setArg(next_++, size, value);
  }

  cl::Kernel& kernel_;
  const Run& run_;
  int64_t items_;
  cl_uint next_ = 0;
  cl_int code_ = CL_SUCCESS;
};

}  // namespace

bool Marker::Reached() const {
  if (!event_) return true;
  cl_int status = CL_COMPLETE;
  clGetEventInfo(static_cast<cl_event>(event_.get()), CL_EVENT_COMMAND_EXECUTION_STATUS,
                 sizeof status, &status, nullptr);
  return status <= CL_COMPLETE;
}

absl::Status Marker::Wait() const {
  if (!event_) return absl::OkStatus();
  cl_event event = static_cast<cl_event>(event_.get());
  return ToStatus(clWaitForEvents(1, &event), "running a kernel");
}

struct Queue::State {
  Device& device;
  cl::CommandQueue queue;
  int index = 0;
  // Of runs that are issued. Later commands of this queue may overwrite it.
  std::vector<std::shared_ptr<Block>> spare_scratch;
  std::vector<std::byte> mailbox_bytes;
  cl::Buffer mapped_buffer;
  void* mapped_bytes = nullptr;

  absl::Status Check(cl_int code, std::string_view action) const {
    return code == CL_SUCCESS ? absl::OkStatus() : device.Diagnose(ToStatus(code, action));
  }

  absl::Status Enqueue(const Run& run, const Launch& launch, int64_t items, cl_event* event) const {
    const size_t group = launch.grid.group_size;
    const size_t global = launch.grid.Groups(items) * group;
    if (global == 0 || (launch.once && run.next_item > 0)) return absl::OkStatus();
    Program& program = *run.executable->programs[launch.kernel];
    cl::Kernel& kernel = program.kernels[index];
    cl_int code = CL_SUCCESS;
    if (kernel() == nullptr) kernel = cl::Kernel(program.program, program.name.c_str(), &code);
    if (code == CL_SUCCESS) {
      ArgumentSetter setter(kernel, run, items);
      for (const Argument& argument : launch.arguments) std::visit(setter, argument);
      code = setter.code();
    }
    if (code == CL_SUCCESS) {
      code = clEnqueueNDRangeKernel(queue(), kernel(), 1, nullptr, &global, &group, 0, {}, event);
    }
    return code == CL_SUCCESS ? absl::OkStatus() : Check(code, "launching " + program.name);
  }
};

Queue::Queue(std::unique_ptr<State> state) : state_(std::move(state)) {}

Queue::~Queue() {
  if (state_->mapped_bytes != nullptr) {
    state_->queue.enqueueUnmapMemObject(state_->mapped_buffer, state_->mapped_bytes);
  }
  state_->queue.finish();
}

absl::StatusOr<std::unique_ptr<Queue>> Queue::Create(Device& device) {
  const int index = device.queues_made_++;
  if (index >= kMaxQueues) return absl::InternalError("device: too many queues");
  cl_int code = CL_SUCCESS;
  const cl::CommandQueue queue(device.context().context, device.context().device, 0, &code);
  KILN_RETURN_IF_ERROR(ToStatus(code, "creating a queue"));
  return std::unique_ptr<Queue>(new Queue(std::make_unique<State>(State{device, queue, index})));
}

absl::Status Queue::Write(const Block& to, int64_t offset, std::span<const std::byte> from) {
  if (from.empty()) return absl::OkStatus();
  return state_->Check(
      state_->queue.enqueueWriteBuffer(to.buffer, CL_FALSE, offset, from.size(), from.data()),
      "uploading");
}

absl::Status Queue::Read(const Block& from, int64_t offset, std::span<std::byte> to) {
  if (to.empty()) return absl::OkStatus();
  return state_->Check(
      state_->queue.enqueueReadBuffer(from.buffer, CL_FALSE, offset, to.size(), to.data()),
      "downloading");
}

absl::Status Queue::Zero(const Block& block, int64_t bytes) {
  const int64_t end = std::min(RoundUp(bytes, sizeof(cl_uint)), block.bytes);
  cl_int code = CL_SUCCESS;
  for (int64_t offset = 0; offset < end && code == CL_SUCCESS; offset += kFillPieceBytes) {
    const int64_t size = std::min(kFillPieceBytes, end - offset);
    code = offset == 0
               ? state_->queue.enqueueFillBuffer(block.buffer, cl_uint{0}, 0, size)
               : state_->queue.enqueueCopyBuffer(block.buffer, block.buffer, 0, offset, size);
  }
  return state_->Check(code, "clearing memory");
}

absl::Status Queue::Finish() {
  const cl_int code = state_->queue.finish();
  ReleaseScratch();
  return state_->Check(code, "waiting for a queue");
}

void Queue::ReleaseScratch() { state_->spare_scratch.clear(); }

absl::Status Queue::TakeScratch(Run& run, int64_t slice_items) {
  auto& spare = state_->spare_scratch;
  for (const Scratch& region : run.executable->recipe.scratch) {
    const int64_t bytes = region.fixed_bytes + region.bytes_per_item * slice_items;
    const auto found = std::ranges::find_if(spare, [&](const std::shared_ptr<Block>& block) {
      return bytes <= block->bytes && block->bytes <= 2 * bytes + 4096;
    });
    if (found != spare.end()) {
      run.scratch.push_back(std::move(*found));
      spare.erase(found);
    } else {
      KILN_ASSIGN_OR_RETURN(auto block, state_->device.Take(bytes));
      run.scratch.push_back(std::move(block));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<double> Queue::Advance(Run& run, Marker* end) {
  if (run.issued()) return 0;
  const std::vector<Launch>& launches = run.executable->recipe.launches;
  const Pace& pace = run.executable->pace;
  const int64_t slice_items = pace.SliceItems(run.batch);
  if (run.next_item == 0 && run.next_launch == 0)
    KILN_RETURN_IF_ERROR(TakeScratch(run, slice_items));

  double seconds = 0;
  cl_event event = nullptr;
  for (bool last = false; !last;) {
    const int64_t items = std::min(slice_items, run.batch - run.next_item);
    const bool ends_slice = run.next_launch + 1 == launches.size();
    seconds += kLaunchSeconds + pace.item_seconds * static_cast<double>(items) /
                                    static_cast<double>(launches.size());
    last = seconds >= pace.turn_seconds || (ends_slice && run.next_item + items == run.batch);
    KILN_RETURN_IF_ERROR(state_->Enqueue(run, launches[run.next_launch], items,
                                         last && end != nullptr ? &event : nullptr));
    run.next_launch = ends_slice ? 0 : run.next_launch + 1;
    if (ends_slice) run.next_item += items;
  }
  // Only the latest is kept, or a queue that is never idle would hoard.
  if (run.issued() && !run.scratch.empty()) state_->spare_scratch = run.scratch;
  if (end == nullptr) return seconds;
  if (event != nullptr) end->event_.reset(event, clReleaseEvent);
  KILN_RETURN_IF_ERROR(event != nullptr ? Flush() : Mark(*end));
  return seconds;
}

absl::Status Queue::Mark(Marker& end) {
  cl_event event = nullptr;
  KILN_RETURN_IF_ERROR(state_->Check(
      clEnqueueMarkerWithWaitList(state_->queue(), 0, nullptr, &event), "queuing a marker"));
  end.event_.reset(event, clReleaseEvent);
  return Flush();
}

absl::Status Queue::Flush() { return state_->Check(state_->queue.flush(), "flushing a queue"); }

absl::Status Queue::Issue(Run& run) {
  while (!run.issued()) KILN_RETURN_IF_ERROR(Advance(run).status());
  return absl::OkStatus();
}

absl::StatusOr<Queue::Mailbox> Queue::OpenMailbox(int64_t bytes, bool try_shared) {
  const Context& context = state_->device.context();
  cl::Buffer on_host;
  if (try_shared && state_->device.spec().nvidia_architecture != 0) {
    on_host = CreateNvidiaBuffer(context, CL_MEM_READ_WRITE, NvidiaMemory::kOnHost, bytes, nullptr);
  } else if (try_shared) {
    on_host = cl::Buffer(context.context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes);
  }
  if (on_host() == nullptr) {
    state_->mailbox_bytes.resize(bytes);
    KILN_ASSIGN_OR_RETURN(auto block, state_->device.Take(bytes));
    return Mailbox{state_->mailbox_bytes, std::move(block), false};
  }
  cl_int code = CL_SUCCESS;
  state_->mapped_buffer = on_host;
  state_->mapped_bytes = state_->queue.enqueueMapBuffer(
      on_host, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, nullptr, nullptr, &code);
  KILN_RETURN_IF_ERROR(ToStatus(code, "mapping host memory"));
  return Mailbox{{static_cast<std::byte*>(state_->mapped_bytes), static_cast<size_t>(bytes)},
                 std::make_shared<Block>(Block{on_host, bytes}),
                 true};
}

}  // namespace kiln::runtime
