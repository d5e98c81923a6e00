// Writes one kernel and its launch together, so that parameters and arguments cannot disagree.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/recipe_builder.h"
#include "kernels/emit/source.h"

namespace kiln::emit {

// The OpenCL C type in memory: "float2" for c64, "ushort" for f16 and bf16.
std::string_view StorageName(Type type);
// The OpenCL C type of ComputeTypeOf(type).
std::string_view ValueName(Type type);
// A literal that keeps every bit of `value` in the precision of `type`.
std::string Literal(double value, Type type);

// The methods that declare a parameter return its name.
class KernelBuilder {
 public:
  KernelBuilder(RecipeBuilder& recipe, std::string name);

  RecipeBuilder& recipe() { return recipe_; }
  Source& body() { return body_; }

  // Text ahead of the kernel, in the order of the calls. Repeats are dropped.
  void Include(std::string_view text);
  void Define(std::string_view name, std::string_view value);
  void Define(std::string_view name, int64_t value);
  void AddCompilerOption(std::string_view option);

  // A `global StorageName(type)*` to element `offset` of the memory. `exclusive` adds `restrict`.
  std::string Pointer(std::string name, Memory memory, Type type, Access access, int64_t offset = 0,
                      bool exclusive = true);
  // A `global const long*` to the items' offsets.
  std::string OffsetList(std::string name, int slot);
  std::string Int(std::string name, int32_t value);
  std::string Long(std::string name, int64_t value);
  std::string Scalar(std::string name, Coefficient value, Type type);
  // `long batch`: the number of items in this launch. May be called again.
  std::string Batch();

  // Adds the kernel, with its group size fixed, to the recipe. `once` is Launch::once.
  void Launch(const Grid& grid, bool once = false);

 private:
  RecipeBuilder& recipe_;
  std::string name_;
  std::string options_;
  std::vector<std::string> preamble_;
  std::vector<std::string> parameters_;
  std::vector<Argument> arguments_;
  Source pointers_;
  Source body_;
};

}  // namespace kiln::emit
