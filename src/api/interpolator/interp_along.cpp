#include "knotwork/interp_along.h"

#include <climits>

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/interpolator/along.h"
#include "core/views.h"

namespace knotwork {

namespace {

constexpr std::string_view kInterpAlong = "interp_along";

/// How the arrays of one call line up.
class Columns {
 public:
  Columns(const Dims& x_new, const Dims& x, const Dims& values, int axis)
      : rank_(std::max({x_new.size(), x.size(), values.size(), 1})),
        axis_(checked_axis(kInterpAlong, axis, rank_)) {
    if (x.empty() || values.empty()) fail(kInterpAlong, "x and values must have at least one axis");
    const Dims shapes[] = {aligned(x_new, "x_new"), aligned(x, "x"), aligned(values, "values")};
    if (shapes[1][axis_] != shapes[2][axis_] || shapes[1][axis_] < 1 ||
        shapes[1][axis_] > INT_MAX) {
      fail(kInterpAlong, "x and values must have the same length along axis ", axis_,
           ", from 1 to 2^31 - 1, but have shapes ", x, " and ", values);
    }
    for (Dims others : shapes) {
      others[axis_] = 1;
      const auto both = broadcast_shape(shape_, others);
      if (!both)
        fail(kInterpAlong, "all but axis ", axis_, " must broadcast, but the shapes are ", x_new,
             ", ", x, " and ", values);
      shape_ = *both;
    }
    shape_[axis_] = shapes[0][axis_];
  }

  int axis() const { return axis_; }
  /// The shape of the results, with the axis kept.
  const Dims& shape() const { return shape_; }

  /// The array with the full number of axes.
  ArrayView aligned(const ArrayView& array) const {
    if (array.rank() != 1) return broadcast(array, aligned(array.shape, ""));
    return rotate_axes(broadcast(array, concat(Dims::filled(rank_ - 1, 1), array.shape)), axis_,
                       rank_ - 1, rank_);
  }

 private:
  Dims aligned(const Dims& shape, const char* what) const {
    Dims result = concat(Dims::filled(rank_ - shape.size(), 1), shape);
    if (shape.size() == 1) std::swap(result[axis_], result[rank_ - 1]);
    if (shape.size() > 1 && axis_ < rank_ - shape.size()) {
      fail(kInterpAlong, what, " has shape ", shape, ", and so lacks axis ", axis_, " of ", rank_);
    }
    return result;
  }

  int rank_, axis_;
  Dims shape_;
};

/// All arrays have the same rank.
AlongProblem describe(AlongProblem::Task task, const ArrayView& targets, const ArrayView& nodes,
                      const ArrayView& values, const MutableArrayView& out, int axis) {
  Dims others = out.shape;
  others[axis] = 1;
  const auto across = [&](const ArrayView& array) { return broadcast(array, others).strides; };
  return {task,
          targets.data,
          nodes.data,
          values.data,
          out.data,
          targets.dtype,
          nodes.dtype,
          values.dtype,
          LoopNest<4>(others, across(targets), across(nodes), across(values), out.strides),
          {targets.strides[axis], nodes.strides[axis], values.strides[axis], out.strides[axis]},
          static_cast<int>(nodes.shape[axis]),
          out.shape[axis],
          Outside::kFill,
          0,
          0};
}

/// The first element of `shape` that the task flags, with its value in `flagged`. Waits for the
/// GPU.
std::optional<Outlier> find_flag(AlongProblem::Task task, const ArrayView& flagged,
                                 const ArrayView& nodes, const Dims& shape, int axis,
                                 const Context& context) {
  const Executor executor(kInterpAlong, nodes.device, context);
  const Scratch flags = executor.scratch(shape, kBool);
  if (flags.view.size() == 0) return std::nullopt;
  executor.run(describe(task, flagged, nodes, nodes, flags.view, axis));
  auto outlier = find_outside(flags.view, 0, 0, false, context);
  if (!outlier) return outlier;
  ArrayView element = broadcast(flagged, shape);
  for (const std::int64_t index : outlier->index) element = select(element, 0, index);
  outlier->value = to_vector(element, context)[0];
  return outlier;
}

/// Checks that the columns of `x` are in order. A kernel only says whether they are, which is much
/// faster than finding out where they are not.
class OrderCheck {
 public:
  OrderCheck(const Columns& columns, const ArrayView& x, const Context& context)
      : executor_(kInterpAlong, x.device, context),
        nodes_(columns.aligned(x)),
        axis_(columns.axis()),
        given_rank_(x.rank()),
        flag_(executor_.scratch({}, kBool)) {
    fill_with_zeros(executor_, flag_.view);
  }

  /// For `AlongProblem::disorder`.
  bool* flag() const { return static_cast<bool*>(flag_.view.data); }

  /// Makes a pass of its own over the nodes.
  void run() const {
    const MutableArrayView none(nullptr, kBool, nodes_.shape, nodes_.strides, nodes_.device);
    AlongProblem problem =
        describe(AlongProblem::kFindDisorder, nodes_, nodes_, nodes_, none, axis_);
    problem.disorder = flag();
    if (nodes_.size() > 0) executor_.run(problem);
  }

  /// Throws if the flag is set. Waits for the GPU.
  void conclude() const {
    bool is_set = false;
    copy(flag_.view, {&is_set, kBool, {}, {}, Device::cpu()}, executor_.context());
    const auto outlier = is_set ? find_flag(AlongProblem::kFlagDisorder, nodes_, nodes_,
                                            nodes_.shape, axis_, executor_.context())
                                : std::nullopt;
    if (!outlier) return;
    fail(kInterpAlong, "x must be finite and strictly monotone along axis ", axis_,
         ", with NaN only at the ends, but has ", outlier->value, " at index ",
         given_rank_ == 1 ? Dims{outlier->index[axis_]}
                          : outlier->index.slice(nodes_.rank() - given_rank_, nodes_.rank()));
  }

