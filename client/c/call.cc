#include "client/c/call.h"

#include <algorithm>
#include <exception>
#include <string>
#include <vector>

#include "client/c/memory.h"
#include "kernels/signature/signature.h"

namespace kiln::c {
namespace {

// The most items that one job's lists of offsets take.
constexpr int kListedItems = 1 << 18;

using Pointers = std::vector<uintptr_t>;

std::vector<std::complex<double>> ScalarsOf(const Call& call) {
  std::vector<std::complex<double>> values;
  for (const routines::Scalar& scalar : std::span(call.scalars).first(call.scalar_count)) {
    Require(scalar.address != nullptr, "scalar", "must not be null");
    kilnDoubleComplex room{};
    Copy(&room, scalar.address, SizeOf(scalar.type));
    values.push_back(routines::Scalar{&room, scalar.type}.Value());
  }
  return values;
}

// If every operand's items are evenly spaced, drops their lists and gives their distances.
std::vector<int64_t> ReplaceEvenLists(std::vector<ArrayRef>& operands) {
  std::vector<int64_t> distances;
  for (const ArrayRef& operand : operands) {
    const std::vector<int64_t>& offsets = operand.offsets;
    const int64_t distance = offsets.size() > 1 ? offsets[1] - offsets[0] : 0;
    const auto uneven = [&](int64_t offset, int64_t next) { return next - offset != distance; };
    if (distance < 0 || std::ranges::adjacent_find(offsets, uneven) != offsets.end()) return {};
    distances.push_back(distance);
  }
  for (ArrayRef& operand : operands) operand.offsets.clear();
  return distances;
}

class Runner {
 public:
  explicit Runner(Call& call) : call_(call), blas_(call.blas), signature_(SignatureOf(blas_)) {}

  void Run() {
    if (LevelOf(blas_.routine) == 1) blas_.n = std::max<int64_t>(blas_.n, 0);
    Require(call_.batch >= 0, "batch", "must not be negative");
    if (call_.batch == 0) return;
    options_ = {.batch = call_.batch, .scalars = ScalarsOf(call_)};
    if (call_.listed) return RunListed();
    std::vector<ArrayRef> operands;
    for (size_t array = 0; array < Arrays(); ++array) {
      operands.push_back(Operand(array, call_.arrays.at(array)));
      if (call_.strides.at(array)) blas_.distances.push_back(*call_.strides.at(array));
    }
    if (signature_.arrays.back().form == BlasArray::Form::kResult) return Reduce(operands);
    if (blas_.routine == Routine::kTrmm && call_.arrays[1] != call_.arrays[2]) MoveToC(operands);
    Connection().Run(blas_, operands, options_);
  }

 private:
  size_t Arrays() const { return std::min<size_t>(call_.array_count, signature_.arrays.size()); }

  ArrayRef Operand(size_t array, const void* pointer) const {
    const BlasArray& shape = signature_.arrays[array];
    const bool read = shape.use == BlasArray::Use::kRead;
    return OperandAt(pointer, read ? blas_.type : blas_.result_type.value_or(blas_.type),
                     std::string(shape.name).c_str());
  }

  // cuBLAS's TRMM writes to a third matrix.
  void MoveToC(std::vector<ArrayRef>& operands) {
    const ArrayRef c = OperandAt(call_.arrays[2], blas_.type, "c");
    const bool vanishes = options_.scalars[0] == 0.0;
    // Nothing may change if the product is refused.
    Connection().Describe(blas_, options_);
    Connection().Run(Blas{.routine = Routine::kOmatcopy,
                          .type = blas_.type,
                          .m = blas_.m,
                          .n = blas_.n,
                          .lda = blas_.ldb,
                          .ldb = blas_.ldc},
                     {operands[1], c}, {.scalars = {vanishes ? 0.0 : 1.0}});
    blas_.ldb = blas_.ldc;
    operands[1] = c;
  }

  void Reduce(std::vector<ArrayRef>& operands) {
    Require(call_.result != nullptr, "result", "must not be null");
    std::array<int64_t, 2> result{};
    operands.emplace_back(result);
    Connection().Run(blas_, operands, options_);
    if (blas_.result_type != Type::kI64) {
      return Copy(call_.result, result.data(), SizeOf(*blas_.result_type));
    }
    const bool found = blas_.n > 0 && blas_.incx > 0;
    Put(static_cast<int*>(call_.result), static_cast<int>(found ? result[0] + 1 : 0));
  }

