#include "kernels/fft/lines.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/circular.h"
#include "kernels/fft/nest.h"
#include "kernels/fft/numbers.h"
#include "kernels/fft/tiling.h"
#include "kernels/fft/twiddles.h"

namespace kiln::fft {
namespace {

// Bluestein's spectrum is computed on the host up to this length, and by each job beyond it.
constexpr int64_t kMaxHostSpectrum = int64_t{9} << 20;
// Up to here a spectrum in f64 is rounded from long double, which takes several times as long.
constexpr int64_t kMaxExactSpectrum = int64_t{1} << 16;

struct Way {
  enum class Kind : uint8_t { kDirect, kRader, kBluestein, kThreePasses, kAnyPasses };
  Kind kind = Kind::kDirect;
  // Bluestein's convolution has `rows` rows of this length.
  int64_t length = 0;
  int64_t rows = 1;
  double cost = kImpossible;

  std::string Name() const {
    if (kind == Kind::kDirect) return "direct";
    return kind == Kind::kRader ? "rader" : fmt::format("bluestein{}x{}", rows, length);
  }
};

struct Chirp {
  int64_t n = 0;
  int64_t kept = 0;
  bool inverse = false;

  // The chirp is even, so its two ends may share one place.
  int64_t LeastConvolution() const { return kept == n ? 2 * n - 2 : n + kept - 1; }

