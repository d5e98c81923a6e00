#include <clblast.h>

#include "tests/bench/peers/opencl_system.h"
#include "tests/bench/workload/blas_call.h"

namespace kiln::bench {
namespace {

using Enqueue = std::function<clblast::StatusCode()>;

// CLBlast numbers its flags as CBLAS does.
struct Flags {
  explicit Flags(const Blas& blas)
      : layout(clblast::Layout(102 - static_cast<int>(blas.order))),
        a(clblast::Transpose(111 + static_cast<int>(blas.trans_a))),
        b(clblast::Transpose(111 + static_cast<int>(blas.trans_b))),
        triangle(clblast::Triangle(122 - static_cast<int>(blas.uplo))),
        diagonal(clblast::Diagonal(131 + static_cast<int>(blas.diag))),
        side(clblast::Side(141 + static_cast<int>(blas.side))) {}
  clblast::Layout layout;
  clblast::Transpose a;
  clblast::Transpose b;
  clblast::Triangle triangle;
  clblast::Diagonal diagonal;
  clblast::Side side;
};

class ClBlast : public OpenClSystem {
 public:
  using OpenClSystem::OpenClSystem;

  std::vector<Call> Prepare(const Workload& workload) override {
    const Type type = workload.blas()->type;
    Enqueue enqueue;
    if (type == Type::kF32) enqueue = Bind<float>(workload);
    if (type == Type::kF64) enqueue = Bind<double>(workload);
    if (type == Type::kC64) enqueue = Bind<std::complex<float>>(workload);
    if (type == Type::kC128) enqueue = Bind<std::complex<double>>(workload);
    if (!enqueue || !workload.blas()->epilogue.empty()) return {};
    return {{[enqueue] { CheckCl(static_cast<int>(enqueue())); }}};
  }

 private:
  template <typename T>
  Enqueue Bind(const Workload& workload) {
    using namespace clblast;
    const Blas p = *workload.blas();
    const Flags f(p);
    const std::vector<Matrix> m = MatricesOf(p);
    const T alpha = workload.scalars.empty() ? 1 : workload.scalars[0].real();
    const T zero = 0;
    const int64_t batch = workload.batch;
    cl_mem a = buffers_[0];
    cl_mem b = buffers_[1];
    cl_mem c = buffers_[2];
    cl_command_queue* queue = &queue_;
    if (batch > 1) {
      if (p.routine != Routine::kGemm) return {};
      return [=] {
        return GemmStridedBatched(f.layout, f.a, f.b, p.m, p.n, p.k, alpha, a, 0, m[0].leading,
                                  m[0].Distance(), b, 0, m[1].leading, m[1].Distance(), zero, c, 0,
                                  m[2].leading, m[2].Distance(), batch, queue);
      };
    }
    switch (p.routine) {
      case Routine::kGemm:
        return [=] {
          return Gemm(f.layout, f.a, f.b, p.m, p.n, p.k, alpha, a, 0, m[0].leading, b, 0,
                      m[1].leading, zero, c, 0, m[2].leading, queue);
        };
      case Routine::kSymm:
        return [=] {
          return Symm(f.layout, f.side, f.triangle, p.m, p.n, alpha, a, 0, m[0].leading, b, 0,
                      m[1].leading, zero, c, 0, m[2].leading, queue);
        };
      case Routine::kSyrk:
        return [=] {
          return Syrk(f.layout, f.triangle, f.a, p.n, p.k, alpha, a, 0, m[0].leading, zero, b, 0,
                      m[1].leading, queue);
        };
      case Routine::kTrmm:
      case Routine::kTrsm:
        return [=] {
          return (p.routine == Routine::kTrmm ? Trmm<T> : Trsm<T>)(f.layout, f.side, f.triangle,
                                                                   f.a, f.diagonal, p.m, p.n, alpha,
                                                                   a, 0, m[0].leading, b, 0,
                                                                   m[1].leading, queue, nullptr);
        };
      case Routine::kGemv:
        return [=] {
          return Gemv(f.layout, f.a, p.m, p.n, alpha, a, 0, m[0].leading, b, 0, p.incx, zero, c, 0,
                      p.incy, queue);
        };
      case Routine::kAxpy:
        return [=] { return Axpy(p.n, alpha, a, 0, p.incx, b, 0, p.incy, queue); };
      default:
        return {};
    }
  }
};

}  // namespace

System* KilnBenchSystem(const char* device_name) { return new ClBlast(device_name); }

}  // namespace kiln::bench