 private:
  Executor executor_;
  ArrayView nodes_;
  int axis_, given_rank_;
  Scratch flag_;
};

void check_targets(const Columns& columns, const ArrayView& targets, const ArrayView& nodes,
                   const Context& context) {
  if (const auto outlier = find_flag(AlongProblem::kFlagOutside, targets, nodes, columns.shape(),
                                     columns.axis(), context)) {
    fail(kInterpAlong, "the target at index ", outlier->index, " is ", outlier->value,
         ", which is outside its column along axis ", columns.axis());
  }
}

void check_coordinates(const char* what, const ArrayView& array, Device device) {
  check_real(kInterpAlong, what, array.dtype);
  if (array.rank() > 1 || array.device.is_cuda())
    check_device(kInterpAlong, what, array.device, device);
}

}  // namespace

Dims interp_along_shape(const Dims& x_new, const Dims& x, const Dims& values, int axis) {
  const Columns columns(x_new, x, values, axis);
  Dims shape = columns.shape();
  if (x_new.empty()) shape.erase(columns.axis());
  return shape;
}

void locate_along(const ArrayView& x_new, const ArrayView& x, const MutableArrayView& out,
                  const AlongOptions& options, const Context& context) {
  const Executor executor(kInterpAlong, out.device, context);
  check_coordinates("x", x, executor.device());
  check_coordinates("x_new", x_new, executor.device());
  const Dims shape = interp_along_shape(x_new.shape, x.shape, x.shape, options.axis);
  if (out.dtype != kInt32)
    fail<DTypeError>(kInterpAlong, "out must hold int32, but has dtype ", out.dtype);
  check_output(kInterpAlong, "out", out, shape, kInt32, executor.device());
  if (out.size() == 0) return;
  const Columns columns(x_new.shape, x.shape, x.shape, options.axis);
  const Input targets = executor.input(columns.aligned(x_new), x_new.dtype),
              nodes = executor.input(columns.aligned(x), x.dtype);
  if (options.check) {
    const OrderCheck order(columns, x, context);
    order.run();
    order.conclude();
  }
  if (options.outside == Outside::kError) check_targets(columns, targets.view, nodes.view, context);
  const MutableArrayView full = x_new.rank() == 0 ? with_unit_axis(out, columns.axis()) : out;
  const Staging staging(executor, full, kInt32, !may_overlap(out, x_new) && !may_overlap(out, x));
  AlongProblem problem = describe(AlongProblem::kLocate, targets.view, nodes.view, nodes.view,
                                  staging.view(), columns.axis());
  problem.outside = options.outside;
  executor.run(problem);
  staging.deliver();
}

void interp_along(const ArrayView& x_new, const ArrayView& x, const ArrayView& values,
                  const MutableArrayView& out, const AlongOptions& options,
                  const Context& context) {
  const Executor executor(kInterpAlong, out.device, context);
  check_number(kInterpAlong, "values", values.dtype);
  if (values.rank() > 1 || values.device.is_cuda())
    check_device(kInterpAlong, "out", out.device, values.device);
  check_coordinates("x", x, executor.device());
  check_coordinates("x_new", x_new, executor.device());
  const DType dtype = working_dtype(values.dtype);
  check_output(kInterpAlong, "out", out,
               interp_along_shape(x_new.shape, x.shape, values.shape, options.axis), dtype,
               executor.device());
  if (options.fill.imag() != 0 && !dtype.is_complex()) {
    fail<DTypeError>(kInterpAlong, "fill must be a real number, since the values have dtype ",
                     values.dtype);
  }
  const Columns columns(x_new.shape, x.shape, values.shape, options.axis);
  const int axis = columns.axis();
  // Where each column has nodes of its own, they are checked as they are read.
  std::optional<OrderCheck> order;
  if (options.check) order.emplace(columns, x, context);
  const bool checks_as_it_goes =
      out.size() > 0 && x.device == out.device && options.outside != Outside::kError &&
      x.size() / columns.aligned(x).shape[axis] == out.size() / columns.shape()[axis];
  if (order && !checks_as_it_goes) {
    order->run();
    order->conclude();
    order.reset();
  }
  if (out.size() == 0) return;

  // Only beside integer nodes do integer targets keep more than float64 holds. Shared ones, such as
  // a list of levels, are few to convert.
  const bool converts = x.dtype.is_inexact() && x_new.dtype != kFloat32 && x_new.rank() <= 1;
  const Input targets = executor.input(columns.aligned(x_new), converts ? kFloat64 : x_new.dtype);
  const Input nodes = executor.input(columns.aligned(x), x.dtype),
              table = executor.input(columns.aligned(values), dtype);
  if (options.outside == Outside::kError) check_targets(columns, targets.view, nodes.view, context);
  const MutableArrayView full = x_new.rank() == 0 ? with_unit_axis(out, axis) : out;
  const Staging staging(
      executor, full, dtype,
      !may_overlap(out, x_new) && !may_overlap(out, x) && !may_overlap(out, values));
  for (int part = 0; part < (dtype.is_complex() ? 2 : 1); ++part) {
    AlongProblem problem =
        describe(AlongProblem::kInterpolate, targets.view, nodes.view,
                 complex_part(table.view, part), complex_part(staging.view(), part), axis);
    problem.outside = options.outside;
    problem.fill = part == 0 ? options.fill.real() : options.fill.imag();
    problem.nan = part == 0 ? NAN : 0;
    problem.disorder = order && part == 0 ? order->flag() : nullptr;
    executor.run(problem);
  }
  if (order) order->conclude();
  staging.deliver();
}

}  // namespace knotwork
