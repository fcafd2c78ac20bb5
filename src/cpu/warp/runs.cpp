// Reads the coordinates of a run of points, and writes its results.
#include "cpu/warp/warp.h"

namespace knotwork::cpu {

namespace {

constexpr int kSize = PointRun::kLongest;

/// Channel `a` of the field.
template <typename Stored>
void read_field(const WarpProblem& problem, const PointRun& run, int a, Stored* __restrict x) {
  const Stored* const from = static_cast<const Stored*>(problem.source.field.data) + run.field +
                             a * problem.source.field.channel_stride;
  const auto gather = [&, count = run.count](auto stride) {
    for (int p = 0; p < count; ++p) x[p] = from[p * std::int64_t{stride}];
  };
  const std::int64_t stride = problem.points[2].field_stride;
  stride == 1   ? gather(Int<1>{})
  : stride == 2 ? gather(Int<2>{})
  : stride == 3 ? gather(Int<3>{})
                : gather(stride);
}

template <typename Stored>
void read_stored(const WarpProblem& problem, const PointRun& run, int a, Stored* __restrict x) {
  read_field(problem, run, a, x);
  const WarpAxis axis = problem.axes[a];
  const Stored origin = axis.scale<Stored>().origin;
  const int count = run.count;
  for (int p = 0; p < count && problem.source.is_normalised(); ++p) x[p] = axis.unnormalised(x[p]);
  for (int p = 0; p < count && origin != 0; ++p) x[p] -= origin;
}

/// The sum of a run's indices on axis `b` of the points, and their displacements along it.
void read_displaced(const WarpProblem& problem, const PointRun& run, int b, double* __restrict x) {
  const double first = run.first.of[b] + problem.source.first_point[b], step = b == 2;
  dispatch_float(problem.source.field.dtype, [&]<typename Stored>(Type<Stored>) {
    Stored stored[kSize];
    read_field(problem, run, b - (kTunedPointRank - problem.rank), stored);
    for (int p = 0, count = run.count; p < count; ++p) x[p] = first + step * p + stored[p];
  });
}

/// A row of the matrix, times each point.
void multiply(const WarpProblem& problem, const PointRun& run, int a, double* __restrict x) {
  const CoordinateSource& source = problem.source;
  const auto& row = source.matrix_of(run.first.batch)[a];
  const int count = run.count;
  if (!source.has_field()) {
    const double start = source.at_index(row, run.first.of, kTunedPointRank - 1);
    const double first = run.first.of[2] + source.first_point[2], rate = row[kTunedPointRank];
    for (int p = 0; p < count; ++p) x[p] = start + (first + p) * rate;
    return;
  }
  std::fill_n(x, count, row[0]);
  for (int b = kTunedPointRank - problem.rank; b < kTunedPointRank; ++b) {
    double point[kSize];
    read_displaced(problem, run, b, point);
    for (int p = 0; p < count; ++p) x[p] += point[p] * row[1 + b];
  }
}

template <typename Real>
KNOTWORK_WARP_LOOP void store_as(const WarpImages<void>& output, std::int64_t offset,
                                 std::int64_t stride, const Real* values, int count) {
  if (output.dtype == kBool) {
    for (int i = 0; i < count; ++i)
      store_warped(output.data, kBool, offset + i * stride, values[i]);
    return;
  }
  visit_real(output.dtype, [&]<typename T>(Type<T>) {
    std::conditional_t<std::is_class_v<T>, double, T> converted[kSize];
    for (int i = 0; i < count; ++i) {
      if constexpr (std::is_integral_v<T> && sizeof(T) <= 2) {
        // `rounded_to`, in a form that vectorises.
        constexpr Real kLowest = std::numeric_limits<T>::min(),
                       kHighest = std::numeric_limits<T>::max();
        constexpr Real kNearlyHalf = Real(0.5) - std::numeric_limits<Real>::epsilon() / 4;
        const Real x =
            !std::isnan(values[i]) ? std::min(std::max(values[i], kLowest), kHighest) : 0;
        converted[i] = T(int(x + std::copysign(kNearlyHalf, x)));
      } else {
        converted[i] = rounded_to<std::remove_extent_t<decltype(converted)>>(values[i]);
      }
    }
    T* const to = static_cast<T*>(output.data) + offset;
    for (int i = 0; i < count; ++i) to[i * stride] = T(converted[i]);
  });
}

KNOTWORK_WARP_LOOP void read_as(const WarpProblem& problem, const PointRun& run, int a,
                                float* __restrict x) {
  read_stored(problem, run, a, x);
}

KNOTWORK_WARP_LOOP void read_as(const WarpProblem& problem, const PointRun& run, int a,
                                double* __restrict x) {
  const CoordinateSource& source = problem.source;
  const int count = run.count;
  if (source.is_stored() && source.field.dtype == kFloat64) return read_stored(problem, run, a, x);
  if (source.is_stored()) {
    float narrow[kSize];
    read_as(problem, run, a, narrow);
    return void(std::copy_n(narrow, count, x));
  }
  if (source.kind == source.kDisplacements) {
    read_displaced(problem, run, kTunedPointRank - problem.rank + a, x);
  } else {
    multiply(problem, run, a, x);
  }
  if (source.is_projective) {
    double divisors[kSize];
    multiply(problem, run, problem.rank, divisors);
    for (int p = 0; p < count; ++p) x[p] /= divisors[p];
  }
  const double origin = problem.axes[a].scale64.origin;
  for (int p = 0; p < count && origin != 0; ++p) x[p] -= origin;
}

}  // namespace

void read_coordinates(const WarpProblem& problem, const PointRun& run, int a, float* x) {
  read_as(problem, run, a, x);
}

void read_coordinates(const WarpProblem& problem, const PointRun& run, int a, double* x) {
  read_as(problem, run, a, x);
}

void store_run(const WarpImages<void>& output, std::int64_t offset, std::int64_t stride,
               const float* values, int count) {
  store_as(output, offset, stride, values, count);
}

void store_run(const WarpImages<void>& output, std::int64_t offset, std::int64_t stride,
               const double* values, int count) {
  store_as(output, offset, stride, values, count);
}

}  // namespace knotwork::cpu
