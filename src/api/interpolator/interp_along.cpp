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

/// The columns of `x` on the device of a call, with what searches of them need. All arrays have the
/// same rank.
class ColumnSearch {
 public:
  ColumnSearch(const Executor& executor, const ArrayView& nodes, int axis,
               const AlongOptions& options)
      : executor_(executor), nodes_(nodes), axis_(axis), options_(options) {}

  /// A crossing is found by a scan, unless there are so many that bisection pays for its table.
  void prepare_for(std::int64_t targets) {
    constexpr std::int64_t kMostScans = 16, kLongestScan = 256;
    if (!options_.crossing || targets <= kMostScans || nodes_.shape[axis_] <= kLongestScan) return;
    const Scratch table = executor_.scratch(concat(nodes_.shape, {2}), kInt32);
    AlongProblem problem =
        describe(AlongProblem::kFindExtremes, nodes_, nodes_, select(table.view, nodes_.rank(), 0));
    problem.length = 1;
    executor_.run(problem);
    extremes_ = table;
  }

  AlongProblem describe(AlongProblem::Task task, const ArrayView& targets, const ArrayView& values,
                        const MutableArrayView& out) const {
    Dims others = out.shape;
    others[axis_] = 1;
    const auto across = [&](const ArrayView& array) { return broadcast(array, others).strides; };
    const ArrayView extremes =
        extremes_ ? ArrayView(select(extremes_->view, nodes_.rank(), 0)) : nodes_;
    return {.task = task,
            .targets = targets.data,
            .nodes = nodes_.data,
            .values = values.data,
            .out = out.data,
            .target_dtype = targets.dtype,
            .node_dtype = nodes_.dtype,
            .value_dtype = values.dtype,
            .columns = LoopNest<5>(others, across(targets), across(nodes_), across(values),
                                   out.strides, across(extremes)),
            .strides = {targets.strides[axis_], nodes_.strides[axis_], values.strides[axis_],
                        out.strides[axis_], extremes.strides[axis_]},
            .node_count = static_cast<int>(nodes_.shape[axis_]),
            .length = out.shape[axis_],
            .method = options_.method,
            .log = options_.log,
            .crossing = options_.crossing,
            .outside = {options_.outside, options_.outside_above.value_or(options_.outside)},
            .extremes = extremes_ ? static_cast<const int*>(extremes.data) : nullptr};
  }

  /// The first element of `shape` that the task flags, with its value in `flagged`. Waits for the
  /// GPU.
  std::optional<Outlier> find_flag(AlongProblem::Task task, const ArrayView& flagged,
                                   const Dims& shape) const {
    const Scratch flags = executor_.scratch(shape, kBool);
    if (flags.view.size() == 0) return std::nullopt;
    executor_.run(describe(task, flagged, nodes_, flags.view));
    auto outlier = find_outside(flags.view, 0, 0, false, executor_.context());
    if (!outlier) return outlier;
    ArrayView element = broadcast(flagged, shape);
    for (const std::int64_t index : outlier->index) element = select(element, 0, index);
    outlier->value = to_vector(element, executor_.context())[0];
    return outlier;
  }

  void check_inside(const ArrayView& targets, const Dims& shape) const {
    if (const auto outlier = find_flag(AlongProblem::kFlagOutside, targets, shape)) {
      fail(kInterpAlong, "the target at index ", outlier->index, " is ", outlier->value,
           ", which is outside its column along axis ", axis_);
    }
  }

 private:
  const Executor& executor_;
  ArrayView nodes_;
  int axis_;
  const AlongOptions& options_;
  std::optional<Scratch> extremes_;
};

/// Checks that the columns of `x` are in order. A kernel only says whether they are, which is much
/// faster than finding out where they are not.
class OrderCheck {
 public:
  OrderCheck(const Columns& columns, const ArrayView& x, const AlongOptions& options,
             const Context& context)
      : options_(options),
        executor_(kInterpAlong, x.device, context),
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
    AlongProblem problem = search().describe(AlongProblem::kFindDisorder, nodes_, nodes_, none);
    problem.disorder = flag();
    if (nodes_.size() > 0) executor_.run(problem);
  }

  /// Throws if the flag is set. Waits for the GPU.
  void conclude() const {
    bool is_set = false;
    copy(flag_.view, {&is_set, kBool, {}, {}, Device::cpu()}, executor_.context());
    const auto outlier = is_set
                             ? search().find_flag(AlongProblem::kFlagDisorder, nodes_, nodes_.shape)
                             : std::nullopt;
    if (!outlier) return;
    fail(kInterpAlong, "x must be finite", options_.log ? ", positive for log," : "",
         options_.crossing ? "" : " and strictly monotone", " along axis ", axis_,
         ", with NaN only at the ends, but has ", outlier->value, " at index ",
         given_rank_ == 1 ? Dims{outlier->index[axis_]}
                          : outlier->index.slice(nodes_.rank() - given_rank_, nodes_.rank()));
  }

 private:
  ColumnSearch search() const { return {executor_, nodes_, axis_, options_}; }

  const AlongOptions& options_;
  Executor executor_;
  ArrayView nodes_;
  int axis_, given_rank_;
  Scratch flag_;
};

