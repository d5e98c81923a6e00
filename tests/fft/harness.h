// Runs transforms through a daemon on guarded memory, and compares them with the reference.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "kiln/client.h"
#include "tests/fft/reference.h"

namespace kiln::test {

// Whether the daemon runs on a GPU, where kernels compile and run fast enough for wide sweeps.
bool OnGpu();
// A daemon that plans as for an H100, and one with 2 KiB of local memory, on which short lengths
// take the paths of long ones.
const Client& HopperClient();
const Client& CrampedClient();
// Runs `work` on a cramped daemon under Oclgrind, and fails the test for any race or overrun. On a
// GPU it gets CrampedClient.
void UnderOclgrind(const std::function<void(const Client&)>& work);

// Calls `work` for each number below `count`: several at a time on a GPU.
void ForEachCase(size_t count, const std::function<void(size_t)>& work);

// Values that `type` holds exactly.
Tensor RandomTensor(const Shape& shape, Type type, uint64_t seed);

// Where a batch of one operand lies.
struct Strided {
  Type type = Type::kC64;
  // With the batch as axis 0.
  Shape shape;
  Shape strides;
  bool planar = false;

  static Strided Of(const Array& array, const Shape& implied, Type type, int64_t batch);
};

// A device buffer for each part of an operand. All bytes that hold no element are NaN guards.
class Memory {
 public:
  // Has room for each of `views`. `shift` moves the operand off its alignment, in elements.
  Memory(const Client& client, const std::vector<Strided>& views, int64_t shift);

  void Write(const Strided& view, const Tensor& tensor);
  // Adds the job operands, with the type of the first view.
  void Bind(std::vector<ArrayRef>& operands);
  // Fails the test if any byte outside `views` has changed.
  void Fetch(const std::vector<Strided>& views);
  Tensor Read(const Strided& view) const;

 private:
  using Parts = std::vector<std::vector<std::byte>>;
  // Visits the real and imaginary part of each element, by its part of memory and its byte there.
  void ForEachScalar(const Strided& view,
                     const std::function<void(size_t part, int64_t byte, size_t element,
                                              bool imaginary)>& visit) const;

  const Client& client_;
  int64_t unit_ = 0;
  int64_t origin_ = 0;
  Parts parts_;
  std::vector<Buffer> buffers_;
};

struct Case {
  Fft fft;
  int64_t batch = 3;
  int64_t shift = 0;
};

std::string Describe(const Case& test);
// The error must be within 3 times FFTW's, or 2 epsilon.
void Check(const Client& client, const Case& test);
void CheckAll(const Client& client, const std::vector<Case>& tests);

// Any kind of transform and layout on this shape.
Case RandomCase(std::mt19937_64& random, const Shape& shape);

}  // namespace kiln::test
