// Times one workload on several systems, side by side.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/bench/system.h"
#include "tests/bench/workload/reference.h"

namespace kiln::bench {

// A system, and what its buffers hold, so that data is written only when it has to be.
class Contestant {
 public:
  Contestant(std::string name, std::unique_ptr<System> system)
      : name_(std::move(name)), system_(std::move(system)) {}

  const std::string& name() const { return name_; }
  System& system() { return *system_; }

  void Reserve(const std::vector<Operand>& operands);
  void Fill(const std::vector<Operand>& operands);
  // Forgets the contents of those that a call writes, or of all.
  void Spoil(const std::vector<Operand>& operands, bool all);
  // Bytes read and written in a second.
  double CopyRate(int64_t bytes);

 private:
  struct Held {
    int64_t capacity = 0;
    std::shared_ptr<const Pattern> contents;
    int64_t filled = 0;
  };

  std::string name_;
  std::unique_ptr<System> system_;
  std::map<int, Held> buffers_;
};

struct Timing {
  std::string system;
  double milliseconds = 0;
  std::optional<double> error;
  std::optional<int64_t> scratch_bytes;
  // Why there is no time, if there is none.
  std::string fault;
};

struct Rounds {
  int count = 5;
  double milliseconds = 12;
};

// Systems that cannot take the workload are left out.
std::vector<Timing> Compete(const std::vector<Contestant*>& contestants, const Workload& workload,
                            const Reference& reference, const Rounds& rounds);

}  // namespace kiln::bench
