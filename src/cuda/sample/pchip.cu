// The "pchip" sample kernel. It computes in float64 for float32 tables too, whose results are then
// rounded once, and so stay monotone.
#include "cuda/sample/teams.cuh"
#include "knotwork/detail/pchip.h"

namespace knotwork::cuda {

namespace {

constexpr int kPchipTaps = detail::PchipCell::kTaps, kPchipThreads = 128;

/// Within a few ulps of `a / b`. It has no branch, so that several can be in flight together. A
/// divisor is scaled first, or its reciprocal could leave the range.
__device__ __forceinline__ double quotient(double a, double b) {
  const bool is_large = __double2hiint(b) & 0x40000000;
  const double scale = is_large ? 0x1p-100 : 0x1p100, scaled = b * scale;
  double inverse;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(scaled));
  const double error = fma(-scaled, inverse, 1);
  return a * scale * fma(fma(error, error, error), inverse, inverse);
}

/// The slope at one of a cell's nodes, and its derivatives by the two rises that it depends on.
struct NodeSlope {
  double value, by_own, by_other;
};

/// The rules of knotwork/detail/pchip.h for one node, with the cells' widths folded in.
class NodeRule {
 public:
  NodeRule() = default;
  /// The widths of the cell beyond this node, and of that beyond the cell's other node.
  __device__ NodeRule(double near, double far) : is_end_(near == 0) {
    if (near == 1) {
      own_ = other_ = 0.5;
    } else if (!is_end_) {
      const double share = (near + 2) / (3 * (near + 1));
      own_ = share * near, other_ = 1 - share;
    } else {
      const double share = far > 0 ? 1 / (1 + far) : 0;
      own_ = 1 + share, other_ = far > 0 ? -share / far : 0;
    }
  }

  __device__ double other_rise(double near, double far) const { return is_end_ ? far : near; }

  __device__ __forceinline__ NodeSlope slope(double own, double other) const {
    const double blend = own_ * own + other_ * other;
    const double divisor = is_end_ || !detail::have_one_sign(other, own) ? 1 : blend;
    const double ratio = quotient(other, divisor), own_ratio = quotient(own, divisor);
    const bool is_steep = fabs(blend) > 3 * fabs(own);
    const double value = !is_end_ ? own * ratio : is_steep ? 3 * own : blend;
    return {detail::have_one_sign(is_end_ ? blend : other, own) ? value : 0,
            !is_end_   ? other_ * ratio * ratio
            : is_steep ? 3
                       : own_,
            !is_end_   ? own_ * own_ratio * own_ratio
            : is_steep ? 0
                       : other_};
  }

 private:
  /// The weights of the two rises: in an end's slope, or in the divisor of the harmonic mean.
  double own_, other_;
  bool is_end_;
};

/// One axis at one point. A result is the nearer node's value, plus a weighted sum of the cell's
/// rise and its two slopes.
template <int Derivatives>
class PchipStencil {
 public:
  PchipStencil() = default;
  __device__ explicit PchipStencil(const detail::PchipPlace& at)
      : at_(at), left_(at.before, at.after), right_(at.after, at.before) {}

  __device__ int node(int tap) const { return at_.node(tap); }

  /// Reduces this axis, which comes before those that the jets are differentiated along.
  template <int Rank>
  __device__ __forceinline__ detail::Jet<double, Rank + 1, Derivatives> reduce(
      const detail::Jet<double, Rank, Derivatives> (&y)[kPchipTaps]) const {
    const double t = at_.t, s = 1 - t;
    const bool is_near = t < 0.5;
    const double of_rise = is_near ? t * t * (3 - 2 * t) : -s * s * (3 - 2 * s);
    const double of_left = t * s * s + fmin(at_.beyond, 0.0);
    const double of_right = fmax(at_.beyond, 0.0) - t * t * s;
    const auto rise = [&](int cell, int term) {
      return y[cell + 1].terms[term] - y[cell].terms[term];
    };
    const auto blend = [&](int term, double left, double right) {
      return (is_near ? y[1].terms[term] : y[2].terms[term]) +
             (of_rise * rise(1, term) + of_left * left + of_right * right);
    };
    const NodeSlope left = left_.slope(rise(1, 0), left_.other_rise(rise(0, 0), rise(2, 0)));
    const NodeSlope right = right_.slope(rise(1, 0), right_.other_rise(rise(2, 0), rise(0, 0)));
    detail::Jet<double, Rank + 1, Derivatives> jet{{blend(0, left.value, right.value)}};
    if constexpr (Derivatives > 0) {
      jet.terms[1] = at_.dt_dx * (6 * t * s * rise(1, 0) + s * (s - 2 * t) * left.value +
                                  t * (t - 2 * s) * right.value);
#pragma unroll
      for (int term = 1; term <= Rank; ++term) {
        const auto change = [&](const NodeSlope& slope, double other) {
          return slope.value == 0 ? 0 : slope.by_own * rise(1, term) + slope.by_other * other;
        };
        jet.terms[term + 1] =
            blend(term, change(left, left_.other_rise(rise(0, term), rise(2, term))),
                  change(right, right_.other_rise(rise(2, term), rise(0, term))));
      }
    }
    return jet;
  }

