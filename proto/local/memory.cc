#include "proto/local/memory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

namespace kiln::local {

Mapping::Mapping(int flags, int descriptor, size_t bytes) {
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (address != MAP_FAILED) bytes_ = {static_cast<std::byte*>(address), bytes};
}

Mapping Mapping::Shared(int descriptor, size_t bytes) { return {MAP_SHARED, descriptor, bytes}; }

Mapping Mapping::Private(size_t bytes) {
  Mapping mapping(MAP_PRIVATE | MAP_ANONYMOUS, -1, bytes);
  if (mapping) madvise(mapping.bytes_.data(), bytes, MADV_HUGEPAGE);
  return mapping;
}

Mapping::~Mapping() {
  if (*this) munmap(bytes_.data(), bytes_.size());
}

Descriptor CreateSealedMemory(size_t bytes) {
  Descriptor memory(memfd_create("kiln", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory || ftruncate(memory.get(), static_cast<off_t>(bytes)) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return Descriptor();
  }
  return memory;
}

size_t SealedSize(int descriptor) {
  const int seals = fcntl(descriptor, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) return 0;
  // A hole punched in a hugetlb file can fault, whatever its seals.
  struct statfs system {};
  struct stat file {};
  if (fstatfs(descriptor, &system) != 0 || system.f_type != TMPFS_MAGIC ||
      fstat(descriptor, &file) != 0) {
    return 0;
  }
  return file.st_size;
}

}  // namespace kiln::local
