// A transform as the user describes it, checked and made ready for the planner.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/fft/planner.h"
#include "kiln/fft.h"

namespace kiln::fft {

struct TypedShape {
  Type type = Type::kC64;
  std::vector<int64_t> shape;
};

// An Fft with its defaults filled in and its lengths checked.
struct Resolved {
  Transform transform = Transform::kComplex;
  std::vector<int> axes;
  std::vector<int64_t> shape;
  TypedShape input;
  TypedShape output;
  bool inverse = false;
  bool orthogonalize = false;
  double scale = 1;

  bool is_real() const {
    return transform == Transform::kRealToComplex || transform == Transform::kComplexToReal;
  }
  bool Transforms(int axis) const { return std::ranges::count(axes, axis) > 0; }
};

// `prefix` goes before the names of the fields.
absl::StatusOr<Resolved> Resolve(const Fft& fft, const std::vector<int64_t>& shape, Type real,
                                 const std::string& prefix);
// A pipeline's step on `input`. The precision is the input's, and so is the shape if the step has
// none. A complex transform also takes a real input.
absl::StatusOr<Resolved> ResolveStep(const Fft& fft, const TypedShape& input,
                                     std::string_view field);

// Only transformed axes may differ from what the transform implies, and an output only by less.
absl::Status CheckShape(const Resolved& fft, const std::vector<int64_t>& given, bool is_output,
                        std::string_view field);

// The extents of a task on items of this shape.
std::vector<int64_t> WithBatch(std::vector<int64_t> shape);
Task TaskOf(const Resolved& fft, Source source, Sink sink);
void AddTransform(Planner& planner, const Resolved& fft, Source source, Sink sink, bool in_place);

}  // namespace kiln::fft
