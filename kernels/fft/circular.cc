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
constexpr int64_t kLeastBatchToUnfold = 256;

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
        whole_(GeometryBetween(task_.source, task_.sink, task_.extents, task_.axes)) {
    whole_.method = Method::kConvolution;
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
    ways[0].cost = planner_.Cost(OnePass().geometry);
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

  // Without its filter.
  Pass OnePass() const {
    const std::optional<int> axis = PairedAxis();
    const Task task = axis ? InPairs(task_, *axis, planner_.recipe()) : task_;
    PassGeometry geometry = GeometryBetween(task.source, task.sink, task.extents, whole_.axes);
    geometry.method = Method::kConvolution;
    geometry.mixes = axis.has_value();
    return {.geometry = std::move(geometry),
            .source = task.source,
            .sink = Scaled(task.sink, task.scale)};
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
      if (std::ssize(order) < (fastest_first ? 2 : 1)) break;
      if (fastest_first) std::ranges::reverse(order);
      const double one_axis = std::min(capacity, static_cast<double>(order.back().length));
      for (const double target :
           {capacity / 8, capacity / 4, capacity / 16, capacity / 2, capacity / 64, one_axis}) {
        std::vector<Factor> rest = order;
        Decomposition way;
        PrependLevel(way, TakeLast(rest, target));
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

  Temporary AddForward(const Source& source, const std::vector<int64_t>& extents, bool real,
                       double scale) {
    Task forward{.extents = extents, .axes = task_.axes, .scale = scale, .source = source};
    Temporary bins = planner_.Allocate(planner_.type(), real ? HalfExtents(forward) : extents,
                                       task_.source.strides);
    forward.sink = bins.sink();
    (real ? AddRealToComplex : AddComplex)(planner_, forward);
    return bins;
  }

  // Makes the filter a spectrum, which takes over the task's scale.
  void TransformFilter(bool real) {
    spectrum_ = AddForward(filter_.source, filter_.extents, real, std::exchange(task_.scale, 1));
    filter_.source = Broadcast(spectrum_);
  }

  // Makes the filter a spectrum with all bins. On several axes, unfolding those of real data takes
  // the pass too many registers, so a large batch has it done beforehand.
  void CompleteFilter() {
    if (!filter_.is_spectrum) return TransformFilter(false);
    filter_.source = AllBins();
    if (!real_ || whole_.axes.size() < 2 || filter_.extents[0] > 1 ||
        planner_.recipe().job().batch < kLeastBatchToUnfold) {
      return;
    }
    spectrum_ = planner_.Allocate(planner_.type(), filter_.extents, task_.source.strides);
    planner_.Copy(filter_.extents, filter_.source,
                  Scaled(spectrum_.sink(), std::exchange(task_.scale, 1)));
    filter_.source = Broadcast(spectrum_);
  }

  void AddOnePass() {
    CompleteFilter();
    if (whole_.axes.empty()) {
      return planner_.Copy(task_.extents, Mapped(task_.source, MultiplicationBy(filter_.source)),
                           Scaled(task_.sink, task_.scale));
    }
    Pass pass = OnePass();
    if (const std::optional<int> axis = PairedAxis()) {
      pass.mixer = FilterPairs(filter_.source, *axis, task_.extents[*axis]);
    } else {
      pass.spectrum = filter_.source;
    }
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
    if (!filter_.is_spectrum) TransformFilter(real_);
    const Temporary bins = AddForward(task_.source, task_.extents, real_, 1);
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
  Temporary spectrum_;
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