  // Takes the items from `first` on for as long as each operand stays within one allocation.
  std::vector<ArrayRef> TakeItems(const std::vector<Pointers>& lists, size_t first) const {
    std::vector<ArrayRef> operands;
    const int64_t size = SizeOf(blas_.type);
    std::array<std::pair<uintptr_t, uintptr_t>, 3> allocations;
    for (size_t array = 0; array < lists.size(); ++array) {
      const uintptr_t address = lists[array][first];
      const ArrayRef& operand =
          operands.emplace_back(Operand(array, reinterpret_cast<const void*>(address)));
      allocations.at(array) = {address - operand.offset * size, operand.buffer.size_bytes()};
    }
    const auto belongs = [&](size_t item) {
      for (size_t array = 0; array < lists.size(); ++array) {
        const uintptr_t byte = lists[array][item] - allocations[array].first;
        if (byte > allocations[array].second || byte % size != 0) return false;
      }
      return true;
    };
    size_t end = first + 1;
    while (end < std::min(lists[0].size(), first + kListedItems) && belongs(end)) ++end;
    for (size_t array = 0; array < lists.size(); ++array) {
      for (size_t item = first; item < end; ++item) {
        operands[array].offsets.push_back(
            static_cast<int64_t>(lists[array][item] - lists[array][first]) / size);
      }
    }
    return operands;
  }

  void RunListed() {
    std::vector<Pointers> lists(Arrays(), Pointers(call_.batch));
    for (size_t array = 0; array < lists.size(); ++array) {
      if (call_.arrays.at(array) == nullptr) continue;
      Copy(lists[array].data(), call_.arrays.at(array), call_.batch * sizeof(void*));
    }
    // All pointers are checked before anything runs.
    std::vector<std::vector<ArrayRef>> jobs;
    for (size_t first = 0; first < lists[0].size(); first += jobs.back()[0].offsets.size()) {
      jobs.push_back(TakeItems(lists, first));
    }
    std::vector<Future> futures;
    futures.reserve(jobs.size());
    for (std::vector<ArrayRef>& operands : jobs) {
      options_.batch = std::ssize(operands[0].offsets);
      blas_.distances = ReplaceEvenLists(operands);
      futures.push_back(Connection().Submit(blas_, operands, options_));
    }
    std::exception_ptr failure;
    for (const Future& future : futures) {
      try {
        future.Get();
      } catch (const Error&) {
        if (!failure) failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  const Call& call_;
  Blas& blas_;
  BlasSignature signature_;
  JobOptions options_;
};

}  // namespace

kilnContext& ContextOf(kilnHandle_t handle) {
  if (handle == nullptr) throw Error(Code::kUnavailable, "handle: must come from kilnCreate");
  return *handle;
}

kilnStatus_t Run(kilnHandle_t handle, Call& call) {
  return Guard([&] {
    if (ContextOf(handle).math == KILN_TF32_TENSOR_OP_MATH) call.blas.math = Math::kTf32;
    const auto is_bad = [](auto flag) { return static_cast<int>(flag) == routines::kBadFlag; };
    const Blas& blas = call.blas;
    Require(!is_bad(blas.trans_a) && !is_bad(blas.trans_b), "trans", "is no kilnOperation_t");
    Require(!is_bad(blas.uplo), "uplo", "is no kilnFillMode_t");
    Require(!is_bad(blas.side), "side", "is no kilnSideMode_t");
    Require(!is_bad(blas.diag), "diag", "is no kilnDiagType_t");
    Runner(call).Run();
  });
}

KILN_API kilnStatus_t kilnCreate(kilnHandle_t* handle) {
  return Guard([&] {
    Deref(handle, "handle") = nullptr;
    Connection().Devices();
    *handle = new kilnContext;
  });
}

KILN_API kilnStatus_t kilnDestroy(kilnHandle_t handle) {
  return Guard([&] { delete &ContextOf(handle); });
}

KILN_API kilnStatus_t kilnSetPointerMode(kilnHandle_t handle, kilnPointerMode_t mode) {
  return Guard([&] { ContextOf(handle).pointer_mode = mode; });
}

KILN_API kilnStatus_t kilnGetPointerMode(kilnHandle_t handle, kilnPointerMode_t* mode) {
  return Guard([&] { Deref(mode, "mode") = ContextOf(handle).pointer_mode; });
}

KILN_API kilnStatus_t kilnSetMathMode(kilnHandle_t handle, kilnMath_t mode) {
  return Guard([&] { ContextOf(handle).math = mode; });
}

KILN_API kilnStatus_t kilnGetMathMode(kilnHandle_t handle, kilnMath_t* mode) {
  return Guard([&] { Deref(mode, "mode") = ContextOf(handle).math; });
}

}  // namespace kiln::c
