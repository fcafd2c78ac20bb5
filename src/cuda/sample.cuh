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

  /// Whether every coordinate is in an array of this one dtype.
  bool all_float64 = true, all_float32 = true;
  /// Whether every axis is uniform and undifferentiated.
  bool plain = true;

  explicit RankedProblem(const SampleProblem& problem) : SampleArrays(problem) {
    std::copy_n(problem.axes, Rank, axes);
    for (const SampleAxis& axis : axes) {
      all_float64 &= axis.coordinates.data && !axis.coordinates.is_float32;
      all_float32 &= axis.coordinates.data && axis.coordinates.is_float32;
      plain &= !axis.grid.nodes && axis.order == 0;
    }
  }

  __host__ __device__ std::int64_t items() const { return points * channels; }

  /// Reads several points with one branch, so that all their loads are in flight together.
  template <typename Index, int Count>
  __device__ __forceinline__ void read(const Index (&which)[Count],
                                       double (&x)[Count][Rank]) const {
    const auto read_each = [&](auto load) {
#pragma unroll
      for (int i = 0; i < Count * Rank; ++i) {
        x[i / Rank][i % Rank] = load(axes[i % Rank].coordinates, which[i / Rank]);
      }
    };
    if (all_float64) {
      read_each([](const Column& c, Index i) {
        return __ldg(static_cast<const double*>(c.data) + i * c.stride);
      });
    } else if (all_float32) {
      read_each([](const Column& c, Index i) {
        return __ldg(static_cast<const float*>(c.data) + i * c.stride);
      });
    } else {
      read_each([](const Column& c, Index i) { return c[i]; });
    }
  }

  /// Finds a point's cell and weighs its taps, on every axis of a spline.
  template <typename Stencil>
  __device__ __forceinline__ detail::Verdict place(const double* x, Stencil* stencils,
                                                   int* cell) const {
    auto verdict = detail::Verdict::kCompute;
    if constexpr (Stencil::kTaps == 4) {
      bool simple = plain;
#pragma unroll
      for (int a = 0; a < Rank; ++a)
        simple &= (x[a] >= axes[a].grid.first) & (x[a] <= axes[a].grid.last);
      if (simple) {
#pragma unroll
        for (int a = 0; a < Rank; ++a) cell[a] = stencils[a].place_plainly(axes[a].grid, x[a]);
        return verdict;
      }
    }
#pragma unroll
    for (int a = 0; a < Rank; ++a)
      cell[a] = stencils[a].place(axes[a].grid, x[a], axes[a].order, verdict);
    return verdict;
  }

  /// Reads and places an item's point, and returns the offset of its first tap.
  template <typename Stencil>
  __device__ __forceinline__ std::int64_t place(const SampleItem& item, Stencil* stencils,
                                                detail::Verdict& verdict) const {
    double x[1][Rank];
    int cell[Rank];
    read({item.point}, x);
    verdict = place(x[0], stencils, cell);
    std::int64_t offset = item.channel * channel_stride;
#pragma unroll
    for (int a = 0; a < Rank; ++a) offset += cell[a] * axes[a].cell_stride;
    return offset;
  }

  template <typename T, int Axes>
  __device__ __forceinline__ void write(std::int64_t point, std::int64_t component,
                                        detail::Verdict verdict,
                                        const detail::Jet<T, Axes>& jet) const {
    value.at<T>(point, component) = decide(verdict, jet.terms[0]);
#pragma unroll
    for (int a = 0; a < Axes; ++a)
      gradient.at<T>(point, component, a) = decide(verdict, jet.terms[a + 1]);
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
