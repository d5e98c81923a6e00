#include <utility>

#include "kernels/blas/call.h"
#include "kernels/blas/map.h"
#include "kernels/blas/plan.h"
#include "kernels/core/types.h"
#include "kernels/gemm/matmul.h"
#include "kernels/gemm/solve.h"

namespace kiln::blas {
namespace {

using enum Routine;
using Kind = Structure::Kind;

Operand After(Transpose op, Operand matrix) {
  if (Transposes(op)) matrix = matrix.Transposed();
  return Conjugates(op) ? matrix.Conjugated() : matrix;
}

Operand WithStructure(Operand matrix, const Blas& blas) {
  const Routine routine = blas.routine;
  const bool hermitian = routine == kHemm || routine == kHerk || routine == kHer2k;
  matrix.structure.kind = hermitian && IsComplex(blas.type) ? Kind::kHermitian : Kind::kSymmetric;
  matrix.structure.triangle = blas.uplo;
  if (routine == kTrmm || routine == kTrsm) {
    matrix.structure.kind = Kind::kTriangular;
    matrix.structure.unit_diagonal = blas.diag == Diagonal::kUnit;
  }
  return matrix;
}

// c = alpha * a * b + beta * c. `mirrored` adds the (conjugate) transpose of the product.
struct Update {
  Operand a;
  Operand b;
  Operand c;
  Factor alpha;
  Factor beta = Factor::Constant(0);
  bool mirrored = false;
};

Update UpdateOf(const Call& call) {
  const Blas& blas = call.blas;
  const std::vector<Operand>& operands = call.operands;
  Update update{operands[0], operands[1], operands.back(), call.scalars[0]};
  if (call.scalars.size() > 1) update.beta = call.scalars[1];
  if (blas.routine == kGemm) {
    update.a = After(blas.trans_a, update.a);
    update.b = After(blas.trans_b, update.b);
  } else if (blas.routine >= kSyrk && blas.routine <= kHer2k) {
    update.c = WithStructure(update.c, blas);
    update.mirrored = operands.size() == 3;
    update.a = After(blas.trans_a, update.a);
    update.b = After(blas.trans_a, operands[operands.size() - 2]).Transposed();
    if (update.c.structure.kind == Kind::kHermitian) update.b = update.b.Conjugated();
  } else {
    update.a = WithStructure(update.a, blas);
    if (blas.routine == kTrmm) update.a = After(blas.trans_a, update.a);
    if (blas.side == Side::kRight) std::swap(update.a, update.b);
  }
  return update;
}

// A matrix of c's shape, dense in the call's order.
Operand AddTemporaryLike(const Call& call, const Operand& c) {
  const int64_t m = c.layout.extent(0);
  const int64_t n = c.layout.extent(1);
  return call.recipe.AddTemporary(ComputeTypeOf(c.type), call.blas.order == Order::kRowMajor
                                                             ? Layout{{{m, n}, {n, 1}}}
                                                             : Layout{{{m, 1}, {n, m}}});
}

// Applies the scalars elementwise: to a product in a temporary, or to c alone if there is none.
void Combine(const Call& call, const Update& update, const std::optional<Operand>& product,
             const Operand& result) {
  const bool hermitian = update.c.structure.kind == Kind::kHermitian;
  Map map{.name = "combine",
          .arrays = {{"result", result, Access::kWrite}},
          .factors = {{"alpha", update.alpha}, {"beta", update.beta}},
          .statement = "result = 0;"};
  if (!call.IsZero(update.beta)) {
    map.arrays.push_back({"c", update.c});
    map.statement = hermitian ? "result = weigh(beta, made_real_if(on_diagonal, c));"
                              : "result = weigh(beta, c);";
  }
  if (product) {
    map.arrays.push_back({"product", *product});
    map.statement += "\nresult += weigh(alpha, product);";
  }
  if (product && update.mirrored) {
    map.arrays.push_back({"mirror", product->Transposed()});
    map.statement += fmt::format("\nresult += conjugate_if({}, weigh(alpha, mirror));", hermitian);
  }
  if (hermitian) map.statement += "\nresult = made_real_if(on_diagonal, result);";
  // The reference returns at once from an update that changes nothing.
  if (hermitian && !call.IsZero(update.beta)) {
    map.statement +=
        fmt::format("\nif (equals(beta, 1){}) result = c;", product ? " && equals(alpha, 0)" : "");
  }
  if (update.c.structure.kind != Kind::kGeneral) {
    map.triangle = call.Stored(static_cast<int>(call.operands.size()) - 1);
    for (Map::Array& array : map.arrays) {
      if (!map.triangle->lines_are_rows) array.operand = array.operand.Transposed();
    }
  }
  PlanMap(std::move(map), call.recipe);
}

}  // namespace

absl::Status LowerProduct(const Call& call) {
  RecipeBuilder& recipe = call.recipe;
  const Update update = UpdateOf(call);
  KILN_ASSIGN_OR_RETURN(std::vector<PointwiseStep> epilogue,
                        DeclareEpilogue(call.blas, update.c, recipe));
  if (call.empty) return absl::OkStatus();
  const Math math = call.blas.math;
  const bool vanishes = call.IsZero(update.alpha) || update.a.layout.extent(1) == 0;

  if (vanishes || call.blas.scalar_arrays) {
    std::optional<Operand> product;
    if (!vanishes) {
      product = AddTemporaryLike(call, update.c);
      KILN_RETURN_IF_ERROR(
          gemm::PlanMatmul({.a = update.a, .b = update.b, .c = *product, .math = math}, recipe));
    }
    if (epilogue.empty()) {
      Combine(call, update, product, update.c);
    } else {
      const Operand sum = product ? *product : AddTemporaryLike(call, update.c);
      Combine(call, update, product, sum);
      PlanPointwise(sum, epilogue, update.c, recipe);
    }
    return absl::OkStatus();
  }

  gemm::Matmul matmul{
      update.a, update.b, update.c, update.alpha.value, update.beta.value, std::move(epilogue),
      math};
  KILN_RETURN_IF_ERROR(gemm::PlanMatmul(matmul, recipe));
  if (!update.mirrored) return absl::OkStatus();
  const bool hermitian = update.c.structure.kind == Kind::kHermitian;
  const Transpose mirror = hermitian ? Transpose::kConjugateTranspose : Transpose::kTranspose;
  matmul.a = After(mirror, update.b);
  matmul.b = After(mirror, update.a);
  matmul.beta = Coefficient::Constant(1);
  if (hermitian) matmul.alpha.part = Coefficient::Part::kConjugate;
  return gemm::PlanMatmul(matmul, recipe);
}

absl::Status LowerSolve(const Call& call) {
  const Factor& alpha = call.scalars[0];
  gemm::Solve solve{After(call.blas.trans_a, WithStructure(call.operands[0], call.blas)),
                    call.operands[1], alpha.value};
  if (call.blas.side == Side::kRight) {
    solve.a = solve.a.Transposed();
    solve.b = solve.b.Transposed();
  }
  if (!call.IsZero(alpha)) KILN_RETURN_IF_ERROR(gemm::PlanSolve(solve, call.recipe));
  if (call.IsZero(alpha) || alpha.array) PlanScale(solve.b, alpha, call.recipe);
  return absl::OkStatus();
}

// OMATCOPY and GEAM: the output is the sum of each other array times its scalar.
void LowerMatrixSum(const Call& call) {
  const Blas& blas = call.blas;
  Operand result = call.operands.back();
  if (blas.routine == kOmatcopy) {
    const int64_t rows = result.layout.extent(0) - blas.kl;
    const int64_t columns = result.layout.extent(1) - blas.ku;
    PlanScale(result.Sliced(0, rows, blas.kl), Factor::Constant(0), call.recipe);
    result = result.Sliced(0, 0, rows);
    PlanScale(result.Sliced(1, columns, blas.ku), Factor::Constant(0), call.recipe);
    result = result.Sliced(1, 0, columns);
  }
  Map map{.name = "geam", .arrays = {{"result", result, Access::kWrite}}};
  for (size_t term = 0; term < call.scalars.size(); ++term) {
    const Transpose op = term == 0 ? blas.trans_a : blas.trans_b;
    if (call.IsZero(call.scalars[term])) continue;
    if (!Transposes(op)) call.recipe.AllowInPlace(call.operands[term], result);
    const std::string_view array = call.signature.arrays[term].name;
    const std::string_view scalar = call.signature.scalars[term].name;
    map.arrays.push_back({std::string(array), After(op, call.operands[term])});
    map.factors.emplace_back(scalar, call.scalars[term]);
    map.statement +=
        fmt::format("result {}= weigh({}, {});\n", map.statement.empty() ? "" : "+", scalar, array);
  }
  if (map.statement.empty()) return PlanScale(result, Factor::Constant(0), call.recipe);
  PlanMap(std::move(map), call.recipe);
}

absl::Status LowerLongTrsv(const Call& call) {
  Blas trsm = call.blas;
  trsm.routine = kTrsm;
  Operand x = call.operands[1];
  x.layout.axes.push_back({1, x.layout.extent(0)});
  return gemm::PlanSolve(
      {After(trsm.trans_a, WithStructure(call.operands[0], trsm)), x, Coefficient::Constant(1)},
      call.recipe);
}

}  // namespace kiln::blas
