#include "kernels/fft/pass_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/butterfly.h"
#include "kernels/fft/numbers.h"
#include "kernels/fft/resources.h"
#include "kernels/fft/twiddles.h"

namespace kiln::fft {
namespace {

Value Register(int64_t turn) { return fmt::format("v[{}]", turn); }

Value TileElement(const Index& place) { return fmt::format("tile[{}]", place.Text()); }

// The place in a line of each index of a prime length. The input is ordered by the powers of a
// generator, and the output by those of its inverse.
Table RaderPlaces(int64_t prime, const std::vector<Digit>& digits, int64_t spare, Side side) {
  std::string key = fmt::format("fft rader places {} {} {}", prime, spare, static_cast<int>(side));
  for (const Digit& digit : digits) key += fmt::format(" {}:{}", digit.radix, digit.stride);
  return {std::move(key), prime * 2, [=](std::span<std::byte> bytes) {
            std::vector<uint16_t> places(prime, spare);
            const std::vector<int32_t> powers = GeneratorPowers(prime);
            for (int64_t i = 0; i < prime - 1; ++i) {
              int64_t place = 0;
              for (const Digit& digit : digits) {
                place += i / digit.in_weight % digit.radix * digit.stride;
              }
              places[powers[side == Side::kIn ? i : (prime - 1 - i) % (prime - 1)]] = place;
            }
            std::memcpy(bytes.data(), places.data(), prime * 2);
          }};
}

}  // namespace

PassWriter::PassWriter(const Pass& pass, const TileSpace& space, Tiling tiling, Code& code)
    : pass_(pass),
      space_(space),
      tiling_(std::move(tiling)),
      layout_(space, tiling_, TileCapacity(code.recipe().device(), code.type())),
      code_(code),
      extents_(pass.geometry.extents) {
  if (space.method == Method::kRader) ++extents_[pass.geometry.axes[0]];
}

int64_t PassWriter::local_elements() const {
  return UsesTile(space_, tiling_) ? layout_.elements : 0;
}

PassWriter::Coordinates PassWriter::Origins(const Index& number) {
  const std::vector<int64_t> counts = TileCounts(space_, tiling_);
  Coordinates origins(counts.size());
  const auto start = [&](size_t axis, const Index& tile) {
    const int64_t chunk = tiling_.chunks[axis];
    return code_.Integer("origin", (tile * chunk).Text(), 0, 1.0 * (counts[axis] - 1) * chunk);
  };
  const int64_t per_item = GridOf(space_, tiling_).groups_per_unit;
  Index place = number;
  Index item;
  if (pass_.batch_first) {
    const std::string items = fmt::format("((uint)get_num_groups(0) / {})", per_item);
    place = code_.Integer("q", fmt::format("{} / {}", number.Operand(), items), 0, per_item - 1.0);
    item = code_.Integer("r", fmt::format("{} % {}", number.Operand(), items), 0, kAnyBatch);
  } else {
    item = code_.Quotient(number, per_item);
  }
  int64_t inner = 1;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (space_.axes[i].is_batch()) origins[i] = start(i, item);
    if (space_.axes[i].is_batch() || counts[i] == 1) continue;
    origins[i] = start(i, code_.Remainder(code_.Quotient(place, inner), counts[i]));
    inner *= counts[i];
  }
  return origins;
}

void PassWriter::WritePrefetch(const Index& number) {
  const Coordinates own = std::exchange(origins_, Origins(number));
  std::vector<int64_t> counts;
  for (size_t i = 0; i < space_.axes.size(); ++i) {
    counts.push_back(std::min(tiling_.chunks[i], space_.axes[i].in_filled));
  }
  const int64_t step = std::max<int64_t>(2 * kSectorBytes / space_.axes[0].in_stride, 1);
  counts[0] = CeilDiv(counts[0], step);
  code_.traffic().prefetch = true;
  ForEachWorkItem(counts, 1, [&](Coordinates local) {
    local[0] = local[0] * step;
    pass_.source.load(code_, PointAt(local, 0));
  });
  code_.traffic().prefetch = false;
  origins_ = own;
}

