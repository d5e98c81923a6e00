#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "client/host/memory.h"
#include "client/host/threads.h"
#include "client/npy/npy.h"

namespace kiln {
namespace {

struct Half {
  uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double value = exponent == 0 ? std::ldexp(fraction, -24)  //
                                 : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) value = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return bits >> 15 ? -value : value;
  }
};

// In a Fortran-ordered array: which run along the first axis holds this column of a dense one.
int64_t RunOf(const std::vector<int64_t>& shape, int64_t column) {
  int64_t run = 0;
  for (size_t axis = shape.size() - 1; axis > 1; column /= shape[axis--]) {
    run = (run + column % shape[axis]) * shape[axis - 1];
  }
  return run + column;
}

// Calls `visit`, on several threads, with each element's index in the file and in a dense array.
// Fortran order is read in bands of rows, so that both sides use whole cache lines.
template <typename Visit>
void ForEachElement(const NpyView& view, Visit visit) {
  constexpr int64_t kBandRows = 16;
  const int64_t count = std::ssize(view.data) / view.item_bytes;
  if (count == 0) return;
  const int64_t rows = view.fortran_order && view.shape.size() > 1 ? view.shape[0] : 1;
  const int64_t columns = count / rows;
  const bool reordered = view.fortran_order && view.shape.size() > 2;
  // A step is one column of one band.
  const auto take_steps = [=, &view](int64_t begin, int64_t end) {
    for (int64_t band = begin / columns; band * columns < end; ++band) {
      const int64_t bottom = std::min((band + 1) * kBandRows, rows);
      for (int64_t column = std::max<int64_t>(begin - band * columns, 0);
           column < std::min(end - band * columns, columns); ++column) {
        const int64_t run = reordered ? RunOf(view.shape, column) : column;
        for (int64_t row = band * kBandRows; row < bottom; ++row)
          visit(run * rows + row, row * columns + column);
      }
    }
  };
  const int64_t steps = (rows + kBandRows - 1) / kBandRows * columns;
  host::Split(steps, view.data.size(), take_steps);
}

// From and To are the types of one part of an element. Imaginary parts start as zero.
template <typename From, typename To>
void Convert(const NpyView& view, int64_t element_bytes, std::byte* out) {
  const size_t parts = view.item_bytes / sizeof(From);
  ForEachElement(
      view, [=, in = view.data.data(), swapped = view.big_endian](int64_t from, int64_t to) {
        for (size_t part = 0; part < parts; ++part) {
          std::array<std::byte, sizeof(From)> bytes;
          std::memcpy(bytes.data(), in + (from * parts + part) * sizeof(From), sizeof(From));
          if (swapped) std::ranges::reverse(bytes);
          const auto value = static_cast<To>(static_cast<double>(std::bit_cast<From>(bytes)));
          std::memcpy(out + to * element_bytes + part * sizeof(To), &value, sizeof(To));
        }
      });
}

template <typename To>
auto ConverterTo(const NpyView& view) {
  const int width = std::countr_zero(static_cast<unsigned>(view.item_bytes));
  switch (view.kind) {
    case 'c':
      return std::array{&Convert<float, To>, &Convert<double, To>}[width - 3];
    case 'f':
      return std::array{&Convert<Half, To>, &Convert<float, To>, &Convert<double, To>}[width - 1];
    case 'i':
      return std::array{&Convert<int8_t, To>, &Convert<int16_t, To>, &Convert<int32_t, To>,
                        &Convert<int64_t, To>}[width];
    default:
      return std::array{&Convert<uint8_t, To>, &Convert<uint16_t, To>, &Convert<uint32_t, To>,
                        &Convert<uint64_t, To>}[width];
  }
}

bool HasType(const NpyView& view, Type type) {
  return (view.kind == 'f' || view.kind == 'c') && NaturalType(view) == type;
}

}  // namespace

Type NaturalType(const NpyView& view) {
  if (view.kind == 'c') return view.item_bytes == 8 ? Type::kC64 : Type::kC128;
  if (view.kind != 'f' || view.item_bytes == 8) return Type::kF64;
  return view.item_bytes == 4 ? Type::kF32 : Type::kF16;
}

bool IsDense(const NpyView& view, Type type) {
  return HasType(view, type) && !view.big_endian && !view.fortran_order;
}

std::vector<std::byte> ToDense(const NpyView& view, Type type) {
  if (view.kind == 'c' && !IsComplex(type)) {
    throw std::invalid_argument("the array is complex, and a real one is needed");
  }
  const size_t bytes = view.data.size() / view.item_bytes * SizeOf(type);
  std::vector<std::byte> dense;
  dense.reserve(bytes);
  host::AdviseHugePages(dense.data(), bytes);
  dense.resize(bytes);
  if (type == Type::kF32 || type == Type::kC64) {
    ConverterTo<float>(view)(view, SizeOf(type), dense.data());
  } else if (type == Type::kF64 || type == Type::kC128) {
    ConverterTo<double>(view)(view, SizeOf(type), dense.data());
  } else if (HasType(view, type)) {
    Convert<uint16_t, uint16_t>(view, SizeOf(type), dense.data());
  } else {
    throw std::invalid_argument("only float16 arrays can be read as 16-bit numbers");
  }
  return dense;
}

}  // namespace kiln
