#include "kernels/fft/index.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace kiln::fft {

Index Index::Variable(std::string name, double low, double high) {
  if (low == high) return static_cast<int64_t>(low);
  Index index;
  index.terms_.push_back({std::move(name), 1, low, high});
  return index;
}

Index Index::operator+(const Index& other) const {
  Index sum = *this;
  sum.constant_ += other.constant_;
  for (const Term& term : other.terms_) {
    const auto same = std::ranges::find(sum.terms_, term.name, &Term::name);
    if (same == sum.terms_.end()) {
      sum.terms_.push_back(term);
    } else if ((same->factor += term.factor) == 0) {
      sum.terms_.erase(same);
    }
  }
  return sum;
}

Index Index::operator*(int64_t factor) const {
  if (factor == 0) return 0;
  Index product = *this;
  product.constant_ *= factor;
  for (Term& term : product.terms_) term.factor *= factor;
  return product;
}

double Index::Low() const {
  auto low = static_cast<double>(constant_);
  for (const Term& term : terms_) low += term.factor * (term.factor > 0 ? term.low : term.high);
  return low;
}

double Index::High() const {
  auto high = static_cast<double>(constant_);
  for (const Term& term : terms_) high += term.factor * (term.factor > 0 ? term.high : term.low);
  return high;
}

bool Index::FitsInt() const {
  double reach = std::abs(static_cast<double>(constant_));
  for (const Term& term : terms_) reach += std::abs(term.factor) * std::max(-term.low, term.high);
  return reach <= std::numeric_limits<int32_t>::max();
}

std::string Index::Text(bool wide) const {
  wide = wide || !FitsInt();
  std::string text;
  const auto append = [&](int64_t sign, const std::string& part) {
    if (text.empty()) {
      text = (sign < 0 ? "-" : "") + part;
    } else {
      text += (sign < 0 ? " - " : " + ") + part;
    }
  };
  for (const Term& term : terms_) {
    const int64_t size = std::abs(term.factor);
    append(term.factor, size == 1 ? (wide ? "(long)" : "") + term.name
                                  : fmt::format("{} * {}{}", term.name, size, wide ? "L" : ""));
  }
  if (constant_ != 0 || text.empty()) append(constant_, std::to_string(std::abs(constant_)));
  return text;
}

std::string Index::Operand(bool wide) const {
  return IsVariable() ? Text(wide) : "(" + Text(wide) + ")";
}

Point Point::With(int axis, Index index) const {
  Point moved = *this;
  moved.at[axis] = std::move(index);
  return moved;
}

Point Point::WhereBelow(const Index& index, int64_t limit) const {
  Point narrowed = *this;
  if (index.Low() >= limit) {
    narrowed.never = true;
  } else if (index.High() >= limit) {
    const Index varying = index.Varying();
    const int64_t bound = limit - index.constant();
    std::string condition = varying.High() <= 0
                                ? fmt::format("{} > {}", (varying * -1).Text(), -bound)
                                : fmt::format("{} < {}", varying.Text(), bound);
    if (std::ranges::count(conditions, condition) == 0) {
      narrowed.conditions.push_back(std::move(condition));
    }
  }
  return narrowed;
}

Point Point::WhereAtLeast(const Index& index, int64_t limit) const {
  return WhereBelow(index * -1, 1 - limit);
}

std::string Point::Condition() const { return fmt::format("{}", fmt::join(conditions, " && ")); }

}  // namespace kiln::fft
