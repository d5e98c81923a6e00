// Times calls of the C API on the daemon at KILN_ADDRESS.
#include <stdexcept>

#include "kiln/kiln.h"
#include "tests/timers/print_time.h"

namespace {

void Check(kilnStatus_t status) {
  if (status != KILN_STATUS_SUCCESS) throw std::runtime_error(kilnGetLastMessage());
}

void Time(const std::string& name, const std::function<kilnStatus_t()>& call) {
  kiln::timers::PrintTime(name, [&] { Check(call()); });
}

}  // namespace

int main() {
  constexpr int kSide = 4096;
  constexpr int kCount = kSide * kSide;
  constexpr float kOne = 1;
  kilnHandle_t handle = nullptr;
  Check(kilnCreate(&handle));
  std::vector<float> host(kCount, 1e-3F);
  float* a = nullptr;
  float* c = nullptr;
  Check(kilnMalloc(&a, kCount * sizeof(float)));
  Check(kilnMalloc(&c, kCount * sizeof(float)));

  for (const int rows : {kSide, kSide - 96}) {
    const std::string shape = std::to_string(rows) + " rows of 4096x4096";
    Time("SetMatrix, " + shape,
         [&] { return kilnSetMatrix(rows, kSide, sizeof(float), host.data(), kSide, a, kSide); });
    Time("GetMatrix, " + shape,
         [&] { return kilnGetMatrix(rows, kSide, sizeof(float), a, kSide, host.data(), kSide); });
  }
  Time("SetVector 1024", [&] { return kilnSetVector(1024, sizeof(float), host.data(), 1, a, 1); });
  Time("Memset 64 MiB", [&] { return kilnMemset(c, 0, kCount * sizeof(float)); });
  Time("Saxpy 1024", [&] { return kilnSaxpy(handle, 1024, &kOne, a, 1, c, 1); });
  Time("Sdot 1024", [&] { return kilnSdot(handle, 1024, a, 1, c, 1, host.data()); });
  for (const int n : {64, 1024}) {
    Time("Sgemm " + std::to_string(n), [&] {
      return kilnSgemm(handle, KILN_OP_N, KILN_OP_N, n, n, n, &kOne, a, n, a, n, &kOne, c, n);
    });
  }
  constexpr int kItems = 10000;
  std::vector<const float*> factors;
  std::vector<float*> results;
  for (int item = 0; item < kItems; ++item) {
    factors.push_back(a + item * 256);
    results.push_back(c + item * 256);
  }
  Time("SgemmBatched 16 x10000", [&] {
    return kilnSgemmBatched(handle, KILN_OP_N, KILN_OP_N, 16, 16, 16, &kOne, factors.data(), 16,
                            factors.data(), 16, &kOne, results.data(), 16, kItems);
  });
  Time("Malloc and Free 1 MiB", [&] {
    void* pointer = nullptr;
    Check(kilnMalloc(&pointer, 1 << 20));
    return kilnFree(pointer);
  });
}
