// The .npy reader, on files with a plausible header and then some damage.
#include "client/npy/npy.h"

#include <stdexcept>
#include <string>

#include "tests/fuzz/input.h"

namespace kiln::fuzz {
namespace {

std::string MakeFile(Input& input) {
  std::string header = "{'descr': '";
  header += input.OneOf({"<", ">", "|", "="});
  header += input.OneOf({"f4", "f8", "f2", "c8", "c16", "i1", "i2", "i4", "i8", "u1", "u2", "u4",
                         "u8", "b1", "f16", "O"});
  header += input.OneOf({"', 'fortran_order': False", "', 'fortran_order': True"});
  header += ", 'shape': (";
  uint64_t count = 1;
  for (int rank = input.Below(5); rank > 0; --rank) {
    const int64_t extent = input.OneIn(4) ? input.Integer() : input.Below(6);
    count *= extent;
    header += std::to_string(extent) + ",";
  }
  header += "), }\n";
  const int version = 1 + input.Below(3);
  std::string file = std::string("\x93NUMPY") + static_cast<char>(version) + '\0';
  for (int i = 0; i < (version == 1 ? 2 : 4); ++i)
    file += static_cast<char>(header.size() >> 8 * i);
  file += header + std::string((count << input.Below(5)) % 4096, static_cast<char>(input.Bytes(1)));
  for (int edits = input.OneIn(2) ? input.Below(256) : 0; edits > 0 && !input.empty(); --edits) {
    const size_t place = input.Bytes(1) % (file.size() + 1);
    const size_t removed = input.OneIn(32) ? file.size() : input.Below(2);
    const size_t added = input.Below(2);
    file.replace(place, removed, added, static_cast<char>(input.Bytes(1)));
  }
  return file;
}

void Check(Input input) {
  static Count accepted{"files accepted"};
  const std::string text = MakeFile(input);
  // An allocation of the exact size lets a sanitizer see a read past the end.
  const std::vector<char> copy(text.begin(), text.end());
  const std::span<const std::byte> file = std::as_bytes(std::span(copy));
  try {
    const NpyView view = ParseNpy(file);
    Require(view.data.empty() || (view.data.data() >= file.data() &&
                                  view.data.data() + view.data.size() <= file.data() + file.size()),
            "the data lies in the file");
    const Type type = NaturalType(view);
    const std::vector<std::byte> dense = ToDense(view, type);
    Require(dense.size() / SizeOf(type) * view.item_bytes == view.data.size(),
            "one element for each");
    ++accepted.value;
    std::string saved = NpyHeader(type, view.shape);
    saved.append(reinterpret_cast<const char*>(dense.data()), dense.size());
    const NpyView again = ParseNpy(std::as_bytes(std::span(saved)));
    Require(again.shape == view.shape && ToDense(again, type) == dense, "it reads what it writes");
  } catch (const std::invalid_argument& error) {
    Require(*error.what() != '\0', "a refusal has a reason");
  }
}

}  // namespace
}  // namespace kiln::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kiln::fuzz::Check({data, size});
  return 0;
}
