#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <string_view>

#include "kernels/core/limits.h"
#include "kernels/core/status.h"
#include "proto/convert.h"

namespace kiln::wire {
namespace {

template <typename T>
std::optional<T> If(bool present, T value) {
  return present ? std::optional(value) : std::nullopt;
}

// Keeps the first fault, so that the conversions read as plain lists of fields.
class Reader {
 public:
  absl::StatusOr<Problem> ReadProblem(const v1::Problem& message) {
    Problem problem = Read(message);
    if (!fault_.ok()) return fault_;
    return problem;
  }

 private:
  // To ignore a newer client's field would be to compute something else than it asked for.
  template <typename Message>
  void Check(const Message& message) {
    const auto& unknown = Message::GetReflection()->GetUnknownFields(message);
    if (unknown.empty()) return;
    fault_.Update(absl::UnimplementedError(
        fmt::format("{}: this daemon does not know field {}; it is older than the client",
                    Message::descriptor()->name(), unknown.field(0).number())));
  }

  template <typename To, typename From>
  To Enum(std::string_view field, From value) {
    if (google::protobuf::GetEnumDescriptor<From>()->FindValueByNumber(value) == nullptr) {
      fault_.Update(Invalid(field, "{} is not a known value", static_cast<int>(value)));
      return To{};
    }
    return static_cast<To>(value);
  }

  bool Fits(std::string_view field, int size, int limit) {
    if (size > limit) fault_.Update(Invalid(field, "has {} entries; the limit is {}", size, limit));
    return size <= limit;
  }

  template <typename T>
  std::vector<T> List(std::string_view field, const google::protobuf::RepeatedField<T>& values,
                      int limit = kMaxRank) {
    if (!Fits(field, values.size(), limit)) return {};
    return {values.begin(), values.end()};
  }

  template <typename Step, typename Messages>
  std::vector<Step> Steps(std::string_view field, const Messages& messages) {
    std::vector<Step> steps;
    if (!Fits(field, messages.size(), kMaxSteps)) return steps;
    for (const auto& message : messages) steps.push_back(Read(message));
    return steps;
  }

  void ReadPair(std::string_view field, const google::protobuf::RepeatedField<int64_t>& values,
                std::array<int64_t, 2>& pair) {
    if (values.size() == 2) {
      std::ranges::copy(values, pair.begin());
    } else if (!values.empty()) {
      fault_.Update(Invalid(field, "needs a height and a width, not {} numbers", values.size()));
    }
  }

  Array Read(const v1::Array& m) {
    Check(m);
    return {.shape = List("shape", m.shape()),
            .strides = List("strides", m.strides()),
            .distance = If(m.has_distance(), m.distance()),
            .planar = m.planar()};
  }

  Pointwise Read(const v1::Pointwise& m) {
    Check(m);
    return {.op = Enum<Pointwise::Op>("op", m.op()),
            .value = m.has_value() ? std::complex(m.value().real(), m.value().imag()) : 1.0,
            .type = If(m.has_type(), Enum<Type>("type", m.type())),
            .operand = Read(m.operand())};
  }

  Fft Read(const v1::Fft& m) {
    Check(m);
    return {.shape = List("shape", m.shape()),
            .axes = List("axes", m.axes()),
            .transform = Enum<Transform>("transform", m.transform()),
            .precision = Enum<Precision>("precision", m.precision()),
            .inverse = If(m.has_inverse(), m.inverse()),
            .norm = Enum<Norm>("norm", m.norm()),
            .scale = If(m.has_scale(), m.scale()),
            .orthogonalize = If(m.has_orthogonalize(), m.orthogonalize()),
            .in_place = m.in_place(),
            .input = Read(m.input()),
            .output = Read(m.output())};
  }

  Convolution Read(const v1::Convolution& m) {
    Check(m);
    return {.signal = Read(m.signal()),
            .filter = Read(m.filter()),
            .type = Enum<Type>("type", m.type()),
            .mode = Enum<Convolution::Mode>("mode", m.mode()),
            .correlate = m.correlate(),
            .filter_is_spectrum = m.filter_is_spectrum(),
            .output = Read(m.output())};
  }

