// Validation and planning, as the daemon does them. What an accepted job may touch is then worked
// out again, in arithmetic that cannot overflow.
#include <algorithm>

#include "kernels/core/binding.h"
#include "kernels/plan/plan.h"
#include "proto/convert.h"
#include "tests/fuzz/problems.h"

namespace kiln::fuzz {
namespace {

__extension__ using Wide = __int128;

DeviceSpec NextDevice(Input& input) {
  using enum Capability;
  DeviceSpec device = {.family = input.UpTo(Family::kHopper),
                       .compute_units = 132,
                       .max_work_group = input.OneOf({1024, 256}),
                       .cache_bytes = 50 << 20,
                       .global_bytes = int64_t{80} << 30,
                       .max_allocation_bytes = int64_t{20} << 30,
                       .has_f64 = !input.OneIn(8)};
  if (device.family != Family::kHopper) return device;
  device.nvidia_architecture = 90;
  device.max_work_group = 1024;
  device.local_bytes = kLargeLocalBytes;
  device.capabilities = {kLargeLocal, kPtx, kMma, kBulkCopy, kWgmma};
  return device;
}

void CheckLaunches(const Recipe& recipe, const DeviceSpec& device) {
  for (const Scratch& scratch : recipe.scratch) {
    Require(scratch.fixed_bytes >= 0 && scratch.bytes_per_item >= 0, "scratch has a size");
  }
  for (const Table& table : recipe.tables) {
    Require(table.bytes >= 0 && table.bytes <= device.max_allocation_bytes,
            "a table fits the device");
  }
  for (const Launch& launch : recipe.launches) {
    Require(launch.kernel < std::ssize(recipe.kernels), "a launch has a kernel");
    Require(launch.grid.group_size > 0 && launch.grid.group_size <= device.max_work_group,
            "a work-group fits the device");
    Require(launch.grid.Groups(1) >= 0, "a grid has a size");
    for (const Argument& argument : launch.arguments) {
      const auto* pointer = std::get_if<PointerArgument>(&argument);
      if (!pointer) continue;
      const std::array counts = {recipe.slots.size(), recipe.scratch.size(), recipe.tables.size()};
      Require(size_t(pointer->memory.index) < counts[static_cast<int>(pointer->memory.kind)],
              "a pointer has memory");
    }
  }
}

void CheckInside(const Slot& slot, const Binding& binding, int64_t batch) {
  const Wide element = SizeOf(slot.type);
  std::vector<Wide> items = {0, Wide{batch - 1} * slot.distance_bytes};
  if (slot.listed) items.clear();
  for (int64_t offset : binding.offsets) items.push_back(offset * element);
  for (const View& view : slot.views) {
    if (std::ranges::count(view.layout.axes, 0, &Axis::extent) > 0) continue;
    Wide lowest = view.layout.offset;
    Wide highest = lowest;
    for (const Axis& axis : view.layout.axes) {
      (axis.stride < 0 ? lowest : highest) += Wide{axis.extent - 1} * axis.stride;
    }
    for (const Wide item : items) {
      const Wide origin = binding.offset * element + item;
      Require(origin + lowest * SizeOf(view.type) >= 0 &&
                  origin + (highest + 1) * SizeOf(view.type) <= binding.size,
              "an accepted operand lies in its memory");
    }
  }
}

void Check(Input input) {
  static Count planned{"problems planned"};
  static Count accepted{"jobs accepted"};
  Problems problems(input);
  const DeviceSpec device = NextDevice(input);
  v1::Problem message;
  wire::ToWire(problems.Next(), message);
  const absl::StatusOr<Problem> problem = wire::FromWire(message);
  if (!problem.ok()) return;
  const int64_t batch = input.OneIn(2) ? input.Integer() : 1;
  std::vector<std::complex<double>> scalars(input.OneIn(3) ? input.Below(6) : 0);
  for (std::complex<double>& scalar : scalars) scalar = problems.Number();

  const std::array<char, kMaxOperands> memories{};
  std::array<std::vector<int64_t>, kMaxOperands> lists;
  std::vector<Binding> bindings(kMaxOperands);
  for (size_t i = 0; i < bindings.size(); ++i) {
    bindings[i].memory = &memories[i < 4 && input.OneIn(4) ? 0 : i];
    if (i >= 4) continue;
    if (input.OneIn(3)) bindings[i].offset = input.Integer();
    if (input.OneIn(12)) lists[i].resize(std::clamp<int64_t>(batch, 0, 8));
    for (int64_t& offset : lists[i]) offset = input.Integer();
    bindings[i].offsets = lists[i];
  }

  absl::StatusOr<JobClass> job = ClassOf(bindings, batch, scalars);
  if (!job.ok()) return;
  job->aligned = !input.OneIn(4);
  if (std::getenv("KILN_FUZZ_VERBOSE")) {
    fmt::print(stderr, "{}, batch {}: {}\n", NameOf(device.family), batch,
               message.ShortDebugString());
  }
  const absl::StatusOr<Recipe> recipe = MakeRecipe(*problem, *job, device, {});
  if (!recipe.ok()) {
    const absl::Status& status = recipe.status();
    return Require(!absl::IsInternal(status) && !status.message().empty(), status.ToString());
  }
  ++planned.value;
  Require(recipe->slots.size() <= kMaxOperands, "a job can give every operand");
  CheckLaunches(*recipe, device);

  // Each operand gets what the daemon says it needs, or a little more or less.
  bindings.resize(recipe->slots.size());
  for (size_t i = 0; i < bindings.size(); ++i) {
    const Range needed = TouchedBytes(recipe->slots[i], bindings[i], batch).value_or(Range{});
    bindings[i].size =
        std::max<int64_t>(needed.end + (input.OneIn(4) ? input.Below(32) - 16 : 0), 0);
  }
  std::vector<Range> touched(bindings.size());
  if (!CheckBindings(*recipe, bindings, batch, touched).ok() || batch == 0) return;
  ++accepted.value;
  for (size_t i = 0; i < bindings.size(); ++i) CheckInside(recipe->slots[i], bindings[i], batch);
}

}  // namespace
}  // namespace kiln::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kiln::fuzz::Check({data, size});
  return 0;
}
