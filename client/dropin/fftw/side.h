// A plan's input or output as the program lays it out, and its dense form.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "client/host/lines.h"
#include "client/host/threads.h"

namespace kiln::fftw {

// Of what FFTW calls aligned arrays, in bytes.
inline constexpr uintptr_t kAlignment = 16;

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
    Copy(array, dense, /*back=*/false);
  }

  template <typename Real>
  void Scatter(Real* dense, Parts<Real> array) const {
    Copy(array, dense, /*back=*/true);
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

  // Where an element of the dense form lies in the array.
  int64_t OffsetOf(int64_t element) const {
    int64_t offset = 0;
    for (size_t axis = axes_.size(); axis-- > 0; element /= axes_[axis].extent) {
      offset += element % axes_[axis].extent * axes_[axis].stride;
    }
    return offset;
  }

  // Copies `count` neighbours on the fastest axis.
  template <typename Real>
  void CopyRow(Parts<Real> array, int64_t offset, Real* dense, int64_t count, bool back) const {
    constexpr int64_t kReal = sizeof(Real);
    const auto copy = [&](Real* own, Real* packed, int64_t lines, int64_t reals) {
      std::pair to(reinterpret_cast<std::byte*>(packed), parts_ * kReal);
      std::pair from(reinterpret_cast<std::byte*>(own + offset), axes_.back().stride * kReal);
      if (back) std::swap(to, from);
      host::CopyLines(to.first, to.second, from.first, from.second, lines, reals * kReal);
    };
    if (HasDenseRows(array)) return copy(array.real, dense, 1, count * parts_);
    if (parts_ == 1 || array.imaginary == array.real + 1)
      return copy(array.real, dense, count, parts_);
    copy(array.real, dense, count, 1);
    copy(array.imaginary, dense + 1, count, 1);
  }

  template <typename Real>
  void Copy(Parts<Real> array, Real* dense, bool back) const {
    const int64_t length = axes_.back().extent;
    constexpr int64_t kReal = sizeof(Real);
    const host::LinedArray elements{nullptr, count_, parts_ * kReal, axes_.back().stride * kReal};
    host::Split(count_, elements.cached_bytes(), [&](int64_t element, int64_t end) {
      for (int64_t count = 0; element < end; element += count) {
        count = std::min(length - element % length, end - element);
        CopyRow(array, OffsetOf(element), dense + element * parts_, count, back);
      }
    });
  }

  int64_t parts_;
  int64_t count_ = 1;
  std::vector<Axis> axes_ = {{1, 0}};
};

}  // namespace kiln::fftw
