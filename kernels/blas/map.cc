#include "kernels/blas/map.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "kernels/blas/plan.h"
#include "kernels/blas/triangle_place.cl.h"
#include "kernels/core/types.h"
#include "kernels/emit/pointwise.h"

namespace kiln::blas {
namespace {

// Work-items that take neighbouring elements.
constexpr int kLanes = 32;

std::vector<Layout*> LayoutsOf(Map& map) {
  std::vector<Layout*> layouts;
  layouts.reserve(map.arrays.size() + map.steps.size());
  for (Map::Array& array : map.arrays) layouts.push_back(&array.operand.layout);
  for (PointwiseStep& step : map.steps) {
    if (step.operand) layouts.push_back(&step.operand->layout);
  }
  return layouts;
}

// Leaves as few axes as possible, at least one, with the output's fastest last.
void Simplify(const std::vector<Layout*>& layouts) {
  const Layout output = *layouts.front();
  std::vector<int> order(output.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int axis) { return std::abs(output.stride(axis)); });
  for (Layout* layout : layouts) {
    const std::vector<Axis> axes = layout->axes;
    for (size_t axis = 0; axis < axes.size(); ++axis) layout->axes[axis] = axes[order[axis]];
  }
  MergeAxes(layouts);
  for (Layout* layout : layouts) {
    if (layout->axes.empty()) layout->axes.push_back({1, 1});
  }
}

// The axis along which a layout is best read, where that is not the last.
std::optional<int> CrossAxis(const Layout& layout) {
  const int last = layout.rank() - 1;
  std::optional<int> best;
  for (int axis = 0; axis < last; ++axis) {
    const int64_t stride = std::abs(layout.stride(axis));
    if (stride != 0 && stride < std::abs(layout.stride(best.value_or(last)))) best = axis;
  }
  if (best && std::min(layout.extent(*best), layout.extent(last)) < kLanes / 2) return {};
  return best;
}

bool RunsInOrder(const Map& map) {
  return !map.triangle && std::ranges::any_of(map.arrays, [](const Map::Array& array) {
    const Axis& axis = array.operand.layout.axes.back();
    return array.access != Access::kRead && axis.stride == 0 && axis.extent > 1;
  });
}

// The elements of one work-item, as names in the kernel: `index` goes from `first` towards `end`.
struct Run {
  std::string index;
  std::string first;
  std::string step;
  std::string end;
  // The index is that of an outer axis, or the item.
  bool moves_starts = false;

  std::string At(std::string_view u) const { return fmt::format("{} + {} * {}", first, u, step); }
};

// In the kernel, axis 0 is the fastest: index i0 runs to n0, and x's stride is x_stride0.
class MapWriter {
 public:
  MapWriter(const Map& map, RecipeBuilder& recipe)
      : map_(map),
        kernel_(recipe, map.name, map.arrays.front().operand.type),
        out_(kernel_.body()),
        chain_(kernel_, "step", map.steps, map.arrays.back().operand.type),
        shape_(map.arrays.front().operand.layout),
        rank_(shape_.rank()),
        group_size_(GroupSize(recipe.device())) {}

  // Each work-item takes `unroll` elements of one row.
  void WriteRows(int unroll) {
    const bool in_order = RunsInOrder(map_);
    const int64_t length = Extent(0);
    int64_t row_threads = in_order ? 1 : length;
    if (unroll > 1) row_threads = CeilDiv(length, kLanes * unroll) * kLanes;
    Declare(/*fixed_strides=*/unroll > 1);
    kernel_.Long("row_threads", row_threads);
    out_.Line("ulong rest = (ulong)get_group_id(0) * {} + get_local_id(0);", group_size_);
    TakeIndex("thread", "row_threads");
    WriteOuterIndices(1);
    out_.Line("if (item >= {}) return;", kernel_.Batch());
    WriteStarts(1);
    if (unroll > 1) {
      out_.Line("const long first_place = thread / {0} * {1} + thread % {0};", kLanes,
                kLanes * unroll);
      out_.Text("if (first_place >= n0) return;");
      WriteRun({"i0", "first_place", std::to_string(kLanes), "n0"}, unroll, 1);
    } else {
      out_.Open("for (long i0 = thread; i0 < n0; i0 += row_threads)");
      WriteElement([&](size_t array) { return Load(array, 1); }, 1);
      out_.Close();
    }
    kernel_.Launch({group_size_, shape_.Count() / length * row_threads, group_size_});
  }

