#pragma once

#include "core/resample/tap_rule.h"
#include "core/warp/point.h"

// Antialiased warps. Each point stretches the filter to cover what the mapping shrinks onto it, so
// its taps are not a product over the axes.
namespace knotwork {

inline constexpr int kMaxFootprintRank = 3;

/// The most that a filter is stretched by, which bounds the work of a point.
constexpr double most_stretch(int rank) { return rank < 3 ? 64 : 16; }

/// With J as a mapping's Jacobian, the symmetric root of J J^T, with its eigenvalues raised to at
/// least 1. A problem's axes are its last.
struct Stretch {
  static constexpr int kRank = kMaxFootprintRank;
  using Matrix = double[kRank][kRank];

  Matrix forward = {}, inverse = {};
  double volume = 1;
  /// The greatest eigenvalue, before it was held to the limit.
  double greatest = 1;

  Stretch() = default;
  KNOTWORK_HOST_DEVICE Stretch(const Matrix& jacobian, double limit) {
    Matrix square = {}, vectors = {};
    for (int i = 0; i < kRank * kRank; ++i) {
      for (int k = 0; k < kRank; ++k)
        square[i / kRank][i % kRank] += held(jacobian[i / kRank][k]) * held(jacobian[i % kRank][k]);
    }
    for (int a = 0; a < kRank; ++a) vectors[a][a] = forward[a][a] = inverse[a][a] = 1;
    diagonalise(square, vectors);
    for (int k = 0; k < kRank; ++k) {
      // A rotation must leave the filter exactly as it is, whatever its rounding errors.
      if (square[k][k] < 1 + 0x1p-20) continue;
      const double wanted = std::sqrt(square[k][k]), scale = std::fmin(wanted, limit);
      greatest = std::fmax(greatest, wanted), volume *= scale;
      for (int i = 0; i < kRank * kRank; ++i) {
        const double share = vectors[i / kRank][k] * vectors[i % kRank][k];
        forward[i / kRank][i % kRank] += (scale - 1) * share;
        inverse[i / kRank][i % kRank] += (1 / scale - 1) * share;
      }
    }
  }

 private:
  KNOTWORK_INLINE static double held(double rate) {
    constexpr double kSteepest = 0x1p20;
    return std::isnan(rate) ? 0 : std::fmin(std::fmax(rate, -kSteepest), kSteepest);
  }

  /// Jacobi's method. The columns of `vectors` become the eigenvectors.
  KNOTWORK_INLINE static void diagonalise(Matrix& matrix, Matrix& vectors) {
    constexpr int kMostSweeps = 8;
    bool has_turned = true;
    for (int sweep = 0; sweep < kMostSweeps && has_turned; ++sweep) {
      has_turned = false;
      KNOTWORK_UNROLL_ALL
      for (int pair = 0; pair < 3; ++pair) {
        const int p = pair / 2, q = pair == 0 ? 1 : 2;
        if (std::fabs(matrix[p][q]) <= 0x1p-52 * (matrix[p][p] + matrix[q][q])) continue;
        has_turned = true;
        const double ratio = (matrix[q][q] - matrix[p][p]) / (2 * matrix[p][q]);
        const double tangent =
            std::copysign(1 / (std::fabs(ratio) + std::sqrt(ratio * ratio + 1)), ratio);
        const double cosine = 1 / std::sqrt(tangent * tangent + 1), sine = tangent * cosine;
        const auto turn = [&](double& first, double& second) {
          const double before = first;
          first = cosine * before - sine * second, second = sine * before + cosine * second;
        };
        for (int k = 0; k < kRank; ++k)
          turn(matrix[k][p], matrix[k][q]), turn(vectors[k][p], vectors[k][q]);
        for (int k = 0; k < kRank; ++k) turn(matrix[p][k], matrix[q][k]);
        matrix[p][q] = matrix[q][p] = 0;
      }
    }
  }
};

/// Like `WarpPoint`. The problem's axes of points must be those of the output, unmerged.
class FootprintPoint : PointPlace {
 public:
  /// `known` spares an affine mapping the work of finding its stretch again.
  KNOTWORK_HOST_DEVICE FootprintPoint(const WarpProblem& problem, std::int64_t flat,
                                      const Stretch* known = nullptr)
      : PointPlace(problem, flat), problem_(problem), unused_(kRank - problem.rank) {
    double x[kRank];
    for (int a = unused_; a < kRank; ++a) {
      x[a] = coordinate(a, a, 0);
      const auto verdict =
          axis(a).locate<double, std::int64_t>(problem.basis, problem.basis.taps, x[a]).verdict;
      // A stretched filter reaches the input from further away.
      if (problem.basis.boundary != Boundary::kConstant || !std::isfinite(x[a]))
        verdict_ = detail::worse(verdict_, verdict);
    }
    if (verdict_ != detail::Verdict::kCompute) return;
    stretch_ = known ? *known : stretch_at(x);
    for (int a = unused_; a < kRank; ++a) {
      for (int b = unused_; b < kRank; ++b)
        reaches_[a] += std::fabs(stretch_.forward[a][b]) * radius();
      const double cell = std::floor(x[a]);
      offsets_[a] = x[a] - cell;
      cells_[a] = axis(a).folding.nearby(cell + axis(a).margin, reaches_[a] + 1);
    }
  }

