#include "kernels/fft/code.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/emit/arithmetic.h"
#include "kernels/emit/operand_access.h"
#include "kernels/fft/resources.h"

namespace kiln::fft {
namespace {

constexpr double kIntLimit = 2147483647;

bool IsName(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return std::isalnum(c) != 0 || c == '_'; });
}

std::string Unsigned(const Index& index) {
  return (index.FitsInt() ? "(uint)" : "(ulong)") + index.Operand();
}

// Taking these out lets a work-item's elements share one division.
int64_t WholeMultiples(const Index& index, int64_t divisor) {
  return static_cast<int64_t>(std::floor(index.Low() / divisor));
}

}  // namespace

Code::Code(RecipeBuilder& recipe, std::string name, Type type, Workspace workspace)
    : kernel_(recipe, std::move(name)), type_(type), workspace_(std::move(workspace)) {
  kernel_.Include(fmt::format("typedef {} real;\ntypedef {} real2;", emit::ValueName(RealOf(type)),
                              emit::ValueName(type)));
  emit::IncludeArithmetic(kernel_, type);
}

Index Code::Item(const Operand& operand, const Index& item) {
  const bool in_ring =
      workspace_.ring_items > 0 && std::ranges::count(workspace_.regions, operand.memory) > 0;
  return in_ring ? Remainder(item, workspace_.ring_items) : item;
}

void Code::ReloadTables() {
  std::erase_if(parameters_, [](const auto& entry) { return entry.first.starts_with("table"); });
}

void Code::ShareUnit(int groups, int threads) {
  if (recipe().device().nvidia_architecture == 0) return;
  kernel_.AddCompilerOption(fmt::format("-cl-nv-maxrregcount={}", RegistersEach(groups, threads)));
}

void Code::Open(std::string_view head) {
  kernel_.body().Open("{}", head);
  scopes_.emplace_back();
}

void Code::Close() {
  kernel_.body().Close();
  scopes_.pop_back();
}

std::string Code::Fresh(std::string_view stem) {
  return fmt::format("{}{}", stem, stem_uses_[std::string(stem)]++);
}

std::string Code::Declare(std::string_view type, std::string_view stem,
                          const std::string& expression) {
  for (const auto& scope : scopes_) {
    if (const auto found = scope.find(expression); found != scope.end()) return found->second;
  }
  std::string name = Fresh(stem);
  Line("const {} {} = {};", type, name, expression);
  return scopes_.back()[expression] = std::move(name);
}

Value Code::Let(std::string_view stem, const Value& value) {
  return value == kZero || IsName(value) ? value : Declare("real2", stem, value);
}

Index Code::Integer(std::string_view stem, const std::string& expression, double low, double high) {
  if (low == high) return static_cast<int64_t>(low);
  const bool narrow = std::max(-low, high) <= kIntLimit;
  return Index::Variable(Declare(narrow ? "int" : "long", stem, expression), low, high);
}

Index Code::Fold(std::string_view stem, const Index& index) {
  const Index varying = index.Varying();
  if (varying.IsVariable()) return index;
  return Integer(stem, varying.Text(), varying.Low(), varying.High()) + index.constant();
}

Index Code::Quotient(const Index& index, int64_t divisor) {
  if (divisor == 1) return index;
  const int64_t whole = WholeMultiples(index, divisor);
  const Index rest = index - whole * divisor;
  return Integer("q", fmt::format("{} / {}", Unsigned(rest), divisor), 0,
                 std::floor(rest.High() / divisor)) +
         whole;
}

Index Code::Remainder(const Index& index, int64_t divisor) {
  Index rest = index - WholeMultiples(index, divisor) * divisor;
  if (rest.High() < divisor) return rest;
  return Integer("r", fmt::format("{} % {}", Unsigned(rest), divisor), 0, divisor - 1);
}

Index Code::Product(const Index& a, const Index& b) {
  if (a.IsConstant()) return b * a.constant();
  if (b.IsConstant()) return a * b.constant();
  const auto [low, high] =
      std::minmax({a.Low() * b.Low(), a.Low() * b.High(), a.High() * b.Low(), a.High() * b.High()});
  return Integer("p", a.Operand(std::max(-low, high) > kIntLimit) + " * " + b.Operand(), low, high);
}

