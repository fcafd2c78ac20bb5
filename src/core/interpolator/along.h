#pragma once

#include <bit>

#include "core/dispatch.h"
#include "core/interpolator/table_routines.h"

namespace knotwork {

/// Linear interpolation along many columns, each with its own nodes and targets.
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
  };
  /// The arrays, in the order of `columns` and `strides`.
  enum Array : std::uint8_t { kTargets, kNodes, kValues, kOut };
  using Offsets = LoopNest<4>::Offsets;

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
  /// If not null, this is set if any node is out of order. `kFindDisorder` does nothing else.
  bool* disorder = nullptr;

  KNOTWORK_INLINE std::int64_t offset(const Offsets& column, Array array, std::int64_t i) const {
    return column.of[array] + i * strides[array];
  }
};

/// The nodes of one column. `Node` is float, double, or void for any dtype.
template <typename Node, typename Index = std::int64_t>
class AlongColumn {
 public:
  KNOTWORK_INLINE AlongColumn(const AlongProblem& problem, const AlongProblem::Offsets& column)
      : AlongColumn(problem, problem.nodes, column.of[AlongProblem::kNodes],
                    problem.strides[AlongProblem::kNodes]) {}

  /// For a copy of the nodes, which start at `nodes[first]`.
  KNOTWORK_INLINE AlongColumn(const AlongProblem& problem, const void* nodes, Index first,
                              Index stride)
      : problem_(&problem),
        nodes_(nodes),
        first_(first),
        stride_(stride),
        high_(problem.node_count - 1) {
    if constexpr (std::is_void_v<Node>) {
      if (!problem.node_dtype.is_inexact()) epoch_ = node(0);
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
      const Outside rule = is_outside(x) ? problem_->outside : Outside::kClamp;
      if (rule == Outside::kFill) return T(problem_->fill);
      if (rule == Outside::kClamp || low_ == high_)
        return values[(x > first ? high_ : low_) * stride];
    }
    const int cell = cell_of(comparable(x));
    const double start = node(cell), t = (x - start) / (node(cell + 1) - start),
                 weights[] = {1 - t, t};
    return T(
        detail::weighted_sum(weights, [&](int j) { return double(values[(cell + j) * stride]); }));
  }

  /// Writes result `j` from the problem's own arrays: a `T`, which may be a flag or a cell.
  template <typename T>
  KNOTWORK_INLINE void write(const AlongProblem::Offsets& column, std::int64_t j) const {
    T& out = static_cast<T*>(problem_->out)[problem_->offset(column, AlongProblem::kOut, j)];
    if constexpr (std::is_same_v<T, bool>) {
      out = problem_->task == AlongProblem::kFlagOutside ? is_outside(target(column, j))
                                                         : is_disordered(int(j));
    } else if constexpr (std::is_same_v<T, int>) {
      out = locate(target(column, j));
    } else {
      out = value_at(target(column, j),
                     static_cast<const T*>(problem_->values) + column.of[AlongProblem::kValues],
                     problem_->strides[AlongProblem::kValues]);
    }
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

 private:
  KNOTWORK_INLINE int locate(double x) const {
    if (std::isnan(x) || std::isnan(node(low_))) return -1;
    const Outside rule = is_outside(x) ? problem_->outside : Outside::kExtend;
    if (rule == Outside::kFill) return -1;
    if (rule == Outside::kClamp || low_ == high_) return -2 - (x > node(low_) ? high_ : low_);
    return cell_of(comparable(x));
  }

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

  KNOTWORK_INLINE bool is_disordered(int i) const {
    const double x = node(i);
    if (i < low_ || i > high_) return !std::isnan(x);
    return std::isinf(x) || (i > low_ && !(x > node(i - 1)));
  }

  /// Each end is widened by one ulp of the nodes' own dtype.
  KNOTWORK_INLINE bool is_outside(double x) const {
    const double end = node(x < node(low_) ? low_ : high_);
    const double gap = x < node(low_) ? end - x : x - end;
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

/// Calls `visit(Type<T>, Type<Node>)`, with the template arguments of `AlongColumn::write`.
template <typename Visit>
void dispatch_along(const AlongProblem& problem, Visit visit) {
  const auto with_nodes = [&](auto result) {
    if (problem.node_dtype != kFloat32 && problem.node_dtype != kFloat64) {
      return visit(result, Type<void>{});
    }
    dispatch_float(problem.node_dtype, [&](auto node) { visit(result, node); });
  };
  if (problem.task == AlongProblem::kLocate) return with_nodes(Type<int>{});
  problem.task == AlongProblem::kInterpolate ? dispatch_float(problem.value_dtype, with_nodes)
                                             : with_nodes(Type<bool>{});
}

}  // namespace knotwork