void PassWriter::Write(const Index& number, const std::function<void()>& after_loads) {
  code_.Line("// Tiles: {}", tiling_.Name());
  origins_ = Origins(number);
  if (tiling_.sweep_in) {
    WriteSweepIn();
    after_loads();
    WriteBarrier();
  }
  for (const Step& step : layout_.steps) {
    const bool to_memory = &step == &layout_.steps.back() && !tiling_.sweep_out;
    const bool from_memory = &step == &layout_.steps.front() && !tiling_.sweep_in;
    if (pass_.mixer && step.forward && step.backward) {
      WriteMixingStep(step, from_memory, to_memory);
    } else {
      WriteStep(step, from_memory, to_memory);
    }
    if (from_memory) after_loads();
    if (!to_memory) WriteBarrier();
  }
  if (tiling_.sweep_out) WriteSweepOut();
}

void PassWriter::WriteBarrier() {
  // In place, the first barrier also keeps the stores to memory behind all loads.
  const bool first = !std::exchange(has_barrier_, true);
  code_.Line("barrier(CLK_LOCAL_MEM_FENCE{});", first ? " | CLK_GLOBAL_MEM_FENCE" : "");
}

void PassWriter::ForEachWorkItem(const std::vector<int64_t>& radices, int64_t elements_each,
                                 const std::function<void(const Coordinates&)>& body) {
  const int64_t count =
      std::accumulate(radices.begin(), radices.end(), int64_t{1}, std::multiplies<>());
  const int64_t rounds = CeilDiv(count, tiling_.threads);
  Index number = Index::Variable("lane", 0, count - 1);
  if (rounds == 1) {
    code_.Open(count < tiling_.threads ? fmt::format("if (lane < {})", count) : "");
  } else {
    code_.Line("#pragma unroll{}", rounds * elements_each <= kMaxUnrolled ? "" : " 1");
    code_.Open(fmt::format("for (int turn = 0; turn < {}; ++turn)", rounds));
    number = code_.Integer("n", fmt::format("lane + turn * {}", tiling_.threads), 0, count - 1);
    if (count % tiling_.threads != 0) code_.Line("if ({} >= {}) continue;", number.Text(), count);
  }
  Coordinates digits;
  int64_t weight = 1;
  for (const int64_t radix : radices) {
    digits.push_back(radix == 1 ? 0 : code_.Remainder(code_.Quotient(number, weight), radix));
    weight *= radix;
  }
  body(digits);
  code_.Close();
}

Point PassWriter::PointAt(const Coordinates& local, int turn) {
  Point point{.at = Coordinates(extents_.size()), .turn = turn};
  for (int i = 0; i < std::ssize(local); ++i) {
    const TileAxis& axis = space_.axes[i];
    const Index at = code_.Fold("i", origins_[i] + local[i]);
    if (axis.is_batch() && tiling_.chunks[i] > 1) {
      point.conditions.push_back(fmt::format("{} < (int){}", at.Text(), code_.kernel().Batch()));
    } else if (!axis.transformed && !axis.is_batch()) {
      point = point.WhereBelow(at, axis.extent);
    }
    int64_t weight = 1;
    for (const int member : axis.members) {
      const Index rest = code_.Quotient(at, weight);
      point.at[member] =
          member == axis.members.back() ? rest : code_.Remainder(rest, extents_[member]);
      weight *= extents_[member];
    }
    if (!axis.transformed && tiling_.chunks[i] > 1) {
      point.line = point.line + local[i] * layout_.digits[layout_.DigitsOf(i, Side::kIn)[0]].stride;
    }
  }
  return point;
}

