#include "kernels/fft/circular.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/decomposition.h"
#include "kernels/fft/nest.h"
#include "kernels/fft/numbers.h"
#include "kernels/fft/real_ports.h"
#include "kernels/fft/tiling.h"
#include "kernels/fft/transforms.h"

namespace kiln::fft {
namespace {

constexpr size_t kTunedNests = 6;

// Removes from the end of `rest` the factors whose product comes nearest to `target`.
std::vector<Factor> TakeLast(std::vector<Factor>& rest, double target) {
  std::vector<Factor> taken;
  while (!rest.empty()) {
    Factor& last = rest.back();
    const int64_t length = std::ranges::min(Divisors(last.length), {}, [&](int64_t divisor) {
      // A split costs twiddles.
      const bool splits = divisor > 1 && divisor < last.length;
      return std::abs(std::log2(static_cast<double>(divisor) / target)) + (splits ? 0.7 : 0);
    });
    if (length == 1) break;
    taken.insert(taken.begin(), {last.axis, length});
    target /= static_cast<double>(length);
    if ((last.length /= length) > 1) break;
    rest.pop_back();
  }
  return taken;
}

double PointsOf(const std::vector<Factor>& factors) {
  double points = 1;
  for (const Factor& factor : factors) points *= static_cast<double>(factor.length);
  return points;
}

void PrependLevel(Decomposition& way, const std::vector<Factor>& level) {
  if (level.empty()) return;
  way.factors.insert(way.factors.begin(), level.begin(), level.end());
  way.counts.insert(way.counts.begin(), static_cast<int>(level.size()));
}

// A way with no level is a transform each way, with the product in between.
class Convolver {
 public:
  Convolver(Planner& planner, Task task, Filter filter, bool real)
      : planner_(planner),
        task_(std::move(task)),
        filter_(std::move(filter)),
        real_(real),
        whole_{.extents = task_.extents,
               .axes = task_.axes,
               .method = Method::kConvolution,
               .in_strides = task_.source.strides,
               .out_strides = task_.sink.strides,
               .in_work = task_.source.work,
               .out_work = task_.sink.work} {
    for (const int axis : task_.axes) {
      filter_.extents[axis] = task_.extents[axis];
      task_.scale /= static_cast<double>(task_.extents[axis]);
    }
    std::erase_if(whole_.axes, [&](int axis) { return task_.extents[axis] == 1; });
  }

  // The cheapest first.
  std::vector<Decomposition> Ways(double bound) const {
    if (whole_.axes.empty()) return {{.counts = {0}, .cost = CopyCost()}};
    std::vector<Decomposition> ways = {{.counts = {static_cast<int>(whole_.axes.size())}}};
    for (const int axis : whole_.axes) ways[0].factors.push_back({axis, task_.extents[axis]});
    ways[0].cost = planner_.Cost(OnePass());
    bound = std::min(bound, ways[0].cost);
    if (bound > 3 * kLeastPassCost * CopyCost()) {
      for (Decomposition& way : Nestings()) {
        way.cost = NestOf(way).Cost(bound);
        bound = std::min(bound, way.cost);
        ways.push_back(std::move(way));
      }
    }
    const bool smooth = std::ranges::all_of(whole_.axes, [&](int axis) { return IsDirect(axis); });
    if (smooth ? bound == kImpossible : bound > 2 * CopyCost()) {
      ways.push_back({.cost = 2 * TransformCost()});
    }
    std::ranges::stable_sort(ways, {}, &Decomposition::cost);
    while (ways.size() > kTunedNests || (ways.size() > 1 && ways.back().cost == kImpossible)) {
      ways.pop_back();
    }
    return ways;
  }

  void Add() {
    const std::vector<Decomposition> ways = Ways(kImpossible);
    std::vector<std::string> names(ways.size());
    std::ranges::transform(ways, names.begin(), &Decomposition::Name);
    const std::string key =
        fmt::format("fft nest {}{}", real_ ? "real " : "",
                    TileSpace(whole_, planner_.type(), planner_.recipe()).Key());
    const Decomposition& way = ways[planner_.recipe().Choose(key, std::move(names))];
    if (way.counts.size() > 1) return AddNested(NestOf(way));
    std::optional<Temporary> spectrum;
    if (!filter_.is_spectrum) {
      spectrum = AddForward(filter_.source, filter_.extents, std::exchange(task_.scale, 1));
      filter_.source = Broadcast(*spectrum);
    }
    way.counts.empty() ? AddTransformEachWay() : AddOnePass();
  }

 private:
  bool IsDirect(int axis) const {
    return IsSmooth(task_.extents[axis], LargestRadixPrime(planner_.device(), planner_.type()));
  }

  double CopyCost() const { return planner_.CopyCost(ItemSize(task_.extents) / (real_ ? 2 : 1)); }

  double TransformCost() const {
    Task forward = task_;
    forward.axes = whole_.axes;
    forward.sink = {{.strides = planner_.TemporaryStrides(task_.extents, task_.source.strides)}};
    const double cost = Decompose(planner_, forward, real_).cost;
    // Only real lines fail to split, and then their pairs go through a complex transform.
    return cost < kImpossible ? cost : Decompose(planner_, forward, false).cost / 2 + CopyCost();
  }

  // The axis along which one pass takes real elements in pairs.
  std::optional<int> PairedAxis() const {
    if (!real_ || whole_.axes.empty()) return std::nullopt;
    std::vector<int> axes = whole_.axes;
    PutRealAxisLast(axes, task_.extents, task_.source.strides);
    return IsPaired(task_.extents[axes.back()]) ? std::optional(axes.back()) : std::nullopt;
  }

