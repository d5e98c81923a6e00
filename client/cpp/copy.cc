#include "client/cpp/copy.h"

#include <cstring>

#include "client/host/lines.h"
#include "client/host/threads.h"

namespace kiln::client {
namespace {

void CopyAxis(std::byte* to, const std::byte* from, const v1::Runs& runs, int axis, int64_t begin,
              int64_t end) {
  const int64_t stride = runs.strides(axis);
  if (axis + 1 == runs.counts_size()) {
    const int64_t at = begin * stride;
    return host::CopyLines(to + at, stride, from + at, stride, end - begin, runs.bytes());
  }
  for (int64_t at = begin * stride; at < end * stride; at += stride) {
    CopyAxis(to + at, from + at, runs, axis + 1, 0, runs.counts(axis + 1));
  }
}

}  // namespace

void Copy(std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes == 0) return;
  host::Split(bytes, bytes, [&](size_t begin, size_t end) {
    std::memcpy(to + begin, from + begin, end - begin);
  });
}

void CopyRuns(std::byte* to, const std::byte* from, const v1::Runs& runs) {
  if (runs.counts().empty()) return Copy(to, from, runs.bytes());
  host::Split(runs.counts(0), runs.counts(0) * runs.strides(0),
              [&](int64_t begin, int64_t end) { CopyAxis(to, from, runs, 0, begin, end); });
}

}  // namespace kiln::client