  std::function<std::complex<long double>(int64_t)> Values() const {
    return [*this, roots = std::make_shared<RootsOfUnity>(2 * n)](int64_t j) {
      const auto root = (*roots)[static_cast<int64_t>(static_cast<__int128>(j) * j % (2 * n))];
      return inverse ? std::conj(root) : root;
    };
  }
};

std::vector<int64_t> WeightOn(int axis) {
  std::vector<int64_t> weights(axis + 1);
  weights[axis] = 1;
  return weights;
}

Source ChirpSource(const Chirp& chirp, int axis, Type type) {
  const auto make = [chirp]() -> TableEntries {
    return [values = chirp.Values()](int64_t j) { return std::complex<double>(values(j)); };
  };
  return FromTable("chirp",
                   ComplexTable(fmt::format("chirp {}", chirp.inverse), type, chirp.n, make),
                   WeightOn(axis));
}

using Filter = std::function<std::complex<long double>(int64_t)>;

// Bin k, divided by the length, is at [k % rows][k / rows].
template <typename T>
TableEntries SpectrumEntries(const Filter& filter, int64_t length, int64_t rows) {
  std::vector<std::complex<T>> values(length);
  for (int64_t i = 0; i < length; ++i) values[i] = filter(i);
  const int64_t row = length / rows;
  return [=, bins = HostTransform(std::move(values))](int64_t i) {
    return std::complex<double>(bins[i / row + i % row * rows] / static_cast<T>(length));
  };
}

Table SpectrumTable(const std::string& key, Type type, int64_t length, int64_t rows,
                    std::function<Filter()> make) {
  const bool exact = IsDouble(type) && length <= kMaxExactSpectrum;
  return ComplexTable(key, type, length, [=, make = std::move(make)] {
    return (exact ? SpectrumEntries<long double> : SpectrumEntries<double>)(make(), length, rows);
  });
}

Table BluesteinSpectrum(const Chirp& chirp, const Way& way, Type type) {
  const int64_t length = way.length * way.rows;
  const auto make = [=]() -> Filter {
    return [=, values = chirp.Values()](int64_t i) -> std::complex<long double> {
      if (i >= chirp.kept && length - i >= chirp.n) return 0;
      return std::conj(values(i < chirp.kept ? i : length - i));
    };
  };
  return SpectrumTable(
      fmt::format("bluestein {} {} {} {}", chirp.n, chirp.kept, chirp.inverse, way.rows), type,
      length, way.rows, make);
}

Table RaderSpectrum(int64_t prime, bool inverse, Type type) {
  return SpectrumTable(fmt::format("rader {}", inverse), type, prime - 1, 1, [=]() -> Filter {
    return [=, powers = GeneratorPowers(prime)](int64_t i) {
      const int64_t exponent = powers[(prime - 1 - i) % (prime - 1)];
      return UnitRoot(inverse ? -exponent : exponent, prime);
    };
  });
}

PassGeometry AsConvolution(PassGeometry geometry, Method method, int64_t length) {
  geometry.method = method;
  if (method == Method::kConvolution) {
    geometry.in_work += kStepWork;
    geometry.out_work += kStepWork;
  }
  geometry.in_filled = geometry.out_filled =
      std::exchange(geometry.extents[geometry.axes[0]], length);
  return geometry;
}

// Bluestein's convolution as a matrix: transforms down the columns, a convolution along each row,
// and the columns back. The rows are a new last axis.
Nest ThreePasses(Planner& planner, const PassGeometry& lines, const Way& way) {
  const int axis = lines.axes[0];
  const int64_t length = way.rows * way.length;
  return {planner,
          AsConvolution(lines, Method::kConvolution, length),
          false,
          {.factors = {{axis, way.rows}, {axis, way.length}}, .counts = {1, 1}},
          {.spectrum_bytes = length * SizeOf(planner.type()), .at_ends = true}};
}

void AddLongWays(Planner& planner, const PassGeometry& geometry, int64_t least,
                 std::vector<Way>& ways) {
  const size_t before = ways.size();
  for (int64_t length = 64; length <= 8192 && length < least && least <= kMaxHostSpectrum;
       length *= 2) {
    if (least / length > 16 * length) continue;
    for (const int64_t rows :
         FastLengths(CeilDiv(least, length), 2, planner.device(), planner.type())) {
      Way way{Way::Kind::kThreePasses, length, rows};
      way.cost = ThreePasses(planner, geometry, way).Cost();
      if (way.cost < kImpossible) ways.push_back(way);
    }
  }
  if (ways.size() > before) return;
  const int64_t length = SmoothNumbers(least, 2 * least, 5).front();
  ways.push_back(
      {Way::Kind::kAnyPasses, length, 1, 16 * planner.CopyCost(ItemSize(geometry.extents))});
}

// The cheapest first.
std::vector<Way> Ways(Planner& planner, const PassGeometry& geometry, std::optional<int64_t> kept,
                      size_t lengths) {
  std::vector<Way> ways = {{.cost = planner.Cost(geometry)}};
  if (geometry.axes.size() == 1 && !IsSmooth(geometry.extents[geometry.axes[0]], 13)) {
    const int64_t n = geometry.extents[geometry.axes[0]];
    const int64_t least = Chirp{n, kept.value_or(n)}.LeastConvolution();
    if (PrimeFactors(n).size() == 1) {
      ways.push_back({Way::Kind::kRader, n - 1, 1,
                      planner.Cost(AsConvolution(geometry, Method::kRader, n - 1))});
    }
    for (const int64_t length : FastLengths(least, lengths, planner.device(), planner.type())) {
      ways.push_back({Way::Kind::kBluestein, length, 1,
                      planner.Cost(AsConvolution(geometry, Method::kConvolution, length))});
    }
    const double best = std::ranges::min(ways, {}, &Way::cost).cost;
    if (!geometry.has_epilogue && best > 3.5 * planner.CopyCost(ItemSize(geometry.extents))) {
      AddLongWays(planner, geometry, least, ways);
    }
  }
  std::ranges::stable_sort(ways, {}, &Way::cost);
  while (ways.size() > 1 && ways.back().cost >= 1.7 * ways.front().cost) ways.pop_back();
  return ways;
}

void AddInAnyPasses(Planner& planner, const Pass& pass, const Chirp& chirp, int64_t length) {
  const int axis = pass.geometry.axes[0];
  const Source chirps = Mapped(ChirpSource(chirp, axis, planner.type()), Conjugation());
  Source filter = Derive({}, [=](Code& code, const Point& point) {
    const Index& i = point.at[axis];
    const Index mirrored = Index(length) - i;
    return fmt::format(
        "({} + {})", chirps.load(code, point.WhereBelow(i, chirp.kept)),
        chirps.load(
            code,
            point.With(axis, mirrored).WhereAtLeast(i, chirp.kept).WhereBelow(mirrored, chirp.n)));
  });
  Task task{
      .extents = pass.geometry.extents, .axes = {axis}, .source = pass.source, .sink = pass.sink};
  task.extents[axis] = length;
  filter.strides.assign(task.extents.size(), SizeOf(planner.type()));
  std::vector<int64_t> filter_extents(task.extents.size(), 1);
  filter_extents[axis] = length;
  AddCircular(planner, task, {filter, filter_extents}, false);
}

void AddBluestein(Planner& planner, Pass pass, const Way& way, std::optional<int64_t> kept) {
  const PassGeometry lines = pass.geometry;
  const int axis = lines.axes[0];
  const Chirp chirp{lines.extents[axis], kept.value_or(lines.extents[axis]), pass.inverse};
  const ElementMap by_chirp = MultiplicationBy(ChirpSource(chirp, axis, planner.type()));
  pass.inverse = false;
  pass.source = Moved(Mapped(std::move(pass.source), by_chirp), Prefix(axis, chirp.n));
  if (pass.epilogue) {
    pass.epilogue->run = [by_chirp, run = pass.epilogue->run](Code& code, const Point& point,
                                                              const Source& results) {
      run(code, point, Mapped(results, by_chirp));
    };
  } else {
    pass.sink = Moved(Mapped(std::move(pass.sink), by_chirp), Prefix(axis, chirp.kept));
  }
  if (way.kind == Way::Kind::kAnyPasses) return AddInAnyPasses(planner, pass, chirp, way.length);
  Table spectrum = BluesteinSpectrum(chirp, way, planner.type());
  if (way.kind == Way::Kind::kThreePasses) {
    std::vector<int64_t> weights = WeightOn(static_cast<int>(lines.extents.size()));
    weights[axis] = way.length;
    return ThreePasses(planner, lines, way)
        .Add(pass.source, FromTable("spectrum", std::move(spectrum), weights), pass.sink, 1);
  }
  pass.geometry = AsConvolution(lines, Method::kConvolution, way.length);
  pass.spectrum = FromTable("spectrum", std::move(spectrum), WeightOn(axis));
  planner.Add(pass);
}

}  // namespace

double LinesCost(Planner& planner, const PassGeometry& geometry, std::optional<int64_t> kept) {
  return Ways(planner, geometry, kept, 3).front().cost;
}

void AddLines(Planner& planner, Pass pass, std::optional<int64_t> kept) {
  const std::vector<Way> ways = Ways(planner, pass.geometry, kept, 8);
  std::vector<std::string> names(ways.size());
  std::ranges::transform(ways, names.begin(), &Way::Name);
  const std::string key =
      "fft method " + TileSpace(pass.geometry, planner.type(), planner.recipe()).Key();
  const Way& way = ways[planner.recipe().Choose(key, std::move(names))];
  if (way.kind == Way::Kind::kDirect) return planner.Add(pass);
  if (way.kind != Way::Kind::kRader) return AddBluestein(planner, std::move(pass), way, kept);
  const Table spectrum = RaderSpectrum(way.length + 1, pass.inverse, planner.type());
  pass.spectrum = FromTable("spectrum", spectrum, WeightOn(pass.geometry.axes[0]));
  pass.geometry = AsConvolution(pass.geometry, Method::kRader, way.length);
  pass.inverse = false;
  planner.Add(pass);
}

}  // namespace kiln::fft
