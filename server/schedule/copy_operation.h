// An upload to a buffer, or a download from one.
#pragma once

#include <memory>

#include "server/schedule/station.h"

namespace kiln::schedule {

class CopyOperation : public SteppedOperation {
 public:
  enum class Direction : bool { kUpload, kDownload };

  CopyOperation(std::shared_ptr<Timeline> timeline, Ordering ordering, Done done,
                Direction direction, HostMemory host);

  absl::Status Bind(std::shared_ptr<Buffer> buffer, int64_t offset_bytes, Station& station);
  BufferUse Use() const;

  absl::Status RunStep(int64_t step, Worker& worker) override;

 private:
  void Start() override;
  void Conclude(const absl::Status& outcome) override;

  const Direction direction_;
  HostMemory host_;
  std::shared_ptr<Buffer> buffer_;
  int64_t offset_bytes_ = 0;
  Station* station_ = nullptr;
};

}  // namespace kiln::schedule
