// Writes the code with which a work-group transforms one tile.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "kernels/fft/pass.h"
#include "kernels/fft/tile_layout.h"

namespace kiln::fft {

// The kernel must declare `lane`, the work-item's number, and `tile`, a local array of
// local_elements().
class PassWriter {
 public:
  // The pass and the space must outlive the writer.
  PassWriter(const Pass& pass, const TileSpace& space, Tiling tiling, Code& code);

  // 0 if the pass needs no local memory.
  int64_t local_elements() const;
  // `number` counts the tiles of the grid. `after_loads` may add code once the tile is on the chip.
  void Write(
      const Index& number, const std::function<void()>& after_loads = [] {});
  // Starts to fetch a tile into the last-level cache.
  void WritePrefetch(const Index& number);

 private:
  using Coordinates = std::vector<Index>;
  // The elements that a work-item holds in `v`: all values of one digit.
  struct Butterfly {
    const Digit& held;
    // Of the first element, inside the tile, before and after the transform.
    Coordinates before;
    Coordinates after;
    Index place;
    // The lower digits of the same axis, which decide the twiddles.
    Index position;
  };

  Coordinates Origins(const Index& number);
  // Runs `body` on the digits of every number below the product of `radices`, lowest digit first.
  void ForEachWorkItem(const std::vector<int64_t>& radices, int64_t elements_each,
                       const std::function<void(const Coordinates&)>& body);
  // From coordinates inside the tile.
  Point PointAt(const Coordinates& local, int turn);
  void ForEachElement(Side side, const std::vector<int64_t>& extents,
                      const std::function<void(const std::vector<Point>&)>& body);
  // Where `point` lies in local memory, before or after the transform.
  Index Place(const Point& point, Side side);
  Index DigitsPlace(const Point& point, Side weights);
  Index RaderPlace(const Point& point, Side side);
  void ForEachButterfly(const Step& step, const std::function<void(const Butterfly&)>& body);
  std::vector<Point> PointsOf(const Butterfly& butterfly, Side side);

  void WriteBarrier();
  void WriteSweepIn();
  void WriteSweepOut();
  void WriteStep(const Step& step, bool from_memory, bool to_memory);
  void WriteMixingStep(const Step& step, bool from_memory, bool to_memory);
  void WriteLoads(const Butterfly& butterfly, bool from_memory);
  void WriteStores(const Butterfly& butterfly, bool to_memory);
  void WriteMixing(const Butterfly& butterfly);
  void WriteTwiddles(const Digit& digit, const Index& position, bool conjugate);
  void WriteSpectrum(const std::vector<Point>& points);

  const Pass& pass_;
  const TileSpace& space_;
  Tiling tiling_;
  TileLayout layout_;
  Code& code_;
  // The extents of the pass's axes in memory.
  std::vector<int64_t> extents_;
  // Where the tile starts on each axis of the space.
  Coordinates origins_;
  bool has_barrier_ = false;
};

}  // namespace kiln::fft
