#pragma once

#include "core/dispatch.h"
#include "core/labels.h"
#include "core/warp/warp.h"

// The taps of one point of a tuned warp. With rank and taps as constants, they stay in registers.
namespace knotwork {

/// A point's index on each of three axes, and its batch.
struct PointIndex {
  int of[kTunedPointRank];
  std::int64_t batch = 0;

  KNOTWORK_INLINE std::int64_t offset(const WarpProblem& problem,
                                      std::int64_t PointAxis::* stride) const {
    return of[0] * (problem.points[0].*stride) + of[1] * (problem.points[1].*stride) +
           of[2] * (problem.points[2].*stride);
  }
};

/// Calls `visit(x)` with a point's coordinates, as an array of float or of double. `field` is the
/// offset of any stored ones.
template <int Rank, typename Visit>
KNOTWORK_INLINE void with_coordinates(const WarpProblem& problem, const PointIndex& index,
                                      std::int64_t field, Visit visit) {
  if (problem.source.is_stored() && problem.source.field.dtype.bytes == 4) {
    float x[Rank];
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) x[a] = problem.stored_coordinate<float>(a, field);
    return visit(x);
  }
  const CoordinateSource& source = problem.source;
  double x[Rank], point[kTunedPointRank];
  const auto start = [&] {
    KNOTWORK_UNROLL_ALL
    for (int b = 0; b < kTunedPointRank; ++b) point[b] = index.of[b] + source.first_point[b];
  };
  const auto multiply = [&](const CoordinateSource::MatrixRow& row) {
    return source.product(row, kTunedPointRank, [&](int b) { return point[b]; });
  };
  if (source.is_stored()) {
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) {
      x[a] = source.stored<double>(a, field);
      if (source.is_normalised()) x[a] = problem.axes[a].unnormalised(x[a]);
    }
  } else if (source.is_affine() && !source.matrices) {
    start();
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) x[a] = multiply(source.matrix[a]);
  } else {
    start();
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) {
      double& own = point[kTunedPointRank - Rank + a];
      x[a] = own = source.has_field() ? own + source.displacement(a, field) : own;
    }
    if (source.kind != source.kDisplacements) {
      const CoordinateSource::MatrixRow* const rows = source.matrix_of(index.batch);
      KNOTWORK_UNROLL_ALL
      for (int a = 0; a < Rank; ++a) x[a] = multiply(rows[a]);
      if (source.is_projective) {
        const double divisor = multiply(rows[Rank]);
        KNOTWORK_UNROLL_ALL
        for (int a = 0; a < Rank; ++a) x[a] /= divisor;
      }
    }
  }
  KNOTWORK_UNROLL_ALL
  for (int a = 0; a < Rank; ++a) x[a] -= problem.axes[a].scale64.origin;
  visit(x);
}

template <typename Real, int Rank, int Taps, bool WithSlopes = false>
struct WarpStencil {
  /// A tap that reads the fill value has the offset of the end sample, and weighs nothing.
  int indices[Rank][Taps], offsets[Rank][Taps];
  Real weights[Rank][Taps], slopes[Rank][WithSlopes ? Taps : 1];
  /// The total weight of the taps that read the fill value.
  Real fill_weight;
  detail::Verdict verdict;

  WarpStencil() = default;

  KNOTWORK_INLINE WarpStencil(const WarpProblem& problem, const PointIndex& index,
                              std::int64_t field)
      : WarpStencil(problem,
                    [&](auto visit) { with_coordinates<Rank>(problem, index, field, visit); }) {}

