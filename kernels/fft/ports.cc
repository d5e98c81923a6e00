#include "kernels/fft/ports.h"

#include <cstdlib>
#include <memory>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/cache_hints.cl.h"

namespace kiln::fft {
namespace {

// Stands for the stride of an axis along which no memory is contiguous.
constexpr int64_t kFarApart = int64_t{1} << 50;

Placement PlacementOf(const Operand& operand, bool plain, bool read_only) {
  const int64_t size = SizeOf(operand.imaginary ? RealOf(operand.type) : operand.type);
  const auto bytes = [&](int64_t stride) {
    return stride == 0 ? kFarApart : std::abs(stride) * size;
  };
  Placement placement{.strides = {bytes(operand.listed ? 0 : operand.distance)},
                      .read_only = read_only,
                      .bytes = static_cast<int>(SizeOf(operand.type))};
  for (const Axis& axis : operand.layout.axes) placement.strides.push_back(bytes(axis.stride));
  if (plain) placement.plain = operand;
  return placement;
}

Point Inside(Point point, const Layout& layout) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    point = point.WhereBelow(point.at[axis + 1], layout.extent(axis));
  }
  return point;
}

Index OffsetIn(Code& code, const Point& point, const Layout& layout) {
  Index offset;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    offset = offset + point.at[axis + 1] * layout.stride(axis);
  }
  return code.Fold("at", offset);
}

// The constant comes last and is added in 64 bits, so that it ends up inside the instruction.
std::string Address(Code& code, const emit::OperandAccess& access, const Point& point) {
  const Operand& operand = access.operand();
  const Index offset = OffsetIn(code, point, operand.layout);
  if (operand.listed) {
    return fmt::format("{} + {}", access.ItemStart(point.at[0].Text()), offset.Text());
  }
  const Index whole = code.Fold("at", code.Item(operand, point.at[0]) * operand.distance + offset);
  return whole.Text(whole.Varying().FitsInt());
}

void IncludeCacheHints(Code& code) {
  code.kernel().Define("REAL_BITS", 4 * SizeOf(code.type()));
  code.kernel().Include(cl_text::cache_hints);
}

bool TakesHints(Code& code, const Operand& operand) {
  return code.recipe().device().Has(Capability::kPtx) && operand.type == code.type() &&
         !operand.imaginary && !operand.conjugate && operand.distance != 0;
}

std::string Load(Code& code, const emit::OperandAccess& access, const Point& point) {
  const std::string address = Address(code, access, point);
  if (!code.traffic().last_load || !TakesHints(code, access.operand())) return access.Load(address);
  IncludeCacheHints(code);
  return fmt::format("load_once(&{}[{}])", access.pointer(), address);
}

std::string Store(Code& code, const emit::OperandAccess& access, const Point& point,
                  const std::string& value) {
  const std::string address = Address(code, access, point);
  if (!code.traffic().last_store || !TakesHints(code, access.operand())) {
    return access.Store(address, value);
  }
  IncludeCacheHints(code);
  return fmt::format("store_once(&{}[{}], {});", access.pointer(), address, value);
}

void Guard(Code& code, const Point& point, const std::string& statement) {
  if (point.conditions.empty()) return code.Line("{}", statement);
  code.Line("if ({}) {}", point.Condition(), statement);
}

void Prefetch(Code& code, const emit::OperandAccess& access, const Point& point) {
  IncludeCacheHints(code);
  Guard(code, point,
        fmt::format("fetch_ahead(&{}[{}]);", access.pointer(), Address(code, access, point)));
}

std::string ApplySteps(Code& code, const emit::PointwiseChain& chain, const Point& point,
                       std::string_view value) {
  return chain.Apply(value, point.at[0].Text(), [&](int, const Layout& layout) {
    return OffsetIn(code, point, layout).Text();
  });
}

PointMap Regrouping(size_t old_rank, std::vector<AxisPart> parts) {
  return [old_rank, parts = std::move(parts)](Code&, const Point& point) {
    Point old = point;
    old.at.assign(old_rank, 0);
    for (size_t i = 0; i < parts.size(); ++i) {
      old.at[parts[i].axis] = old.at[parts[i].axis] + point.at[i] * parts[i].weight;
    }
    return old;
  };
}

template <typename Port>
Port RegroupPort(Port port, const std::vector<AxisPart>& parts) {
  const std::vector<int64_t> old = port.strides;
  if (parts == SameAxes(old.size())) return port;
  port = Moved(std::move(port), Regrouping(old.size(), parts));
  port.strides = RegroupedStrides(old, parts);
  return port;
}

}  // namespace

Source FromMemory(const Operand& operand, bool read_only, std::vector<PointwiseStep> steps) {
  const auto shared = std::make_shared<const std::vector<PointwiseStep>>(std::move(steps));
  return {PlacementOf(operand, shared->empty(), read_only),
          [=](Code& code, const Point& anywhere) -> Value {
            const Point point = Inside(anywhere, operand.layout);
            if (point.never) return kZero;
            const auto& access = code.Access("in", operand, Access::kRead, read_only);
            if (code.traffic().prefetch) {
              Prefetch(code, access, point);
              return kZero;
            }
            const auto& chain = code.Steps(*shared, operand.type);
            const std::string value = ApplySteps(code, chain, point, Load(code, access, point));
            return Code::Guarded(point, code.From(chain.result_type(), value));
          }};
}

