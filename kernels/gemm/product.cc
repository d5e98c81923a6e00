#include "kernels/gemm/product.h"

#include <algorithm>

#include "kernels/core/types.h"

namespace kiln::gemm {

Diagonals Diagonals::Of(Triangle triangle) {
  return triangle == Triangle::kLower ? Diagonals{.high = 0} : Diagonals{.low = 0};
}

double Product::Flops() const {
  return (IsComplex(type()) ? 8.0 : 2.0) * static_cast<double>(m()) * static_cast<double>(n()) *
         static_cast<double>(k());
}

Product Product::Transposed() const {
  Product result = *this;
  result.a = b.Transposed();
  result.b = a.Transposed();
  result.c = c.Transposed();
  std::swap(result.a_original, result.b_original);
  for (std::optional<Operand>* original : {&result.a_original, &result.b_original}) {
    if (*original) *original = (*original)->Transposed();
  }
  for (PointwiseStep& step : result.epilogue) {
    if (step.operand) step.operand = step.operand->Transposed();
  }
  result.a_nonzero = b_nonzero.Transposed();
  result.b_nonzero = a_nonzero.Transposed();
  result.c_stored = c_stored.Transposed();
  result.real_diagonal = -real_diagonal;
  return result;
}

Product Product::Block(int64_t row, int64_t rows, int64_t column, int64_t columns) const {
  const auto cut = [&](const Operand& matrix) {
    return matrix.Sliced(0, row, rows).Sliced(1, column, columns);
  };
  Product result = *this;
  result.a = a.Sliced(0, row, rows);
  result.b = b.Sliced(1, column, columns);
  result.c = cut(c);
  for (PointwiseStep& step : result.epilogue) {
    if (step.operand) step.operand = cut(*step.operand);
  }
  result.a_nonzero = a_nonzero.From(row, 0);
  result.b_nonzero = b_nonzero.From(0, column);
  result.c_stored = c_stored.From(row, column);
  result.real_diagonal = real_diagonal + row - column;
  return result;
}

Memory Workspace::Reserve(Use use, Scratch size) {
  std::optional<Region>& region = regions_[static_cast<size_t>(use)];
  if (!region || region->size.fixed_bytes < size.fixed_bytes ||
      region->size.bytes_per_item < size.bytes_per_item) {
    region = Region{recipe_.AddScratch(size), size};
  }
  return region->memory;
}

absl::Status CheckFits(const Operand& matrix, std::string_view name, const DeviceSpec& device) {
  const int64_t bytes = matrix.layout.Count() * SizeOf(matrix.type);
  if (bytes <= std::max(device.global_bytes, device.max_allocation_bytes)) return absl::OkStatus();
  return absl::ResourceExhaustedError(fmt::format("{}: it takes {} bytes, and {} has {}", name,
                                                  bytes, device.name, device.global_bytes));
}

}  // namespace kiln::gemm
