#include "server/schedule/copy_operation.h"

#include <algorithm>
#include <utility>

#include "kernels/core/types.h"

namespace kiln::schedule {
namespace {

constexpr int64_t kStepBytes = int64_t{32} << 20;

}  // namespace

CopyOperation::CopyOperation(std::shared_ptr<Timeline> timeline, Ordering ordering, Done done,
                             Direction direction, HostMemory host)
    : SteppedOperation(std::move(timeline), std::move(ordering), std::move(done)),
      direction_(direction),
      host_(std::move(host)) {}

absl::Status CopyOperation::Bind(std::shared_ptr<Buffer> buffer, int64_t offset_bytes,
                                 Station& station) {
  const int64_t bytes = std::ssize(host_.bytes);
  if (offset_bytes < 0 || bytes > buffer->bytes || offset_bytes > buffer->bytes - bytes) {
    return absl::OutOfRangeError(
        fmt::format("offset: {} bytes from {} do not lie in a buffer of {}", bytes, offset_bytes,
                    buffer->bytes));
  }
  buffer_ = std::move(buffer);
  offset_bytes_ = offset_bytes;
  steps = CeilDiv(bytes, kStepBytes);
  station_ = &station;
  ++station.load;
  return absl::OkStatus();
}

BufferUse CopyOperation::Use() const {
  if (direction_ == Direction::kDownload) return {buffer_.get()};
  return {buffer_.get(), true, Range{offset_bytes_, offset_bytes_ + std::ssize(host_.bytes)}};
}

void CopyOperation::Start() {
  station_->Transfer(std::static_pointer_cast<CopyOperation>(shared_from_this()));
}

absl::Status CopyOperation::RunStep(int64_t step, Worker& worker) {
  const int64_t first = step * kStepBytes;
  const auto piece =
      host_.bytes.subspan(first, std::min(kStepBytes, std::ssize(host_.bytes) - first));
  const int64_t offset = offset_bytes_ + first;
  return worker.Complete(0, [&] {
    return direction_ == Direction::kUpload ? worker.queue->Write(*buffer_->block, offset, piece)
                                            : worker.queue->Read(*buffer_->block, offset, piece);
  });
}

void CopyOperation::Conclude(const absl::Status& /*outcome*/) {
  host_ = {};
  buffer_.reset();
  if (station_ != nullptr) --station_->load;
}

}  // namespace kiln::schedule