  /// Null if the point reads nothing.
  const Stretch* stretch() const {
    return verdict_ == detail::Verdict::kCompute ? &stretch_ : nullptr;
  }

  KNOTWORK_HOST_DEVICE void write() const {
    for (std::int64_t first = 0; first < problem_.channels; first += kTogether) {
      const auto count =
          int(std::min<std::int64_t>(std::int64_t{kTogether}, problem_.channels - first));
      double results[kTogether];
      for (int c = 0; c < count; ++c)
        results[c] = verdict_ == detail::Verdict::kNaN ? NAN : problem_.fill_of(batch, first + c);
      if (verdict_ == detail::Verdict::kCompute) average(first, count, results);
      for (int c = 0; c < count; ++c) {
        store_warped(problem_.output.data, problem_.output.dtype,
                     output + problem_.output.offset(batch, first + c), results[c]);
      }
    }
  }

  /// Calls `add(offset in the sums, term)` for the taps of every channel.
  template <typename Add>
  KNOTWORK_HOST_DEVICE void scatter(const WarpBackProblem& back, Add add) const {
    if (verdict_ != detail::Verdict::kCompute) return;
    double total = 0;
    for_each_tap(
        [&](std::int64_t /*offset*/, double weight, bool /*is_fill*/) { total += weight; });
    for (std::int64_t channel = 0; channel < back.channels; ++channel) {
      const double given = load_real(back.output.data, back.output.dtype,
                                     output + back.output.offset(batch, channel)) /
                           total;
      for_each_tap([&](std::int64_t offset, double weight, bool is_fill) {
        if (!is_fill) add(offset + back.sums.offset(batch, channel), weight * given);
      });
    }
  }

 private:
  static constexpr int kRank = kMaxFootprintRank, kTogether = 4;
  static_assert(kRank == kTunedPointRank);

  KNOTWORK_INLINE const WarpAxis& axis(int a) const { return problem_.axes[a - unused_]; }
  KNOTWORK_INLINE double radius() const { return problem_.basis.taps / 2.0; }

  /// Of the point that lies `step` along axis `b` from this one.
  KNOTWORK_OUT_OF_LINE double coordinate(int a, int b, int step) const {
    std::int64_t moved[] = {index[0], index[1], index[2]};
    moved[b] += step;
    if (moved[b] < 0 || moved[b] >= problem_.points[b].extent) return NAN;
    return problem_.coordinate<kRank>(a - unused_, moved, batch,
                                      field + step * problem_.points[b].field_stride);
  }

  KNOTWORK_HOST_DEVICE Stretch stretch_at(const double* x) const {
    Stretch::Matrix jacobian = {};
    for (int a = unused_; a < kRank; ++a) {
      for (int b = unused_; b < kRank; ++b)
        jacobian[a][b] =
            problem_.source.has_field() ? difference(a, b, x[a]) : derivative(a, b, x[a]);
    }
    return {jacobian, most_stretch(problem_.rank)};
  }

  /// It is one-sided at the ends of a field, and beside a coordinate that is not finite.
  KNOTWORK_HOST_DEVICE double difference(int a, int b, double x) const {
    const double before = coordinate(a, b, -1), after = coordinate(a, b, 1);
    if (!std::isfinite(before)) return std::isfinite(after) ? after - x : 0;
    return std::isfinite(after) ? (after - before) / 2 : x - before;
  }

  KNOTWORK_HOST_DEVICE double derivative(int a, int b, double x) const {
    const CoordinateSource& source = problem_.source;
    const auto* const rows = source.matrix_of(batch);
    const double rate = rows[a - unused_][1 + b];
    if (!source.is_projective) return rate;
    const auto& divisor = rows[problem_.rank];
    return (rate - (x + axis(a).scale64.origin) * divisor[1 + b]) /
           source.at_index(divisor, index, kRank);
  }

