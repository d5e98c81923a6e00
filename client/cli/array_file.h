// .npy files on disk. Failures throw, and name the file.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/npy/npy.h"

namespace kiln::cli {

class InputArray {
 public:
  explicit InputArray(std::string path);

  const std::string& path() const { return path_; }
  const NpyView& view() const { return view_; }
  const std::vector<int64_t>& shape() const { return view_.shape; }
  int rank() const { return static_cast<int>(view_.shape.size()); }
  Type type() const { return NaturalType(view_); }

  // The elements as a dense array of `type`. Valid until the next call.
  std::span<const std::byte> As(Type type);

 private:
  std::string path_;
  std::shared_ptr<void> mapping_;
  NpyView view_;
  std::vector<std::byte> converted_;
};

// Written under another name and renamed when whole, so that `path` is either untouched or
// complete. Only one may exist at a time.
class OutputArray {
 public:
  // Fails at once if `path` cannot be written.
  explicit OutputArray(std::string path);
  OutputArray(const OutputArray&) = delete;
  OutputArray& operator=(const OutputArray&) = delete;
  ~OutputArray();

  void Save(Type type, std::span<const int64_t> shape, std::span<const std::byte> data);

 private:
  void Write(std::span<const std::byte> bytes);

  std::string path_;
  // Empty for a pipe or a device, which is written directly.
  std::string partial_path_;
  int descriptor_ = -1;
};

}  // namespace kiln::cli
