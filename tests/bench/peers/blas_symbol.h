// Calls any routine of a BLAS library by its name and signature.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include "kernels/core/types.h"
#include "tests/bench/workload/blas_call.h"
#include "tests/bench/workload/workload.h"

namespace kiln::bench {

// Every argument of the Fortran BLAS and of cuBLAS is an integer or a pointer. On 64-bit Linux each
// of those takes one word, and the caller removes them, so one type of function fits all.
class Words {
 public:
  void Add(int64_t value) { words_.at(count_++) = value; }
  void Add(const void* pointer) { Add(reinterpret_cast<intptr_t>(pointer)); }
  template <typename T>
  void AddPointerTo(T value) {
    Add(kept_.emplace_back(std::make_shared<T>(value)).get());
  }
  // Also right where the routine takes a real scalar.
  void AddScalar(Type type, Complex value) {
    IsDouble(type) ? AddPointerTo(value) : AddPointerTo(std::complex<float>(value));
  }
  int CallWith(void* function) const {
    return std::apply(
        [&](auto... word) {
          return reinterpret_cast<int (*)(decltype(word)...)>(function)(word...);
        },
        words_);
  }

 private:
  std::array<int64_t, 24> words_{};
  int count_ = 0;
  std::vector<std::shared_ptr<void>> kept_;
};

// The value of an integer argument. A flag is the number of its enumerator.
inline int64_t IntegerArgument(const Blas& blas, char letter, int array_before) {
  const std::array<int64_t, 10> values = {static_cast<int>(blas.trans_a),
                                          static_cast<int>(blas.trans_b),
                                          static_cast<int>(blas.side),
                                          static_cast<int>(blas.uplo),
                                          static_cast<int>(blas.diag),
                                          blas.m,
                                          blas.n,
                                          blas.k,
                                          blas.kl,
                                          blas.ku};
  const size_t place = std::string_view("tTsudmnk<>").find(letter);
  return place < values.size() ? values[place] : MatricesOf(blas)[array_before].leading;
}

// Whether both libraries could take the call as the signature spells it.
inline bool IsClassic(const Blas& blas) {
  return blas.order == Order::kColumnMajor && blas.epilogue.empty() &&
         blas.routine != Routine::kRotm && blas.routine != Routine::kOmatcopy;
}

}  // namespace kiln::bench
