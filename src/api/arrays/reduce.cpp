#include "core/arrays/reduce.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "core/views.h"
#include "knotwork/routines.h"

namespace knotwork {

namespace {

using AxisSet = std::bitset<kMaxArrayRank + 1>;

std::string_view name_of(Reduction reduction) {
  constexpr std::string_view kNames[] = {"sum", "prod", "min", "max", "mean", "argmin", "argmax"};
  if (std::size_t(reduction) >= std::size(kNames)) fail("reduce", "there is no such reduction");
  return kNames[std::size_t(reduction)];
}

ReduceProblem::Monoid monoid_of(Reduction reduction) {
  switch (reduction) {
    case Reduction::kSum:
    case Reduction::kMean: return ReduceProblem::kSum;
    case Reduction::kProd: return ReduceProblem::kProduct;
    case Reduction::kMin:
    case Reduction::kMax: return ReduceProblem::kLargest;
    default: return ReduceProblem::kIndexOfLargest;
  }
}

bool is_arithmetic(Reduction reduction) { return monoid_of(reduction) <= ReduceProblem::kProduct; }

AxisSet chosen_axes(std::string_view call, const std::optional<Dims>& axes, int rank) {
  return axes ? listed_axes(call, *axes, rank) : AxisSet().set();
}

/// The working type that holds every value of a dtype. That of uint64 holds its bits.
DType value_dtype(DType dtype) {
  return dtype.is_complex() ? kComplex128 : working_dtype(dtype, dtype);
}

/// The loops over the kept axes, and those over the reduced ones, follow the memory order of `x`.
/// `strides` has the output's stride on each kept axis, and the index's on each reduced one.
ReduceProblem make_problem(ReduceProblem::Monoid monoid, const ArrayView& x, AxisSet reduced,
                           const Dims& strides, const MutableArrayView& out) {
  const Dims order = memory_order(x);
  const auto nest = [&](bool is_reduced) {
    Dims shape, input_strides, other_strides;
    for (const std::int64_t axis : order) {
      if (reduced[axis] != is_reduced) continue;
      shape.push_back(x.shape[int(axis)]);
      input_strides.push_back(x.strides[int(axis)]);
      other_strides.push_back(strides[int(axis)]);
    }
    return LoopNest<2>(shape, input_strides, other_strides);
  };
  return {x.data,      out.data,   x.dtype, out.dtype, value_dtype(x.dtype),
          nest(false), nest(true), monoid};
}

}  // namespace

Dims reduced_shape(Reduction reduction, const Dims& shape, const ReduceOptions& options) {
  checked_count(name_of(reduction), shape);
  const AxisSet reduced = chosen_axes(name_of(reduction), options.axes, shape.size());
  Dims result;
  for (int a = 0; a < shape.size(); ++a) {
    if (!reduced[a] || options.keepdims) result.push_back(reduced[a] ? 1 : shape[a]);
    if (reduced[a] && shape[a] == 0 && !is_arithmetic(reduction)) {
      fail(name_of(reduction), "a reduced axis must not be empty, but axis ", a, " of shape ",
           shape, " is");
    }
  }
  return result;
}

DType reduced_dtype(Reduction reduction, DType dtype, const ReduceOptions& options) {
  const std::string_view call = name_of(reduction);
  check_number(call, "the array", dtype);
  if (options.dtype) {
    if (!is_arithmetic(reduction)) fail(call, "only sums, products and means take a dtype");
    check_castable(call, "the array", dtype, *options.dtype);
    return *options.dtype;
  }
  if (monoid_of(reduction) == ReduceProblem::kIndexOfLargest) return kInt64;
  if (!is_arithmetic(reduction) || dtype.is_inexact()) return dtype;
  if (reduction == Reduction::kMean) return kFloat64;
  return dtype.kind == DType::kUInt ? dtype_of<std::uint64_t>() : kInt64;
}

void reduce(Reduction reduction, const ArrayView& x, const MutableArrayView& out,
            const ReduceOptions& options, const Context& context) {
  const Executor executor(name_of(reduction), x.device, context);
  const DType dtype = reduced_dtype(reduction, x.dtype, options);
  check_result(executor.call(), out, reduced_shape(reduction, x.shape, options), dtype, x.device);
  if (out.size() == 0) return;
  // NumPy casts each element to the result's dtype first. Where that loses nothing, the kernel's
  // own conversion as it reads is enough.
  const bool casts_first = options.dtype && family(dtype) != family(x.dtype) &&
                           (family(dtype) < family(x.dtype) || dtype.is_complex());
  const Input input = executor.input(x, casts_first ? dtype : x.dtype);
  const Staging result(executor, out, dtype, !may_overlap(x, out));

  const ReduceProblem::Monoid monoid = monoid_of(reduction);
  const AxisSet reduced = chosen_axes(executor.call(), options.axes, x.rank());
  Dims strides = x.shape;
  std::int64_t count = 1;
  for (int a = x.rank() - 1, out_axis = out.rank(); a >= 0; --a) {
    if (!reduced[a] || options.keepdims) strides[a] = result.view().strides[--out_axis];
    if (!reduced[a]) continue;
    strides[a] = monoid == ReduceProblem::kIndexOfLargest ? count : 0;
    count *= x.shape[a];
  }
  ReduceProblem problem = make_problem(monoid, input.view, reduced, strides, result.view());
  problem.smallest = reduction == Reduction::kMin || reduction == Reduction::kArgMin;
  if (reduction == Reduction::kMean) problem.parameter = double(count);
  if (problem.value_dtype == kInt64 && (dtype.is_inexact() || reduction == Reduction::kMean)) {
    problem.value_dtype = kFloat64;
  }
  executor.run(problem);
  result.deliver();
}

Selection trim_zeros(const ArrayView& x, const TrimOptions& options, const Context& context) {
  const Executor executor("trim_zeros", x.device, context);
  check_number(executor.call(), "the array", x.dtype);
  checked_count(executor.call(), x.shape);
  if (!(options.tolerance >= 0)) {
    fail(executor.call(), "the tolerance must not be negative, but is ", options.tolerance);
  }
  const AxisSet trimmed = chosen_axes(executor.call(), options.axes, x.rank());
  const bool needs_floats = options.tolerance > 0 && !x.dtype.is_inexact();
  const Input input = executor.input(x, needs_floats ? kFloat64 : x.dtype);
  const Scratch found = executor.scratch({2}, kInt64);
  Selection box;
  for (int a = 0; a < x.rank(); ++a) {
    std::int64_t bounds[] = {0, x.shape[a] - 1};
    if (trimmed[a]) {
      Dims index_strides = Dims::filled(x.rank(), 0);
      index_strides[a] = 1;
      ReduceProblem problem = make_problem(ReduceProblem::kNonzeroBounds, input.view,
                                           AxisSet().set(), index_strides, found.view);
      problem.parameter = options.tolerance;
      executor.run(problem);
      copy(found.view, bounds, context);
    }
    const auto [first, last] = bounds;
    box.push_back(last < first
                      ? Range{0, 0}
                      : Range{options.front ? first : 0, options.back ? last + 1 : x.shape[a]});
  }
  return box;
}

}  // namespace knotwork
