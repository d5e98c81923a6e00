// Integer expressions of a kernel, kept in a form that folds constants and knows its bounds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kiln::fft {

// A constant plus multiples of the kernel's variables.
class Index {
 public:
  Index(int64_t constant = 0) : constant_(constant) {}
  static Index Variable(std::string name, double low, double high);

  Index operator+(const Index& other) const;
  Index operator-(const Index& other) const { return *this + other * -1; }
  Index operator*(int64_t factor) const;

  int64_t constant() const { return constant_; }
  Index Varying() const { return *this - constant_; }
  bool IsConstant() const { return terms_.empty(); }
  bool IsVariable() const { return terms_.size() == 1 && terms_[0].factor == 1 && constant_ == 0; }
  // Doubles, because the bound of a product may pass 2^63.
  double Low() const;
  double High() const;
  bool FitsInt() const;

  // OpenCL C, in `long` arithmetic if `wide` or if an `int` could overflow.
  std::string Text(bool wide = false) const;
  // The same, safe beside any operator.
  std::string Operand(bool wide = false) const;

 private:
  struct Term {
    std::string name;
    int64_t factor = 1;
    double low = 0;
    double high = 0;
  };
  std::vector<Term> terms_;
  int64_t constant_ = 0;
};

// One element that a work-item loads or stores.
struct Point {
  // Axis 0 is the batch item.
  std::vector<Index> at;
  // Unless all of these hold, a load gives zero and a store does nothing.
  std::vector<std::string> conditions;
  bool never = false;
  // The element's number among those that the work-item holds, and how far apart they are on their
  // axis. Hints for sharing twiddles.
  int turn = 0;
  int64_t turn_step = 0;
  // Where the element's line starts in local memory.
  Index line;

  Point With(int axis, Index index) const;
  // The point, on the further condition that `index < limit`.
  Point WhereBelow(const Index& index, int64_t limit) const;
  Point WhereAtLeast(const Index& index, int64_t limit) const;
  // Empty if the point is unconditional.
  std::string Condition() const;
};

}  // namespace kiln::fft
