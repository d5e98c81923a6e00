// A BLAS program that checks its own results. Each argument is a step.
#include <cblas.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

extern "C" void dgemv_(const char*, const int*, const int*, const double*, const double*,
                       const int*, const double*, const int*, const double*, double*, const int*);

extern "C" void xerbla_(const char* routine, const int* position, size_t length) {
  std::printf("own handler: %.*s %d\n", static_cast<int>(length), routine, *position);
}

namespace {

void Expect(bool condition, const char* what) {
  if (condition) return;
  std::printf("wrong: %s\n", what);
  std::exit(1);
}

// Its result shows whether c was updated exactly once.
void Multiply(int n, double value) {
  const std::vector<double> a(static_cast<size_t>(n) * n, value);
  std::vector<double> c(a.size(), 1);
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 2, a.data(), n, a.data(), n, 3,
              c.data(), n);
  Expect(std::ranges::count(c, 2 * n * value * value + 3) == std::ssize(c), "a product");
}

// Both processes use their operands' staging at once.
void Fork() {
  const pid_t child = fork();
  for (int round = 0; round < 10; ++round) Multiply(160, child == 0 ? 2 : 3);
  if (child == 0) std::exit(0);
  int status = 1;
  waitpid(child, &status, 0);
  Expect(status == 0, "the child's work");
}

// Each column is two pages. The routines own one triangle of the first pages, and the second are
// out of bounds. Another thread counts in an element of the other triangle.
void BesideNeighbours() {
  const int n = 64;
  const long page = sysconf(_SC_PAGESIZE);
  const int ld = static_cast<int>(2 * page / sizeof(double));
  auto* c = static_cast<double*>(
      mmap(nullptr, 2 * page * n, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (int j = 0; j < n; ++j) mprotect(c + j * ld + ld / 2, page, PROT_NONE);
  std::atomic<bool> done = false;
  double counted = 0;
  std::thread neighbour([&] {
    for (volatile double& element = c[ld]; !done; ++counted) {
      element = element + 1;
      usleep(10);
    }
  });
  const std::vector<double> ones(n, 1);
  for (int round = 0; round < 20; ++round) {
    cblas_dsyr(CblasColMajor, CblasLower, n, 1, ones.data(), 1, c, ld);
    cblas_dscal(n, 1, c + n - 1, ld);
  }
  done = true;
  neighbour.join();
  Expect(c[ld] == counted, "the other triangle");
  Expect(c[1] == 20, "the update");
}

// Operands that travel in pieces, which end within lines: one updated, and one only written.
void StreamLargeOperands() {
  const int n = 2600;
  const int ld = n + 3;
  std::vector<double> x(n);
  std::iota(x.begin(), x.end(), 1);
  std::vector<double> a(static_cast<size_t>(ld) * n, 1);
  std::vector<double> b(a.size(), -1);
  cblas_dsyr(CblasColMajor, CblasUpper, n, 1, x.data(), 1, a.data(), ld);
  cblas_dcopy(ld * n, a.data(), 1, b.data(), 1);
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < ld; ++i) Expect(b[j * ld + i] == 1 + (i <= j ? x[i] * x[j] : 0), "a piece");
  }
}

void MisuseDgemv() {
  const int two = 2;
  const int one = 1;
  std::vector<double> values(4, 1);
  double* any = values.data();
  dgemv_("N", &two, &two, any, any, &one, any, &one, any, any, &one);
}

}  // namespace

int main(int argc, char** argv) {
  for (const std::string& step : std::vector<std::string>(argv + 1, argv + argc)) {
    if (step == "small") Multiply(8, 2);
    if (step == "large") Multiply(700, 2);
    if (step == "medium") Multiply(300, 2);
    if (step == "fork") Fork();
    if (step == "neighbours") BesideNeighbours();
    if (step == "stream") StreamLargeOperands();
    if (step == "misuse") MisuseDgemv();
    if (step.starts_with("kill=")) kill(std::stoi(step.substr(5)), SIGKILL);
    if (step == "threads") {
      std::vector<std::jthread> threads;
      for (const double value : {1, 2, 3, 4}) threads.emplace_back(Multiply, 160, value);
    }
  }
  std::puts("done");
}
