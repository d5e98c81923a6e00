// Memory for large arrays. Faults on small pages would cost more than the job.
#pragma once

#include <cstddef>
#include <memory>

namespace kiln::host {

// For memory that has not been touched yet.
void AdviseHugePages(void* start, size_t bytes);

// Not initialized.
template <typename T>
std::unique_ptr<T[]> MakeScratch(size_t count) {
  auto memory = std::make_unique_for_overwrite<T[]>(count);
  AdviseHugePages(memory.get(), count * sizeof(T));
  return memory;
}

// A large one costs nothing until it is touched, which may then be on several threads.
std::shared_ptr<std::byte[]> MakeZeros(size_t bytes);

}  // namespace kiln::host
