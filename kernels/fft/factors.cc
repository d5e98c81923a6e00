#include "kernels/fft/factors.h"

#include <fmt/format.h>

#include <utility>

#include "kernels/fft/twiddles.h"

namespace kiln::fft {

std::string Decomposition::Name() const {
  std::string name;
  auto factor = factors.begin();
  for (const int count : counts) {
    for (int i = 0; i < count; ++i, ++factor) {
      name += fmt::format("{}{}", i > 0 ? "x" : name.empty() ? "" : "|", factor->length);
    }
  }
  return name;
}

FactoredAxes::FactoredAxes(const std::vector<int64_t>& whole, std::vector<Factor> all_factors)
    : factors(std::move(all_factors)),
      extents(whole),
      in_parts(SameAxes(whole.size())),
      out_parts(in_parts) {
  std::vector<int64_t> done(whole.size(), 1);
  for (const auto [axis, length] : factors) {
    const int place = done[axis] == 1 ? axis : static_cast<int>(extents.size());
    if (place != axis) {
      extents.emplace_back();
      in_parts.emplace_back();
      out_parts.emplace_back();
    }
    places.push_back(place);
    extents[place] = length;
    in_parts[place] = {axis, whole[axis] / done[axis] / length};
    out_parts[place] = {axis, done[axis]};
    done[axis] *= length;
  }
}

ElementMap FactoredAxes::Twiddles(size_t factor, bool conjugate) const {
  std::vector<AxisPart> rest;
  for (size_t i = factor + 1; i < factors.size() && factors[i].axis == factors[factor].axis; ++i) {
    rest.push_back({places[i], in_parts[places[i]].weight});
  }
  const int place = places[factor];
  const int64_t order = factors[factor].length * in_parts[place].weight;
  return [=](Code& code, const Point& point, const Value& value) {
    Index position;
    for (const auto [axis, weight] : rest) position = position + point.at[axis] * weight;
    return code.Times(value, RootOfProduct(code, order, position, point.at[place], point),
                      conjugate);
  };
}

}  // namespace kiln::fft