void PassWriter::ForEachElement(Side side, const std::vector<int64_t>& extents,
                                const std::function<void(const std::vector<Point>&)>& body) {
  const std::vector<int>& order = space_.order(side);
  if (order.empty()) return ForEachWorkItem({}, 1, [&](const auto&) { body({PointAt({}, 0)}); });
  std::vector<int64_t> radices;
  for (const int i : order) {
    const TileAxis& axis = space_.axes[i];
    radices.push_back(axis.transformed ? extents[axis.members[0]] : tiling_.chunks[i]);
  }
  const Sweep sweep = SweepOf(radices, tiling_.threads);
  const size_t held = sweep.held;
  const int64_t extent = std::exchange(radices[held], sweep.width);
  const int64_t turns = CeilDiv(extent, sweep.width);
  ForEachWorkItem(radices, turns, [&](const Coordinates& digits) {
    Coordinates local(order.size());
    for (size_t i = 0; i < order.size(); ++i) local[order[i]] = digits[i];
    std::vector<Point> points;
    for (int turn = 0; turn < turns; ++turn) {
      const Index along = local[order[held]] = digits[held] + turn * radices[held];
      points.push_back(PointAt(local, turn).WhereBelow(along, extent));
      points.back().turn_step = radices[held];
    }
    body(points);
  });
}

Index PassWriter::RaderPlace(const Point& point, Side side) {
  const int axis = pass_.geometry.axes[0];
  std::vector<Digit> digits = layout_.digits;
  digits.resize(tiling_.stages.size());
  const Table table = RaderPlaces(extents_[axis], digits, layout_.spare, side);
  std::string entry =
      fmt::format("{}[{}]", code_.TablePointer("places", table, Type::kF16), point.at[axis].Text());
  const Point inside =
      Point().WhereBelow(point.at[axis], extents_[axis]).WhereAtLeast(point.at[axis], 0);
  if (!inside.conditions.empty()) entry = fmt::format("{} ? {} : 0", inside.Condition(), entry);
  return code_.Fold("place", point.line) + code_.Integer("place", entry, 0, layout_.elements);
}

Index PassWriter::Place(const Point& point, Side side) {
  if (space_.method == Method::kRader) return RaderPlace(point, side);
  return DigitsPlace(point, space_.method == Method::kDirect ? side : Side::kIn);
}

Index PassWriter::DigitsPlace(const Point& point, Side weights) {
  Index place = point.line;
  for (int i = 0; i < std::ssize(space_.axes); ++i) {
    if (!space_.axes[i].transformed) continue;
    // Each carry into a digit undoes the steps taken along the digit below it.
    int64_t undone = 0;
    for (const int index : layout_.DigitsOf(i, weights)) {
      const Digit& digit = layout_.digits[index];
      if (digit.stride != undone) {
        const Index& at = point.at[space_.axes[i].members[0]];
        place = place + code_.Quotient(at, digit.weight(weights)) * (digit.stride - undone);
      }
      undone = digit.stride * digit.radix;
    }
  }
  return code_.Fold("place", place);
}

void PassWriter::WriteSweepIn() {
  code_.Line("// From memory to the tile.");
  ForEachElement(Side::kIn, extents_, [&](const std::vector<Point>& points) {
    std::vector<Value> values(points.size());
    std::ranges::transform(points, values.begin(), [&](const Point& point) {
      return code_.Let("x", pass_.source.load(code_, point));
    });
    for (size_t i = 0; i < points.size(); ++i) {
      const Point& point = points[i];
      if (point.never) continue;
      const Value element = TileElement(Place(point, Side::kIn));
      const std::string condition =
          point.conditions.empty() ? "" : "if (" + point.Condition() + ") ";
      code_.Line("{}{} = {};", condition, element, values[i]);
    }
  });
}

void PassWriter::WriteSweepOut() {
  code_.Line("// To memory.");
  const Source tile = Derive({}, [&](Code&, const Point& point) {
    return Code::Guarded(point, TileElement(Place(point, Side::kOut)));
  });
  const Source& results = local_elements() > 0 ? tile : pass_.source;
  const std::optional<Epilogue>& epilogue = pass_.epilogue;
  const auto write = [&](const std::vector<Point>& points) {
    std::vector<Value> values;
    for (const Point& point : points) {
      if (epilogue) {
        epilogue->run(code_, point, results);
      } else {
        values.push_back(code_.Let("x", results.load(code_, point)));
      }
    }
    for (size_t i = 0; i < values.size(); ++i) pass_.sink.store(code_, points[i], values[i]);
  };
  ForEachElement(Side::kOut, epilogue ? epilogue->extents : extents_, write);
}

