// The C API, through a daemon.
#include <gmock/gmock.h>

#include <cstdlib>
#include <numeric>
#include <random>

#include "kiln/kiln.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"
#include "tests/support/shell.h"

namespace kiln::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using Floats = std::vector<float>;

#define EXPECT_SUCCESS(call) EXPECT_EQ(call, KILN_STATUS_SUCCESS) << kilnGetLastMessage()

constexpr float kOne = 1;
constexpr float kZero = 0;

class CApi : public testing::Test {
 protected:
  CApi() {
    setenv("KILN_ADDRESS", SharedDaemon().address().c_str(), 1);
    EXPECT_SUCCESS(kilnCreate(&handle_));
  }
  ~CApi() override {
    for (void* pointer : allocations_) EXPECT_SUCCESS(kilnFree(pointer));
    EXPECT_SUCCESS(kilnDestroy(handle_));
  }

  template <typename T = float>
  T* Device(const std::vector<T>& values) {
    T* pointer = nullptr;
    const size_t bytes = values.size() * sizeof(T);
    EXPECT_SUCCESS(kilnMalloc(&pointer, bytes));
    EXPECT_SUCCESS(kilnMemcpy(pointer, values.data(), bytes, kilnMemcpyHostToDevice));
    allocations_.push_back(pointer);
    return pointer;
  }
  template <typename T>
  static std::vector<T> Host(const T* pointer, size_t count) {
    std::vector<T> values(count);
    EXPECT_SUCCESS(kilnMemcpy(values.data(), pointer, count * sizeof(T), kilnMemcpyDeviceToHost));
    return values;
  }

  kilnHandle_t handle_ = nullptr;
  std::vector<void*> allocations_;
};

TEST_F(CApi, ExamplesPrintTheirResults) {
  const auto run = [](const std::string& name, const std::string& argument = "") {
    return Shell(Quoted(ProgramPath("example_" + name)) + " " + argument).text;
  };
  const std::string scaled =
      "     1     7    13    19    25\n"
      "     2     8  2688   320   416\n"
      "     3     9   180    21    27\n"
      "     4    10   192    22    28\n"
      "     5    11   204    23    29\n"
      "     6    12   216    24    30\n";
  EXPECT_EQ(run("scale", "0"), scaled);
  EXPECT_EQ(run("scale", "1"), scaled);
  EXPECT_EQ(run("sgemm"), "47 62 107 140\n");
  EXPECT_EQ(run("spectrum"), "11+0i\n-2+3i\n-3+0i\n");
}

TEST_F(CApi, StridedCopiesLeaveTheGapsAlone) {
  for (const int size : {1, 2, 4, 16}) {
    for (const auto& [host_ld, device_ld] : {std::pair{3, 3}, {5, 3}, {3, 4}, {7, 4}}) {
      std::vector<uint8_t> host(4 * host_ld * size);
      std::iota(host.begin(), host.end(), 1);
      std::vector<uint8_t> expected(4 * device_ld * size, 0xff);
      std::vector<uint8_t> owned(host.size());
      uint8_t* device = Device(expected);
      for (int column = 0; column < 4; ++column) {
        const int start = column * host_ld * size;
        std::copy_n(&host[start], 3 * size, &expected[column * device_ld * size]);
        std::copy_n(&host[start], 3 * size, &owned[start]);
      }
      EXPECT_SUCCESS(kilnSetMatrix(3, 4, size, host.data(), host_ld, device, device_ld));
      EXPECT_EQ(Host(device, expected.size()), expected);
      std::vector<uint8_t> back(host.size());
      EXPECT_SUCCESS(kilnGetMatrix(3, 4, size, device, device_ld, back.data(), host_ld));
      EXPECT_EQ(back, owned);
    }
  }
}

TEST_F(CApi, LargeStridedCopiesCrossInPieces) {
  std::mt19937_64 random(Seed());
  for (int trial = 0; trial < 8; ++trial) {
    const int rows = trial < 4 ? 1 : 3 + static_cast<int>(random() % 3000);
    const int columns = 1'200'000 / rows;
    const int host_ld = rows + (trial & 1) * (1 + static_cast<int>(random() % 2));
    const int device_ld = rows + (trial & 2);
    const Floats host = RandomValues<float>(static_cast<size_t>(host_ld) * columns);
    Floats expected(static_cast<size_t>(device_ld) * columns, 7);
    Floats back(host.size(), 9);
    Floats owned = back;
    float* device = Device(expected);
    for (size_t column = 0; column < static_cast<size_t>(columns); ++column) {
      std::copy_n(&host[column * host_ld], rows, &expected[column * device_ld]);
      std::copy_n(&host[column * host_ld], rows, &owned[column * host_ld]);
    }
    EXPECT_SUCCESS(kilnSetMatrix(rows, columns, 4, host.data(), host_ld, device, device_ld));
    EXPECT_TRUE(Host(device, expected.size()) == expected) << trial;
    EXPECT_SUCCESS(kilnGetMatrix(rows, columns, 4, device, device_ld, back.data(), host_ld));
    EXPECT_TRUE(back == owned) << trial;
  }
}

