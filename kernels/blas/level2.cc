#include <utility>

#include "kernels/blas/call.h"
#include "kernels/blas/gemv.h"
#include "kernels/blas/map.h"
#include "kernels/blas/trsv.h"
#include "kernels/core/types.h"

namespace kiln::blas {

using enum Routine;

void LowerVectorProduct(const Call& call) {
  const Routine routine = call.blas.routine;
  Gemv gemv{call.Stored(0), call.operands[1], call.operands[2], call.scalars[0], call.scalars[1]};
  if (call.IsZero(gemv.alpha)) {
    PlanScale(gemv.y, gemv.beta, call.recipe);
    return;
  }
  if (routine <= kGbmv) {
    gemv.a = gemv.a.After(call.blas.trans_a);
  } else {
    gemv.mirror = routine <= kSpmv ? Gemv::Mirror::kSymmetric : Gemv::Mirror::kHermitian;
  }
  PlanGemv(gemv, call.recipe);
}

absl::Status LowerVectorTriangle(const Call& call) {
  const StoredMatrix a = call.Stored(0).After(call.blas.trans_a);
  const Operand& x = call.operands[1];
  const bool unit = call.blas.diag == Diagonal::kUnit;
  const Routine routine = call.blas.routine;
  // Beyond one work-group's reach, TRSM's blocking takes fewer launches than TRSV's panels.
  if (routine == kTrsv && a.lines > 256 && call.blas.incx == 1 &&
      !SolvesByWarps(call.recipe.device())) {
    return LowerLongTrsv(call);
  }
  if (routine == kTrsv || routine == kTbsv || routine == kTpsv) {
    PlanTrsv({a, x, unit}, call.recipe);
  } else {
    PlanGemv({.a = unit ? a.WithoutDiagonal() : a,
              .x = x,
              .y = x,
              .beta = Factor::Constant(unit ? 1 : 0),
              .in_place = true},
             call.recipe);
  }
  return absl::OkStatus();
}

void LowerOuterProduct(const Call& call) {
  if (call.IsZero(call.scalars[0])) return;
  const Routine routine = call.blas.routine;
  const int last = static_cast<int>(call.operands.size()) - 1;
  const StoredMatrix a = call.Stored(last);
  const bool conjugates = IsComplex(call.blas.type) && (routine == kGerc || routine >= kHer);
  const Operand& x = call.operands.front();
  const Operand& y = call.operands[last - 1];

  // A vector as a matrix {line, position} that repeats it in each column, or in each row.
  const auto spread = [&](const Operand& vector, bool as_column) {
    Operand matrix = !as_column && conjugates ? vector.Conjugated() : vector;
    matrix.layout.axes = {{a.lines, 0}, {a.positions, 0}};
    matrix.layout.axes[as_column == a.lines_are_rows ? 0 : 1].stride = vector.layout.stride(0);
    return matrix;
  };
  Map map{.name = "rank_update",
          .arrays = {{"a", a.storage.WithLayout({{{a.lines, a.pitch}, {a.positions, 1}}}),
                      Access::kReadWrite},
                     {"x_column", spread(x, true)},
                     {"y_row", spread(y, false)}},
          .factors = {{"alpha", call.scalars[0]}},
          .statement = "a += weigh(alpha, times(x_column, y_row));"};
  if (routine > kGerc) {
    map.triangle = a;
    if (last == 2) {
      map.arrays.push_back({"y_column", spread(y, true)});
      map.arrays.push_back({"x_row", spread(x, false)});
      map.statement +=
          fmt::format("\na += weigh(conjugate_if({}, alpha), times(y_column, x_row));", conjugates);
    }
    if (conjugates) map.statement += "\na = made_real_if(on_diagonal && !equals(alpha, 0), a);";
  }
  PlanMap(std::move(map), call.recipe);
}

}  // namespace kiln::blas