void PassWriter::WriteTwiddles(const Digit& digit, const Index& position, bool conjugate) {
  if (digit.in_weight == 1) return;
  const int radix = static_cast<int>(digit.radix);
  for (int k = 1; k < radix; ++k) {
    const Value twiddle = StageTwiddle(code_, radix, digit.in_weight, position, k);
    code_.Line("{} = {};", Register(k), code_.Times(Register(k), twiddle, conjugate));
  }
}

void PassWriter::WriteSpectrum(const std::vector<Point>& points) {
  const bool rader = space_.method == Method::kRader;
  if (rader) code_.Line("const real2 sum = v[0];");
  for (const Point& point : points) {
    const Value factor = pass_.spectrum.load(code_, point);
    code_.Line("{} = {};", Register(point.turn), code_.Times(Register(point.turn), factor));
  }
  if (!rader) return;
  const Value first = TileElement(points[0].line + layout_.spare);
  code_.Line("// Element 0 adds to every result, and becomes the sum of the line.");
  code_.Open(fmt::format("if ({} == 0)", points[0].at[pass_.geometry.axes[0]].Text()));
  code_.Line("v[0] += {0};\n{0} += sum;", first);
  code_.Close();
}

void PassWriter::ForEachButterfly(const Step& step,
                                  const std::function<void(const Butterfly&)>& body) {
  const Digit& held = layout_.digits[step.digit];
  std::vector<int64_t> radices;
  for (const int lane : step.lanes) radices.push_back(layout_.digits[lane].radix);
  ForEachWorkItem(radices, held.radix, [&](const Coordinates& values) {
    Butterfly butterfly{held, Coordinates(space_.axes.size()), Coordinates(space_.axes.size())};
    for (size_t i = 0; i < values.size(); ++i) {
      const Digit& digit = layout_.digits[step.lanes[i]];
      butterfly.place = butterfly.place + values[i] * digit.stride;
      butterfly.before[digit.axis] = butterfly.before[digit.axis] + values[i] * digit.in_weight;
      butterfly.after[digit.axis] = butterfly.after[digit.axis] + values[i] * digit.out_weight;
      if (digit.axis == held.axis && digit.in_weight < held.in_weight) {
        butterfly.position = butterfly.position + values[i] * digit.in_weight;
      }
    }
    // Lines past the edge of the data are skipped whole.
    const std::string inside = PointAt(butterfly.before, 0).Condition();
    if (!inside.empty()) code_.Open(fmt::format("if ({})", inside));
    if (local_elements() > 0) butterfly.place = code_.Fold("place", butterfly.place);
    body(butterfly);
    if (!inside.empty()) code_.Close();
  });
}

std::vector<Point> PassWriter::PointsOf(const Butterfly& butterfly, Side side) {
  const Digit& held = butterfly.held;
  Coordinates local = side == Side::kIn ? butterfly.before : butterfly.after;
  std::vector<Point> points;
  for (int turn = 0; turn < held.radix; ++turn) {
    points.push_back(PointAt(local, turn));
    points.back().conditions.clear();
    points.back().turn_step = held.weight(side);
    local[held.axis] = local[held.axis] + held.weight(side);
  }
  return points;
}

void PassWriter::WriteLoads(const Butterfly& butterfly, bool from_memory) {
  if (from_memory) {
    for (const Point& point : PointsOf(butterfly, Side::kIn)) {
      code_.Line("v[{}] = {};", point.turn, pass_.source.load(code_, point));
    }
    return;
  }
  for (int turn = 0; turn < butterfly.held.radix; ++turn) {
    code_.Line("v[{}] = {};", turn, TileElement(butterfly.place + turn * butterfly.held.stride));
  }
}

void PassWriter::WriteStores(const Butterfly& butterfly, bool to_memory) {
  if (to_memory) {
    const Side side = space_.method == Method::kDirect ? Side::kOut : Side::kIn;
    for (const Point& point : PointsOf(butterfly, side)) {
      pass_.sink.store(code_, point, Register(point.turn));
    }
    return;
  }
  for (int turn = 0; turn < butterfly.held.radix; ++turn) {
    code_.Line("{} = v[{}];", TileElement(butterfly.place + turn * butterfly.held.stride), turn);
  }
}

