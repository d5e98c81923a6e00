// The next BLAS in the process.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <string_view>

namespace kiln::dropin {

// One of the drop-in's functions.
class Symbol {
 public:
  constexpr explicit Symbol(const char* name, std::span<const char* const> parameters = {})
      : name_(name), parameters_(parameters) {}

  std::string_view name() const { return name_; }
  std::span<const char* const> parameters() const { return parameters_; }

  // The function of this name in the next BLAS, or null.
  void* Next() { return searched_.load(std::memory_order_acquire) ? next_.load() : Search(); }

  // Set once it is known that every call goes to the next BLAS, so that none need be looked at.
  bool passes_all() const { return passes_all_.load(std::memory_order_relaxed); }
  void PassAll() { passes_all_.store(true, std::memory_order_relaxed); }

  // Fortran takes the lengths of its flags after all else. C ignores them.
  template <typename Result, typename... Parameters>
  Result CallNext(Parameters... parameters) {
    using Function = Result(Parameters..., size_t, size_t, size_t, size_t);
    return reinterpret_cast<Function*>(Next())(parameters..., 1, 1, 1, 1);
  }

 private:
  void* Search();

  const char* name_;
  std::span<const char* const> parameters_;
  std::atomic<void*> next_ = nullptr;
  std::atomic<bool> searched_ = false;
  std::atomic<bool> passes_all_ = false;
};

// Writes a line to stderr, under the library's name.
void Say(std::string_view message);
[[noreturn]] void Stop(std::string_view message);

}  // namespace kiln::dropin