  // Each work-item takes one place in `unroll` rows, or else in as many items.
  void WriteShortRows(int unroll, bool across_items) {
    Declare(/*fixed_strides=*/true);
    out_.Line("ulong rest = (ulong)get_group_id(0) * {} + get_local_id(0);", group_size_);
    TakeIndex("i0", "n0");
    if (across_items) {
      WriteOuterIndices(1);
      WriteAcrossItems(unroll, 1, shape_.Count());
      return;
    }
    const int64_t step = CeilDiv(Extent(1), unroll);
    TakeIndex("first_row", kernel_.Long("row_step", step));
    WriteOuterIndices(2);
    out_.Line("if (item >= {}) return;", kernel_.Batch());
    WritePartialRun({"i1", "first_row", "row_step", "n1", true}, unroll, 1);
    kernel_.Launch({group_size_, shape_.Count() / Extent(1) * step, group_size_});
  }

  // Each work-item takes one position in a block of `unroll` lines, which share what they read of a
  // vector. A long block and a short one make one row of the grid, so that few work-items idle.
  // With `items` above 1, a block is one line, in that many items.
  void WriteTriangle(int unroll, int items) {
    const int64_t n = Extent(0);
    const int64_t blocks = CeilDiv(n, unroll);
    const int lanes = unroll > 1 ? kLanes : 1;
    const int64_t row_threads = RoundUp(n + 2 * unroll + 3 * (lanes - 1), lanes);
    Declare(/*fixed_strides=*/unroll > 1 || items > 1);
    kernel_.Int("leading", map_.triangle->before > 0 ? 1 : 0);
    kernel_.Int("curve", map_.triangle->curve);
    kernel_.Long("blocks", blocks);
    kernel_.Define("LINES", unroll);
    kernel_.Define("LANES", lanes);
    out_.Line("ulong rest = (ulong)get_group_id(0) * {} + get_local_id(0);", group_size_);
    TakeIndex("thread", kernel_.Long("row_threads", row_threads));
    TakeIndex("row", kernel_.Long("rows", CeilDiv(blocks, 2)));
    WriteOuterIndices(2);
    out_.Line("if (item >= {}) return;", kernel_.Batch());
    out_.Text(cl_text::triangle_place);
    if (items > 1) {
      out_.Text("const long i1 = begin;");
      WriteAcrossItems(items, 2, CeilDiv(blocks, 2) * row_threads);
      return;
    }
    WriteStarts(2);
    WriteRun({"i1", "begin", "1", "end"}, unroll, 2);
    kernel_.Launch({group_size_, CeilDiv(blocks, 2) * row_threads, group_size_});
  }

  // Each work-group takes a square tile, and reads array `turned` across it through local memory.
  void WriteTiles(size_t turned, int side) {
    const int lines = group_size_ / kLanes;
    const int64_t tiles0 = CeilDiv(Extent(0), side);
    const int64_t tiles1 = CeilDiv(Extent(1), side);
    const auto open_tile = [&] {
      OpenUnrolled(side * side / kLanes, lines);
      out_.Line("const int across = lane + u / {0} * {1}, down = line + u % {0};", side, kLanes);
    };
    Declare(/*fixed_strides=*/false);
    out_.Line("local {} tile[{}][{}];", ValueName(turned), side, side + 1);
    out_.Line("const int lane = get_local_id(0) % {0}, line = get_local_id(0) / {0};", kLanes);
    out_.Text("ulong rest = get_group_id(0);");
    TakeIndex("tile0", kernel_.Long("tiles0", tiles0));
    TakeIndex("tile1", kernel_.Long("tiles1", tiles1));
    WriteOuterIndices(2);
    WriteStarts(2);
    open_tile();
    out_.Line("const long i0 = min(tile0 * {} + down, n0 - 1);", side);
    out_.Line("const long i1 = min(tile1 * {} + across, n1 - 1);", side);
    out_.Line("tile[down][across] = {};", Load(turned, 2));
    out_.Close();
    out_.Text("barrier(CLK_LOCAL_MEM_FENCE);");
    open_tile();
    out_.Line("const long i0 = tile0 * {0} + across, i1 = tile1 * {0} + down;", side);
    out_.Text("if (i0 >= n0 || i1 >= n1) continue;");
    WriteElement(
        [&](size_t array) { return array == turned ? "tile[across][down]" : Load(array, 2); }, 2);
    out_.Close();
    kernel_.Launch({group_size_, shape_.Count() / Extent(0) / Extent(1) * tiles0 * tiles1});
  }