  PassGeometry OnePass() const {
    PassGeometry geometry = whole_;
    if (const std::optional<int> axis = PairedAxis()) {
      geometry.mixes = true;
      geometry.extents[*axis] /= 2;
      geometry.in_strides[*axis] *= 2;
      geometry.out_strides[*axis] *= 2;
    }
    return geometry;
  }

  // From the slowest axis inwards and from the fastest outwards, with innermost levels of several
  // sizes. An axis with a large prime factor has a level of its own.
  std::vector<Decomposition> Nestings() const {
    std::vector<Factor> order;
    std::vector<Factor> awkward;
    for (const int axis : whole_.axes) {
      (IsDirect(axis) ? order : awkward).push_back({axis, task_.extents[axis]});
    }
    const auto stride = [&](const Factor& factor) { return task_.source.strides[factor.axis]; };
    std::ranges::stable_sort(order, std::greater(), stride);
    const auto capacity = static_cast<double>(TileCapacity(planner_.device(), planner_.type()));
    std::vector<Decomposition> ways;
    std::set<std::string> names;
    for (const bool fastest_first : {false, true}) {
      if (fastest_first && order.size() < 2) break;
      if (fastest_first) std::ranges::reverse(order);
      for (const double share : {8, 4, 16, 2, 64, 256}) {
        std::vector<Factor> rest = order;
        Decomposition way;
        PrependLevel(way, TakeLast(rest, capacity / share));
        if (way.counts.empty()) continue;
        // A level over slow axes needs a dozen lines side by side.
        const double most = std::max(capacity / (fastest_first ? 2 : 12), 16.0);
        for (auto levels = static_cast<int>(std::ceil(std::log(PointsOf(rest)) / std::log(most)));
             levels > 1; --levels) {
          PrependLevel(way, TakeLast(rest, std::pow(PointsOf(rest), 1.0 / levels)));
        }
        PrependLevel(way, rest);
        for (const Factor& factor : awkward) PrependLevel(way, {factor});
        if (way.counts.size() > 1 && names.insert(way.Name()).second) ways.push_back(way);
      }
    }
    std::ranges::stable_sort(ways, {}, [](const Decomposition& way) { return way.counts.size(); });
    return ways;
  }

  Nest NestOf(const Decomposition& way) const {
    const int64_t bytes = ItemSize(filter_.extents) * SizeOf(planner_.type()) / (real_ ? 2 : 1);
    return {planner_, whole_, real_, way, {.spectrum_bytes = filter_.extents[0] == 1 ? bytes : 0}};
  }

  Source AllBins() const {
    return real_ ? WholeSpectrum(filter_.source, task_.extents, task_.axes) : filter_.source;
  }

  Temporary AddForward(const Source& source, const std::vector<int64_t>& extents, double scale) {
    Task forward{.extents = extents, .axes = task_.axes, .scale = scale, .source = source};
    Temporary bins = planner_.Allocate(planner_.type(), real_ ? HalfExtents(forward) : extents,
                                       task_.source.strides);
    forward.sink = bins.sink();
    (real_ ? AddRealToComplex : AddComplex)(planner_, forward);
    return bins;
  }

  void AddOnePass() {
    if (whole_.axes.empty()) {
      return planner_.Copy(task_.extents, Mapped(task_.source, MultiplicationBy(AllBins())),
                           Scaled(task_.sink, task_.scale));
    }
    Pass pass{.geometry = OnePass(), .source = task_.source, .sink = task_.sink};
    if (const std::optional<int> axis = PairedAxis()) {
      pass.source = Paired(pass.source, *axis, planner_.recipe());
      pass.sink = Paired(pass.sink, *axis, planner_.recipe());
      pass.mixer = FilterPairs(AllBins(), *axis, task_.extents[*axis]);
    } else {
      pass.spectrum = AllBins();
    }
    pass.sink = Scaled(pass.sink, task_.scale);
    planner_.Add(std::move(pass));
  }

  void AddNested(const Nest& nest) {
    if (filter_.is_spectrum && nest.KeepsOrderOfBins(task_.axes.back())) {
      return nest.Add(task_.source, filter_.source, task_.sink, task_.scale);
    }
    const Temporary spectrum =
        filter_.is_spectrum ? nest.AddReordered(AllBins(), filter_.extents, task_.scale)
                            : nest.AddSpectrumOf(filter_.source, filter_.extents, task_.scale);
    nest.Add(task_.source, Broadcast(spectrum), task_.sink, 1);
  }

  void AddTransformEachWay() {
    const Temporary bins = AddForward(task_.source, task_.extents, 1);
    task_.inverse = true;
    task_.source = Mapped(bins.source(), MultiplicationBy(filter_.source));
    (real_ ? AddComplexToReal : AddComplex)(planner_, task_);
  }

  Planner& planner_;
  Task task_;
  Filter filter_;
  bool real_;
  // Without the axes of length 1.
  PassGeometry whole_;
};

}  // namespace

Filter FilterIn(const Operand& operand, bool is_spectrum) {
  Filter filter{.extents = {operand.distance != 0 || operand.listed ? kAnyBatch : 1},
                .is_spectrum = is_spectrum};
  for (const Axis& axis : operand.layout.axes) {
    filter.extents.push_back(is_spectrum && axis.stride == 0 ? 1 : axis.extent);
  }
  filter.source = FromMemory(operand, true);
  return filter;
}

double CircularCost(Planner& planner, const Task& task, const Filter& filter, bool real,
                    double bound) {
  return Convolver(planner, task, filter, real).Ways(bound).front().cost;
}

void AddCircular(Planner& planner, Task task, Filter filter, bool real) {
  Convolver(planner, std::move(task), std::move(filter), real).Add();
}

}  // namespace kiln::fft
