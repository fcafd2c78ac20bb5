#pragma once

#include <utility>

#include "core/dispatch.h"
#include "core/sample/even_axis.h"
#include "cuda/launch.cuh"
#include "knotwork/detail/stencil.h"

namespace knotwork::cuda {

/// A point, and one of its `channels`. Neighbouring threads take whichever lie closer in the table.
struct SampleItem {
  std::int64_t point, channel = 0;

  __device__ SampleItem(const SampleArrays& arrays, std::int64_t channels, std::int64_t index)
      : point(index) {
    if (channels == 1) return;
    const std::int64_t inner = arrays.channels_lead ? arrays.points : channels,
                       outer = index / inner;
    point = arrays.channels_lead ? index - outer * inner : outer;
    channel = arrays.channels_lead ? outer : index - outer * inner;
  }
};

/// Contracts with the first `Rank` of an array of stencils.
template <int Rank, typename T, typename Stencil>
__device__ __forceinline__ auto contract(const T* first, const std::int64_t* strides,
                                         const Stencil* stencils) {
  return [&]<int... A>(std::integer_sequence<int, A...>) {
    return detail::contract(first, strides, stencils[A]...);
  }(std::make_integer_sequence<int, Rank>{});
}

/// A sample problem without its unused axes, which keeps a launch small.
template <int Rank>
struct RankedProblem : SampleArrays {
  SampleAxis axes[Rank];

  /// Whether every coordinate is in an array of this one dtype.
  bool all_float64 = true, all_float32 = true;
  /// Whether every axis is uniform and undifferentiated.
  bool all_even = true;
  EvenAxis even[Rank];

  /// A thread serves up to `channels_per_thread` channels of its point, `groups` apart.
  std::int64_t groups;
  int channels_per_thread;
  /// A bit for each nearest axis, which linear kernels take as two taps on one node.
  unsigned nearest = 0;

  explicit RankedProblem(const SampleProblem& problem) : SampleArrays(problem) {
    // Too many channels to a thread would leave neighbouring threads less than a sector of each
    // point, or have more tables in use than the cache holds.
    constexpr std::int64_t kEnoughThreads = 1 << 18;
    const std::int64_t most = channels_lead ? 4 : std::clamp<std::int64_t>(channels / 4, 1, 8);
    groups =
        ceil_div(channels, std::clamp<std::int64_t>(points * channels / kEnoughThreads, 1, most));
    channels_per_thread = int(ceil_div(channels, groups));
    std::copy_n(problem.axes, Rank, axes);
    for (int a = 0; a < Rank; ++a) {
      SampleAxis& axis = axes[a];
      all_float64 &= axis.coordinates.data && !axis.coordinates.is_float32;
      all_float32 &= axis.coordinates.data && axis.coordinates.is_float32;
      all_even &= EvenAxis::describes(axis);
      if (all_even) even[a] = EvenAxis(axis.grid);
      if (problem.basis == Basis::kBSpline && axis.taps == 1) {
        nearest |= 1U << a;
        axis.tap_stride = 0;
      }
    }
  }

  __host__ __device__ std::int64_t items() const { return points * groups; }

  __device__ __forceinline__ void get_strides(std::int64_t* strides) const {
#pragma unroll
    for (int a = 0; a < Rank; ++a) strides[a] = axes[a].tap_stride;
  }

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

  /// Places a point if the axes are `all_even`. Returns false if it is outside, or within rounding
  /// of a node or a tie, and so needs `detail::locate`.
  template <typename T, int Degree>
  __device__ __forceinline__ bool place_evenly(const double* x,
                                               detail::Stencil<T, Degree, false>* stencils,
                                               int* cell) const {
    // Adding this rounds to a whole number, in a quarter of the time that a conversion takes.
    constexpr double kWhole = 0x1.8p52;
    bool holds = true;
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      const detail::Axis& grid = axes[a].grid;
      const double index = (x[a] - grid.first) * even[a].scale + grid.lead;
      const double floored = __dadd_rd(index, kWhole), t = index - (floored - kWhole);
      cell[a] = __double2loint(floored);
      holds &= (x[a] >= grid.first) & (x[a] <= grid.last) & (cell[a] < grid.cells);
      if constexpr (Degree <= 1) holds &= (t > even[a].margin) & (1 - t > even[a].margin);
      if constexpr (Degree == 1) {
        stencils[a].weights[0] = T(1 - t), stencils[a].weights[1] = T(t);
      } else {
        detail::uniform_weights(T(t), Degree, 0, stencils[a].weights);
      }
    }
    return holds;
  }

