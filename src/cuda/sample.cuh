#pragma once

#include "core/dispatch.h"
#include "core/sample.h"
#include "cuda/launch.cuh"
#include "knotwork/detail/stencil.h"

namespace knotwork::cuda {

/// One result of a sample problem. Neighbouring threads take the channels of one point.
struct SampleItem {
  std::int64_t point, channel;

  __device__ SampleItem(const SampleArrays& arrays, std::int64_t index)
      : point(arrays.channels == 1 ? index : index / arrays.channels),
        channel(index - point * arrays.channels) {}
};

/// A sample problem without its unused axes, which keeps a launch small.
template <int Rank>
struct RankedProblem : SampleArrays {
  SampleAxis axes[Rank];

  explicit RankedProblem(const SampleProblem& problem) : SampleArrays(problem) {
    std::copy_n(problem.axes, Rank, axes);
  }

  __host__ __device__ std::int64_t items() const { return points * channels; }

  /// Weighs every axis of a spline, and returns the offset of the first tap.
  template <typename Stencil>
  __device__ __forceinline__ std::int64_t place(const SampleItem& item, Stencil* stencils,
                                                detail::Verdict& verdict) const {
    double x[Rank];
#pragma unroll
    for (int a = 0; a < Rank; ++a) x[a] = axes[a].coordinates[item.point];
    std::int64_t offset = item.channel * channel_stride;
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      offset += stencils[a].place(axes[a].grid, x[a], axes[a].order, verdict) * axes[a].cell_stride;
    }
    return offset;
  }

  template <typename T, int Axes>
  __device__ __forceinline__ void write(std::int64_t point, std::int64_t channel,
                                        detail::Verdict verdict,
                                        const detail::Jet<T, Axes>& jet) const {
    value.at<T>(point, channel) = decide(verdict, jet.terms[0]);
#pragma unroll
    for (int a = 0; a < Axes; ++a) gradient.at<T>(point, channel, a) = decide(verdict, jet.terms[a + 1]);
  }
};

/// Piecewise polynomials of 1 to 4 axes, a thread to a result.
void sample_powers(const SampleProblem& problem, Stream stream);
/// Linear splines of 1 to 4 axes and cubic ones of 1, a thread to a result.
void sample_unrolled(const SampleProblem& problem, Stream stream);
/// Cubic splines of 2 to 4 axes, four threads to a result.
void sample_quads(const SampleProblem& problem, Stream stream);

/// Cubic splines of 3 axes, from tiles of the table in shared memory.
void sample_tiles(const SampleProblem& problem, Stream stream);
bool tiles_serve(const SampleProblem& problem);
bool tiles_pay(const SampleProblem& problem);

}  // namespace knotwork::cuda
