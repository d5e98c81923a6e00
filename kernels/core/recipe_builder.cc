#include "kernels/core/recipe_builder.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/core/overlap.h"
#include "kernels/core/types.h"

namespace kiln {
namespace {

// Grids are indexed by 32-bit group ids on most devices.
constexpr int64_t kMaxGroups = (int64_t{1} << 31) - 1;

int64_t DistanceOfNeighbours(const Layout& layout) {
  int64_t distance = layout.Footprint().size();
  if (distance == 0) return 0;
  for (const Axis& axis : layout.axes) {
    if (axis.extent > 1) distance = std::max(distance, axis.extent * std::abs(axis.stride));
  }
  return distance;
}

Type ResultType(const Pointwise& step, Type type, Type operand_type) {
  const Type value = ComputeTypeOf(type);
  switch (step.op) {
    case Pointwise::Op::kScale:
      return step.value.imag() == 0 ? type : ComplexOf(type);
    case Pointwise::Op::kMultiply:
    case Pointwise::Op::kMultiplyConjugate:
    case Pointwise::Op::kAdd:
      return IsComplex(operand_type) && !IsComplex(value) ? ComplexOf(type) : type;
    case Pointwise::Op::kMagnitude:
    case Pointwise::Op::kPower:
      return RealOf(type);
    case Pointwise::Op::kConvert:
      return operand_type;
    default:
      return type;
  }
}

absl::Status CheckAllocation(std::string_view what, int64_t bytes, const DeviceSpec& device) {
  if (bytes <= device.max_allocation_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("problem: it needs {} of {} bytes, and the largest allocation on {} is {}", what,
                  bytes, device.name, device.max_allocation_bytes));
}

}  // namespace

absl::StatusOr<Operand> RecipeBuilder::AddOperand(const std::string& name, View view,
                                                  std::optional<int64_t> distance, bool planar) {
  KILN_RETURN_IF_ERROR(view.layout.Validate(name));
  if (planar && !IsComplex(view.type)) return Invalid(name, "a real array cannot be planar");
  if (distance && (*distance < -kMaxElements || *distance > kMaxElements)) {
    return Invalid(name, "distance {} is too large", *distance);
  }
  const int index = static_cast<int>(recipe_.slots.size());
  const int parts = planar ? 2 : 1;
  if (index + parts > kMaxOperands) {
    return Invalid(name, "a problem has at most {} operands", kMaxOperands);
  }
  Operand operand{.memory = {Memory::Kind::kSlot, index},
                  .type = view.type,
                  .layout = view.layout,
                  .distance = distance.value_or(DistanceOfNeighbours(view.layout)),
                  .listed = ((job_.listed >> index) & 1) != 0};
  if (planar) {
    if (((job_.listed >> index) & 3) != 0) {
      return Invalid(name, "a planar operand takes no list of offsets");
    }
    operand.imaginary = Memory{Memory::Kind::kSlot, index + 1};
  }
  const Type unit = planar ? RealOf(view.type) : view.type;
  for (int part = 0; part < parts; ++part) {
    recipe_.slots.push_back({.name = planar ? name + (part == 0 ? ".real" : ".imaginary") : name,
                             .type = unit,
                             .distance_bytes = operand.listed ? 0 : operand.distance * SizeOf(unit),
                             .listed = operand.listed});
  }
  KILN_RETURN_IF_ERROR(AttachView(operand, std::move(view)));
  return operand;
}

absl::StatusOr<Operand> RecipeBuilder::AddView(const Operand& input, View view) {
  const Slot& slot = recipe_.slots[input.memory.index];
  KILN_RETURN_IF_ERROR(view.layout.Validate(slot.name));
  const int64_t size = SizeOf(input.imaginary ? RealOf(view.type) : view.type);
  if (slot.distance_bytes % size != 0) {
    return Invalid(slot.name, "a distance of {} bytes is no whole number of {} elements",
                   slot.distance_bytes, NameOf(view.type));
  }
  if (slot.listed && size != SizeOf(slot.type)) {
    return Invalid(slot.name, "a real transform in place takes no list of offsets");
  }
  Operand output = input.WithLayout(view.layout);
  output.type = view.type;
  output.conjugate = false;
  output.distance = slot.distance_bytes / size;
  KILN_RETURN_IF_ERROR(AttachView(output, std::move(view)));
  return output;
}

absl::Status RecipeBuilder::AttachView(const Operand& operand, View view) {
  if (operand.imaginary) view.type = RealOf(view.type);
  const std::string& name = recipe_.slots[operand.memory.index].name;
  if (IsDouble(view.type) && !device_.has_f64) {
    return absl::FailedPreconditionError(
        fmt::format("{}: {} has no double precision", name, device_.name));
  }
  const Range elements = view.layout.Footprint();
  if (elements.empty()) return absl::OkStatus();
  if (view.access != Access::kRead && OverlapTest().MayOverlapItself(view.layout)) {
    return Invalid(name, "its strides make elements of an output overlap each other");
  }
  const Range bytes{elements.begin * SizeOf(view.type), elements.end * SizeOf(view.type)};
  for (const std::optional<Memory>& part : {std::optional(operand.memory), operand.imaginary}) {
    if (!part) continue;
    Slot& slot = recipe_.slots[part->index];
    slot.overwritten = slot.views.empty() && view.access == Access::kWrite && view.layout.IsDense();
    slot.written |= view.access != Access::kRead;
    slot.item_bytes = slot.item_bytes.Joined(bytes);
    slot.views.push_back(view);
  }
  return absl::OkStatus();
}

void RecipeBuilder::AllowInPlace(const Operand& input, const Operand& output) {
  recipe_.slots[input.memory.index].may_equal.push_back(output.memory.index);
}

Coefficient RecipeBuilder::AddScalar(std::complex<double> default_value, Coefficient::Part part) {
  recipe_.default_scalars.push_back(default_value);
  return Coefficient::Scalar(static_cast<int>(recipe_.default_scalars.size()) - 1, part);
}

absl::StatusOr<PointwiseStep> RecipeBuilder::AddPointwise(const Pointwise& step, Type type,
                                                          std::span<const int64_t> shape,
                                                          std::string_view field) {
  using Op = Pointwise::Op;
  const Type operand_type = step.type.value_or(type);
  if (operand_type == Type::kI64) return Invalid(field, "i64 is a type for indices only");
  if (step.op == Op::kConvert && !step.type) return Invalid(field, "convert needs a type");
  if (step.op >= Op::kRelu && IsComplex(type)) {
    return Invalid(field, "an activation needs real values, not {}", NameOf(type));
  }
  PointwiseStep result{.op = step.op,
                       .value = Coefficient::Constant(step.value),
                       .type = ResultType(step, type, operand_type)};
  if (step.op != Op::kMultiply && step.op != Op::kMultiplyConjugate && step.op != Op::kAdd) {
    return result;
  }
  KILN_ASSIGN_OR_RETURN(const Layout layout, Layout::Of(step.operand, shape, field));
  KILN_ASSIGN_OR_RETURN(Layout stretched, layout.Broadcast(shape, field));
  KILN_ASSIGN_OR_RETURN(const Operand operand,
                        AddOperand(std::string(field), {operand_type, layout, Access::kRead},
                                   step.operand.distance.value_or(0), step.operand.planar));
  result.operand = operand.WithLayout(std::move(stretched));
  return result;
}

Memory RecipeBuilder::AddScratch(Scratch scratch) {
  recipe_.scratch.push_back(scratch);
  return {Memory::Kind::kScratch, static_cast<int>(recipe_.scratch.size()) - 1};
}

Operand RecipeBuilder::AddTemporary(Type type, Layout layout, bool per_item) {
  const int64_t elements = layout.Footprint().end;
  const int64_t bytes = elements * SizeOf(type);
  return {.memory = AddScratch(per_item ? Scratch{0, bytes} : Scratch{bytes, 0}),
          .type = type,
          .layout = std::move(layout),
          .distance = per_item ? elements : 0};
}

Memory RecipeBuilder::AddTable(Table table) {
  auto found = std::ranges::find(recipe_.tables, table.key, &Table::key);
  if (found == recipe_.tables.end()) found = recipe_.tables.insert(found, std::move(table));
  return {Memory::Kind::kTable, static_cast<int>(found - recipe_.tables.begin())};
}

void RecipeBuilder::AddLaunch(Kernel kernel, Launch launch) {
  auto found = std::ranges::find_if(recipe_.kernels, [&](const Kernel& other) {
    return other.source == kernel.source && other.options == kernel.options;
  });
  if (found == recipe_.kernels.end()) found = recipe_.kernels.insert(found, std::move(kernel));
  launch.kernel = static_cast<int>(found - recipe_.kernels.begin());
  recipe_.launches.push_back(std::move(launch));
}

void RecipeBuilder::LimitSlice(int64_t items) {
  recipe_.max_slice_items = std::clamp<int64_t>(items, 1, recipe_.max_slice_items);
}

int RecipeBuilder::Choose(std::string key, std::vector<std::string> variants) {
  int taken = 0;
  if (const auto tuned = tuning_.find(key); tuned != tuning_.end()) {
    const auto found = std::ranges::find(variants, tuned->second);
    if (found != variants.end()) taken = static_cast<int>(found - variants.begin());
  }
  if (variants.size() > 1 && std::ranges::count(recipe_.choices, key, &Choice::key) == 0) {
    recipe_.choices.push_back({std::move(key), std::move(variants), taken});
  }
  return taken;
}

bool RecipeBuilder::IsZero(const Coefficient& coefficient) const {
  if (coefficient.factor == 0.0) return true;
  if (!coefficient.scalar) return false;
  const int index = *coefficient.scalar;
  const bool real = coefficient.part == Coefficient::Part::kReal;
  if (index >= job_.scalar_count) {
    const std::complex<double> value = recipe_.default_scalars[index];
    return real ? value.real() == 0 : value == 0.0;
  }
  return (((real ? job_.zero_real_parts : job_.zero_scalars) >> index) & 1) != 0;
}

bool RecipeBuilder::IsAligned(const Operand& operand, int64_t bytes) const {
  const int64_t size = SizeOf(operand.imaginary ? RealOf(operand.type) : operand.type);
  if (bytes <= size) return true;
  if (operand.memory.kind == Memory::Kind::kSlot && (!job_.aligned || bytes > kVectorBytes)) {
    return false;
  }
  return operand.layout.offset * size % bytes == 0 &&
         (operand.listed || operand.distance * size % bytes == 0);
}

absl::StatusOr<Recipe> RecipeBuilder::Finish() && {
  for (const Table& table : recipe_.tables) {
    KILN_RETURN_IF_ERROR(CheckAllocation("a table", table.bytes, device_));
  }
  for (const Scratch& scratch : recipe_.scratch) {
    KILN_RETURN_IF_ERROR(
        CheckAllocation("scratch", scratch.fixed_bytes + scratch.bytes_per_item, device_));
    if (scratch.bytes_per_item > 0) {
      LimitSlice((device_.max_allocation_bytes - scratch.fixed_bytes) / scratch.bytes_per_item);
    }
  }
  for (const Launch& launch : recipe_.launches) {
    const Grid& grid = launch.grid;
    if (grid.work_per_item == 0) continue;
    LimitSlice(kMaxElements / grid.work_per_item);
    if (grid.max_groups <= kMaxGroups) continue;
    const int64_t units = kMaxGroups / std::max<int64_t>(grid.groups_per_unit, 1);
    LimitSlice(units * std::min(grid.work_per_unit, kMaxGroups) / grid.work_per_item);
  }
  return std::move(recipe_);
}

}  // namespace kiln