void PassWriter::WriteStep(const Step& step, bool from_memory, bool to_memory) {
  const Digit& held = layout_.digits[step.digit];
  const int radix = static_cast<int>(held.radix);
  code_.Line("// Radix {} on axis {}{}.", radix, space_.axes[held.axis].members[0],
             !step.backward ? ""
             : step.forward ? ", times the spectrum, and back"
                            : ", back");
  ForEachButterfly(step, [&](const Butterfly& butterfly) {
    code_.Line("real2 v[{}];", radix);
    WriteLoads(butterfly, from_memory);
    if (pass_.line_map) {
      code_.Line("{}(v);", pass_.line_map(code_, space_.axes[held.axis].members[0]));
    } else if (step.forward) {
      code_.Line("{}(v);", IncludeButterfly(code_, radix, pass_.inverse));
      WriteTwiddles(held, butterfly.position, pass_.inverse);
    }
    if (step.forward && step.backward) {
      WriteSpectrum(PointsOf(butterfly, Side::kOut));
      code_.ReloadTables();
    }
    if (step.backward) {
      WriteTwiddles(held, butterfly.position, true);
      code_.Line("{}(v);", IncludeButterfly(code_, radix, true));
    }
    WriteStores(butterfly, to_memory);
  });
}

void PassWriter::WriteMixing(const Butterfly& butterfly) {
  const Digit& held = butterfly.held;
  const std::vector<Point> points = PointsOf(butterfly, Side::kOut);
  const int held_axis = space_.axes[held.axis].members[0];
  Point image = points[0];
  for (const int axis : pass_.geometry.axes) {
    image.at[axis] =
        code_.Mirror(image.at[axis], axis == held_axis ? held.out_weight : extents_[axis]);
  }
  // The held digit is its axis's highest. Negating lower digits that are not all 0 borrows from it.
  const Index& low = points[0].at[held_axis];
  const Index first = DigitsPlace(image, Side::kOut);
  const Index borrow = code_.Select(low, 1, 0, 1);
  const Index others = code_.Fold("place", first - borrow * held.stride);
  for (const Point& point : points) {
    const Index place = point.turn == 0 ? first + borrow * ((held.radix - 1) * held.stride)
                                        : others + (held.radix - point.turn) * held.stride;
    code_.Line("v[{}] = {};", point.turn,
               pass_.mixer(code_, point, Register(point.turn), TileElement(place)));
  }
}

// Work-items read each other's bins, so they hold their own across two barriers.
void PassWriter::WriteMixingStep(const Step& step, bool from_memory, bool to_memory) {
  const Digit& held = layout_.digits[step.digit];
  const int radix = static_cast<int>(held.radix);
  const int64_t rounds = CeilDiv(tiling_.Elements() / radix, tiling_.threads);
  const auto phase = [&](const std::function<void(const Butterfly&)>& body) {
    ForEachButterfly(step, [&](const Butterfly& butterfly) {
      code_.Line("real2* v = bins[{}];", rounds > 1 ? "turn" : "0");
      body(butterfly);
    });
  };
  code_.Line("// Radix {} on axis {}.", radix, space_.axes[held.axis].members[0]);
  code_.Line("real2 bins[{}][{}];", rounds, radix);
  phase([&](const Butterfly& butterfly) {
    WriteLoads(butterfly, from_memory);
    code_.Line("{}(v);", IncludeButterfly(code_, radix, false));
    WriteStores(butterfly, false);
  });
  WriteBarrier();
  code_.Line("// Each bin with its mirror image, and the radix back.");
  phase([&](const Butterfly& butterfly) {
    WriteMixing(butterfly);
    code_.Line("{}(v);", IncludeButterfly(code_, radix, true));
    if (to_memory) WriteStores(butterfly, true);
  });
  code_.ReloadTables();
  if (to_memory) return;
  WriteBarrier();
  phase([&](const Butterfly& butterfly) { WriteStores(butterfly, false); });
}

}  // namespace kiln::fft
