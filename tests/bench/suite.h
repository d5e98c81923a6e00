// Lists of cases: the project's tables, and seeded draws.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kiln::bench {

struct Entry {
  std::string text;
  std::optional<double> target;
  // What our speed is divided by: "peers", "copy" or "gemm". A transform without a peer gets
  // "copy".
  std::string yardstick = "peers";
  // Milliseconds on an H100, by system.
  std::map<std::string, double> recorded;
};

std::vector<Entry> Table(const std::string& name);
// With the target and the figures of the first table that has it.
Entry EntryFor(const std::string& text);
std::vector<std::string> Families();
std::vector<Entry> Draw(const std::string& family, uint64_t seed, int count, int64_t input_bytes);

}  // namespace kiln::bench
