// The body of one transform kernel while it is written.
#pragma once

#include <complex>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/emit/kernel_builder.h"
#include "kernels/emit/pointwise.h"
#include "kernels/fft/index.h"

namespace kiln::fft {

// A complex expression in the kernel's precision. Real data travels with a zero imaginary part.
using Value = std::string;
inline constexpr const char* kZero = "(real2)(0)";

// Where the planner's intermediate results lie. Its operands name region i as scratch -1 - i.
struct Workspace {
  std::vector<Memory> regions;
  // If not 0, the regions hold only this many items, which take turns.
  int64_t ring_items = 0;
};

// What the loads and stores of the batch's data do at one place in a kernel.
struct Traffic {
  // Loads only start a fetch into the last-level cache, and give zero.
  bool prefetch = false;
  // The data will not be used again, so the cache should drop it first.
  bool last_load = false;
  bool last_store = false;
};

// Kernels name their types `real` and `real2`.
class Code {
 public:
  // `type` is c64 or c128.
  Code(RecipeBuilder& recipe, std::string name, Type type, Workspace workspace);

  emit::KernelBuilder& kernel() { return kernel_; }
  RecipeBuilder& recipe() { return kernel_.recipe(); }
  Type type() const { return type_; }
  Traffic& traffic() { return traffic_; }
  // The place of a batch item in the operand.
  Index Item(const Operand& operand, const Index& item);

  template <typename... Args>
  void Line(fmt::format_string<Args...> line, Args&&... args) {
    kernel_.body().Text(fmt::format(line, std::forward<Args>(args)...));
  }
  void Open(std::string_view head);
  void Close();

  // Each gives a variable that holds the expression, and reuses one that is in scope.
  Value Let(std::string_view stem, const Value& value);
  Index Integer(std::string_view stem, const std::string& expression, double low, double high);
  // `index` as one variable plus its constant.
  Index Fold(std::string_view stem, const Index& index);

  // Rounded down.
  Index Quotient(const Index& index, int64_t divisor);
  Index Remainder(const Index& index, int64_t divisor);
  Index Product(const Index& a, const Index& b);
  // index < limit ? below : above
  Index Select(const Index& index, int64_t limit, const Index& below, const Index& above);
  // -index modulo `length`, for an index below `length`.
  Index Mirror(const Index& index, int64_t length);

  Value Constant(std::complex<double> value) const;
  std::string Real(double value) const;
  Value Times(const Value& a, const Value& b, bool conjugate_b = false) const;
  Value Conjugate(const Value& value) const;
  Value TimesI(const Value& value);
  // `value` is of this type, which may be real.
  Value From(Type type, const std::string& value) const;
  // The complex number with the real parts of these two.
  Value Joined(const Value& real, const Value& imaginary);
  // `value`, or zero where the point does not exist.
  static Value Guarded(const Point& point, const Value& value);

  // These declare a kernel parameter on first use.
  std::string TablePointer(std::string_view stem, const Table& table, Type type);
  // Later reads of tables use other pointers, or the compiler would hold earlier entries in
  // registers all the while.
  void ReloadTables();
  // Keeps the kernel to the registers with which a compute unit holds this many work-groups.
  void ShareUnit(int groups, int threads);
  std::string Factor(double value);
  const emit::OperandAccess& Access(std::string_view stem, const Operand& operand,
                                    kiln::Access access, bool exclusive);
  // `steps` must stay where they are while the kernel is written.
  const emit::PointwiseChain& Steps(const std::vector<PointwiseStep>& steps, Type input_type);

 private:
  std::string Fresh(std::string_view stem);
  std::string Declare(std::string_view type, std::string_view stem, const std::string& expression);

  emit::KernelBuilder kernel_;
  Type type_;
  Workspace workspace_;
  Traffic traffic_;
  std::map<std::string, int, std::less<>> stem_uses_;
  // For each open block: the variable that holds an expression.
  std::vector<std::map<std::string, std::string>> scopes_{1};
  std::map<std::string, std::string> parameters_;
  std::map<std::string, emit::OperandAccess> operands_;
  std::map<const void*, emit::PointwiseChain> chains_;
};

}  // namespace kiln::fft
