#include "client/cli/array_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <system_error>

namespace kiln::cli {
namespace {

constexpr size_t kWriteBytes = size_t{8} << 20;

std::atomic<const char*> unfinished_file = nullptr;

void RemoveUnfinishedFileAndDie(int signal) {
  if (const char* path = unfinished_file) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void Require(bool succeeded, const std::string& path) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), path);
}

template <typename Read>
auto NamingFile(const std::string& path, Read read) {
  try {
    return read();
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(path + ": " + error.what());
  }
}

}  // namespace

InputArray::InputArray(std::string path) : path_(std::move(path)) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path_.c_str(), "rb"), std::fclose);
  struct stat status {};
  Require(file && fstat(fileno(file.get()), &status) == 0, path_);
  if (!S_ISREG(status.st_mode)) throw std::invalid_argument(path_ + ": this is not a regular file");
  const size_t size = status.st_size;
  if (size == 0) throw std::invalid_argument(path_ + ": the file is empty");
  void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  Require(memory != MAP_FAILED, path_);
  mapping_.reset(memory, [size](void* mapped) { munmap(mapped, size); });
  view_ = NamingFile(path_, [&] { return ParseNpy({static_cast<std::byte*>(memory), size}); });
}

std::span<const std::byte> InputArray::As(Type type) {
  if (IsDense(view_, type)) return view_.data;
  converted_ = NamingFile(path_, [&] { return ToDense(view_, type); });
  return converted_;
}

OutputArray::OutputArray(std::string path) : path_(std::move(path)) {
  struct stat existing {};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    Require(descriptor_ >= 0, path_);
    return;
  }
  if (exists) {
    Require(access(path_.c_str(), W_OK) == 0, path_);
    path_ = std::filesystem::canonical(path_);  // keeps a symbolic link
  }
  partial_path_ = std::filesystem::path(path_).replace_filename(
      ".kiln-" + std::to_string(std::random_device()()) + ".part");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, RemoveUnfinishedFileAndDie) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);
  const mode_t mode = exists ? existing.st_mode & 0777 : 0666;
  descriptor_ = open(partial_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  Require(descriptor_ >= 0, path_);
  unfinished_file = partial_path_.c_str();
}

OutputArray::~OutputArray() {
  close(descriptor_);
  if (const char* path = unfinished_file.exchange(nullptr)) unlink(path);
}

void OutputArray::Save(Type type, std::span<const int64_t> shape, std::span<const std::byte> data) {
  const std::string header = NpyHeader(type, shape);
  Write(std::as_bytes(std::span(header)));
  Write(data);
  if (partial_path_.empty()) return;
  Require(fsync(descriptor_) == 0 && rename(partial_path_.c_str(), path_.c_str()) == 0, path_);
  unfinished_file = nullptr;
}

void OutputArray::Write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), std::min(bytes.size(), kWriteBytes));
    Require(written > 0, path_);
    bytes = bytes.subspan(written);
    // The disk starts on this piece while the next is copied. Errors show in fsync.
    if (!bytes.empty() && !partial_path_.empty())
      sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
  }
}

}  // namespace kiln::cli
