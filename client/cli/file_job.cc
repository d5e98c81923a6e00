#include "client/cli/file_job.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <stdexcept>

#include "client/cli/array_file.h"
#include "client/cli/text.h"
#include "client/host/memory.h"

namespace kiln::cli {
namespace {

// One line on standard error, redrawn as data moves. Unless asked for, a short job shows none.
class ProgressLine {
 public:
  explicit ProgressLine(std::optional<bool> wanted)
      : enabled_(wanted.value_or(isatty(STDERR_FILENO) != 0)),
        next_(wanted ? Clock::now() : Clock::now() + kInterval) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_) fmt::print(stderr, "\n");
  }

  void Update(int64_t done, int64_t total) {
    if (!enabled_ || total == 0) return;
    if (Clock::now() < next_ && !(shown_ && done == total)) return;
    next_ = Clock::now() + kInterval;
    shown_ = true;
    fmt::print(stderr, "\r{:3}%  {:>10} of {}", 100 * done / total, BytesText(done),
               BytesText(total));
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{250};

  bool enabled_;
  Clock::time_point next_;
  bool shown_ = false;
};

}  // namespace

int64_t CountOf(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) {
      throw std::invalid_argument("the result has too many elements");
    }
  }
  return count;
}

void RunToFile(const Client& client, const FileOptions& files, FileJob job) {
  OutputArray output(files.output);
  JobOptions options{.batch = CountOf(job.batch_shape), .device = files.device};
  const auto result = client.Describe(job.problem, options).operands.back();
  Shape shape = job.batch_shape;
  const Shape& item_shape = job.item_shape ? *job.item_shape : result.shape;
  shape.insert(shape.end(), item_shape.begin(), item_shape.end());
  const size_t bytes = CountOf(std::array{CountOf(shape), SizeOf(result.type)});
  const auto memory = host::MakeZeros(bytes);
  const std::span data(memory.get(), bytes);

  if (!data.empty()) {
    ProgressLine line(files.progress);
    options.progress = [&](int64_t done, int64_t total) { line.Update(done, total); };
    job.inputs.emplace_back(data);
    client.Run(job.problem, job.inputs, options);
  }
  if (result.type == Type::kC32) {
    // NumPy has no complex type of halves.
    shape.push_back(2);
    output.Save(Type::kF16, shape, data);
  } else {
    output.Save(result.type, shape, data);
  }
}

}  // namespace kiln::cli
