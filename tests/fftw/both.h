// Runs the same calls on FFTW and on the drop-in.
#pragma once

#include <dlfcn.h>
#include <fftw3.h>
#include <gtest/gtest.h>

#include <limits>
#include <string>
#include <vector>

#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {

inline void* DropIn() {
  static void* const library = [] {
    setenv("KILN_ADDRESS", SharedDaemon().address().c_str(), 1);
    // Its calls to its own symbols are bound when it is linked.
    return dlopen(ProgramPath("../lib/libkiln_fftw3.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  }();
  return library;
}

struct Library {
  void* handle;

  template <typename Function>
  Function* Find(const char* name, Function* in_fftw) const {
    if (handle == nullptr) return in_fftw;
    void* symbol = dlsym(handle, name);
    if (symbol == nullptr) throw std::runtime_error(std::string("no symbol ") + name);
    return reinterpret_cast<Function*>(symbol);
  }
};

// A function of the library `library` that is in scope.
#define CALL(name) library.Find(#name, &(name))

// Memory that a program transforms: it converts to a pointer to reals or to complex numbers.
template <typename Real>
struct Pointer {
  Real* reals;
  template <typename Element>
  operator Element*() const {
    return reinterpret_cast<Element*>(reals);
  }
  Pointer operator+(ptrdiff_t offset) const { return {reals + offset}; }
};

// `program` gets a library, an input and an output, and must leave the same output with both
// libraries, in the gaps too. The drop-in must leave the input as it was.
template <typename Real = double, typename Program>
void ExpectSame(Program program, size_t reals = 2048) {
  ASSERT_NE(DropIn(), nullptr) << dlerror();
  const std::vector<Real> input = RandomValues<Real>(reals);
  const std::vector<Real> before = RandomValues<Real>(reals, Seed() + 1);
  std::vector<Real> expected = before;
  std::vector<Real> given = input;
  program(Library{nullptr}, Pointer<Real>{given.data()}, Pointer<Real>{expected.data()});
  EXPECT_TRUE(expected != before);
  for (const char* offload : {"all", "auto"}) {
    SCOPED_TRACE(offload);
    setenv("KILN_OFFLOAD", offload, 1);
    std::vector<Real> actual = before;
    given = input;
    program(Library{DropIn()}, Pointer<Real>{given.data()}, Pointer<Real>{actual.data()});
    EXPECT_TRUE(given == input);
    EXPECT_LT(RelativeError(actual, expected), 10 * std::numeric_limits<Real>::epsilon());
  }
}

inline void RunOnce(Library library, fftw_plan plan) {
  ASSERT_NE(plan, nullptr);
  CALL(fftw_execute)(plan);
  CALL(fftw_destroy_plan)(plan);
}

inline void RunOnce(Library library, fftwf_plan plan) {
  ASSERT_NE(plan, nullptr);
  CALL(fftwf_execute)(plan);
  CALL(fftwf_destroy_plan)(plan);
}

}  // namespace kiln::test
