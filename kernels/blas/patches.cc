// IM2COL, COL2IM and CONVGEMM.
#include <array>
#include <utility>

#include "kernels/blas/call.h"
#include "kernels/blas/col2im.cl.h"
#include "kernels/blas/im2col.cl.h"
#include "kernels/gemm/matmul.h"

namespace kiln::blas {
namespace {

using Pair = std::array<int64_t, 2>;

// Keeps the product of any two fields far from overflow.
constexpr int64_t kMaxField = int64_t{1} << 30;

absl::Status CheckField(std::string_view field, Pair values, int64_t least) {
  for (const int64_t value : values) {
    if (value < least || value > kMaxField) {
      return Invalid(fmt::format("patches.{}", field), "must be from {} to {}, not {}", least,
                     kMaxField, value);
    }
  }
  return absl::OkStatus();
}

// The height and width of the result.
absl::StatusOr<Pair> PlacesOf(const Patches& patches) {
  for (const absl::Status& status :
       {CheckField("channels", {patches.channels, 0}, 0),
        CheckField("kernels", {patches.kernels, 0}, 0), CheckField("image", patches.image, 0),
        CheckField("kernel", patches.kernel, 1), CheckField("padding", patches.padding, 0),
        CheckField("stride", patches.stride, 1), CheckField("dilation", patches.dilation, 1)}) {
    KILN_RETURN_IF_ERROR(status);
  }
  Pair places{};
  for (const int axis : {0, 1}) {
    const int64_t padded = patches.image.at(axis) + 2 * patches.padding.at(axis);
    const int64_t covered = (patches.kernel.at(axis) - 1) * patches.dilation.at(axis) + 1;
    if (covered > padded) {
      return Invalid("patches.kernel", "it covers {} elements of a padded image that has {}",
                     covered, padded);
    }
    places.at(axis) = (padded - covered) / patches.stride.at(axis) + 1;
  }
  return places;
}

absl::StatusOr<Layout> DenseLayout(const std::vector<int64_t>& shape, std::string_view field) {
  return Layout::Of({}, shape, field);
}

Layout RowMajor(int64_t rows, int64_t columns) { return {{{rows, columns}, {columns, 1}}}; }

void LaunchPatches(const Patches& patches, Pair places, const Operand& image,
                   const Operand& columns, bool to_image, RecipeBuilder& recipe) {
  const int64_t work = to_image ? image.layout.Count() : patches.channels * places[0] * places[1];
  if (work == 0) return;
  BlasKernel kernel(recipe, to_image ? "col2im" : "im2col", image.type);
  kernel.Array("image", image, to_image ? Access::kReadWrite : Access::kRead);
  kernel.Array("columns", columns, to_image ? Access::kRead : Access::kWrite);
  for (const auto& [name, pair] : {std::pair{"image", patches.image},
                                   {"kernel", patches.kernel},
                                   {"padding", patches.padding},
                                   {"stride", patches.stride},
                                   {"dilation", patches.dilation},
                                   {"result", places}}) {
    kernel.Long(fmt::format("{}_height", name), pair[0]);
    kernel.Long(fmt::format("{}_width", name), pair[1]);
  }
  kernel.Long("channels", patches.channels);
  kernel.Int("flip", patches.flip ? 1 : 0);
  kernel.Batch();
  kernel.body().Text(to_image ? cl_text::col2im : cl_text::im2col);
  const int group = GroupSize(recipe.device());
  kernel.Launch({group, work, group});
  recipe.AddFlops(static_cast<double>(columns.layout.Count()));
}

absl::Status PlanConvgemm(const Blas& blas, Pair places, const Operand& image,
                          RecipeBuilder& recipe) {
  const Patches& patches = blas.patches;
  const int64_t terms = patches.channels * patches.kernel[0] * patches.kernel[1];
  const int64_t count = places[0] * places[1];
  gemm::Matmul matmul{.math = blas.math};
  KILN_ASSIGN_OR_RETURN(
      matmul.a,
      recipe.AddOperand("kernels", {blas.type, RowMajor(patches.kernels, terms), Access::kRead},
                        DistanceOf(blas, 1).value_or(0)));
  KILN_ASSIGN_OR_RETURN(matmul.c,
                        recipe.AddOperand("result",
                                          {blas.result_type.value_or(blas.type),
                                           RowMajor(patches.kernels, count), Access::kWrite},
                                          DistanceOf(blas, 2)));
  KILN_ASSIGN_OR_RETURN(matmul.epilogue, DeclareEpilogue(blas, matmul.c, recipe));
  if (patches.kernels == 0) return absl::OkStatus();
  // With a 1 x 1 kernel and nothing else, the image is its own columns.
  if (patches.kernel == Pair{1, 1} && patches.stride == Pair{1, 1} && patches.padding == Pair{}) {
    matmul.b = image.WithLayout(RowMajor(terms, count));
  } else {
    matmul.b = recipe.AddTemporary(blas.type, RowMajor(terms, count));
    LaunchPatches(patches, places, image, matmul.b, /*to_image=*/false, recipe);
  }
  return gemm::PlanMatmul(matmul, recipe);
}

}  // namespace

absl::Status PlanPatches(const Blas& blas, RecipeBuilder& recipe) {
  const Patches& patches = blas.patches;
  KILN_RETURN_IF_ERROR(CheckDistanceCount(blas, blas.routine == Routine::kConvgemm ? 3 : 2));
  KILN_ASSIGN_OR_RETURN(const Pair places, PlacesOf(patches));
  KILN_ASSIGN_OR_RETURN(
      const Layout image_layout,
      DenseLayout({patches.channels, patches.image[0], patches.image[1]}, "image"));
  KILN_ASSIGN_OR_RETURN(
      const Layout columns_layout,
      DenseLayout({patches.channels, patches.kernel[0], patches.kernel[1], places[0], places[1]},
                  "columns"));

  const bool to_image = blas.routine == Routine::kCol2im;
  KILN_ASSIGN_OR_RETURN(
      const Operand input,
      recipe.AddOperand(to_image ? "columns" : "image",
                        {blas.type, to_image ? columns_layout : image_layout, Access::kRead},
                        DistanceOf(blas, 0)));
  if (blas.routine == Routine::kConvgemm) return PlanConvgemm(blas, places, input, recipe);
  KILN_ASSIGN_OR_RETURN(const Operand output,
                        recipe.AddOperand(to_image ? "image" : "columns",
                                          {blas.type, to_image ? image_layout : columns_layout,
                                           to_image ? Access::kReadWrite : Access::kWrite},
                                          DistanceOf(blas, 1)));
  LaunchPatches(patches, places, to_image ? output : input, to_image ? input : output, to_image,
                recipe);
  return absl::OkStatus();
}

}  // namespace kiln::blas
