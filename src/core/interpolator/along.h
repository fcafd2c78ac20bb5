#pragma once

#include <bit>

#include "core/dispatch.h"
#include "core/interpolator/table_routines.h"
#include "knotwork/interp_along.h"

namespace knotwork {

/// Interpolation along many columns, each with its own nodes and targets.
struct AlongProblem {
  enum Task : std::uint8_t {
    kInterpolate,
    kFindDisorder,
    /// Writes a bool for each node: whether it is out of order, infinite, or NaN among numbers.
    kFlagDisorder,
    /// Writes a bool for each target.
    kFlagOutside,
    /// Writes an int for each target, as `locate_along` does.
    kLocate,
    /// Writes `extremes`, as the one result of each column.
    kFindExtremes,
  };
  /// The arrays, in the order of `columns` and `strides`.
  enum Array : std::uint8_t { kTargets, kNodes, kValues, kOut, kExtremes };
  using Offsets = LoopNest<5>::Offsets;

  Task task;
  const void *targets, *nodes, *values;
  void* out;
  /// The values are float32 or float64, and so are their results.
  DType target_dtype, node_dtype, value_dtype;
  LoopNest<5> columns;
  /// Each array's stride along a column.
  std::int64_t strides[5];
  int node_count;
  /// The number of results in a column.
  std::int64_t length;
  Method method;
  bool log;
  std::optional<Crossing> crossing;
  /// For targets below a column, and above it.
  Outside outside[2];
  double fill[2] = {};
  /// What a NaN target gives (see `SampleArrays::nan`).
  double nan = 0;
  /// If not null, crossings are found by bisection. For each node in the order of the search, this
  /// has two indices: of the least node so far, and of the greatest.
  const int* extremes = nullptr;
  /// If not null, this is set if any node is out of order. `kFindDisorder` does nothing else.
  bool* disorder = nullptr;

  KNOTWORK_INLINE std::int64_t offset(const Offsets& column, Array array, std::int64_t i) const {
    return column.of[array] + i * strides[array];
  }
};

/// The nodes of one monotone column, for linear interpolation. `Node` is float, double, or void for
/// any dtype.
template <typename Node, typename Index = std::int64_t>
class AlongColumn {
 public:
  KNOTWORK_INLINE AlongColumn(const AlongProblem& problem, const AlongProblem::Offsets& column)
      : AlongColumn(problem, column, problem.nodes, column.of[AlongProblem::kNodes],
                    problem.strides[AlongProblem::kNodes]) {}

  /// For a copy of the nodes, which start at `nodes[first]`.
  KNOTWORK_INLINE AlongColumn(const AlongProblem& problem, const AlongProblem::Offsets& /*column*/,
                              const void* nodes, Index first, Index stride)
      : problem_(&problem),
        nodes_(nodes),
        first_(first),
        stride_(stride),
        high_(problem.node_count - 1) {
    if constexpr (std::is_void_v<Node>) {
      if (!problem.node_dtype.is_inexact() && !problem.log) epoch_ = node(0);
    }
    if (std::isnan(node(low_)) || std::isnan(node(high_))) trim();
    if (node(high_) < node(low_)) direction_ = -1;
    span_ = int(std::bit_floor(unsigned(high_ - low_)));
  }

  using Real = std::conditional_t<std::is_void_v<Node>, double, Node>;

  /// The first and last nodes that are not NaN.
  KNOTWORK_INLINE int low() const { return low_; }
  KNOTWORK_INLINE int high() const { return high_; }
  KNOTWORK_INLINE Real direction() const { return direction_; }

  /// Nodes and targets are negated in a column that descends.
  KNOTWORK_INLINE Real node(int i) const {
    if constexpr (std::is_void_v<Node>) {
      return direction_ * load_since(epoch_, nodes_, problem_->node_dtype, first_ + i * stride_);
    } else {
      return direction_ * static_cast<const Node*>(nodes_)[first_ + i * stride_];
    }
  }
  KNOTWORK_INLINE double target(const AlongProblem::Offsets& column, std::int64_t j) const {
    const double x = load_since(epoch_, problem_->targets, problem_->target_dtype,
                                problem_->offset(column, AlongProblem::kTargets, j));
    return direction_ < 0 ? -x : x;
  }

  template <typename T>
  KNOTWORK_INLINE T value_at(double x, const T* values, Index stride) const {
    const double first = node(low_), last = node(high_);
    if (!(x > first && x < last)) {
      if (std::isnan(x) || std::isnan(first)) return T(problem_->nan);
      const bool rises = x > first, is_above = rises == (direction_ > 0);
      const double end = rises ? last : first;
      const bool is_outside = is_past(end, std::fabs(x - end));
      const Outside rule = is_outside ? problem_->outside[is_above] : Outside::kClamp;
      if (rule == Outside::kFill) return T(problem_->fill[is_above]);
      if (rule == Outside::kClamp || low_ == high_) return values[(rises ? high_ : low_) * stride];
    }
    const int cell = cell_of(comparable(x));
    const double start = node(cell), t = (x - start) / (node(cell + 1) - start),
                 weights[] = {1 - t, t};
    return T(
        detail::weighted_sum(weights, [&](int j) { return double(values[(cell + j) * stride]); }));
  }

  /// Checks every `step`-th node in [begin, end), with no branch. Node 0 needs no check of its own.
  KNOTWORK_INLINE bool has_disorder(int begin, int end, int step) const {
    int wrong = std::isinf(node(low_)) || std::isinf(node(high_));
    for (int i = begin; i < end; i += step) {
      const Real x = node(i), before = node(i - 1);
      const bool follows = (i > low_) & (i <= high_);
      wrong |= (follows & !(x > before)) | (!follows & (i != low_) & !std::isnan(x));
    }
    return wrong;
  }

 protected:
  /// After its first probe, the search has a power of two left, which takes fewest instructions.
  template <typename Key>
  KNOTWORK_INLINE int cell_of(Key key) const {
    int cell = node(high_ - span_) <= key ? high_ - span_ : low_;
    for (int step = span_ / 2; step > 0; step >>= 1) cell += node(cell + step) <= key ? step : 0;
    return cell;
  }

  /// A number that compares with nodes as `x` does. A GPU would be slow to widen each of them.
  KNOTWORK_INLINE static auto comparable(double x) {
#ifdef __CUDA_ARCH__
    return std::is_same_v<Real, float> ? Real(__double2float_rd(x)) : Real(x);
#else
    return x;
#endif
  }

  /// Leaves out NaN at the ends. A column of nothing else keeps one.
  KNOTWORK_INLINE void trim() {
    int valid = std::isnan(node(high_)) ? low_ : high_;
    while (valid < high_ && std::isnan(node(valid))) ++valid;
    high_ = detail::bisect(valid, high_, [&](int i) { return !std::isnan(node(i)); });
    low_ = detail::bisect(0, valid, [&](int i) { return std::isnan(node(i - 1)); });
  }

  /// Whether a target this far past an end is outside. Ends are widened by one ulp of their dtype.
  KNOTWORK_INLINE bool is_past(double end, double gap) const {
    // No dtype has so large an ulp, which is slow to work out.
    if (gap > std::fabs(end) / 64) return true;
    return gap > 0 && gap > ulp(end, problem_->node_dtype);
  }

  const AlongProblem* problem_;
  const void* nodes_;
  Index first_, stride_;
  int low_ = 0, high_ = 0, span_ = 0;
  double epoch_ = 0;
  Real direction_ = 1;
};

}  // namespace knotwork