Sink ToMemory(const Operand& operand, std::vector<PointwiseStep> steps,
              std::optional<Type> value_type) {
  const auto shared = std::make_shared<const std::vector<PointwiseStep>>(std::move(steps));
  return {
      PlacementOf(operand, shared->empty(), false),
      [=](Code& code, const Point& anywhere, const Value& value) {
        const Point point = Inside(anywhere, operand.layout);
        if (point.never) return;
        const Type type = value_type.value_or(operand.type);
        const auto& access = code.Access("out", operand, Access::kWrite, false);
        const auto& chain = code.Steps(*shared, type);
        const std::string result =
            ApplySteps(code, chain, point, emit::Convert(value, code.type(), type));
        Guard(code, point,
              Store(code, access, point, emit::Convert(result, chain.result_type(), operand.type)));
      }};
}

Source FromTable(std::string stem, Table table, std::vector<int64_t> weights) {
  Placement placement{.strides = weights, .read_only = true};
  return {std::move(placement),
          [stem = std::move(stem), table = std::move(table), weights = std::move(weights)](
              Code& code, const Point& point) -> Value {
            if (point.never) return kZero;
            Index entry;
            for (size_t i = 0; i < weights.size(); ++i) entry = entry + point.at[i] * weights[i];
            const std::string pointer = code.TablePointer(stem, table, code.type());
            return Code::Guarded(point,
                                 fmt::format("{}[{}]", pointer, code.Fold("j", entry).Text()));
          }};
}

Placement Spanning(Placement other, double elements) {
  other.bytes = static_cast<int>(other.bytes * elements);
  return other;
}

Source Derive(const Placement& like, std::function<Value(Code&, const Point&)> load, int work) {
  return {{.strides = like.strides, .work = like.work + work, .bytes = like.bytes},
          [load = std::move(load)](Code& code, const Point& point) {
            return point.never ? Value(kZero) : load(code, point);
          }};
}

Sink DeriveSink(const Placement& like, std::function<void(Code&, const Point&, const Value&)> store,
                int work) {
  return {{.strides = like.strides, .work = like.work + work, .bytes = like.bytes},
          [store = std::move(store)](Code& code, const Point& point, const Value& value) {
            if (!point.never) store(code, point, value);
          }};
}

Source Mapped(Source source, ElementMap map) {
  return Derive(source, [load = std::move(source.load), map = std::move(map)](Code& code,
                                                                              const Point& point) {
    const Value value = load(code, point);
    return value == kZero ? value : map(code, point, value);
  });
}

Sink Mapped(Sink sink, ElementMap map) {
  return DeriveSink(sink, [store = std::move(sink.store), map = std::move(map)](
                              Code& code, const Point& point, const Value& value) {
    store(code, point, map(code, point, value));
  });
}

ElementMap Conjugation() {
  return [](Code& code, const Point&, const Value& value) { return code.Conjugate(value); };
}

ElementMap MultiplicationBy(Source factors) {
  return [load = std::move(factors.load)](Code& code, const Point& point, const Value& value) {
    return code.Times(value, load(code, point));
  };
}

Sink Scaled(Sink sink, double factor) {
  if (factor == 1) return sink;
  return Mapped(std::move(sink), [factor](Code& code, const Point&, const Value& value) {
    return fmt::format("({} * {})", value, code.Factor(factor));
  });
}

Source Moved(Source source, PointMap map) {
  return Derive(
      source,
      [load = std::move(source.load), map = std::move(map)](Code& code, const Point& point) {
        return load(code, map(code, point));
      },
      0);
}

Sink Moved(Sink sink, PointMap map) {
  return DeriveSink(
      sink,
      [store = std::move(sink.store), map = std::move(map)](Code& code, const Point& point,
                                                            const Value& value) {
        store(code, map(code, point), value);
      },
      0);
}

PointMap Window(int axis, Range range) {
  return [=](Code&, const Point& point) {
    const Index i = point.at[axis] - range.begin;
    return point.With(axis, i).WhereAtLeast(i, 0).WhereBelow(i, range.size());
  };
}

PointMap Reversal(int axis, int64_t length) {
  return [=](Code&, const Point& point) {
    return point.With(axis, Index(length - 1) - point.at[axis]).WhereBelow(point.at[axis], length);
  };
}

PointMap Prefix(int axis, int64_t count) {
  return [=](Code&, const Point& point) { return point.WhereBelow(point.at[axis], count); };
}

Source Regrouped(Source source, const std::vector<AxisPart>& parts) {
  return RegroupPort(std::move(source), parts);
}

Sink Regrouped(Sink sink, const std::vector<AxisPart>& parts) {
  return RegroupPort(std::move(sink), parts);
}

std::vector<int64_t> RegroupedStrides(const std::vector<int64_t>& old,
                                      const std::vector<AxisPart>& parts) {
  std::vector<int64_t> strides(parts.size(), kFarApart);
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto [axis, weight] = parts[i];
    if (old[axis] < kFarApart / weight) strides[i] = old[axis] * weight;
  }
  return strides;
}

std::vector<AxisPart> SameAxes(size_t rank) {
  std::vector<AxisPart> parts(rank);
  for (size_t axis = 0; axis < rank; ++axis) parts[axis].axis = static_cast<int>(axis);
  return parts;
}

}  // namespace kiln::fft
