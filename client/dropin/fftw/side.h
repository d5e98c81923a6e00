// A plan's input or output as the program lays it out, and its dense form.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace kiln::fftw {

template <typename Real>
struct Parts {
  Real* real = nullptr;
  // Null for a real array.
  Real* imaginary = nullptr;
};

class Side {
 public:
  explicit Side(bool is_complex) : parts_(is_complex ? 2 : 1) {}

  // From the slowest axis of the dense form to the fastest. The stride counts reals.
  void AddAxis(int64_t extent, int64_t stride) {
    count_ *= extent;
    if (extent == 1) return;
    if (axes_.back().extent == 1 || axes_.back().stride == extent * stride) {
      axes_.back() = {axes_.back().extent * extent, stride};
    } else {
      axes_.push_back({extent, stride});
    }
  }

  size_t reals() const { return count_ * parts_; }

  template <typename Real>
  bool IsDense(Parts<Real> array) const {
    return axes_.size() == 1 && HasDenseRows(array);
  }

  // Of a real array: whether it is all rows of `length` neighbours, `pitch` apart.
  bool HasRows(int64_t length, int64_t pitch) const {
    return axes_.back().extent == length && axes_.back().stride == 1 &&
           (axes_.size() == 1 || (axes_.size() == 2 && axes_.front().stride == pitch));
  }

  template <typename Real>
  void Gather(Parts<Real> array, Real* dense) const {
    ForEachRun(array, dense,
               [](Real* own, Real* packed, int64_t n) { std::copy_n(own, n, packed); });
  }

  template <typename Real>
  void Scatter(Real* dense, Parts<Real> array) const {
    ForEachRun(array, dense,
               [](Real* own, Real* packed, int64_t n) { std::copy_n(packed, n, own); });
  }

 private:
  struct Axis {
    int64_t extent;
    int64_t stride;
  };

  template <typename Real>
  bool HasDenseRows(Parts<Real> array) const {
    return (axes_.back().stride == parts_ || count_ == 1) &&
           (parts_ == 1 || array.imaginary == array.real + 1);
  }

  // Visits the runs of reals that lie together both in the array and in its dense form.
  template <typename Real, typename Visit>
  void ForEachRun(Parts<Real> array, Real* dense, Visit visit) const {
    const auto [length, step] = axes_.back();
    for (int64_t row = 0; row * length < count_; ++row, dense += length * parts_) {
      int64_t offset = 0;
      int64_t rest = row;
      for (size_t axis = axes_.size() - 1; axis-- > 0; rest /= axes_[axis].extent) {
        offset += rest % axes_[axis].extent * axes_[axis].stride;
      }
      if (HasDenseRows(array)) {
        visit(array.real + offset, dense, length * parts_);
        continue;
      }
      for (int64_t i = 0; i < length; ++i, offset += step) {
        visit(array.real + offset, dense + i * parts_, 1);
        if (parts_ == 2) visit(array.imaginary + offset, dense + 2 * i + 1, 1);
      }
    }
  }

  int64_t parts_;
  int64_t count_ = 1;
  std::vector<Axis> axes_ = {{1, 0}};
};

}  // namespace kiln::fftw