  /// `provide(visit)` calls that with the coordinates, as `with_coordinates` does.
  template <typename Provide>
  KNOTWORK_INLINE WarpStencil(const WarpProblem& problem, Provide provide)
      : fill_weight(0), verdict(detail::Verdict::kCompute) {
    WarpCell<Real, int> cells[Rank];
    double wide[Rank];
    bool is_inside = true;
    provide([&](const auto& x) {
      KNOTWORK_UNROLL_ALL
      for (int a = 0; a < Rank; ++a) is_inside &= problem.axes[a].is_inside(x[a]);
      KNOTWORK_UNROLL_ALL
      for (int a = 0; a < Rank; ++a) {
        if (is_inside) cells[a] = problem.axes[a].cell_at<Real, int>(problem.basis, Taps, x[a]);
        if (!is_inside) wide[a] = x[a];
      }
    });
    if (!is_inside) {
      KNOTWORK_UNROLL_ALL
      for (int a = 0; a < Rank; ++a) {
        cells[a] = problem.axes[a].locate<Real, int>(problem.basis, Taps, wide[a]);
        verdict = detail::worse(verdict, cells[a].verdict);
      }
    }
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) {
      problem.basis.weigh(Taps, 0, cells[a].t, weights[a]);
      if constexpr (WithSlopes) problem.basis.weigh(Taps, 1, cells[a].t, slopes[a]);
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < Taps; ++k) indices[a][k] = cells[a].first + k;
    }
    if (!is_inside && has_taps()) {
      KNOTWORK_UNROLL_ALL
      for (int a = 0; a < Rank; ++a) {
        if (!cells[a].is_inside) fold(problem, a, cells[a].rate);
      }
    }
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a) {
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < Taps; ++k) offsets[a][k] = indices[a][k] * int(problem.axes[a].stride);
    }
  }

  KNOTWORK_INLINE bool has_taps() const { return verdict == detail::Verdict::kCompute; }

  /// `image` is that of this batch and channel.
  template <typename T>
  KNOTWORK_INLINE Real value(const WarpProblem& problem, const T* image, std::int64_t batch,
                             std::int64_t channel) const {
    if (has_taps()) return finish(problem, contract(image), batch, channel);
    return verdict == detail::Verdict::kFill ? Real(problem.fill_of(batch, channel)) : Real(NAN);
  }

  /// The value, from what `contract` gives.
  KNOTWORK_INLINE Real finish(const WarpProblem& problem, Real sum, std::int64_t batch,
                              std::int64_t channel) const {
    if (fill_weight != 0) {
      const auto fill = Real(problem.fill_of(batch, channel) * problem.damping);
      sum = Taps == 2 && sum == contract_constant(fill) ? fill : sum + fill_weight * fill;
    }
    return problem.restore<Taps>(sum);
  }

  /// The label whose taps weigh most. The stencil must be linear, and have taps.
  template <typename Word>
  KNOTWORK_INLINE Word label(const Word* image, Word fill, Word flip) const {
    constexpr int kCorners = 1 << Rank;
    Word labels[kCorners];
    bool is_flat = fill_weight == 0;
    KNOTWORK_UNROLL_ALL
    for (int k = 0; k < kCorners; ++k) {
      int offset = 0;
      KNOTWORK_UNROLL_ALL
      for (int a = 0; a < Rank; ++a) offset += offsets[a][k >> a & 1];
      labels[k] = fetch(image + offset);
      is_flat &= labels[k] == labels[0];
    }
    if (is_flat) return labels[0];
    Real products[kCorners];
    KNOTWORK_UNROLL_ALL
    for (int k = 0; k < kCorners; ++k) {
      products[k] = weights[0][k & 1];
      KNOTWORK_UNROLL_ALL
      for (int a = 1; a < Rank; ++a) products[k] *= weights[a][k >> a & 1];
    }
    return flip ^ heaviest_label<Word>([&](auto visit) {
             KNOTWORK_UNROLL_ALL
             for (int k = 0; k < kCorners; ++k) visit(flip ^ labels[k], products[k]);
             if (fill_weight != 0) visit(flip ^ fill, fill_weight);
           });
  }

  /// The weighted sum of the taps, without the fill value's part. If it `Skips`, taps of weight
  /// zero are ignored.
  template <bool Skips = Taps <= 2, int Axis = 0, typename T>
  KNOTWORK_INLINE Real contract(const T* at) const {
    if constexpr (Axis == Rank) {
      return Real(fetch(at));
    } else {
      Real sum = Real(-0.0);  // the only start that keeps the sign of a zero
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < Taps; ++k) {
        sum = add(sum, weights[Axis][k], contract<Skips, Axis + 1>(moved(at, offsets[Axis][k])),
                  Skips);
      }
      return sum;
    }
  }

  /// The derivative along each axis, and then the value.
  struct Terms {
    Real of[Rank + 1];
  };

  template <int Axis = 0>
  KNOTWORK_INLINE Terms differentiate(const Real* at) const {
    static_assert(WithSlopes);
    Terms sums{};
    if constexpr (Axis == Rank) {
      sums.of[Rank] = fetch(at);
    } else {
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < Taps; ++k) {
        const Terms inner = differentiate<Axis + 1>(moved(at, offsets[Axis][k]));
        const auto take = [&](Real& sum, Real weight, Real term) {
          sum = k == 0 ? weight * term : sum + weight * term;
        };
        take(sums.of[Axis], slopes[Axis][k], inner.of[Rank]);
        KNOTWORK_UNROLL_ALL
        for (int a = Axis + 1; a <= Rank; ++a) take(sums.of[a], weights[Axis][k], inner.of[a]);
      }
    }
    return sums;
  }

  /// Calls `visit(offset, weight * given)` for each tap whose weight is not zero.
  template <int Axis = 0, typename Visit>
  KNOTWORK_INLINE void scatter(Real given, Visit visit, Real weight = 1, int offset = 0) const {
    if constexpr (Axis == Rank) {
      if (weight != 0) visit(offset, weight * given);
    } else {
      KNOTWORK_UNROLL_ALL
      for (int k = 0; k < Taps; ++k)
        scatter<Axis + 1>(given, visit, weight * weights[Axis][k], offset + offsets[Axis][k]);
    }
  }

  /// `sums` has the derivatives by index, summed over channels. `to` is the point's first slope.
  KNOTWORK_INLINE static void write_slopes(const WarpBackProblem& problem, Real* to,
                                           const Real (&sums)[Rank]) {
    KNOTWORK_UNROLL_ALL
    for (int a = 0; a < Rank; ++a)
      to[a * problem.slopes.channel_stride] = sums[a] * problem.unit<Real>(a);
  }

 private:
  /// Nearest and linear skip a tap of weight zero, so that a point on a sample ignores a NaN beside
  /// it.
  KNOTWORK_INLINE static Real add(Real sum, Real weight, Real term, bool skips = Taps <= 2) {
    return skips && weight == 0 ? sum : std::fma(weight, term, sum);
  }

  /// What `contract` gives if every tap equals `sample`.
  KNOTWORK_INLINE Real contract_constant(Real sample) const {
    KNOTWORK_UNROLL_ALL
    for (int a = Rank - 1; a >= 0; --a)
      sample = std::fma(weights[a][Taps - 1], sample, weights[a][0] * sample);
    return sample;
  }

  /// `at + offset`, in one instruction on a GPU. Left to itself, nvcc widens and adds the offsets,
  /// and takes four.
  template <typename T>
  KNOTWORK_INLINE static const T* moved(const T* at, int offset) {
#ifdef __CUDA_ARCH__
    asm volatile("" : "+l"(at), "+r"(offset));
#endif
    return at + offset;
  }

  template <typename T>
  KNOTWORK_INLINE static T fetch(const T* at) {
#ifdef __CUDA_ARCH__
    return __ldg(at);
#else
    return *at;
#endif
  }

  KNOTWORK_INLINE void fold(const WarpProblem& problem, int a, Real rate) {
    const Folding& folding = problem.axes[a].folding;
    Real own_fill_weight = 0;
    KNOTWORK_UNROLL_ALL
    for (int k = 0; k < Taps; ++k) {
      const bool is_fill =
          problem.basis.boundary == Boundary::kConstant && !folding.contains(indices[a][k]);
      own_fill_weight += is_fill ? weights[a][k] : 0;
      weights[a][k] = is_fill ? 0 : weights[a][k];
      if constexpr (WithSlopes) slopes[a][k] = is_fill ? 0 : slopes[a][k] * rate;
      indices[a][k] = folding(indices[a][k]);
    }
    fill_weight += (1 - fill_weight) * own_fill_weight;
  }
};

/// Calls `visit.operator()<Real, Rank, Taps>()`.
template <typename Visit>
void dispatch_warp(const WarpProblem& problem, Visit visit) {
  dispatch_float(problem.working_dtype(), [&]<typename Real>(Type<Real>) {
    dispatch_int<1, 2, 3>(problem.rank, [&]<int Rank>(Int<Rank>) {
      dispatch_int<1, 2, 3, 4, 5, 6>(problem.basis.taps, [&]<int Taps>(Int<Taps>) {
        visit.template operator()<Real, Rank, Taps>();
      });
    });
  });
}

/// Likewise, for the fewer cases that a backward pass is tuned for.
template <typename Visit>
void dispatch_warp_back(const WarpProblem& problem, Visit visit) {
  dispatch_warp(problem, [&]<typename Real, int Rank, int Taps>() {
    if constexpr (Rank > 1 && (Taps <= 2 || Taps == 4)) {
      visit.template operator()<Real, Rank, Taps>();
    }
  });
}

}  // namespace knotwork
