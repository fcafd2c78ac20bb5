#include "api/sample/sample.h"

#include <memory>

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/kernel_choice.h"
#include "core/fill.h"
#include "core/interpolator/table_routines.h"
#include "core/views.h"

namespace knotwork {

namespace {

void run(const Executor& executor, const SampleProblem& problem) {
  if (!executor.device().is_cuda()) {
    choose_kernel(executor, cpu::sample_kernels(), problem).launch(problem);
  } else if constexpr (kHasCuda) {
    choose_kernel(executor, cuda::sample_kernels(), problem)
        .launch(problem, executor.context().stream);
  }
}

/// One output array of a request, in the terms of a sample problem.
class Output {
 public:
  Output(const Executor& executor, const SampleRequest& request, const MutableArrayView& target,
         DType dtype)
      : first_(request.leading),
        last_(first_ + request.query.shape().size()),
        value_rank_(request.value.rank() - request.is_hessian),
        staging_(executor, target, dtype,
                 merged_stride(target, first_, last_) && !request.query.may_overlap(target) &&
                     !may_overlap(target, request.table)) {}

  Dims component_strides() const {
    const Dims& strides = staging_.view().strides;
    return concat(strides.slice(0, first_), strides.slice(last_, value_rank_));
  }

  /// Strides and offsets count elements of `reals` real numbers.
  SampleOutput at(std::int64_t offset, std::int64_t channel_stride, int reals, int part) const {
    const MutableArrayView& view = staging_.view();
    return {advance(view.data, real_dtype(view.dtype), offset * reals + part),
            merged_stride(view, first_, last_).value_or(0) * reals, channel_stride * reals,
            view.rank() > value_rank_ ? view.strides.back() * reals : 0};
  }

  void deliver() const { staging_.deliver(); }

 private:
  int first_, last_, value_rank_;
  Staging staging_;
};

}  // namespace

Input measure_since(const Executor& executor, double epoch, const ArrayView& coordinates) {
  if (epoch == 0) return {nullptr, coordinates};
  const Input given = executor.input(coordinates, coordinates.dtype);
  const Scratch measured = executor.scratch(coordinates.shape, kFloat64);
  executor.run<TableRoutine>(MeasureFromEpoch{given.view.data, given.view.dtype,
                                              LoopNest<1>(given.view.shape, given.view.strides),
                                              epoch, static_cast<double*>(measured.view.data)});
  return {measured.memory, measured.view};
}

Column make_column(const Executor& executor, const Query& query, int axis, double epoch,
                   std::vector<Input>& copies) {
  ArrayView coordinates = query.coordinates(axis);
  if (coordinates.rank() == 0 && !coordinates.device.is_cuda()) {
    return {nullptr, 0, load_since(epoch, coordinates.data, coordinates.dtype, 0), false};
  }
  if (epoch != 0)
    coordinates = copies.emplace_back(measure_since(executor, epoch, coordinates)).view;
  const ArrayView full = broadcast(coordinates, query.shape());
  const bool is_float32 = full.dtype == kFloat32;
  const auto stride = merged_stride(full, 0, full.rank());
  if (stride && (is_float32 || full.dtype == kFloat64) && full.device == executor.device()) {
    return {full.data, *stride, 0, is_float32};
  }
  copies.push_back(executor.input(full, is_float32 ? kFloat32 : kFloat64, false));
  return {copies.back().view.data, 1, 0, is_float32};
}

void check_outputs(std::string_view call, const SampleRequest& request, Device device) {
  const DType dtype = request.components.dtype;
  Dims shape = request.query.result_shape(request.components.shape, request.leading);
  if (request.is_hessian)
    shape.push_back(std::int64_t{request.query.rank()} * request.query.rank());
  check_output(call, "out", request.value, shape, dtype, device);
  if (request.gradient) {
    shape.push_back(request.query.rank());
    check_output(call, "the gradient", *request.gradient, shape, dtype, device);
  }
}

void sample(const Executor& executor, SampleProblem& problem, const SampleRequest& request) {
  if (request.value.size() == 0) return;
  const ArrayView& components = request.components;
  const int reals = components.dtype.is_complex() ? 2 : 1;
  problem.dtype = real_dtype(components.dtype);
  problem.points = element_count(request.query.shape());
  problem.is_hessian = request.is_hessian;
  problem.widens = !components.dtype.is_inexact() && request.value.dtype != components.dtype;
  if (!components.dtype.is_inexact() && request.invalid_points == InvalidPoints::kMarked)
    problem.fill_bits = fill_bits(request.fill, components.dtype);
  std::vector<Input> copies;
  std::int64_t widest_step = 0;
  for (int a = 0; a < problem.rank; ++a) {
    SampleAxis& axis = problem.axes[a];
    if (!problem.planned.order)
      axis.coordinates = make_column(executor, request.query, a, axis.grid.epoch, copies);
    axis.cell_stride *= reals;
    axis.tap_stride *= reals;
    if (axis.grid.cells + axis.taps > 2)
      widest_step = std::max(widest_step, std::abs(axis.cell_stride));
  }
  const DType dtype = problem.widens ? kFloat64 : components.dtype;
  const Output value(executor, request, request.value, dtype);
  const auto gradient = request.gradient
                            ? std::make_unique<Output>(executor, request, *request.gradient, dtype)
                            : nullptr;

  // A kernel takes the longest evenly strided run of components. Any others are looped over here.
  LoopNest<3> nest(components.shape, components.strides, value.component_strides(),
                   (gradient ? *gradient : value).component_strides());
  const auto longest =
      int(std::max_element(nest.extents, nest.extents + nest.levels) - nest.extents);
  const auto step = nest.strides[longest];
  problem.channels = nest.extents[longest];
  problem.channel_stride = step.of[0] * reals;
  problem.channels_lead = problem.channels > 1 && std::abs(problem.channel_stride) > widest_step;
  nest.remove(longest);

  const double fill = problem.fill;
  for (std::int64_t i = 0; i < nest.size; ++i) {
    const auto offset = nest.offsets(i);
    for (int part = 0; part < reals; ++part) {
      problem.coefficients = advance(components.data, problem.dtype, offset.of[0] * reals + part);
      problem.value = value.at(offset.of[1], step.of[1], reals, part);
      problem.gradient =
          gradient ? gradient->at(offset.of[2], step.of[2], reals, part) : SampleOutput{};
      problem.fill = part == 0 ? fill : request.fill.imag();
      problem.nan = part == 0 ? NAN : 0;
      if (request.invalid_points == InvalidPoints::kZero) problem.fill = problem.nan = 0;
      run(executor, problem);
    }
  }
  value.deliver();
  if (gradient) gradient->deliver();
}

}  // namespace knotwork