TEST_F(CApi, CopiesAndFillsOnTheDevice) {
  char* text = Device<char>({'a', 'b', 'c', 'd', 0, 0, 0, 0, 0, 0, 0, 0});
  EXPECT_SUCCESS(kilnMemcpy(text + 4, text, 4, kilnMemcpyDeviceToDevice));
  EXPECT_SUCCESS(kilnMemcpy(text + 8, text + 1, 3, kilnMemcpyDefault));
  EXPECT_SUCCESS(kilnMemset(text + 1, '-', 2));
  char* pinned = nullptr;
  EXPECT_SUCCESS(kilnMallocHost(&pinned, 12));
  EXPECT_SUCCESS(kilnGetVector(12, 1, text, 1, pinned, 1));
  EXPECT_STREQ(pinned, "a--dabcdbcd");
  EXPECT_SUCCESS(kilnMemset(text + 2, 0xff, 7));
  EXPECT_SUCCESS(kilnGetVector(12, 1, text, 1, pinned, 1));
  EXPECT_STREQ(pinned,
               "a-\xff\xff\xff\xff\xff\xff\xff"
               "cd");
  EXPECT_SUCCESS(kilnFreeHost(pinned));
}

TEST_F(CApi, ScalarsAndResultsLieInEitherMemory) {
  float* x = Device({3, -4, 2});
  float norm = 0;
  EXPECT_SUCCESS(kilnSnrm2(handle_, 2, x, 1, &norm));
  EXPECT_EQ(norm, 5);
  EXPECT_SUCCESS(kilnSetPointerMode(handle_, KILN_POINTER_MODE_DEVICE));
  EXPECT_SUCCESS(kilnSscal(handle_, 2, x + 2, x, 1));
  EXPECT_SUCCESS(kilnSdot(handle_, 2, x, 1, x, 1, x + 2));
  EXPECT_THAT(Host(x, 3), ElementsAre(6, -8, 100));
  int index = -1;
  EXPECT_SUCCESS(kilnIsamax(handle_, 2, x, 1, &index));
  EXPECT_EQ(index, 2);
  EXPECT_SUCCESS(kilnIsamax(handle_, 0, x, 1, &index));
  EXPECT_EQ(index, 0);
  float c = 0;
  float s = 0;
  EXPECT_SUCCESS(kilnSrotg(handle_, x, x + 1, &c, &s));
  EXPECT_THAT((Floats{Host(x, 1)[0], c, s}), ElementsAre(-10, -0.6F, 0.8F));
}

TEST_F(CApi, TrmmWritesToAThirdMatrix) {
  const float* a = Device({1, 2, NAN, 3});
  const float* b = Device({1, 1});
  float* c = Device({NAN, NAN});
  EXPECT_SUCCESS(kilnStrmm(handle_, KILN_SIDE_LEFT, KILN_FILL_MODE_LOWER, KILN_OP_T,
                           KILN_DIAG_NON_UNIT, 2, 1, &kOne, a, 2, b, 2, c, 2));
  EXPECT_THAT(Host(b, 2), ElementsAre(1, 1));
  EXPECT_THAT(Host(c, 2), ElementsAre(3, 3));
}

TEST_F(CApi, BatchesGoByStrideOrByPointers) {
  const float* a = Device({1, 2, 3, 4, 5, 6});
  float* c = Device({0, 0, 0});
  EXPECT_SUCCESS(kilnSgemmStridedBatched(handle_, KILN_OP_N, KILN_OP_N, 1, 1, 2, &kOne, a, 1, 2, a,
                                         2, 0, &kZero, c, 1, 1, 3));
  EXPECT_THAT(Host(c, 3), ElementsAre(5, 11, 17));
  const float* const* factors = Device<const float*>({a + 4, a, Device({10, 20})});
  const std::vector<float*> results = {c + 2, c + 1, c};
  EXPECT_SUCCESS(kilnSgemmBatched(handle_, KILN_OP_N, KILN_OP_N, 1, 1, 2, &kOne, factors, 1,
                                  factors, 2, &kZero, results.data(), 1, 3));
  EXPECT_THAT(Host(c, 3), ElementsAre(500, 5, 61));
  const std::vector<const float*> even = {a, a + 2, a + 4};
  const std::vector<float*> in_order = {c, c + 1, c + 2};
  EXPECT_SUCCESS(kilnSgemmBatched(handle_, KILN_OP_N, KILN_OP_N, 1, 1, 2, &kOne, even.data(), 1,
                                  even.data(), 2, &kOne, in_order.data(), 1, 3));
  EXPECT_THAT(Host(c, 3), ElementsAre(505, 30, 122));
}

