#include "kernels/core/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <vector>

#include "kernels/core/types.h"

namespace kiln {
namespace {

// step * x, for any x in 0..most.
struct Term {
  int64_t step = 0;
  int64_t most = 0;
};

void AppendTerms(const Layout& layout, std::vector<Term>& terms) {
  for (const Axis& axis : layout.axes) {
    if (axis.extent > 1) terms.push_back({std::abs(axis.stride), axis.extent - 1});
  }
}

// Searches for a sum of the terms in target - slack..target, largest steps first.
class SumSearch {
 public:
  SumSearch(std::vector<Term> terms, int64_t slack, int64_t& steps_left)
      : slack_(slack), steps_left_(steps_left) {
    std::ranges::sort(terms, std::greater(), &Term::step);
    for (const Term& term : terms) {
      if (term.step == 0) break;
      if (!terms_.empty() && terms_.back().step == term.step) {
        terms_.back().most += term.most;
      } else {
        terms_.push_back(term);
      }
    }
    tails_.resize(terms_.size() + 1);
    for (size_t i = terms_.size(); i-- > 0;) {
      tails_[i] = {tails_[i + 1].reach + terms_[i].step * terms_[i].most,
                   std::gcd(tails_[i + 1].divisor, terms_[i].step)};
    }
  }

  bool Reaches(int64_t target, size_t first = 0) {
    if (--steps_left_ < 0) return true;
    if (target < 0 || target - slack_ > tails_[first].reach) return false;
    if (first == terms_.size()) return true;
    if (target % tails_[first].divisor > slack_) return false;
    const Term term = terms_[first];
    const int64_t needed = std::max<int64_t>(target - slack_ - tails_[first + 1].reach, 0);
    for (int64_t x = std::min(term.most, target / term.step); x >= CeilDiv(needed, term.step);
         --x) {
      if (Reaches(target - x * term.step, first + 1)) return true;
    }
    return false;
  }

 private:
  // Of the terms from one index on.
  struct Tail {
    int64_t reach = 0;
    int64_t divisor = 0;
  };
  std::vector<Term> terms_;
  std::vector<Tail> tails_;
  int64_t slack_;
  int64_t& steps_left_;
};

}  // namespace

bool OverlapTest::MayOverlapItself(const Layout& layout) {
  if (layout.Footprint().empty()) return false;
  std::vector<Term> terms;
  AppendTerms(layout, terms);
  std::ranges::sort(terms, {}, &Term::step);
  // Two indices collide if their difference sums to zero. Try each axis as the outermost one on
  // which they differ.
  std::vector<Term> differences;
  int64_t inner_reach = 0;
  for (const Term& term : terms) {
    if (term.step <= inner_reach) {
      std::vector<Term> all = differences;
      all.push_back({term.step, term.most - 1});
      if (SumSearch(std::move(all), 0, steps_left_).Reaches(inner_reach - term.step)) return true;
    }
    differences.push_back({term.step, 2 * term.most});
    inner_reach += term.step * term.most;
  }
  return false;
}

bool OverlapTest::MayOverlap(const Layout& a, int64_t a_size, const Layout& b, int64_t b_size,
                             int64_t shift) {
  const Range a_starts = a.Footprint();
  const Range b_starts = b.Footprint();
  if (a_starts.empty() || b_starts.empty()) return false;
  // Count up from a's first byte and down from b's last: they meet if the two add up to the gap.
  std::vector<Term> terms;
  AppendTerms(a, terms);
  AppendTerms(b, terms);
  const int64_t b_last = shift + b_starts.end - 1 + b_size - 1;
  return SumSearch(std::move(terms), a_size + b_size - 2, steps_left_)
      .Reaches(b_last - a_starts.begin);
}

}  // namespace kiln
