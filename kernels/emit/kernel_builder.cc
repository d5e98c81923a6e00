#include "kernels/emit/kernel_builder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "kernels/core/types.h"

namespace kiln::emit {

std::string_view StorageName(Type type) {
  constexpr std::array kNames = {"float",  "double",  "float2", "double2",
                                 "ushort", "ushort2", "ushort", "long"};
  return kNames.at(static_cast<size_t>(type));
}

std::string_view ValueName(Type type) { return StorageName(ComputeTypeOf(type)); }

std::string Literal(double value, Type type) {
  if (!IsDouble(type)) value = static_cast<float>(value);
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value < 0 ? "-INFINITY" : "INFINITY";
  // fmt writes the shortest decimal that reads back as the same number.
  std::string text =
      IsDouble(type) ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (!IsDouble(type)) text += 'f';
  return text;
}

KernelBuilder::KernelBuilder(RecipeBuilder& recipe, std::string name)
    : recipe_(recipe), name_(std::move(name)) {}

void KernelBuilder::Include(std::string_view text) {
  if (std::ranges::find(preamble_, text) == preamble_.end()) preamble_.emplace_back(text);
}

void KernelBuilder::Define(std::string_view name, std::string_view value) {
  Include(fmt::format("#define {} {}", name, value));
}

void KernelBuilder::Define(std::string_view name, int64_t value) {
  Include(value < 0 ? fmt::format("#define {} ({})", name, value)
                    : fmt::format("#define {} {}", name, value));
}

void KernelBuilder::AddCompilerOption(std::string_view option) {
  if (!options_.empty()) options_ += ' ';
  options_ += option;
}

std::string KernelBuilder::Pointer(std::string name, Memory memory, Type type, Access access,
                                   int64_t offset, bool exclusive) {
  const std::string_view space = access == Access::kRead ? "global const" : "global";
  const std::string_view qualifier = exclusive ? " restrict" : "";
  parameters_.push_back(
      fmt::format("{0} char*{1} {2}_memory, long {2}_bytes", space, qualifier, name));
  arguments_.emplace_back(PointerArgument{memory, offset * SizeOf(type)});
  pointers_.Line("{0} {1}*{2} {3} = ({0} {1}*)({3}_memory + {3}_bytes);", space, StorageName(type),
                 qualifier, name);
  return name;
}

std::string KernelBuilder::OffsetList(std::string name, int slot) {
  parameters_.push_back(fmt::format("global const char* {0}_memory, long {0}_bytes", name));
  arguments_.emplace_back(OffsetListArgument{slot});
  pointers_.Line("global const long* {0} = (global const long*)({0}_memory + {0}_bytes);", name);
  return name;
}

std::string KernelBuilder::Int(std::string name, int32_t value) {
  parameters_.push_back("const int " + name);
  arguments_.emplace_back(value);
  return name;
}

std::string KernelBuilder::Long(std::string name, int64_t value) {
  parameters_.push_back("const long " + name);
  arguments_.emplace_back(value);
  return name;
}

std::string KernelBuilder::Scalar(std::string name, Coefficient value, Type type) {
  parameters_.push_back(fmt::format("const {} {}", ValueName(type), name));
  arguments_.emplace_back(CoefficientArgument{value, ComputeTypeOf(type)});
  return name;
}

std::string KernelBuilder::Batch() {
  const auto is_batch = [](const Argument& argument) {
    return std::holds_alternative<BatchArgument>(argument);
  };
  if (std::ranges::none_of(arguments_, is_batch)) {
    parameters_.emplace_back("const long batch");
    arguments_.emplace_back(BatchArgument{});
  }
  return "batch";
}

void KernelBuilder::Launch(const Grid& grid, bool once) {
  Source source;
  for (const std::string& text : preamble_) source.Text(text);
  if (options_.find("-cl-nv-maxrregcount") == std::string::npos) {
    source.Line("\nkernel __attribute__((reqd_work_group_size({}, 1, 1)))", grid.group_size);
  } else {
    // NVIDIA's assembler ignores a limit on registers where the group's size is fixed.
    source.Line("\nkernel");
  }
  std::string parameters;
  for (const std::string& parameter : parameters_) {
    parameters.append(parameters.empty() ? "\n    " : ",\n    ").append(parameter);
  }
  source.Open("void {}({})", name_, parameters);
  source.Text(pointers_.text());
  source.Text(body_.text());
  source.Close();
  recipe_.AddLaunch({.name = name_, .source = source.text(), .options = options_},
                    {.arguments = arguments_, .grid = grid, .once = once});
}

}  // namespace kiln::emit