bool either_end_is(Outside rule, const AlongOptions& options) {
  return options.outside == rule || options.outside_above == rule;
}

void check_along_options(const AlongOptions& options, const ArrayView& x_new,
                         const Context& context) {
  const bool is_pchip = options.method == Method::kPchip;
  if (options.method > Method::kLinear && !is_pchip)
    fail(kInterpAlong, "method must be nearest, linear or pchip");
  if (options.crossing && (is_pchip || either_end_is(Outside::kLinear, options) ||
                           either_end_is(Outside::kExtend, options))) {
    fail(kInterpAlong, "with crossing, x may turn, so pchip and extrapolation have no meaning");
  }
  if (!options.log || !options.check) return;
  if (const auto outlier = find_outside(x_new, std::numeric_limits<double>::denorm_min(), INFINITY,
                                        false, context)) {
    fail(kInterpAlong, "x_new must be positive for log, but has ", outlier->value, " at index ",
         outlier->index, ", with the columns along axis ", options.axis);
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
  check_along_options(options, x_new, context);
  if (out.size() == 0) return;
  const Columns columns(x_new.shape, x.shape, x.shape, options.axis);
  const Input targets = executor.input(columns.aligned(x_new), x_new.dtype),
              nodes = executor.input(columns.aligned(x), x.dtype);
  if (options.check) {
    const OrderCheck order(columns, x, options, context);
    order.run();
    order.conclude();
  }
  ColumnSearch search(executor, nodes.view, columns.axis(), options);
  search.prepare_for(columns.shape()[columns.axis()]);
  if (either_end_is(Outside::kError, options)) search.check_inside(targets.view, columns.shape());
  const MutableArrayView full = x_new.rank() == 0 ? with_unit_axis(out, columns.axis()) : out;
  const Staging staging(executor, full, kInt32, !may_overlap(out, x_new) && !may_overlap(out, x));
  executor.run(search.describe(AlongProblem::kLocate, targets.view, nodes.view, staging.view()));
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
  check_along_options(options, x_new, context);
  if (options.method == Method::kPchip && dtype.is_complex())
    fail<DTypeError>(kInterpAlong, "pchip needs real values, but they have dtype ", values.dtype);
  const std::complex<double> fills[] = {options.fill, options.fill_above.value_or(options.fill)};
  if ((fills[0].imag() != 0 || fills[1].imag() != 0) && !dtype.is_complex()) {
    fail<DTypeError>(kInterpAlong, "fill must be a real number, since the values have dtype ",
                     values.dtype);
  }
  const Columns columns(x_new.shape, x.shape, values.shape, options.axis);
  const int axis = columns.axis();
  // Where each column has nodes of its own, they are checked as they are read.
  std::optional<OrderCheck> order;
  if (options.check) order.emplace(columns, x, options, context);
  const bool checks_as_it_goes =
      out.size() > 0 && x.device == out.device && !either_end_is(Outside::kError, options) &&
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
  ColumnSearch search(executor, nodes.view, axis, options);
  search.prepare_for(columns.shape()[axis]);
  if (either_end_is(Outside::kError, options)) search.check_inside(targets.view, columns.shape());
  const MutableArrayView full = x_new.rank() == 0 ? with_unit_axis(out, axis) : out;
  const Staging staging(
      executor, full, dtype,
      !may_overlap(out, x_new) && !may_overlap(out, x) && !may_overlap(out, values));
  for (int part = 0; part < (dtype.is_complex() ? 2 : 1); ++part) {
    AlongProblem problem =
        search.describe(AlongProblem::kInterpolate, targets.view, complex_part(table.view, part),
                        complex_part(staging.view(), part));
    for (const int end : {0, 1})
      problem.fill[end] = part == 0 ? fills[end].real() : fills[end].imag();
    problem.nan = part == 0 ? NAN : 0;
    problem.disorder = order && part == 0 ? order->flag() : nullptr;
    executor.run(problem);
  }
  if (order) order->conclude();
  staging.deliver();
}

}  // namespace knotwork
