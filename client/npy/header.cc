#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "client/npy/npy.h"

namespace kiln {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxAxes = 64;

[[noreturn]] void Refuse(const std::string& reason) { throw std::invalid_argument(reason); }

// Reads the Python literals that a header is made of.
class Literals {
 public:
  explicit Literals(std::string_view text) : text_(text) {}

  bool Take(std::string_view token) {
    SkipSpace();
    if (!text_.starts_with(token)) return false;
    text_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Refuse(fmt::format("the header is damaged: expected {}", token));
  }

  std::string_view String() {
    const bool single = Take("'");
    if (!single) Expect("\"");
    const size_t end = text_.find(single ? '\'' : '"');
    if (end == std::string_view::npos) Refuse("the header is damaged: a string has no end");
    const std::string_view value = text_.substr(0, end);
    text_.remove_prefix(end + 1);
    return value;
  }

  bool Bool() {
    if (Take("True")) return true;
    Expect("False");
    return false;
  }

  std::vector<int64_t> Shape() {
    std::vector<int64_t> shape;
    Expect("(");
    while (!Take(")")) {
      if (shape.size() == kMaxAxes) Refuse("the shape has more than 64 axes");
      shape.push_back(Extent());
      Take("L");  // Python 2's long integers
      if (!Take(",")) {
        Expect(")");
        break;
      }
    }
    return shape;
  }

 private:
  void SkipSpace() {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size()));
  }

  int64_t Extent() {
    int64_t extent = 0;
    const auto [end, error] = std::from_chars(text_.begin(), text_.end(), extent);
    if (error != std::errc() || extent < 0) Refuse("the header is damaged: a bad extent");
    text_.remove_prefix(end - text_.begin());
    return extent;
  }

  std::string_view text_;
};

void SetType(std::string_view descr, NpyView& view) {
  constexpr auto kKnown = std::to_array<std::string_view>(
      {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"});
  view.big_endian = descr.starts_with('>');
  if (descr.find_first_of("<>|=") == 0) descr.remove_prefix(1);
  if (descr == "f12" || descr == "f16" || descr == "c24" || descr == "c32") {
    Refuse("long double is not supported: save the array as float64 or complex128");
  }
  if (std::ranges::find(kKnown, descr) == kKnown.end()) {
    Refuse(fmt::format("the elements are not numbers (type {:?})", descr.substr(0, 16)));
  }
  view.kind = descr[0];
  std::from_chars(descr.begin() + 1, descr.end(), view.item_bytes);
}

NpyView ParseDictionary(std::string_view text) {
  Literals literals(text);
  NpyView view;
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<std::vector<int64_t>> shape;
  literals.Expect("{");
  while (!literals.Take("}")) {
    const std::string_view key = literals.String();
    literals.Expect(":");
    if (key == "descr") {
      if (literals.Take("[")) Refuse("the array is structured: save one of its fields");
      descr = literals.String();
    } else if (key == "fortran_order") {
      fortran_order = literals.Bool();
    } else if (key == "shape") {
      shape = literals.Shape();
    } else {
      Refuse("the header is damaged: an unknown key");
    }
    literals.Take(",");
  }
  if (!descr || !fortran_order || !shape) Refuse("the header lacks descr, fortran_order or shape");
  SetType(*descr, view);
  view.fortran_order = *fortran_order;
  view.shape = *std::move(shape);
  return view;
}

size_t DataBytes(const NpyView& view) {
  int64_t bytes = view.item_bytes;
  for (const int64_t extent : view.shape) {
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes)) {
      Refuse("the shape overflows");
    }
  }
  return std::ranges::count(view.shape, 0) > 0 ? 0 : bytes;
}

}  // namespace

NpyView ParseNpy(std::span<const std::byte> file) {
  std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.starts_with("PK")) Refuse("this is an .npz archive: save one array with numpy.save");
  if (!text.starts_with(kMagic)) Refuse("this is not an .npy file");
  const auto take = [&](size_t bytes) {
    if (text.size() < bytes) Refuse("the file ends inside its header");
    const std::string_view taken = text.substr(0, bytes);
    text.remove_prefix(bytes);
    return taken;
  };
  take(kMagic.size());
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) Refuse(fmt::format("format version {} is unknown", version));
  uint32_t header_bytes = 0;
  std::ranges::copy(take(version == 1 ? 2 : 4), reinterpret_cast<char*>(&header_bytes));
  NpyView view = ParseDictionary(take(header_bytes));

  const size_t bytes = DataBytes(view);
  if (text.size() < bytes) {
    Refuse(fmt::format("the file is cut short: it has {} of {} data bytes", text.size(), bytes));
  }
  if (text.substr(bytes).starts_with(kMagic)) {
    Refuse("the file holds several arrays: save each in a file of its own");
  }
  view.data = file.subspan(file.size() - text.size(), bytes);
  return view;
}

std::string NpyHeader(Type type, std::span<const int64_t> shape) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kPreamble = kMagic.size() + 4;
  std::string text = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 IsComplex(type) ? 'c' : 'f', SizeOf(type), fmt::join(shape, ", "),
                                 shape.size() == 1 ? "," : "");
  text.append(kAlignment - 1 - (kPreamble + text.size()) % kAlignment, ' ');
  text += '\n';
  const std::string version_and_size = {1, 0, static_cast<char>(text.size() % 256),
                                        static_cast<char>(text.size() / 256)};
  return std::string(kMagic) + version_and_size + text;
}

}  // namespace kiln