 private:
  int64_t Extent(int axis) const { return shape_.extent(rank_ - 1 - axis); }
  std::string_view ValueName(size_t array) const {
    return emit::ValueName(map_.arrays[array].operand.type);
  }

  void DeclareStrides(const std::string& name, const Layout& layout, bool fixed_strides) {
    for (int axis = 0; axis < rank_; ++axis) {
      const int64_t stride = layout.stride(rank_ - 1 - axis);
      std::string parameter = fmt::format("{}_stride{}", name, axis);
      if (fixed_strides && (axis == 0 || map_.triangle) && (stride == 0 || stride == 1)) {
        kernel_.Define(parameter, stride);
      } else {
        kernel_.Long(std::move(parameter), stride);
      }
    }
  }

  void Declare(bool fixed_strides) {
    for (int axis = 0; axis < rank_; ++axis) kernel_.Long(fmt::format("n{}", axis), Extent(axis));
    for (const Map::Array& array : map_.arrays) {
      accesses_.emplace_back(kernel_, array.name + "_array", array.operand, array.access,
                             /*exclusive=*/false);
      DeclareStrides(array.name, array.operand.layout, fixed_strides);
    }
    for (size_t step = 0; step < map_.steps.size(); ++step) {
      const std::optional<Operand>& operand = map_.steps[step].operand;
      if (operand) DeclareStrides(fmt::format("step{}", step), operand->layout, fixed_strides);
    }
    for (const auto& [name, factor] : map_.factors) kernel_.Weight(name, factor);
  }

  void TakeIndex(std::string_view index, std::string_view extent) {
    out_.Line("const long {0} = rest % (ulong){1};\nrest /= (ulong){1};", index, extent);
  }

  void WriteOuterIndices(int first_axis) {
    for (int axis = first_axis; axis < rank_; ++axis) {
      TakeIndex(fmt::format("i{}", axis), fmt::format("n{}", axis));
    }
    out_.Text("const long item = rest;");
  }

  static std::string Terms(std::string_view name, int first_axis, int end_axis) {
    std::string terms;
    for (int axis = first_axis; axis < end_axis; ++axis) {
      terms += fmt::format(" + i{1} * {0}_stride{1}", name, axis);
    }
    return terms;
  }

  void WriteStarts(int first_axis) {
    for (size_t array = 0; array < accesses_.size(); ++array) {
      const std::string& name = map_.arrays[array].name;
      out_.Line("const long {}_start = {}{};", name, accesses_[array].ItemStart("item"),
                Terms(name, first_axis, rank_));
    }
    for (const auto& [name, factor] : map_.factors) out_.Line("const T {0} = {0}_of(item);", name);
  }

  std::string Index(size_t array, int inner_axes) const {
    const std::string& name = map_.arrays[array].name;
    const bool curved = array == 0 && map_.triangle;
    return name + "_start" + Terms(name, 0, inner_axes) +
           (curved ? " + curve * (i1 * (i1 + 1) >> 1)" : "");
  }
  std::string Load(size_t array, int inner_axes) const {
    return accesses_[array].Load(Index(array, inner_axes));
  }

  void OpenUnrolled(int end, int step) {
    out_.Text("#pragma unroll");
    out_.Open("for (int u = 0; u < {}; u += {})", end, step);
  }

  // All loads come before the first store, so that they are in flight together. The functions write
  // what each loop needs that depends on u.
  void WriteLoadsThenElements(int unroll, int inner_axes, const std::function<void()>& before_load,
                              const std::function<void()>& before_element) {
    const auto for_each_input = [&](const auto& write) {
      for (size_t array = 0; array < accesses_.size(); ++array) {
        if (map_.arrays[array].access != Access::kWrite) write(array, map_.arrays[array].name);
      }
    };
    for_each_input([&](size_t array, const std::string& name) {
      out_.Line("{} {}_values[{}];", ValueName(array), name, unroll);
    });
    OpenUnrolled(unroll, 1);
    before_load();
    for_each_input([&](size_t array, const std::string& name) {
      out_.Line("{}_values[u] = {};", name, Load(array, inner_axes));
    });
    out_.Close();
    OpenUnrolled(unroll, 1);
    before_element();
    WriteElement([&](size_t array) { return map_.arrays[array].name + "_values[u]"; }, inner_axes);
    out_.Close();
  }

