#include "api/splines/ppoly_data.h"

#include <climits>

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/sample/splat.h"
#include "core/views.h"

namespace knotwork::detail {

namespace {

/// One cell's coefficients are adjacent, so that a point reads few cache lines.
MutableArrayView allocate_by_cell(Storage& storage, Dims shape, DType dtype, int rank) {
  std::rotate(shape.begin(), shape.begin() + rank, shape.begin() + std::ptrdiff_t{2} * rank);
  return rotate_axes(storage.allocate(shape, dtype), 0, rank, 2 * rank);
}

void check_arrays(std::string_view call, const ArrayView& c, const std::vector<ArrayView>& x) {
  if (x.empty() || x.size() > kMaxGridRank) {
    fail(call, "x must have 1 to ", kMaxGridRank, " axes, but has ", x.size());
  }
  const int rank = static_cast<int>(x.size());
  check_number(call, "c", c.dtype);
  if (c.rank() < 2 * rank) {
    fail(call, "c must have at least ", 2 * rank, " dimensions, but has shape ", c.shape);
  }
  for (int a = 0; a < rank; ++a) {
    check_axis(call, "x", x[a], c.device);
    const std::int64_t count = x[a].shape[0];
    if (count < 2 || count > INT_MAX) {
      fail(call, "axis ", a, " must have 2 to ", INT_MAX, " breakpoints, but has ", count);
    }
    if (c.shape[a] == 0 || c.shape[a] > INT_MAX / 2) {
      fail(call, "c must have a sensible, nonzero number of powers, but has shape ", c.shape);
    }
    if (c.shape[rank + a] != count - 1) {
      fail(call, "axis ", a, " has ", count - 1, " intervals, but c of shape ", c.shape, " has ",
           c.shape[rank + a]);
    }
  }
}

SampleAxis sample_axis(const PPolyData& pieces, Extrapolate extrapolate, int a, int order) {
  const ArrayView& c = pieces.coefficients;
  SampleAxis axis{};
  axis.grid.nodes = static_cast<const double*>(pieces.breakpoints[a].data);
  axis.grid.cells = static_cast<int>(c.shape[pieces.rank() + a]);
  axis.grid.outside = extrapolate == Extrapolate::kNaN ? Outside::kFill : Outside::kExtend;
  axis.periodic = extrapolate == Extrapolate::kPeriodic;
  axis.cell_stride = c.strides[pieces.rank() + a];
  axis.tap_stride = c.strides[a];
  axis.order = std::min(order, static_cast<int>(c.shape[a]));
  axis.taps = static_cast<int>(c.shape[a]) - axis.order;
  return axis;
}

void run_sample(const PPolyData& pieces, Extrapolate extrapolate, const SampleRequest& request,
                const Orders& nu, const Context& context) {
  Executor executor(pieces.call, pieces.device(), context);
  executor.use(pieces.storage);
  SampleProblem problem;
  problem.basis = Basis::kPower;
  problem.rank = pieces.rank();
  problem.fill = NAN;
  for (int a = 0; a < problem.rank; ++a)
    problem.axes[a] = sample_axis(pieces, extrapolate, a, nu[a]);
  sample(executor, problem, request);
}

}  // namespace

ArrayView store_breakpoints(const Executor& executor, Storage& storage, const ArrayView& given,
                            bool may_borrow) {
  if (may_borrow && given.dtype == kFloat64 && is_dense(given) &&
      given.device == executor.device()) {
    return given;
  }
  const MutableArrayView own = storage.allocate(given.shape, kFloat64);
  copy(given, own, executor.context());
  return own;
}

BlankPPoly::BlankPPoly(Executor& executor, const Dims& shape, DType dtype,
                       const std::vector<ArrayView>& breakpoints)
    : pieces(
          std::make_shared<PPolyData>(PPolyData{executor.call(), executor.new_storage(), {}, {}})) {
  for (const ArrayView& x : breakpoints) {
    pieces->breakpoints.push_back(store_breakpoints(executor, *pieces->storage, x));
  }
  coefficients = allocate_by_cell(*pieces->storage, shape, dtype, pieces->rank());
  pieces->coefficients = coefficients;
}

void check_breakpoints(std::string_view call, std::string_view what, const std::vector<double>& x,
                       Order order) {
  const bool descends = order == Order::kEither && x.back() < x.front();
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!std::isfinite(x[i])) fail(call, what, " must be finite, but element ", i, " is ", x[i]);
    if (i > 0 && (descends ? x[i] > x[i - 1] : x[i] < x[i - 1])) {
      fail(call, what,
           order == Order::kEither ? " must be increasing or decreasing" : " must be increasing",
           ", but element ", i, " is ", x[i], " after ", x[i - 1]);
    }
  }
}

