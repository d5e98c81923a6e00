// A circular convolution as passes that nest. Each level transforms some factors on the way in and
// undoes that on the way out; the innermost goes there and back in one pass. No element moves in
// between, so one array of scratch serves, and the spectrum has its digits in the input's order.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/fft/factors.h"

namespace kiln::fft {

// Over the cost of a copy: no pass is faster, even from cache to cache.
inline constexpr double kLeastPassCost = 0.65;

// The bytes of read-only data that all items go through.
struct SharedTables {
  int64_t spectrum_bytes = 0;
  // The source and the sink read a table of about that size too.
  bool at_ends = false;
};

class Nest {
 public:
  // `whole` is the convolution as one pass. The way has at least two levels. With `real`, the
  // first keeps half of its bins.
  Nest(Planner& planner, const PassGeometry& whole, bool real, const Decomposition& way,
       SharedTables shared);

  // Of one item. It may give up on reaching `bound`.
  double Cost(double bound = kImpossible) const;

  // Each gives a spectrum for Add. `extents` are those of `whole`, but 1 where the filter is
  // shared.
  Temporary AddSpectrumOf(const Source& filter, const std::vector<int64_t>& extents,
                          double scale) const;
  Temporary AddReordered(const Source& all_bins, const std::vector<int64_t>& extents,
                         double scale) const;
  // Whether Add takes a spectrum as it is. That of real data is halved on the given axis.
  bool KeepsOrderOfBins(int halved) const;

  void Add(const Source& source, const Source& spectrum, const Sink& sink, double scale) const;

 private:
  struct Level {
    // For a real level, the real one comes last.
    std::vector<int> axes;
    size_t last_factor = 0;
  };

  // On the way in.
  PassGeometry Geometry(size_t level) const;
  double LevelCost(size_t level) const;
  // `extents` are the factored ones on the outer side of the level.
  void AddLevel(size_t level, bool inverse, const std::vector<int64_t>& extents, Source source,
                Sink sink, double scale) const;
  std::vector<int64_t> WorkExtents(std::vector<int64_t> extents) const;

  Planner& planner_;
  PassGeometry whole_;
  bool real_;
  FactoredAxes axes_;
  std::vector<Level> levels_;
  std::vector<int64_t> in_strides_;
  std::vector<int64_t> work_strides_;
  SharedTables shared_;
  bool batch_first_;
};

// Reads a spectrum as if it were repeated along its axes of length 1.
Source Broadcast(const Temporary& spectrum);

}  // namespace kiln::fft
