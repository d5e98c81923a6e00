// The command pipeline: several steps on one file, as one job.
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <stdexcept>

#include "client/cli/array_file.h"
#include "client/cli/file_job.h"
#include "client/cli/text.h"

namespace kiln::cli {
namespace {

using Op = Pointwise::Op;

// Adds steps one at a time. The daemon says what each one gives.
class PipelineBuilder {
 public:
  PipelineBuilder(const Client& client, const std::string& input_path) : client_(client) {
    InputArray& input = files_.emplace_back(input_path);
    pipeline_.type = type_ = CommonType(input.type(), Type::kF32);
    pipeline_.input.shape = shape_ = input.shape();
    operands_.emplace_back(input.As(type_));
  }

  void Add(const std::string& text) {
    const size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    const std::string value = equals == std::string::npos ? "" : text.substr(equals + 1);
    if (text == "fft" || text == "ifft") WidenToComplex();
    pipeline_.steps.push_back(value.empty() ? PlainStep(name) : StepWithValue(name, value));
    const auto result = client_.Describe(pipeline_).operands.back();
    type_ = result.type;
    shape_ = result.shape;
  }

  FileJob Job() const { return {pipeline_, operands_}; }

 private:
  void WidenToComplex() {
    if (IsComplex(type_)) return;
    type_ = CommonType(type_, Type::kC64);
    pipeline_.steps.emplace_back(Pointwise{.op = Op::kConvert, .type = type_});
  }

  Pipeline::Step PlainStep(const std::string& name) {
    const std::vector last_axis = {static_cast<int>(shape_.size()) - 1};
    if (name == "fft" || name == "ifft") return Fft{.axes = last_axis, .inverse = name == "ifft"};
    if (name == "rfft") return Fft{.axes = last_axis, .transform = Transform::kRealToComplex};
    if (name == "irfft" && !shape_.empty()) {
      Shape shape = shape_;
      shape.back() = 2 * (shape.back() - 1);
      return Fft{.shape = shape, .axes = last_axis, .transform = Transform::kComplexToReal};
    }
    const std::map<std::string, Op> ops = {{"magnitude", Op::kMagnitude}, {"power", Op::kPower},
                                           {"relu", Op::kRelu},           {"gelu", Op::kGelu},
                                           {"sigmoid", Op::kSigmoid},     {"tanh", Op::kTanh}};
    if (!ops.contains(name)) throw std::invalid_argument("unknown, or it needs =VALUE");
    return Pointwise{.op = ops.at(name)};
  }

  Pipeline::Step StepWithValue(const std::string& name, const std::string& value) {
    if (name == "scale") {
      double factor = 0;
      if (!absl::SimpleAtod(value, &factor)) throw std::invalid_argument("expected a number");
      return Pointwise{.op = Op::kScale, .value = factor};
    }
    if (name == "convert") {
      for (const Type type : {Type::kF16, Type::kF32, Type::kF64, Type::kC64, Type::kC128}) {
        if (value == TypeText(type)) return Pointwise{.op = Op::kConvert, .type = type};
      }
      throw std::invalid_argument("the types are f16, f32, f64, c64 and c128");
    }
    if (name == "matmul") return Product{.matrix = AddOperand(value)};
    const std::map<std::string, Op> ops = {{"multiply", Op::kMultiply},
                                           {"multiply-conjugate", Op::kMultiplyConjugate},
                                           {"add", Op::kAdd}};
    if (!ops.contains(name)) throw std::invalid_argument("unknown, or it takes no value");
    return Pointwise{.op = ops.at(name), .operand = AddOperand(value)};
  }

  Array AddOperand(const std::string& path) {
    InputArray& file = files_.emplace_back(path);
    if (IsComplex(file.type())) WidenToComplex();
    operands_.emplace_back(file.As(type_));
    return {.shape = file.rank() == 0 ? Shape{1} : file.shape()};
  }

  const Client& client_;
  std::deque<InputArray> files_;
  std::vector<ArrayRef> operands_;
  Pipeline pipeline_;
  // Of the last step's result.
  Type type_;
  Shape shape_;
};

}  // namespace

void RunPipeline(const Client& client, const FileOptions& files,
                 const std::vector<std::string>& steps) {
  PipelineBuilder builder(client, files.input);
  for (const std::string& step : steps) {
    try {
      builder.Add(step);
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("step {}: {}", step, error.what()));
    }
  }
  RunToFile(client, files, builder.Job());
}

}  // namespace kiln::cli