  // Nearly all runs are whole, and then need no tests.
  void WriteRun(const Run& run, int unroll, int inner_axes) {
    const auto declare = [&] { out_.Line("const long {} = {};", run.index, run.At("u")); };
    out_.Open("if ({} < {})", run.At(std::to_string(unroll - 1)), run.end);
    WriteLoadsThenElements(unroll, inner_axes, declare, declare);
    if (unroll > 1) {
      out_.Else();
      // In halves, or its addresses would take more registers than a whole run needs.
      out_.Text("#pragma unroll 1");
      out_.Open("for (long piece = {}; piece < {}; piece += {} * {})", run.first, run.end,
                unroll / 2, run.step);
      WritePartialRun({run.index, "piece", run.step, run.end}, unroll / 2, inner_axes);
      out_.Close();
    }
    out_.Close();
  }

  // Past its end the run loads its first element again, so that no load waits for a test.
  void WritePartialRun(const Run& run, int unroll, int inner_axes) {
    WriteLoadsThenElements(
        unroll, inner_axes,
        [&] {
          out_.Line("const long {0} = {1} < {2} ? {1} : {3};", run.index, run.At("u"), run.end,
                    run.first);
          if (run.moves_starts) WriteStarts(inner_axes);
        },
        [&] {
          out_.Line("const long {0} = {1};\nif ({0} >= {2}) continue;", run.index, run.At("u"),
                    run.end);
          if (run.moves_starts) WriteStarts(inner_axes);
        });
  }

  // Ends and launches a kernel that has `threads` work-items for each `unroll` items.
  void WriteAcrossItems(int unroll, int inner_axes, int64_t threads) {
    out_.Line("const long first_item = item, item_step = ({} + {}) / {};", kernel_.Batch(),
              unroll - 1, unroll);
    out_.Text("if (first_item >= item_step) return;");
    WritePartialRun({"item", "first_item", "item_step", "batch", true}, unroll, inner_axes);
    kernel_.Launch({.group_size = group_size_,
                    .work_per_item = threads,
                    .work_per_unit = int64_t{group_size_} * unroll,
                    .extra_groups = CeilDiv(threads, group_size_)});
  }

  void WriteElement(const std::function<std::string(size_t)>& value_of, int inner_axes) {
    const std::vector<Map::Array>& arrays = map_.arrays;
    for (size_t array = 0; array < arrays.size(); ++array) {
      out_.Line("{} {} = {};", ValueName(array), arrays[array].name,
                arrays[array].access == Access::kWrite ? "0" : value_of(array));
    }
    if (map_.triangle) out_.Text("const bool on_diagonal = i0 == i1;");
    if (map_.statement.empty()) {
      const std::string value = chain_.Apply(arrays[1].name, "item", [&](int step, const Layout&) {
        return "0" + Terms(fmt::format("step{}", step), 0, rank_);
      });
      out_.Line("{} = {};", arrays[0].name,
                emit::Convert(value, chain_.result_type(), arrays[0].operand.type));
    } else {
      out_.Text(map_.statement);
    }
    for (size_t array = 0; array < arrays.size(); ++array) {
      if (arrays[array].access == Access::kRead) continue;
      out_.Text(accesses_[array].Store(Index(array, inner_axes), arrays[array].name));
    }
  }

