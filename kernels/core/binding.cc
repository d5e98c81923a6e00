#include "kernels/core/binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string>
#include <vector>

#include "kernels/core/overlap.h"
#include "kernels/core/types.h"

namespace kiln {
namespace {

constexpr int64_t kMaxBytes = kMaxElements * 16;

std::string FieldOf(const Recipe& recipe, size_t slot) {
  return fmt::format("operands[{}] ({})", slot, recipe.slots[slot].name);
}

Range Shifted(Range range, int64_t by) { return {range.begin + by, range.end + by}; }

// One view of one operand in bytes: of a whole strided batch, or of one listed item.
struct Piece {
  size_t slot = 0;
  const View* view = nullptr;
  const Layout* bytes = nullptr;
  int64_t origin = 0;
  Range range;
};

bool IsDocumentedInPlace(const Recipe& recipe, const Piece& a, const Piece& b) {
  const auto names = [&](const Piece& input, const Piece& output) {
    return std::ranges::count(recipe.slots[input.slot].may_equal, static_cast<int>(output.slot)) >
           0;
  };
  return (names(a, b) || names(b, a)) && !recipe.slots[a.slot].listed && a.origin == b.origin &&
         a.view->type == b.view->type && *a.bytes == *b.bytes;
}

// The exact test for two operands, or for the items of one, whose ranges intersect.
absl::Status CheckDisjoint(const Recipe& recipe, std::span<const Binding> bindings, int64_t batch,
                           size_t first, size_t second) {
  const auto refuse = [&] {
    if (first == second) return Invalid(FieldOf(recipe, first), "its batch items overlap");
    return Invalid(FieldOf(recipe, second), "it overlaps {}, and one of them is written",
                   FieldOf(recipe, first));
  };
  OverlapTest test;
  std::vector<Layout> layouts;
  layouts.reserve(recipe.slots[first].views.size() + recipe.slots[second].views.size());
  std::vector<Piece> pieces;
  for (const size_t index : {first, second}) {
    const Slot& slot = recipe.slots[index];
    const Binding& binding = bindings[index];
    for (const View& view : slot.views) {
      const Layout& bytes = layouts.emplace_back(BytesOf(view, slot, batch));
      if (first == second && view.access != Access::kRead && test.MayOverlapItself(bytes)) {
        return refuse();
      }
      Range range = bytes.Footprint();
      range.end += SizeOf(view.type) - 1;
      for (int64_t item = 0; item < (slot.listed ? batch : 1); ++item) {
        const int64_t offset = binding.offset + (slot.listed ? binding.offsets[item] : 0);
        const int64_t origin = binding.start + offset * SizeOf(slot.type);
        pieces.push_back({index, &view, &bytes, origin, Shifted(range, origin)});
      }
    }
    if (first == second) break;
  }

  // Sweeps upward, keeping the pieces that reach the current position. Inputs are kept apart
  // because any number of them may coincide.
  std::ranges::sort(pieces, {}, [](const Piece& piece) { return piece.range.begin; });
  std::vector<const Piece*> inputs;
  std::vector<const Piece*> outputs;
  for (const Piece& piece : pieces) {
    const bool writes = piece.view->access != Access::kRead;
    for (std::vector<const Piece*>* open : {&outputs, &inputs}) {
      if (open == &inputs && !writes) continue;
      std::erase_if(*open,
                    [&](const Piece* other) { return !other->range.Intersects(piece.range); });
      for (const Piece* other : *open) {
        const bool one_item_in_place =
            other->slot == piece.slot && other->view != piece.view && other->origin == piece.origin;
        if (one_item_in_place || IsDocumentedInPlace(recipe, piece, *other)) continue;
        if (test.MayOverlap(*piece.bytes, SizeOf(piece.view->type), *other->bytes,
                            SizeOf(other->view->type), other->origin - piece.origin)) {
          return refuse();
        }
      }
    }
    (writes ? outputs : inputs).push_back(&piece);
  }
  return absl::OkStatus();
}

absl::Status CheckInside(const Recipe& recipe, size_t index, const Binding& binding, Range bytes) {
  if (bytes.empty()) return absl::OkStatus();
  if (bytes.begin < 0 || bytes.end > binding.size) {
    return absl::OutOfRangeError(fmt::format("{}: it spans bytes {} to {}, and its memory holds {}",
                                             FieldOf(recipe, index), bytes.begin, bytes.end,
                                             binding.size));
  }
  const Slot& slot = recipe.slots[index];
  for (const View& view : slot.views) {
    if (binding.offset * SizeOf(slot.type) % SizeOf(view.type) != 0) {
      return Invalid(FieldOf(recipe, index), "offset {} is no whole number of {} elements",
                     binding.offset, NameOf(view.type));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JobClass> ClassOf(std::span<const Binding> bindings, int64_t batch,
                                 std::span<const std::complex<double>> scalars) {
  if (batch < 0 || batch > kMaxElements) {
    return Invalid("batch", "{} is outside 0 to {}", batch, kMaxElements);
  }
  if (bindings.size() > kMaxOperands) return Invalid("operands", "more than {}", kMaxOperands);
  if (scalars.size() > kMaxScalars) return Invalid("scalars", "more than {}", kMaxScalars);
  JobClass job{.batch = static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(batch, 1))),
               .scalar_count = static_cast<int>(scalars.size())};
  for (size_t i = 0; i < bindings.size(); ++i) {
    const auto listed = static_cast<int64_t>(bindings[i].offsets.size());
    if (listed == 0) continue;
    if (listed != batch || listed > kMaxListedOffsets) {
      return Invalid(fmt::format("operands[{}].offsets", i),
                     "{} offsets for a batch of {}; the limit is {}", listed, batch,
                     kMaxListedOffsets);
    }
    job.listed |= 1U << i;
  }
  for (size_t i = 0; i < scalars.size(); ++i) {
    if (scalars[i] == 0.0) job.zero_scalars |= 1U << i;
    if (scalars[i].real() == 0) job.zero_real_parts |= 1U << i;
  }
  return job;
}

absl::StatusOr<Range> TouchedBytes(const Slot& slot, const Binding& binding, int64_t batch) {
  const auto too_large = [](int64_t value) {
    return value < -kMaxElements || value > kMaxElements;
  };
  if (too_large(binding.offset) || std::ranges::any_of(binding.offsets, too_large)) {
    return Invalid(slot.name, "an offset is beyond {} elements", kMaxElements);
  }
  if (batch == 0 || slot.item_bytes.empty()) return Range{};
  Range range = Shifted(slot.item_bytes, binding.offset * SizeOf(slot.type));
  if (slot.listed) {
    const auto [lowest, highest] = std::ranges::minmax(binding.offsets);
    return Range{range.begin + lowest * SizeOf(slot.type), range.end + highest * SizeOf(slot.type)};
  }
  int64_t reach = 0;
  if (__builtin_mul_overflow(batch - 1, slot.distance_bytes, &reach) || reach < -kMaxBytes ||
      reach > kMaxBytes) {
    return Invalid("batch", "{} items of {} span more than {} bytes", batch, slot.name, kMaxBytes);
  }
  return range.Joined(Shifted(range, reach));
}

Layout BytesOf(const View& view, const Slot& slot, int64_t batch) {
  Layout layout = view.layout;
  layout.offset *= SizeOf(view.type);
  for (Axis& axis : layout.axes) axis.stride *= SizeOf(view.type);
  if (!slot.listed) layout.axes.push_back({batch, slot.distance_bytes});
  return layout;
}

bool NeedsContents(const Slot& slot, int64_t batch) {
  const bool gapless = batch == 1 || std::abs(slot.distance_bytes) == slot.item_bytes.size();
  return !slot.item_bytes.empty() && !(slot.overwritten && gapless);
}

bool IsAligned(const Recipe& recipe, std::span<const Binding> bindings) {
  for (size_t i = 0; i < std::min(bindings.size(), recipe.slots.size()); ++i) {
    const auto misaligned = [&](int64_t offset) {
      return offset % (kVectorBytes / SizeOf(recipe.slots[i].type)) != 0;
    };
    if ((!bindings[i].copied && misaligned(bindings[i].offset)) ||
        std::ranges::any_of(bindings[i].offsets, misaligned)) {
      return false;
    }
  }
  return true;
}

absl::Status CheckOperandCount(const Recipe& recipe, size_t count) {
  if (count == recipe.slots.size()) return absl::OkStatus();
  std::vector<std::string_view> names;
  names.reserve(recipe.slots.size());
  for (const Slot& slot : recipe.slots) names.emplace_back(slot.name);
  return Invalid("operands", "the problem takes {} ({}), and the job gives {}", names.size(),
                 fmt::join(names, ", "), count);
}

absl::Status CheckBindings(const Recipe& recipe, std::span<const Binding> bindings, int64_t batch,
                           std::span<Range> touched) {
  KILN_RETURN_IF_ERROR(CheckOperandCount(recipe, bindings.size()));
  for (size_t i = 0; i < bindings.size(); ++i) {
    const Slot& slot = recipe.slots[i];
    KILN_ASSIGN_OR_RETURN(touched[i], TouchedBytes(slot, bindings[i], batch));
    KILN_RETURN_IF_ERROR(CheckInside(recipe, i, bindings[i], touched[i]));
    if (touched[i].empty()) continue;
    if (slot.written && batch > 1 && std::abs(slot.distance_bytes) < slot.item_bytes.size()) {
      KILN_RETURN_IF_ERROR(CheckDisjoint(recipe, bindings, batch, i, i));
    }
    for (size_t other = 0; other < i; ++other) {
      if (bindings[other].memory == bindings[i].memory &&
          (slot.written || recipe.slots[other].written) &&
          Shifted(touched[i], bindings[i].start)
              .Intersects(Shifted(touched[other], bindings[other].start))) {
        KILN_RETURN_IF_ERROR(CheckDisjoint(recipe, bindings, batch, other, i));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace kiln