  /// `results` come in as the channels' fill values.
  KNOTWORK_HOST_DEVICE void average(std::int64_t first, int count, double* results) const {
    const WarpImages<const void>& input = problem_.input;
    const std::int64_t images = input.offset(batch, first);
    double sums[kTogether] = {}, total = 0;
    Extremes<double> extremes[kTogether];
    with_reader(input, [&](auto read) {
      for_each_tap([&](std::int64_t offset, double weight, bool is_fill) {
        total += weight;
        KNOTWORK_UNROLL_ALL
        for (int c = 0; c < kTogether; ++c) {
          if (c == count) break;
          const double sample = is_fill ? results[c] / problem_.gain
                                        : read(images + offset + c * input.channel_stride);
          sums[c] += weight * sample;
          extremes[c].add(sample);
        }
      });
    });
    for (int c = 0; c < count; ++c)
      results[c] = problem_.basis.taps == 2 ? extremes[c].clamp(sums[c] / total)
                                            : problem_.restore_any(sums[c] / total);
  }

  KNOTWORK_INLINE TapRule filter() const {
    const WarpBasis& basis = problem_.basis;
    if (basis.is_keys) return {.parameter = basis.keys, .shape = TapRule::kCubic};
    if (basis.is_lanczos) return {.parameter = radius(), .shape = TapRule::kLanczos};
    return {.parameter = basis.taps - 1.0,
            .shape = basis.taps == 2 ? TapRule::kLinear : TapRule::kBSpline};
  }

  /// Calls `visit(offset, weight, is_fill)` for each weight that is not zero. They add up to less
  /// than 1, so that no sum overflows.
  template <typename Visit>
  KNOTWORK_INLINE void for_each_tap(Visit visit) const {
    const TapRule rule = filter();
    const Stretch::Matrix& inverse = stretch_.inverse;
    const double scale = 1 / (stretch_.volume * std::pow(2 * rule.profile(0), problem_.rank));
    const bool has_fill = problem_.basis.boundary == Boundary::kConstant;
    const auto lowest = [&](int a) { return int(std::ceil(offsets_[a] - reaches_[a])); };
    const auto highest = [&](int a) { return int(std::floor(offsets_[a] + reaches_[a])); };
    for (int i = lowest(0); i <= highest(0); ++i) {
      for (int j = lowest(1); j <= highest(1); ++j) {
        // Along a row, each of the filter's arguments is a line, and is in range on an interval.
        double starts[kRank], low = lowest(2), high = highest(2);
        std::int64_t row = 0;
        bool is_fill_row = false;
        KNOTWORK_UNROLL_ALL
        for (int a = 0; a < kRank; ++a) {
          starts[a] = inverse[a][0] * (i - offsets_[0]) + inverse[a][1] * (j - offsets_[1]);
          if (const double rate = inverse[a][2]; rate != 0) {
            const double middle = offsets_[2] - starts[a] / rate, half = radius() / std::fabs(rate);
            low = std::fmax(low, middle - half), high = std::fmin(high, middle + half);
          }
          if (a < unused_ || a == kRank - 1) continue;
          const std::int64_t sample = cells_[a] + (a == 0 ? i : j);
          row += axis(a).folding(sample) * axis(a).stride;
          is_fill_row |= !axis(a).folding.contains(sample);
        }
        if (!(low <= high)) continue;
        for (auto k = int(std::ceil(low)); k <= high; ++k) {
          double weight = scale;
          KNOTWORK_UNROLL_ALL
          for (int a = 0; a < kRank; ++a) {
            if (a >= unused_)
              weight *= rule.profile(std::fabs(starts[a] + inverse[a][2] * (k - offsets_[2])));
          }
          if (weight == 0) continue;
          const Folding& folding = axis(2).folding;
          visit(row + folding(cells_[2] + k) * axis(2).stride, weight,
                has_fill && (is_fill_row || !folding.contains(cells_[2] + k)));
        }
      }
    }
  }

  const WarpProblem& problem_;
  /// How many of the three axes are padding.
  int unused_;
  detail::Verdict verdict_ = detail::Verdict::kCompute;
  Stretch stretch_;
  /// The point's cell, its offset in that, and how far its taps lie from it.
  std::int64_t cells_[kRank] = {};
  double offsets_[kRank] = {}, reaches_[kRank] = {};
};

}  // namespace knotwork
