// Owners of descriptors and mappings.
#pragma once

#include <unistd.h>

#include <cstddef>
#include <span>
#include <utility>

namespace kiln::local {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Readable and writable. It is empty, with errno set, if it could not be made.
class Mapping {
 public:
  Mapping() = default;
  static Mapping Shared(int descriptor, size_t bytes);
  // Zeros, which take memory only once they are touched.
  static Mapping Private(size_t bytes);

  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  explicit operator bool() const { return !bytes_.empty(); }
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  Mapping(int flags, int descriptor, size_t bytes);
  std::span<std::byte> bytes_;
};

// A memfd of zeros whose size cannot change. Empty, with errno set, on failure.
Descriptor CreateSealedMemory(size_t bytes);
// The size of a memfd that its sender cannot make fault, or 0 for anything else.
size_t SealedSize(int descriptor);

}  // namespace kiln::local