Index Code::Select(const Index& index, int64_t limit, const Index& below, const Index& above) {
  if (index.High() < limit) return below;
  if (index.Low() >= limit) return above;
  return Integer("s",
                 fmt::format("{} < {} ? {} : {}", index.Text(), limit, below.Text(), above.Text()),
                 std::min(below.Low(), above.Low()), std::max(below.High(), above.High()));
}

Index Code::Mirror(const Index& index, int64_t length) {
  if (index.Low() > 0) return Index(length) - index;
  if (index.IsConstant()) return 0;
  return Integer("mirror", fmt::format("{0} == 0 ? 0 : {1} - {0}", index.Operand(), length),
                 std::min(0.0, length - index.High()), length - 1);
}

std::string Code::Real(double value) const { return emit::Literal(value, type_); }

Value Code::Constant(std::complex<double> value) const {
  return fmt::format("(real2)({}, {})", Real(value.real()), Real(value.imag()));
}

Value Code::Times(const Value& a, const Value& b, bool conjugate_b) const {
  if (a == kZero || b == kZero) return kZero;
  if (b == Constant(1)) return a;
  if (a == Constant(1) && !conjugate_b) return b;
  return fmt::format("mul{}_{}({}, {})", conjugate_b ? "c" : "", emit::ValueName(type_), a, b);
}

Value Code::Conjugate(const Value& value) const {
  return value == kZero ? value : fmt::format("conj_{}({})", emit::ValueName(type_), value);
}

Value Code::TimesI(const Value& value) {
  return value == kZero ? value : fmt::format("(real2)(-{0}.y, {0}.x)", Let("x", value));
}

Value Code::From(Type type, const std::string& value) const {
  if (IsComplex(type)) return emit::Convert(value, type, type_);
  return fmt::format("(real2)({}, 0)", emit::Convert(value, type, RealOf(type_)));
}

Value Code::Joined(const Value& real, const Value& imaginary) {
  const Value first = Let("x", real);
  const Value second = Let("x", imaginary);
  const auto part = [](const Value& value) { return value == kZero ? "0" : value + ".x"; };
  return fmt::format("(real2)({}, {})", part(first), part(second));
}

Value Code::Guarded(const Point& point, const Value& value) {
  if (point.never) return kZero;
  if (point.conditions.empty()) return value;
  return fmt::format("({} ? {} : {})", point.Condition(), value, kZero);
}

std::string Code::TablePointer(std::string_view stem, const Table& table, Type type) {
  std::string& name = parameters_["table " + table.key];
  if (name.empty()) {
    name = kernel_.Pointer(Fresh(stem), recipe().AddTable(table), type, kiln::Access::kRead);
  }
  return name;
}

std::string Code::Factor(double value) {
  std::string& name = parameters_[fmt::format("factor {}", value)];
  if (name.empty()) {
    name = kernel_.Scalar(Fresh("factor"), Coefficient::Constant(value), RealOf(type_));
  }
  return name;
}

const emit::OperandAccess& Code::Access(std::string_view stem, const Operand& operand,
                                        kiln::Access access, bool exclusive) {
  std::string key = fmt::format("{} {} {} {} {} {}", static_cast<int>(operand.memory.kind),
                                operand.memory.index, NameOf(operand.type), operand.layout.offset,
                                operand.distance, static_cast<int>(access));
  for (const Axis& axis : operand.layout.axes) key += fmt::format(" {}", axis.stride);
  if (const auto found = operands_.find(key); found != operands_.end()) return found->second;
  Operand placed = operand;
  if (operand.memory.index < 0) {
    placed.memory = workspace_.regions[-1 - operand.memory.index];
    // In a chain, the same kernel writes it.
    exclusive = false;
  }
  return operands_.try_emplace(key, kernel_, Fresh(stem), placed, access, exclusive).first->second;
}

const emit::PointwiseChain& Code::Steps(const std::vector<PointwiseStep>& steps, Type input_type) {
  if (const auto found = chains_.find(&steps); found != chains_.end()) return found->second;
  return chains_.try_emplace(&steps, kernel_, Fresh("step") + "_", steps, input_type).first->second;
}

}  // namespace kiln::fft