  Stft Read(const v1::Stft& m) {
    Check(m);
    return {.samples = m.samples(),
            .frame = m.frame(),
            .hop = m.hop(),
            .length = m.length(),
            .type = Enum<Type>("type", m.type()),
            .windowed = !m.has_windowed() || m.windowed(),
            .result = Enum<Stft::Result>("result", m.result()),
            .scale = m.has_scale() ? m.scale() : 1};
  }

  Patches Read(const v1::Patches& m) {
    Check(m);
    Patches patches{.channels = m.has_channels() ? m.channels() : 1,
                    .kernels = m.has_kernels() ? m.kernels() : 1,
                    .flip = m.flip()};
    ReadPair("patches.image", m.image(), patches.image);
    ReadPair("patches.kernel", m.kernel(), patches.kernel);
    ReadPair("patches.padding", m.padding(), patches.padding);
    ReadPair("patches.stride", m.stride(), patches.stride);
    ReadPair("patches.dilation", m.dilation(), patches.dilation);
    return patches;
  }

  Blas Read(const v1::Blas& m) {
    Check(m);
    return {.routine = Enum<Routine>("routine", m.routine()),
            .type = Enum<Type>("type", m.type()),
            .order = Enum<Order>("order", m.order()),
            .trans_a = Enum<Transpose>("trans_a", m.trans_a()),
            .trans_b = Enum<Transpose>("trans_b", m.trans_b()),
            .side = Enum<Side>("side", m.side()),
            .uplo = Enum<Triangle>("uplo", m.uplo()),
            .diag = Enum<Diagonal>("diag", m.diag()),
            .m = m.m(),
            .n = m.n(),
            .k = m.k(),
            .kl = m.kl(),
            .ku = m.ku(),
            .lda = If(m.has_lda(), m.lda()),
            .ldb = If(m.has_ldb(), m.ldb()),
            .ldc = If(m.has_ldc(), m.ldc()),
            .incx = m.has_incx() ? m.incx() : 1,
            .incy = m.has_incy() ? m.incy() : 1,
            .incz = m.has_incz() ? m.incz() : 1,
            .distances = List("distances", m.distances(), kMaxOperands),
            .result_type = If(m.has_result_type(), Enum<Type>("result_type", m.result_type())),
            .math = Enum<Math>("math", m.math()),
            .epilogue = Steps<Pointwise>("epilogue", m.epilogue()),
            .patches = Read(m.patches()),
            .scalar_arrays = m.scalar_arrays()};
  }

  Pipeline::Step Read(const v1::Pipeline::Step& m) {
    Check(m);
    if (m.has_fft()) return Read(m.fft());
    if (m.has_pointwise()) return Read(m.pointwise());
    if (!m.has_product()) fault_.Update(Invalid("steps", "a step is empty"));
    Check(m.product());
    return Product{Read(m.product().matrix()), m.product().matrix_on_left()};
  }

  Pipeline Read(const v1::Pipeline& m) {
    Check(m);
    return {.type = m.has_type() ? Enum<Type>("type", m.type()) : Type::kC64,
            .input = Read(m.input()),
            .steps = Steps<Pipeline::Step>("steps", m.steps()),
            .output = Read(m.output())};
  }

  Problem Read(const v1::Problem& m) {
    Check(m);
    if (m.has_fft()) return Read(m.fft());
    if (m.has_blas()) return Read(m.blas());
    if (m.has_convolution()) return Read(m.convolution());
    if (m.has_stft()) return Read(m.stft());
    if (m.has_pipeline()) return Read(m.pipeline());
    fault_.Update(Invalid("problem", "is missing"));
    return {};
  }

  absl::Status fault_;
};

}  // namespace

absl::StatusOr<Problem> FromWire(const v1::Problem& message) {
  return Reader().ReadProblem(message);
}

}  // namespace kiln::wire