  const Map& map_;
  BlasKernel kernel_;
  emit::Source& out_;
  emit::PointwiseChain chain_;
  std::vector<emit::OperandAccess> accesses_;
  const Layout& shape_;
  int rank_;
  int group_size_;
};

// How a work-item gets enough bytes in flight to cover the memory's latency.
enum class Unrolling : uint8_t { kNone, kAlongRows, kAcrossRows, kAcrossItems };

Unrolling UnrollingOf(const Map& map, const RecipeBuilder& recipe) {
  constexpr int64_t kShortRowBytes = 2048;
  // Below this a launch takes longer than the work, and one kernel may as well serve all.
  constexpr int64_t kLargeBytes = 1 << 20;
  constexpr int64_t kFewest = 32;
  const Operand& output = map.arrays.front().operand;
  const Layout& layout = output.layout;
  const int64_t batch = recipe.job().batch;
  const int64_t row_bytes = layout.axes.back().extent * SizeOf(output.type);
  const bool large = layout.Count() * SizeOf(output.type) >= kLargeBytes / batch;
  if (RunsInOrder(map)) return Unrolling::kNone;
  const bool many_rows = layout.rank() > 1 && layout.extent(layout.rank() - 2) >= kFewest;
  const bool is_short = row_bytes < kShortRowBytes;
  if (large && is_short && many_rows && !map.triangle) return Unrolling::kAcrossRows;
  if (large && batch >= kFewest && row_bytes < (map.triangle ? 1 : 4) * kShortRowBytes) {
    return Unrolling::kAcrossItems;
  }
  return is_short ? Unrolling::kNone : Unrolling::kAlongRows;
}

// Elements for each work-item.
int UnrollFor(const Map& map, Unrolling unrolling, RecipeBuilder& recipe) {
  const Operand& output = map.arrays.front().operand;
  const int64_t size = SizeOf(output.type);
  if (unrolling == Unrolling::kNone) return 1;
  if (unrolling != Unrolling::kAlongRows) return PowerOfTwoWithin(32 / size, 2, 8);
  // More lines of a triangle share the work of finding them.
  const std::array bytes =
      map.triangle && size > 2 ? std::array{64, 32, 16} : std::array{32, 64, 16};
  std::vector<std::string> names;
  names.reserve(bytes.size());
  for (const int each : bytes) names.push_back(fmt::format("{} bytes", each));
  const std::string key =
      fmt::format("{} {}", map.triangle ? "triangle" : "map", NameOf(output.type));
  return static_cast<int>(bytes.at(recipe.Choose(key, std::move(names))) / size);
}

}  // namespace

void PlanMap(Map map, RecipeBuilder& recipe) {
  const Operand& output = map.arrays.front().operand;
  if (output.layout.Count() == 0) return;
  recipe.AddFlops(2.0 * static_cast<double>(output.layout.Count()));
  if (map.triangle) {
    const Unrolling unrolling = UnrollingOf(map, recipe);
    const int unroll = UnrollFor(map, unrolling, recipe);
    const bool across = unrolling == Unrolling::kAcrossItems;
    MapWriter(map, recipe).WriteTriangle(across ? 1 : unroll, across ? unroll : 1);
    return;
  }
  const std::vector<Layout*> layouts = LayoutsOf(map);
  Simplify(layouts);
  for (size_t array = 1; array < map.arrays.size(); ++array) {
    const std::optional<int> axis = CrossAxis(*layouts[array]);
    if (!axis || GroupSize(recipe.device()) < kLanes) continue;
    for (Layout* layout : layouts) *layout = layout->Swapped(*axis, layout->rank() - 2);
    const Layout& shape = output.layout;
    // Small tiles of 16-bit elements keep too few bytes in flight.
    const bool wide = SizeOf(output.type) == 2 && SizeOf(map.arrays[array].operand.type) == 2 &&
                      recipe.device().local_bytes >= 32 << 10 &&
                      std::min(shape.extent(shape.rank() - 2), shape.axes.back().extent) > kLanes;
    MapWriter(map, recipe).WriteTiles(array, wide ? 2 * kLanes : kLanes);
    return;
  }
  const Unrolling unrolling = UnrollingOf(map, recipe);
  const int unroll = UnrollFor(map, unrolling, recipe);
  if (unrolling <= Unrolling::kAlongRows) return MapWriter(map, recipe).WriteRows(unroll);
  MapWriter(map, recipe).WriteShortRows(unroll, unrolling == Unrolling::kAcrossItems);
}

void PlanCopy(const Operand& x, const Operand& y, RecipeBuilder& recipe) {
  PlanMap({"copy", {{"y", y, Access::kWrite}, {"x", x}}}, recipe);
}

void PlanScale(const Operand& y, const Factor& beta, RecipeBuilder& recipe) {
  if (!beta.array && recipe.IsZero(beta.value)) {
    PlanMap({.name = "clear", .arrays = {{"y", y, Access::kWrite}}, .statement = "y = 0;"}, recipe);
  } else {
    PlanMap({"scale_by", {{"y", y, Access::kReadWrite}}, {{"beta", beta}}, "y = weigh(beta, y);"},
            recipe);
  }
}

void PlanPointwise(const Operand& input, std::span<const PointwiseStep> steps,
                   const Operand& output, RecipeBuilder& recipe) {
  PlanMap({.name = "pointwise",
           .arrays = {{"y", output, Access::kWrite}, {"x", input}},
           .steps = {steps.begin(), steps.end()}},
          recipe);
}

}  // namespace kiln::blas
