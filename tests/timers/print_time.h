// Times a call as a program sees it, from its first use on.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace kiln::timers {

inline void PrintTime(const std::string& name, const std::function<void()>& call) {
  const auto seconds = [&](int repeats) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) call();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
           repeats;
  };
  const double first = seconds(1);
  std::vector<double> rounds = {seconds(1)};
  const int repeats = std::max(1, static_cast<int>(1e-3 / rounds[0]));
  for (double spent = rounds[0]; spent < 0.25 && rounds.size() < 41;) {
    rounds.push_back(seconds(repeats));
    spent += rounds.back() * repeats;
  }
  std::ranges::sort(rounds);
  std::printf("%s: first %.1f us, median %.3f us, best %.3f us\n", name.c_str(), first * 1e6,
              rounds[rounds.size() / 2] * 1e6, rounds.front() * 1e6);
  std::fflush(stdout);
}

}  // namespace kiln::timers
