#include "kernels/blas/parts.h"

#include <utility>

#include "kernels/blas/value.cl.h"
#include "kernels/core/types.h"
#include "kernels/emit/arithmetic.h"
#include "kernels/emit/ptx.h"
#include "kernels/signature/signature.h"

namespace kiln::blas {

StoredMatrix StoredMatrix::After(Transpose op) const {
  StoredMatrix result = *this;
  result.lines_are_rows = lines_are_rows != Transposes(op);
  result.conjugate = conjugate != Conjugates(op);
  return result;
}

StoredMatrix StoredMatrix::WithoutDiagonal() const {
  StoredMatrix result = *this;
  (before == 0 ? result.before : result.after) = -1;
  return result;
}

BlasKernel::BlasKernel(RecipeBuilder& recipe, std::string name, Type type)
    : KernelBuilder(recipe, std::move(name)), type_(type) {
  emit::IncludeArithmetic(*this, type);
  Include(
      fmt::format("typedef {0} T;\ntypedef {1} R;\n#define COMPLEX {2:d}\n"
                  "#define times mul_{0}\n#define multiply_add mad_{0}",
                  emit::ValueName(type), emit::ValueName(RealOf(type)), IsComplex(type)));
  Include(cl_text::value);
}

void BlasKernel::Array(const std::string& name, const Operand& operand, Access access,
                       bool exclusive) {
  const emit::OperandAccess array(*this, name, operand, access, exclusive);
  Define(name + "_start(item)", array.ItemStart("item"));
  Define(name + "_load(index)", emit::Convert(array.Load("index"), operand.type, type_));
  if (access == Access::kRead) return;
  Define(name + "_store(index, value)",
         array.Store("index", emit::Convert("(value)", type_, operand.type)));
}

void BlasKernel::Vector(const std::string& name, const Operand& operand, Access access,
                        bool exclusive) {
  Array(name, operand, access, exclusive);
  Long(name + "_step", operand.layout.stride(0));
}

void BlasKernel::Pairs(const std::string& name, const Operand& operand, Access access) {
  const emit::OperandAccess array(*this, name, operand, access);
  const std::string first = array.ItemStart("item") + " + 2 * (index)";
  Define(name + "_start(item)", 0);
  Define(name + "_step", 1);
  if (access == Access::kRead) {
    Include(fmt::format("T widen_pair(ushort2 bits) {{ return (T)({}, {}); }}",
                        emit::Widen("bits.x", operand.type), emit::Widen("bits.y", operand.type)));
    Define(name + "_load(index)",
           fmt::format("widen_pair(as_ushort2(*(global const uint*)({} + {})))", array.pointer(),
                       first));
    return;
  }
  Define(name + "_load(index)",
         fmt::format("(T)({}, {})", array.Load(first), array.Load(first + " + 1")));
  Define(name + "_store(index, value)",
         array.Store(first, "(value).x") + array.Store(first + " + 1", "(value).y"));
}

void BlasKernel::Matrix(const std::string& name, const StoredMatrix& matrix, bool pairs) {
  if (pairs) {
    Pairs(name, matrix.storage, Access::kRead);
  } else {
    Array(name, matrix.storage, Access::kRead);
  }
  Long("pitch", matrix.pitch);
  if (matrix.curve == 0) {
    Define(name + "_line(j)", "((j) * pitch)");
  } else {
    Int("curve", matrix.curve);
    Define(name + "_line(j)", "((j) * pitch + curve * ((j) * ((j) + 1) >> 1))");
  }
}

void BlasKernel::Fetching(const std::string& name) {
  if (SizeOf(type_) == 2 && recipe().device().Has(Capability::kPtx)) {
    Include(emit::PtxFunctions(Capability::kPtx));
    Include("typedef uint Fetched;");
    Define(name + "_fetch(index, is_valid)",
           fmt::format("load_narrow({} + (index), is_valid)", name));
    Define("value_of(fetched)", emit::Widen("fetched", type_));
  } else {
    Include("typedef T Fetched;");
    Define(name + "_fetch(index, is_valid)",
           fmt::format("((is_valid) ? {}_load(index) : (T)0)", name));
    Define("value_of(fetched)", "(fetched)");
  }
}

void BlasKernel::Weight(const std::string& name, const Factor& factor) {
  if (factor.array) {
    Array(name + "s", *factor.array, Access::kRead);
    Define(name + "_of(item)", fmt::format("{0}s_load({0}s_start(item))", name));
  } else {
    Define(name + "_of(item)", Scalar(name + "_value", factor.value, type_));
  }
}

}  // namespace kiln::blas