 private:
  detail::PchipPlace at_;
  NodeRule left_, right_;
};

/// A point, in a team of four lanes. They read each row of a member's nodes together, as in
/// cuda/sample/teams.cuh, but hand it over at once, since the last axis must be reduced first.
template <typename T, int Rank, int Derivatives>
class PchipPoint {
 public:
  __device__ PchipPoint(const RankedProblem<Rank>& problem, const Coordinate* x)
      : problem_(problem) {
#pragma unroll
    for (int a = 0; a < Rank; ++a) {
      const detail::Axis& grid = problem.axes[a].grid;
      const detail::Location at = detail::locate(grid, problem.exact(x[a]), true);
      verdict_ = detail::worse(verdict_, at.verdict);
      stencils_[a] = PchipStencil<Derivatives>({grid, at});
      offset_ += at.cell * problem.axes[a].cell_stride;
    }
#pragma unroll
    for (int tap = 0; tap < kPchipTaps; ++tap)
      columns_[tap].terms[0] = stencils_[Rank - 1].node(tap);
    transpose_within_team(columns_);
  }

  /// The whole CUDA warp must take part.
  __device__ void serve(std::int64_t point, std::int64_t channel, bool is_wanted) const {
    const auto wide = reduce<0>(offset_ + (is_wanted ? channel : 0) * problem_.channel_stride);
    detail::Jet<T, Rank, Derivatives> jet;
#pragma unroll
    for (int term = 0; term < jet.kTerms; ++term) jet.terms[term] = T(wide.terms[term]);
    if (is_wanted) problem_.write(point, channel, verdict_, jet);
  }

 private:
  /// One tap of the last axis, for each member of the team.
  using Column = detail::Jet<T, 0>[kPchipTaps];

  __device__ __forceinline__ void load(std::int64_t offset, Column& column) const {
    const T* const table = problem_.template channel<T>(0);
#pragma unroll
    for (int owner = 0; owner < kPchipTaps; ++owner) {
      const std::int64_t theirs = __shfl_sync(kAllLanes, offset, owner, kPchipTaps);
      column[owner].terms[0] =
          __ldg(table + theirs + columns_[owner].terms[0] * problem_.axes[Rank - 1].cell_stride);
    }
  }

  __device__ __forceinline__ detail::Jet<double, 1, Derivatives> reduce_row(Column& row) const {
    transpose_within_team(row);
    detail::Jet<double, 0, Derivatives> y[kPchipTaps];
#pragma unroll
    for (int tap = 0; tap < kPchipTaps; ++tap) y[tap].terms[0] = row[tap].terms[0];
    return stencils_[Rank - 1].reduce(y);
  }

  template <int Axis>
  __device__ __forceinline__ detail::Jet<double, Rank - Axis, Derivatives> reduce(
      std::int64_t offset) const {
    const auto offset_of = [&](int tap) {
      return offset + stencils_[Axis].node(tap) * problem_.axes[Axis].cell_stride;
    };
    if constexpr (Rank == 1) {
      Column row;
      load(offset, row);
      return reduce_row(row);
    } else {
      detail::Jet<double, Rank - Axis - 1, Derivatives> y[kPchipTaps] = {};
      if constexpr (Axis + 2 == Rank) {
        // All of a plane's loads are in flight together.
        Column rows[kPchipTaps];
#pragma unroll
        for (int tap = 0; tap < kPchipTaps; ++tap) load(offset_of(tap), rows[tap]);
#pragma unroll
        for (int tap = 0; tap < kPchipTaps; ++tap) y[tap] = reduce_row(rows[tap]);
      } else {
#pragma unroll 1
        for (int tap = 0; tap < kPchipTaps; ++tap) {
          y[0] = y[1], y[1] = y[2], y[2] = y[3];
          y[3] = reduce<Axis + 1>(offset_of(tap));
        }
      }
      return stencils_[Axis].reduce(y);
    }
  }

  const RankedProblem<Rank>& problem_;
  PchipStencil<Derivatives> stencils_[Rank];
  /// For each member of the team, the node of the last axis that this lane reads.
  detail::Jet<int, 0> columns_[kPchipTaps];
  std::int64_t offset_ = 0;
  detail::Verdict verdict_ = detail::Verdict::kCompute;
};

template <typename T, int Rank, int Derivatives>
__global__ void __launch_bounds__(kPchipThreads, Rank < 3 ? 4 : 3)
    pchip_kernel(const __grid_constant__ RankedProblem<Rank> problem) {
  problem.for_each_item([&](const SampleItem& item, const Coordinate* x, bool exists) {
    const PchipPoint<T, Rank, Derivatives> point(problem, x);
#pragma unroll 1
    for (int k = 0; k < problem.channels_per_thread; ++k) {
      const std::int64_t channel = item.channel + k * problem.groups;
      point.serve(item.point, channel, exists && channel < problem.channels);
    }
  });
}

}  // namespace

void sample_pchip(const SampleProblem& problem, Stream stream) {
  dispatch_spline<1, 2, 3, 4>(problem, [&]<typename T, int Rank, int Derivatives>() {
    if constexpr (Derivatives < 2) {
      const RankedProblem<Rank> ranked(problem);
      LaunchShape shape = thread_per_item(ranked.items());
      shape.threads = kPchipThreads;
      launch(pchip_kernel<T, Rank, Derivatives>, shape, stream, ranked);
    }
  });
}

}  // namespace knotwork::cuda