  /// Finds a point's cell and weighs its taps, on every axis of a spline. `grid_of(a)` is that
  /// axis, with its tables wherever the kernel keeps them.
  template <typename Stencil, typename GridOf>
  __device__ __forceinline__ detail::Verdict place(const double* x, Stencil* stencils, int* cell,
                                                   GridOf grid_of) const {
    auto verdict = detail::Verdict::kCompute;
    if constexpr (Stencil::kTaps == 4) {
      bool is_inside = all_even;
#pragma unroll
      for (int a = 0; a < Rank; ++a)
        is_inside &= (x[a] >= axes[a].grid.first) & (x[a] <= axes[a].grid.last);
      if (is_inside) {
#pragma unroll
        for (int a = 0; a < Rank; ++a) cell[a] = stencils[a].place_inside(axes[a].grid, x[a]);
        return verdict;
      }
    } else if constexpr (std::extent_v<decltype(Stencil::slopes)> == 1) {
      if (all_even && (Stencil::kTaps != 2 || nearest == 0) && place_evenly(x, stencils, cell))
        return verdict;
    }
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      if (Stencil::kTaps == 2 && nearest >> a & 1) {
        const detail::Location at = detail::locate(grid_of(a), x[a], false);
        verdict = detail::worse(verdict, at.verdict);
        cell[a] = at.cell;
        stencils[a] = {{axes[a].order == 0 ? 1.0F : 0.0F}, {}};
      } else {
        cell[a] = stencils[a].place(grid_of(a), x[a], axes[a].order, verdict);
      }
    }
    return verdict;
  }

  /// Places a point, and returns the offset of its first tap.
  template <typename Stencil, typename GridOf>
  __device__ __forceinline__ std::int64_t place(const double* x, Stencil* stencils,
                                                detail::Verdict& verdict, GridOf grid_of) const {
    int cell[Rank];
    verdict = place(x, stencils, cell, grid_of);
    std::int64_t offset = 0;
#pragma unroll
    for (int a = 0; a < Rank; ++a) offset += cell[a] * axes[a].cell_stride;
    return offset;
  }

  /// Calls `visit(item, x, exists)` for each of a thread's items, with every lane of a CUDA warp
  /// taking part. Coordinates are fetched one iteration ahead, since these kernels leave too few
  /// threads to hide that latency.
  template <typename Visit>
  __device__ __forceinline__ void for_each_item(Visit visit) const {
    const std::int64_t count = items(), lane = threadIdx.x % kWarpSize;
    double next[1][Rank];
    const auto fetch = [&](std::int64_t index) {
      const SampleItem item(*this, groups, min(index, count - 1));
      if (all_float32) {
        // Keep only the bits: converting them now would stall until the load arrives.
#pragma unroll
        for (int a = 0; a < Rank; ++a) {
          const Column& c = axes[a].coordinates;
          next[0][a] =
              __hiloint2double(0, __ldg(static_cast<const int*>(c.data) + item.point * c.stride));
        }
      } else {
        read({item.point}, next);
      }
      return item;
    };
    std::int64_t index = thread_index();
    for (SampleItem upcoming = fetch(index); index - lane < count;) {
      const SampleItem item = upcoming;
      const bool exists = index < count;
      double x[Rank];
#pragma unroll
      for (int a = 0; a < Rank; ++a)
        x[a] = all_float32 ? __int_as_float(__double2loint(next[0][a])) : next[0][a];
      index += thread_total();
      if (index - lane < count) upcoming = fetch(index);
      visit(item, x, exists);
    }
  }

  __device__ __forceinline__ auto own_grids() const {
    return [this](int a) -> const detail::Axis& { return axes[a].grid; };
  }

  /// For `skipna`: a linear result that came out as NaN is computed again without the corners that
  /// are NaN. Other results have no such corner that counts, and pay nothing.
  template <typename T, int Axes, typename Stencil>
  __device__ __forceinline__ void skip_holes(const T* first, const Stencil* stencils,
                                             detail::Jet<T, Axes>& jet) const {
    if constexpr (Stencil::kTaps == 2 && Axes == 0) {
      if (!skips_nan || !std::isnan(jet.terms[0])) return;
      std::int64_t strides[Rank];
      get_strides(strides);
      jet = [&]<int... A>(std::integer_sequence<int, A...>) {
        return detail::contract_skipping_nan(least_weight, first, strides, stencils[A]...);
      }(std::make_integer_sequence<int, Rank>{});
    }
  }

  /// Contracts and writes all of one thread's channels.
  template <typename T, typename Stencil>
  __device__ __forceinline__ void serve(const SampleItem& item, std::int64_t offset,
                                        const Stencil* stencils, detail::Verdict verdict) const {
    std::int64_t strides[Rank];
    get_strides(strides);
#pragma unroll 1
    for (std::int64_t c = item.channel; c < channels; c += groups) {
      const T* const first = channel<T>(c) + offset;
      auto jet = contract<Rank>(first, strides, stencils);
      skip_holes(first, stencils, jet);
      write(item.point, c, verdict, jet);
    }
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
/// Planned linear and cubic splines of 1 to 4 axes, a thread to a result.
void sample_planned(const SampleProblem& problem, Stream stream);
inline constexpr int kMaxPairedRank = 6;
/// Linear splines of 2 or more axes, two threads to a result.
void sample_pairs(const SampleProblem& problem, Stream stream);
/// Cubic splines of 2 to 4 axes, four threads to a result.
void sample_quads(const SampleProblem& problem, Stream stream);
/// The smaller stencils of the other degrees, likewise.
void sample_teams(const SampleProblem& problem, Stream stream);
bool teams_serve(const SampleProblem& problem);

/// Nearest and linear tables on uniform axes, several points to a thread.
void sample_even(const SampleProblem& problem, Stream stream);
bool even_serves(const SampleProblem& problem);
bool even_pays(const SampleProblem& problem);

/// Small stencils, a thread to a result.
void sample_unrolled(const SampleProblem& problem, Stream stream);
bool unrolled_serves(const SampleProblem& problem);
bool unrolled_pays(const SampleProblem& problem);

/// Splines of any degrees on 2 to 6 axes, a team to a point.
void sample_nested(const SampleProblem& problem, Stream stream);
bool nested_serves(const SampleProblem& problem);

/// Cubic splines of 3 axes, from tiles of the table in shared memory.
void sample_tiles(const SampleProblem& problem, Stream stream);
bool tiles_serve(const SampleProblem& problem);
bool tiles_pay(const SampleProblem& problem);

}  // namespace knotwork::cuda
