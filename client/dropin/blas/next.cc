#include "client/dropin/blas/next.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace kiln::dropin {
namespace {

// A library that holds the symbol stays loaded, as its address is kept.
void* FindIn(const char* path, int flags, const char* name) {
  void* library = dlopen(path, RTLD_LAZY | flags);
  if (library == nullptr) return nullptr;
  void* address = dlsym(library, name);
  Dl_info found{};
  Dl_info own{};
  if (address != nullptr && dladdr(address, &found) != 0 &&
      dladdr(reinterpret_cast<void*>(&FindIn), &own) != 0 && found.dli_fbase != own.dli_fbase) {
    return address;
  }
  dlclose(library);
  return nullptr;
}

std::vector<std::string> LoadedLibraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* list) {
        if (*library->dlpi_name != '\0') {
          static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
        }
        return 0;
      },
      &paths);
  return paths;
}

void* Find(const char* name) {
  if (const char* path = std::getenv("KILN_NEXT_BLAS"); path != nullptr && *path != '\0') {
    if (std::string_view(path) == "none") return nullptr;
    if (dlopen(path, RTLD_LAZY) == nullptr) Stop(std::string("KILN_NEXT_BLAS: ") + dlerror());
    return FindIn(path, 0, name);
  }
  if (void* address = dlsym(RTLD_NEXT, name)) return address;
  // RTLD_NEXT misses the BLAS of a module that was loaded privately, as Python loads NumPy.
  for (const std::string& path : LoadedLibraries()) {
    if (void* address = FindIn(path.c_str(), RTLD_NOLOAD, name)) return address;
  }
  // A linker drops a BLAS that follows this library, since it then seems unused.
  return FindIn("libblas.so.3", 0, name);
}

}  // namespace

void* Symbol::Search() {
  next_ = Find(name_);
  searched_.store(true, std::memory_order_release);
  return next_;
}

void Say(std::string_view message) {
  std::fprintf(stderr, "libkiln_blas: %.*s\n", static_cast<int>(message.size()), message.data());
}

void Stop(std::string_view message) {
  Say(message);
  std::abort();
}

}  // namespace kiln::dropin