SharedPPolyData make_ppoly_data(std::string_view call, const ArrayView& coefficients,
                                const std::vector<ArrayView>& breakpoints, Order order,
                                const PPolyOptions& options, const Context& context) {
  Executor executor(call, coefficients.device, context);
  check_arrays(call, coefficients, breakpoints);
  for (std::size_t a = 0; options.check && a < breakpoints.size(); ++a) {
    check_breakpoints(call, breakpoints.size() == 1 ? "x" : join("x[", a, "]"),
                      to_vector(breakpoints[a], context), order);
  }
  auto pieces =
      std::make_shared<PPolyData>(PPolyData{call, executor.new_storage(), coefficients, {}});
  Storage& storage = *pieces->storage;
  if (!options.copy) storage.borrow(options.owner);
  for (const ArrayView& x : breakpoints) {
    pieces->breakpoints.push_back(store_breakpoints(executor, storage, x, !options.copy));
  }
  if (const DType dtype = widened(coefficients.dtype);
      options.copy || coefficients.dtype != dtype) {
    const MutableArrayView own =
        allocate_by_cell(storage, coefficients.shape, dtype, pieces->rank());
    copy(coefficients, own, context);
    pieces->coefficients = own;
  }
  return pieces;
}

SharedPPolyData copy_ppoly_data(const PPolyData& pieces, Device device, const Context& context) {
  Executor source(pieces.call, pieces.device(), context), executor(pieces.call, device, context);
  source.use(pieces.storage);
  const BlankPPoly result(executor, pieces.coefficients.shape, pieces.coefficients.dtype,
                          pieces.breakpoints);
  copy(pieces.coefficients, result.coefficients, context);
  return result.pieces;
}

void evaluate(const PPolyData& pieces, Extrapolate extrapolate, const Query& query,
              const Orders& nu, int leading, const MutableArrayView& out, const Context& context,
              InvalidPoints invalid_points) {
  check_orders(pieces.call, nu, pieces.rank());
  const bool moves = context.strategy == "reference" && pieces.device().is_cuda();
  const SharedPPolyData twin = moves ? copy_ppoly_data(pieces, Device::cpu(), context) : nullptr;
  const PPolyData& source = twin ? *twin : pieces;
  const SampleRequest request{query,
                              source.coefficients,
                              trailing_axes(source.coefficients, 2 * source.rank()),
                              leading,
                              out,
                              nullptr,
                              0,
                              invalid_points};
  check_outputs(pieces.call, request, pieces.device());
  run_sample(source, extrapolate, request, nu, context);
}

void evaluate_transposed(const PPolyData& pieces, Extrapolate extrapolate, const Query& query,
                         const Orders& nu, int leading, const ArrayView& cotangent,
                         const MutableArrayView& out, const Context& context) {
  const int rank = pieces.rank();
  check_orders(pieces.call, nu, rank);
  const ArrayView given = by_point(pieces.call, cotangent, query, leading, pieces.device());
  check_output(pieces.call, "out", out,
               concat(pieces.coefficients.shape.slice(0, 2 * rank),
                      trailing_axes(given, query.shape().size()).shape),
               widened(given.dtype), pieces.device());
  std::vector<SampleAxis> axes(rank);
  std::int64_t powers = 0;
  for (int a = 0; a < rank; ++a) {
    axes[a] = sample_axis(pieces, extrapolate, a, nu[a]);
    powers += axes[a].taps;
    if (powers > kMaxWeights || out.shape[a] * out.shape[rank + a] > INT_MAX) {
      fail(pieces.call, "a gradient in c takes at most ", kMaxWeights, " powers over all axes and ",
           INT_MAX, " coefficients along one, but c has shape ", out.shape);
    }
  }
  Executor executor(pieces.call, pieces.device(), context);
  executor.use(pieces.storage);
  fill_with_zeros(executor, out);
  if (std::ranges::any_of(axes, [](const SampleAxis& axis) { return axis.taps == 0; })) return;

  const Scratch sums = splat_points(executor, Basis::kPower, axes, query, given);
  MutableArrayView found = sums.view, surviving = out;
  for (int a = 0; a < rank; ++a) {
    // The axes before this one have their powers in front already, and then their pieces.
    found = rotate_axes(split_axis(found, 2 * a, axes[a].taps), a, 2 * a + 1, 2 * a + 2);
    surviving = narrow(surviving, a, 0, axes[a].taps);
  }
  copy(executor, found, surviving);
}

PieceLines lines_along(int axis, int rank, const ArrayView& input, const MutableArrayView& output,
                       const ArrayView& breakpoints) {
  const auto split = [&]<typename Real, typename View>(Type<Real>, View& view) {
    const PieceArray<Real> array{static_cast<Real*>(view.data), view.strides[axis],
                                 view.strides[rank + axis], static_cast<int>(view.shape[axis])};
    view = select(select(view, rank + axis, 0), axis, 0);
    return array;
  };
  ArrayView from = as_reals(input);
  MutableArrayView to = as_reals(output);
  const auto read = split(Type<const double>{}, from);
  const auto written = output.rank() == input.rank()
                           ? split(Type<double>{}, to)
                           : PieceArray<double>{static_cast<double*>(to.data), 0, 0, 1};
  return {
      read,
      written,
      LoopNest<2>(from.shape, from.strides, to.strides),
      {static_cast<const double*>(breakpoints.data), static_cast<int>(breakpoints.shape[0] - 1)}};
}

}  // namespace knotwork::detail