TEST_F(CApi, HalvesMultiply) {
  const kilnHalf* a = Device<kilnHalf>({{0x4000}, {0x4200}});  // 2 and 3
  float* wide = Device({1});
  EXPECT_SUCCESS(kilnGemmEx(handle_, KILN_OP_N, KILN_OP_N, 1, 1, 2, &kOne, a, KILN_R_16F, 1, a,
                            KILN_R_16F, 2, &kOne, wide, KILN_R_32F, 1, KILN_COMPUTE_32F,
                            KILN_GEMM_DEFAULT));
  EXPECT_THAT(Host(wide, 1), ElementsAre(14));
  kilnHalf* c = Device<kilnHalf>({{0x7fff}});
  const kilnHalf minus_half{0xb800};
  const kilnHalf zero{0};
  EXPECT_SUCCESS(
      kilnHgemm(handle_, KILN_OP_N, KILN_OP_N, 1, 1, 2, &minus_half, a, 1, a, 2, &zero, c, 1));
  EXPECT_EQ(Host(c, 1)[0].bits, 0xc680);  // -6.5
}

TEST_F(CApi, FftPlansFollowTheirEmbeddings) {
  // Two interleaved signals, {1, 2} and {10, 30}, to dense spectra and back, unnormalised.
  float* signals = Device({1, 10, 2, 30});
  auto* spectra = Device(std::vector<kilnComplex>(4));
  const int n = 2;
  kilnfftHandle forward = nullptr;
  kilnfftHandle both = nullptr;
  EXPECT_SUCCESS(kilnfftPlanMany(&forward, 1, &n, &n, 2, 1, &n, 1, 2, KILNFFT_R2C, 2));
  EXPECT_SUCCESS(kilnfftPlan1d(&both, n, KILNFFT_C2C, 2));
  EXPECT_SUCCESS(kilnfftExecR2C(forward, signals, spectra));
  EXPECT_THAT(Host(&spectra->x, 8), ElementsAre(3, 0, -1, 0, 40, 0, -20, 0));
  EXPECT_SUCCESS(kilnfftExecC2C(both, spectra, spectra, KILNFFT_INVERSE));
  EXPECT_THAT(Host(&spectra->x, 8), ElementsAre(2, 0, 4, 0, 20, 0, 60, 0));
  EXPECT_EQ(kilnfftExecC2R(both, spectra, signals), KILN_STATUS_INVALID_VALUE);
  EXPECT_SUCCESS(kilnfftDestroy(forward));
  EXPECT_SUCCESS(kilnfftDestroy(both));
}

TEST_F(CApi, InverseRealTransformKeepsItsInput) {
  const std::vector<kilnComplex> bins = {{6, 0}, {-2, 0}, {-4, 0}, {0, 0}};
  const kilnComplex* spectrum = Device(bins);
  float* image = Device(Floats(4));
  kilnfftHandle plan = nullptr;
  EXPECT_SUCCESS(kilnfftPlan2d(&plan, 2, 2, KILNFFT_C2R));
  EXPECT_SUCCESS(kilnfftExecC2R(plan, spectrum, image));
  EXPECT_THAT(Host(image, 4), Pointwise(FloatNear(1e-6), Floats{0, 4, 8, 12}));
  EXPECT_THAT(Host(&spectrum->x, 8), ElementsAre(6, 0, -2, 0, -4, 0, 0, 0));
  EXPECT_SUCCESS(kilnfftDestroy(plan));
}

TEST_F(CApi, BadCallsNameTheirCauseAndChangeNothing) {
  Floats host(30, 1);
  float* x = Device(host);
  const auto expect_invalid = [](kilnStatus_t status, const char* cause) {
    EXPECT_EQ(status, KILN_STATUS_INVALID_VALUE);
    EXPECT_THAT(kilnGetLastMessage(), HasSubstr(cause));
  };
  expect_invalid(kilnSscal(handle_, 4, &kZero, x + 13, 6), "(x): ");
  expect_invalid(kilnSscal(handle_, 1, &kZero, host.data(), 1), "kilnMalloc");
  expect_invalid(kilnSscal(handle_, 1, nullptr, x, 1), "null");
  expect_invalid(kilnSgemv(handle_, KILN_OP_N, 3, 3, &kOne, x, 2, x, 1, &kZero, x + 20, 1),
                 "lda: ");
  expect_invalid(kilnSetVector(16, 4, host.data(), 1, x, 2), "end of its allocation");
  expect_invalid(kilnMemcpy(x, host.data(), 4, kilnMemcpyDeviceToHost), "kind: ");
  expect_invalid(kilnFree(x + 1), "pointer: ");
  expect_invalid(kilnSetDevice(99), "device: ");
  kilnfftHandle plan = nullptr;
  expect_invalid(kilnfftPlan1d(&plan, -4, KILNFFT_C2C, 1), "shape");
  EXPECT_EQ(kilnSscal(nullptr, 1, &kZero, x, 1), KILN_STATUS_NOT_INITIALIZED);
  void* huge = nullptr;
  EXPECT_EQ(kilnMalloc(&huge, size_t{1} << 43), KILN_STATUS_ALLOC_FAILED);
  EXPECT_EQ(Host(x, 30), host);
}

TEST(CApiWithoutDaemon, FailsAtOnce) {
  const TemporaryFolder folder;
  const Outcome outcome =
      Shell("KILN_ADDRESS=" + Quoted("unix:" + (folder.path() / "none").string()) + " " +
            Quoted(ProgramPath("example_sgemm")));
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.text, HasSubstr("KILN_STATUS_NOT_INITIALIZED"));
}

}  // namespace
}  // namespace kiln::test
