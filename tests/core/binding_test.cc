// Footprints and overlap, against an enumeration of every byte.
#include "kernels/core/binding.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <map>
#include <random>

#include "kernels/core/recipe_builder.h"
#include "tests/support/data.h"

namespace kiln {
namespace {

using ::testing::HasSubstr;

const DeviceSpec kDevice{.max_allocation_bytes = 1 << 30, .has_f64 = true};

struct Given {
  View view;
  int64_t distance = 0;
  int64_t offset = 0;
  std::vector<int64_t> offsets;
};

// All operands lie in one memory of `size` bytes.
absl::Status Check(const std::vector<Given>& operands, int64_t batch, int64_t size) {
  std::vector<Binding> bindings;
  bindings.reserve(operands.size());
  for (const Given& given : operands) {
    bindings.push_back({.size = size, .offset = given.offset, .offsets = given.offsets});
  }
  KILN_ASSIGN_OR_RETURN(const JobClass job, ClassOf(bindings, batch, {}));
  const Tuning tuning;
  RecipeBuilder builder(kDevice, tuning, job);
  for (const Given& given : operands) {
    KILN_RETURN_IF_ERROR(builder.AddOperand("x", given.view, given.distance).status());
  }
  KILN_ASSIGN_OR_RETURN(const Recipe recipe, std::move(builder).Finish());
  std::vector<Range> touched(operands.size());
  return CheckBindings(recipe, bindings, batch, touched);
}

bool IsLegal(const std::vector<Given>& operands, int64_t batch, int64_t size) {
  std::map<int64_t, int> uses;
  std::map<int64_t, bool> written;
  for (const Given& given : operands) {
    const Layout& layout = given.view.layout;
    for (int64_t index = 0; index < batch * layout.Count(); ++index) {
      const int64_t item = index % batch;
      int64_t element =
          given.offset + (given.offsets.empty() ? item * given.distance : given.offsets[item]);
      int64_t rest = index / batch;
      for (const Axis& axis : layout.axes) {
        element += rest % axis.extent * axis.stride;
        rest /= axis.extent;
      }
      for (int64_t part = 0; part < SizeOf(given.view.type); ++part) {
        const int64_t byte = element * SizeOf(given.view.type) + part;
        written[byte] |= given.view.access != Access::kRead;
        if (byte < 0 || byte >= size || (++uses[byte] > 1 && written[byte])) return false;
      }
    }
  }
  return true;
}

TEST(Bindings, AcceptExactlyTheLegalJobs) {
  std::mt19937_64 engine(test::Seed());
  const auto draw = [&](int low, int high) {
    return std::uniform_int_distribution<int64_t>(low, high)(engine);
  };
  int legal = 0;
  const int64_t cases = test::Cases(20000);
  for (int64_t i = 0; i < cases; ++i) {
    const int64_t batch = draw(1, 3);
    std::vector<Given> operands(draw(1, 3));
    for (Given& given : operands) {
      given.view.type = draw(0, 2) == 0 ? Type::kC64 : Type::kF32;
      given.view.access = draw(0, 1) == 0 ? Access::kRead : Access::kWrite;
      given.view.layout.axes.resize(draw(1, 3));
      for (Axis& axis : given.view.layout.axes) axis = {draw(1, 4), draw(-6, 14)};
      given.distance = draw(-8, 30);
      given.offset = draw(5, 60);
      if (draw(0, 3) == 0) given.offsets.resize(batch);
      for (int64_t& offset : given.offsets) offset = draw(-5, 40);
    }
    const absl::Status status = Check(operands, batch, 800);
    ASSERT_EQ(status.ok(), IsLegal(operands, batch, 800)) << "case " << i << ": " << status;
    legal += status.ok() ? 1 : 0;
  }
  EXPECT_GT(legal, cases / 10);
  EXPECT_LT(legal, cases * 9 / 10);
}

TEST(Bindings, TellBlocksOfALargeMatrixApart) {
  constexpr int64_t kOrder = 100000;
  const Layout half{{{kOrder / 2, 1}, {kOrder, kOrder}}};
  const auto check = [&](int64_t second_row) {
    return Check(
        {{{Type::kF32, half, Access::kRead}}, {{Type::kF32, half, Access::kWrite}, 0, second_row}},
        1, kOrder * kOrder * 4);
  };
  EXPECT_TRUE(check(kOrder / 2).ok());
  EXPECT_THAT(std::string(check(kOrder / 2 - 1).message()), HasSubstr("overlaps"));
}

TEST(Bindings, RefuseWhatWouldOverflow) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
  const View four{Type::kC128, {{{4, 1}}}, Access::kRead};
  for (const int64_t huge : {kMost, kLeast, kMost / 16 + 1, int64_t{1} << 60}) {
    EXPECT_FALSE(Check({{four, 4, huge}}, 1, 1024).ok());
    EXPECT_FALSE(Check({{four, huge}}, 2, 1024).ok());
    EXPECT_FALSE(Check({{four, 4}}, huge, 1024).ok());
    EXPECT_FALSE(Check({{four, 4, 0, {huge}}}, 1, 1024).ok());
    EXPECT_FALSE(Check({{{Type::kF32, {{{17, huge}}}}}}, 1, 1024).ok());
    EXPECT_FALSE(Check({{{Type::kF32, {{{huge, 0}, {huge, 0}}}}}}, 1, 1024).ok());
  }
  EXPECT_FALSE(Check({{four, kMaxElements}}, kMaxElements, 1024).ok());
}

}  // namespace
}  // namespace kiln
