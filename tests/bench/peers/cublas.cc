#include <cublas_v2.h>
#include <dlfcn.h>

#include "tests/bench/peers/blas_symbol.h"
#include "tests/bench/peers/cuda_system.h"

namespace kiln::bench {
namespace {

using enum Routine;

// cuBLAS numbers its flags as Kiln does.
static_assert(CUBLAS_OP_T == 1 && CUBLAS_OP_C == 2 && CUBLAS_SIDE_RIGHT == 1 &&
              CUBLAS_FILL_MODE_UPPER == 1 && CUBLAS_DIAG_UNIT == 1);

// Up to this many items, a call for each may beat the batched routine.
constexpr int64_t kMaxLoop = 64;
// Its GBMV of four million rows had not ended after 15 seconds.
constexpr int64_t kLongestBand = 100000;

void Check(int status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(cublasGetStatusString(static_cast<cublasStatus_t>(status)));
}

class CuBlas : public CudaSystem {
 public:
  CuBlas() {
    Check(cublasCreate(&handle_));
    Dl_info info;
    dladdr(reinterpret_cast<void*>(cublasCreate), &info);
    library_ = dlopen(info.dli_fname, RTLD_NOW);
  }

  std::vector<Call> Prepare(const Workload& workload) override {
    const Blas& blas = *workload.blas();
    if (!IsClassic(blas)) return {};
    const bool is_band = MatricesOf(blas)[0].storage == Matrix::Storage::kBanded;
    if (is_band && blas.n > kLongestBand) return {};
    const bool reduces = SignatureOf(blas.routine).arguments.ends_with('r');
    Check(cublasSetPointerMode(handle_,
                               reduces ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST));
    Check(cublasSetMathMode(
        handle_, blas.math == Math::kTf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH));
    if (SizeOf(blas.type) == 2) {
      return blas.routine == kGemm ? std::vector{NarrowGemm(workload)} : std::vector<Call>();
    }
    std::vector<Call> calls;
    void* single = Find(blas, blas.routine == kGeam ? "" : "_v2");
    if (single && workload.batch <= kMaxLoop) calls.push_back(Looped(single, workload));
    if (workload.batch == 1) return calls;
    if (blas.routine == kGemm || blas.routine == kGemv) {
      calls.push_back(Batched(Find(blas, "StridedBatched"), workload, Form::kStrided));
    } else if (blas.routine == kTrsm) {
      calls.push_back(Batched(Find(blas, "Batched"), workload, Form::kListed));
    }
    return calls;
  }

 private:
  enum class Form : uint8_t { kSingle, kStrided, kListed };

  void* Find(const Blas& blas, const std::string& suffix) const {
    std::string name = FortranName(blas);
    name[0] = static_cast<char>(std::toupper(name[0]));
    return dlsym(library_, ("cublas" + name + suffix).c_str());
  }

  Words Arguments(const Workload& workload, Form form, int64_t item) {
    const Blas& blas = *workload.blas();
    const std::vector<Matrix> matrices = MatricesOf(blas);
    const auto address = [&](int array, int64_t of_item) {
      return at(array) +
             of_item * matrices[array].Distance() * SizeOf(workload.operands[array].type);
    };
    // Its TRMM takes an output, which may be the input.
    const std::string letters =
        std::string(SignatureOf(blas.routine).arguments) + (blas.routine == kTrmm ? "1B" : "");
    Words words;
    words.Add(handle_);
    int array = 0;
    for (char letter : letters) {
      if (std::isdigit(letter) || letter == 'r') {
        array = letter == 'r' ? array + 1 : letter - '0';
        if (form != Form::kListed) {
          words.Add(address(array, item));
          continue;
        }
        std::vector<std::byte*> list;
        for (int64_t i = 0; i < workload.batch; ++i) list.push_back(address(array, i));
        const size_t bytes = list.size() * sizeof(void*);
        lists_[array] = CudaAllocate(bytes);
        CheckCuda(cudaMemcpy(lists_[array].get(), list.data(), bytes, cudaMemcpyHostToDevice));
        words.Add(lists_[array].get());
      } else if (letter == 'a' || letter == 'b') {
        words.AddScalar(blas.type, workload.scalars[letter - 'a']);
      } else {
        words.Add(IntegerArgument(blas, letter, array));
        const bool is_stride = std::string_view("ABCxy").find(letter) != std::string_view::npos;
        if (form == Form::kStrided && is_stride) words.Add(matrices[array].Distance());
      }
    }
    if (form != Form::kSingle) words.Add(workload.batch);
    return words;
  }

  Call Looped(void* function, const Workload& workload) {
    std::vector<Words> items;
    for (int64_t item = 0; item < workload.batch; ++item) {
      items.push_back(Arguments(workload, Form::kSingle, item));
    }
    const auto enqueue = [function, items] {
      for (const Words& words : items) Check(words.CallWith(function));
    };
    return {.enqueue = enqueue, .checkable = workload.operands.back().type != Type::kI64};
  }

  Call Batched(void* function, const Workload& workload, Form form) {
    return {[function, words = Arguments(workload, form, 0)] { Check(words.CallWith(function)); }};
  }

  // 16-bit operands, summed in f32.
  Call NarrowGemm(const Workload& workload) {
    const Blas blas = *workload.blas();
    return {[this, blas, m = MatricesOf(blas), batch = workload.batch] {
      const cudaDataType in = blas.type == Type::kF16 ? CUDA_R_16F : CUDA_R_16BF;
      const cudaDataType out = blas.result_type ? CUDA_R_32F : in;
      const auto op_a = static_cast<cublasOperation_t>(blas.trans_a);
      const auto op_b = static_cast<cublasOperation_t>(blas.trans_b);
      const float alpha = 1;
      const float beta = 0;
      Check(batch == 1 ? cublasGemmEx(handle_, op_a, op_b, blas.m, blas.n, blas.k, &alpha, at(0),
                                      in, m[0].leading, at(1), in, m[1].leading, &beta, at(2), out,
                                      m[2].leading, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT)
                       : cublasGemmStridedBatchedEx(
                             handle_, op_a, op_b, blas.m, blas.n, blas.k, &alpha, at(0), in,
                             m[0].leading, m[0].Distance(), at(1), in, m[1].leading,
                             m[1].Distance(), &beta, at(2), out, m[2].leading, m[2].Distance(),
                             batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    }};
  }

  cublasHandle_t handle_ = nullptr;
  void* library_;
  std::map<int, std::shared_ptr<std::byte>> lists_;
};

}  // namespace

System* KilnBenchSystem(const char*) { return new CuBlas; }

}  // namespace kiln::bench
