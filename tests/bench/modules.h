// Finds the peers' modules.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "tests/support/daemon.h"

namespace kiln::bench {

// Throws if the module was not built, or if its library is missing.
template <typename Function>
Function* ModuleEntry(const std::string& system, const char* symbol) {
  const std::string path = test::ProgramPath("../lib/libkiln_bench_" + system + ".so");
  void* module = dlopen(path.c_str(), RTLD_NOW);
  void* entry = module ? dlsym(module, symbol) : nullptr;
  if (!entry) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(entry);
}

}  // namespace kiln::bench
