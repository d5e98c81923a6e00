// The steps that turn a complex transform into one of real data. In all of them `extents` has the
// real length n on the last of `axes`, and the other axes are transformed along with that one.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/fft/factors.h"

namespace kiln::fft {

// Placement::work of JoinPairs.
inline constexpr int kJoinWork = 4 * kStepWork;

// Whether a real length goes through a complex transform of half that length.
bool IsPaired(int64_t length);
// Moves the axis that is best halved to the end: the fastest of those that can be paired.
void PutRealAxisLast(std::vector<int>& axes, const std::vector<int64_t>& extents,
                     const std::vector<int64_t>& strides);

// Elements 2j and 2j + 1 of a real port as one complex element j.
Source Paired(const Source& real, int axis, const RecipeBuilder& recipe);
Sink Paired(const Sink& real, int axis, const RecipeBuilder& recipe);

// The task with both ports paired.
Task InPairs(Task task, int axis, const RecipeBuilder& recipe);

// Stores bins 0 to n / 2, given the transform of the pairs.
Epilogue SplitPairs(Sink bins, const std::vector<int64_t>& extents, const std::vector<int>& axes);
// The values whose inverse transform gives the pairs.
Source JoinPairs(const Source& bins, const std::vector<int64_t>& extents,
                 const std::vector<int>& axes);

// Convolves the pairs as the filter with these n bins convolves the real signal, times n.
Mixer FilterPairs(const Source& all_bins, int axis, int64_t n);

// All n bins, from bins 0 to n / 2.
Source WholeSpectrum(const Source& bins, const std::vector<int64_t>& extents,
                     const std::vector<int>& axes);
// Takes each bin k with k % period <= period / 2, and stores it or its mirror image.
Sink FoldedSpectrum(const Sink& bins, const std::vector<int64_t>& extents,
                    const std::vector<int>& axes, int64_t period);
// Room for the results between the passes of such a transform of one axis. Each element of `axes`
// lies in `bins` where the bin with its digits will be stored. Bins that are not stored, as their
// mirror images are computed too, lie in `spare`, which has n / period elements on that axis.
std::pair<Source, Sink> FoldedWork(const Operand& bins, const Operand& spare,
                                   const FactoredAxes& axes);

}  // namespace kiln::fft
