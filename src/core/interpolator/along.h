#pragma once

#include "core/dispatch.h"
#include "core/interpolator/table_routines.h"

namespace knotwork {

/// Linear interpolation along many columns, each with its own nodes and targets.
struct AlongProblem {
  enum Task : std::uint8_t {
    kInterpolate,
    /// Writes a bool for each node: whether it is out of order, infinite, or NaN among numbers.
    kFlagDisorder,
    /// Writes a bool for each target.
    kFlagOutside,
  };
  /// The arrays, in the order of `columns` and `strides`.
  enum Array : std::uint8_t { kTargets, kNodes, kValues, kOut };

  Task task;
  const void *targets, *nodes, *values;
  void* out;
  /// The values are float32 or float64, and so are their results.
  DType target_dtype, node_dtype, value_dtype;
  LoopNest<4> columns;
  /// Each array's stride along a column.
  std::int64_t strides[4];
  int node_count;
  /// The number of results in a column.
  std::int64_t length;
  Outside outside;
  /// What a target outside gives, and what a NaN one does (see `SampleArrays::nan`).
  double fill, nan;
};

/// One column. `Node` is float, double, or void for any dtype.
template <typename Node>
class AlongColumn {
 public:
  AlongColumn() = default;
  KNOTWORK_INLINE AlongColumn(const AlongProblem& problem, std::int64_t column)
      : problem_(&problem),
        offsets_(problem.columns.offsets(column)),
        high_(problem.node_count - 1) {
    if constexpr (std::is_void_v<Node>) {
      if (!problem.node_dtype.is_inexact()) epoch_ = node(0);
    }
    if (std::isnan(node(low_)) || std::isnan(node(high_))) trim();
    if (node(high_) < node(low_)) direction_ = -1;
  }

  template <typename T>
  KNOTWORK_INLINE void interpolate(std::int64_t j) const {
    static_cast<T*>(problem_->out)[offset(AlongProblem::kOut, j)] = T(value_at<T>(target(j)));
  }

  KNOTWORK_INLINE void flag(std::int64_t j) const {
    static_cast<bool*>(problem_->out)[offset(AlongProblem::kOut, j)] =
        problem_->task == AlongProblem::kFlagOutside ? is_outside(target(j))
                                                     : is_disordered(int(j));
  }

 private:
  KNOTWORK_INLINE std::int64_t offset(AlongProblem::Array array, std::int64_t i) const {
    return offsets_.of[array] + i * problem_->strides[array];
  }

  /// Nodes and targets are negated in a column that descends.
  KNOTWORK_INLINE double node(int i) const {
    const std::int64_t at = offset(AlongProblem::kNodes, i);
    if constexpr (std::is_void_v<Node>) {
      return direction_ * load_since(epoch_, problem_->nodes, problem_->node_dtype, at);
    } else {
      return direction_ * static_cast<const Node*>(problem_->nodes)[at];
    }
  }
  KNOTWORK_INLINE double target(std::int64_t j) const {
    return direction_ * load_since(epoch_, problem_->targets, problem_->target_dtype,
                                   offset(AlongProblem::kTargets, j));
  }

  /// Leaves out NaN at the ends. A column of nothing else keeps one.
  KNOTWORK_HOST_DEVICE void trim() {
    int valid = std::isnan(node(high_)) ? low_ : high_;
    while (valid < high_ && std::isnan(node(valid))) ++valid;
    high_ = detail::bisect(valid, high_, [&](int i) { return !std::isnan(node(i)); });
    low_ = detail::bisect(0, valid, [&](int i) { return std::isnan(node(i - 1)); });
  }

  KNOTWORK_INLINE bool is_disordered(int i) const {
    const double x = node(i);
    if (i < low_ || i > high_) return !std::isnan(x);
    return std::isinf(x) || (i > low_ && !(x > node(i - 1)));
  }

  /// Each end is widened by one ulp of the nodes' own dtype.
  KNOTWORK_INLINE bool is_outside(double x) const {
    const double first = node(low_), last = node(high_);
    return (x < first && x < first - ulp(first, problem_->node_dtype)) ||
           (x > last && x > last + ulp(last, problem_->node_dtype));
  }

  template <typename T>
  KNOTWORK_INLINE double value_at(double x) const {
    const auto value = [&](int i) -> double {
      return static_cast<const T*>(problem_->values)[offset(AlongProblem::kValues, i)];
    };
    if (!(x > node(low_) && x < node(high_))) {
      if (std::isnan(x) || std::isnan(node(low_))) return problem_->nan;
      const Outside rule = is_outside(x) ? problem_->outside : Outside::kClamp;
      if (rule == Outside::kFill) return problem_->fill;
      if (rule == Outside::kClamp || low_ == high_) return value(x > node(low_) ? high_ : low_);
    }
    const int cell = detail::bisect(low_, high_ - 1, [&](int i) { return node(i) <= x; });
    const double t = (x - node(cell)) / (node(cell + 1) - node(cell)), weights[] = {1 - t, t};
    return detail::weighted_sum(weights, [&](int j) { return value(cell + j); });
  }

  const AlongProblem* problem_;
  LoopNest<4>::Offsets offsets_;
  int low_ = 0, high_ = 0;
  double epoch_ = 0, direction_ = 1;
};

/// Result `j` of a column: a `T`, or a flag if that is bool.
template <typename T, typename Node>
KNOTWORK_INLINE void write_result(const AlongColumn<Node>& column, std::int64_t j) {
  if constexpr (std::is_same_v<T, bool>) {
    column.flag(j);
  } else {
    column.template interpolate<T>(j);
  }
}

/// Calls `visit(Type<T>, Type<Node>)`, with the arguments of `write_result`.
template <typename Visit>
void dispatch_along(const AlongProblem& problem, Visit visit) {
  const auto with_nodes = [&](auto result) {
    if (problem.node_dtype != kFloat32 && problem.node_dtype != kFloat64) {
      return visit(result, Type<void>{});
    }
    dispatch_float(problem.node_dtype, [&](auto node) { visit(result, node); });
  };
  problem.task == AlongProblem::kInterpolate ? dispatch_float(problem.value_dtype, with_nodes)
                                             : with_nodes(Type<bool>{});
}

}  // namespace knotwork
