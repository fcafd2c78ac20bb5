#pragma once

#include <utility>

#include "core/dispatch.h"
#include "cuda/launch.cuh"
#include "cuda/sample/split_axis.cuh"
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

/// A coordinate as it was loaded. Where all are float32, it keeps the bits of one: a conversion
/// would wait for the load, and is slow on most GPUs.
struct Coordinate {
  double bits;

  __device__ static Coordinate of(float x) { return {__hiloint2double(0, __float_as_int(x))}; }
  __device__ float as_float() const { return __int_as_float(__double2loint(bits)); }
};

/// Whether a problem's points can be placed on an axis by `RankedProblem::place_on`.
inline bool is_even(const SampleProblem& problem, const SampleAxis& axis) {
  return EvenAxis::describes(axis) &&
         (problem.dtype != kFloat32 || SplitAxis(axis.grid).is_exact());
}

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
  SplitAxis split[Rank];

  /// A thread serves up to `channels_per_thread` channels of its point, `groups` apart.
  std::int64_t groups;
  int channels_per_thread;
  /// A bit for each nearest axis, which linear kernels take as two taps on one node.
  unsigned nearest = 0;
  float float_fill = float(fill), float_nan = float(nan);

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
      all_even &= is_even(problem, axis);
      if (all_even) even[a] = EvenAxis(axis.grid), split[a] = SplitAxis(axis.grid);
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
                                       Coordinate (&x)[Count][Rank]) const {
    const auto read_each = [&](auto load) {
#pragma unroll
      for (int i = 0; i < Count * Rank; ++i) {
        x[i / Rank][i % Rank] = load(axes[i % Rank].coordinates, which[i / Rank]);
      }
    };
    if (all_float32) {
      read_each([](const Column& c, Index i) {
        return Coordinate::of(__ldg(static_cast<const float*>(c.data) + i * c.stride));
      });
    } else if (all_float64) {
      read_each([](const Column& c, Index i) {
        return Coordinate{__ldg(static_cast<const double*>(c.data) + i * c.stride)};
      });
    } else {
      read_each([](const Column& c, Index i) { return Coordinate{c[i]}; });
    }
  }

  __device__ __forceinline__ double exact(Coordinate x) const {
    return all_float32 ? x.as_float() : x.bits;
  }

  /// Needs `all_even`.
  template <typename T>
  __device__ __forceinline__ EvenPlace<T> place_on(int a, Coordinate given) const {
    if constexpr (std::is_same_v<T, float>) {
      return all_float32 ? split[a].place(given.as_float()) : split[a].place(given.bits);
    } else {
      // Adding this rounds to a whole number, in a quarter of the time that a conversion takes.
      constexpr double kWhole = 0x1.8p52;
      const detail::Axis& grid = axes[a].grid;
      const double x = exact(given), index = (x - grid.first) * even[a].scale + grid.lead;
      const double floored = __dadd_rd(index, kWhole), t = index - (floored - kWhole);
      const int cell = __double2loint(floored);
      return {cell, t, 1 - t, bool((x >= grid.first) & (x <= grid.last) & (cell < grid.cells)),
              bool((t > even[a].margin) & (1 - t > even[a].margin))};
    }
  }

  /// Places a point if the axes are `all_even`. Returns a bit for each axis that it is outside, or
  /// on which it is within rounding of a node or a tie. Those need `detail::locate`.
  template <typename T, int Degree, int Derivatives>
  __device__ __forceinline__ unsigned place_evenly(
      const Coordinate* x, detail::Stencil<T, Degree, Derivatives>* stencils, int* cell) const {
    EvenPlace<T> at[Rank];
    // One branch for all axes, since the compiler would compute both ways for each.
    if (all_float32) {
#pragma unroll
      for (int a = 0; a < Rank; ++a) at[a] = place_on<T>(a, x[a]);
    } else {
      asm volatile("");
#pragma unroll
      for (int a = 0; a < Rank; ++a) at[a] = place_on<T>(a, x[a]);
    }
    unsigned unplaced = 0;
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      cell[a] = at[a].cell;
      stencils[a].weigh_evenly(at[a].t, at[a].rest, in<T>(even[a].scale, split[a].scale()));
      unplaced |= unsigned{!(at[a].is_inside & (Degree > 1 || at[a].is_clear))} << a;
    }
    return unplaced;
  }

  /// Finds a point's cell and weighs its taps, on every axis of a spline. `grid_of(a)` is that
  /// axis, with its tables wherever the kernel keeps them.
  template <typename Stencil, typename GridOf>
  __device__ __forceinline__ detail::Verdict place(const Coordinate* x, Stencil* stencils,
                                                   int* cell, GridOf grid_of) const {
    auto verdict = detail::Verdict::kCompute;
    const unsigned unplaced =
        all_even && (Stencil::kTaps != 2 || nearest == 0) ? place_evenly(x, stencils, cell) : ~0U;
    if (unplaced == 0) return verdict;
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      // In float64 both ways agree, and placing every axis again takes fewer registers.
      if (sizeof(stencils->weights[0][0]) == sizeof(float) && !(unplaced >> a & 1)) continue;
      if (Stencil::kTaps == 2 && nearest >> a & 1) {
        const detail::Location at = detail::locate(grid_of(a), exact(x[a]), false);
        verdict = detail::worse(verdict, at.verdict);
        cell[a] = at.cell;
        stencils[a] = {{{axes[a].order == 0 ? 1.0F : 0.0F}}};
      } else {
        cell[a] = stencils[a].place(grid_of(a), exact(x[a]), axes[a].order, verdict);
      }
    }
    return verdict;
  }

  /// Places a point, and returns the offset of its first tap.
  template <typename Stencil, typename GridOf>
  __device__ __forceinline__ std::int64_t place(const Coordinate* x, Stencil* stencils,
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
    Coordinate next[1][Rank];
    const auto fetch = [&](std::int64_t index) {
      const SampleItem item(*this, groups, min(index, count - 1));
      read({item.point}, next);
      return item;
    };
    std::int64_t index = thread_index();
    for (SampleItem upcoming = fetch(index); index - lane < count;) {
      const SampleItem item = upcoming;
      const bool exists = index < count;
      Coordinate x[Rank];
#pragma unroll
      for (int a = 0; a < Rank; ++a) x[a] = next[0][a];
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
  template <typename T, int Derivatives, typename Stencil>
  __device__ __forceinline__ void skip_holes(const T* first, const Stencil* stencils,
                                             detail::Jet<T, Rank, Derivatives>& jet) const {
    if constexpr (Stencil::kTaps == 2 && Derivatives == 0) {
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

  template <typename T, int Derivatives>
  __device__ __forceinline__ void write(std::int64_t point, std::int64_t component,
                                        detail::Verdict verdict,
                                        const detail::Jet<T, Rank, Derivatives>& jet) const {
    const T ruled =
        verdict == detail::Verdict::kFill ? in<T>(fill, float_fill) : in<T>(nan, float_nan);
#pragma unroll
    for (int index = Derivatives == 2 ? 1 + Rank : 0; index < jet.kTerms; ++index) {
      store(point, component, detail::Term::at(index, Rank), Rank,
            verdict == detail::Verdict::kCompute ? jet.terms[index] : ruled);
    }
  }

  /// One of two forms of a number, which spares a conversion.
  template <typename T>
  __device__ __forceinline__ static T in(double wide, float narrow) {
    return sizeof(T) == sizeof(float) ? T(narrow) : T(wide);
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

/// PCHIP tables of 1 to 4 axes, likewise.
void sample_pchip(const SampleProblem& problem, Stream stream);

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

/// Cubic splines of 3 or 4 axes, from tiles of the table in shared memory.
void sample_tiles(const SampleProblem& problem, Stream stream);
bool tiles_serve(const SampleProblem& problem);
bool tiles_pay(const SampleProblem& problem);

}  // namespace knotwork::cuda
