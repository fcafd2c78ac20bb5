#include "knotwork/regrid.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/resample/axis_map.h"
#include "api/resample/tap_cache.h"
#include "core/interpolator/table_routines.h"
#include "core/resample/overlaps.h"
#include "core/resample/row_sums.h"

namespace knotwork {

namespace {

constexpr std::string_view kRegrid = "Regrid";

/// Large integers, such as timestamps, are measured from an `epoch`, which keeps them exact.
CellAxis read_cells(const ArrayView& array, double epoch, const std::string& what,
                    const Context& context) {
  check_real(kRegrid, what, array.dtype);
  if (array.rank() != 1 && (array.rank() != 2 || array.shape[1] != 2)) {
    fail(kRegrid, what, " must be n + 1 edges or (n, 2) bounds, but has shape ", array.shape,
         array.rank() == 0 ? "; a grid of one axis is [edges]" : "");
  }
  const Executor host(kRegrid, Device::cpu(), context);
  const Scratch dense = host.copy_of(array, array.dtype);
  std::vector<double> numbers(array.size());
  for (std::int64_t k = 0; k < array.size(); ++k)
    numbers[k] = load_since(epoch, dense.view.data, array.dtype, k);
  return {numbers, array.rank() == 2, array.dtype, join(kRegrid, ": ", what)};
}

double epoch_of(const ArrayView& source, const Context& context) {
  if (source.dtype.is_inexact() || source.size() == 0) return 0;
  check_real(kRegrid, "the source", source.dtype);
  const double first = to_vector(source, context)[0];
  return std::abs(first) < 0x1p52 ? 0 : first;
}

}  // namespace

struct Regrid::State {
  RegridOptions options;
  Dims source_counts, target_counts;
  /// What the options ask for; its transpose; and for totals with `skipna`, the means.
  std::vector<AxisMap> maps, transposes, means;

  int rank() const { return source_counts.size(); }
  int first_axis(const Dims& shape) const {
    return options.axis + (options.axis < 0 ? shape.size() : 0);
  }

  Dims with_counts(Dims shape, const Dims& from, const Dims& to, std::string_view what) const {
    const int first = first_axis(shape);
    if (first < 0 || first + rank() > shape.size()) {
      fail(kRegrid, what, " must have ", rank(), " axes from axis ", options.axis,
           " on, but the shape is ", shape);
    }
    for (int a = 0; a < rank(); ++a) {
      if (shape[first + a] == from[a]) continue;
      fail(kRegrid, "grid axis ", a, " has ", from[a], " cells, but ", what, " of shape ", shape,
           " has ", shape[first + a], " there",
           shape[first + a] == from[a] + 1 ? "; give the cells' edges, and not their centres" : "");
    }
    std::ranges::copy(to, shape.begin() + first);
    return shape;
  }

  /// Checks the arrays of a call, and calls `work(executor, input, output)` with real ones.
  template <typename Work>
  void run(const ArrayView& given, const MutableArrayView& out, const Dims& shape,
           const Context& context, Work work) const {
    check_number(kRegrid, "an array", given.dtype);
    const DType dtype = working_dtype(given.dtype);
    check_output(kRegrid, "out", out, shape, dtype, given.device);
    Executor executor(kRegrid, given.device, context);
    if (out.size() == 0) return;
    const Input input = executor.input(given, dtype);
    const Staging staging(executor, out, dtype, !may_overlap(given, out));
    work(executor, as_reals(input.view), as_reals(staging.view()));
    staging.deliver();
  }

  /// Returns false, having done nothing, unless the last two axes are the grid's.
  bool sum_in_one_pass(Executor& executor, const ArrayView& input,
                       const MutableArrayView& output) const {
    constexpr int kLongestSum = 256;
    const int last = input.rank() - 1;
    if (rank() != 2 || first_axis(input.shape) != last - 1 ||
        (options.skipna ? options.total : !executor.device().is_cuda()) ||
        executor.context().strategy != "auto" || input.strides[last] != 1 ||
        output.strides[last] != 1 || input.shape[last] * input.dtype.bytes > RowSums::kLongestRow ||
        output.size() / output.shape[last] > INT32_MAX ||
        std::ranges::any_of(maps, [](const AxisMap& map) {
          return map.whole().table.interior().width > kLongestSum;
        })) {
      return false;
    }
    PlacedTaps placed[2];
    ResampleAxis axes[2];
    for (int a = 0; a < 2; ++a) {
      const auto& [first_input, first_output, table, id] = maps[a].whole();
      placed[a] = cached_taps(executor, id, table, {.is_double = input.dtype == kFloat64});
      axes[a] = {table.inputs(),
                 table.outputs(),
                 input.strides[last - 1 + a],
                 output.strides[last - 1 + a],
                 0,
                 table.outputs(),
                 table.interior(),
                 placed[a].taps};
    }
    executor.run(
        RowSums{input.data, output.data, input.dtype, axes[0], axes[1],
                LoopNest<2>(input.shape.slice(0, last - 1), input.strides.slice(0, last - 1),
                            output.strides.slice(0, last - 1)),
                options.skipna.has_value(), options.skipna.value_or(0)});
    return true;
  }

  /// Regrids the values with zeros for their holes, and the share that is valid.
  void skip_holes(Executor& executor, const ArrayView& input,
                  const MutableArrayView& output) const {
    const int first = first_axis(input.shape);
    const Scratch given = executor.scratch(concat({2}, input.shape), input.dtype),
                  found = executor.scratch(concat({2}, output.shape), input.dtype);
    const bool is_float32 = input.dtype == kFloat32;
    copy(executor, input, select(given.view, 0, 0));
    executor.run<TableRoutine>(SplitHoles{{given.view.data, is_float32, input.size()}});
    AxisMap::apply(executor, maps, first, select(given.view, 0, 0), select(found.view, 0, 0));
    AxisMap::apply(executor, options.total ? means : maps, first, select(given.view, 0, 1),
                   select(found.view, 0, 1));
    executor.run<TableRoutine>(Renormalise{
        {found.view.data, is_float32, output.size()}, options.skipna.value_or(0), options.total});
    copy(executor, select(found.view, 0, 0), output);
  }
};

Regrid::Regrid(const Cells& source, const Cells& target, const RegridOptions& options,
               const Context& context) {
  const int rank = int(source.size());
  if (rank < 1 || rank > kMaxGridRank || target.size() != source.size()) {
    fail(kRegrid, "source and target must have equally many axes, from 1 to ", kMaxGridRank,
         ", but have ", source.size(), " and ", target.size());
  }
  if (options.period.size() != 1 && options.period.size() != rank)
    fail(kRegrid, "period must be one value, or one for each of the ", rank, " axes");
  if (options.skipna && !(*options.skipna >= 0 && *options.skipna <= 1))
    fail(kRegrid, "skipna must be a share from 0 to 1, but is ", *options.skipna);
  const int latitude = options.latitude ? checked_axis(kRegrid, *options.latitude, rank) : -1;
  const auto state = std::make_shared<State>();
  state->options = options;
  for (int a = 0; a < rank; ++a) {
    const AxisMeasure measure{options.period[a], a == latitude};
    if (!(measure.period >= 0 && std::isfinite(measure.period)))
      fail(kRegrid, "grid axis ", a, ": a period must be positive and finite, but is ",
           measure.period);
    if (measure.is_latitude && measure.period != 0)
      fail(kRegrid, "grid axis ", a,
           " is a latitude, which has no period; give a period for each axis");
    const double epoch = epoch_of(source[a], context);
    const Overlaps overlaps(
        read_cells(source[a], epoch, join("axis ", a, " of the source"), context),
        read_cells(target[a], epoch, join("axis ", a, " of the target"), context), measure);
    const TapTable table = options.total ? overlaps.totals() : overlaps.means();
    state->source_counts.push_back(table.inputs());
    state->target_counts.push_back(table.outputs());
    state->maps.emplace_back(table, !options.total && options.marks_uncovered);
    if (!options.skipna) state->transposes.emplace_back(table.transposed(), false);
    if (options.skipna && options.total) state->means.emplace_back(overlaps.means(), true);
  }
  state_ = state;
}

void Regrid::operator()(const ArrayView& values, const MutableArrayView& out,
                        const Context& context) const {
  const State& state = *state_;
  if (state.options.skipna && values.dtype.is_complex())
    fail<DTypeError>(kRegrid, "skipna needs real values, but they have dtype ", values.dtype);
  state.run(values, out, result_shape(values.shape), context,
            [&](Executor& executor, const ArrayView& input, const MutableArrayView& output) {
              if (state.sum_in_one_pass(executor, input, output)) return;
              state.options.skipna ? state.skip_holes(executor, input, output)
                                   : AxisMap::apply(executor, state.maps,
                                                    state.first_axis(values.shape), input, output);
            });
}

void Regrid::adjoint(const ArrayView& cotangent, const MutableArrayView& out,
                     const Context& context) const {
  const State& state = *state_;
  if (state.options.skipna)
    fail(kRegrid, "skipna is not linear in the values, so it has no adjoint");
  state.run(cotangent, out, adjoint_shape(cotangent.shape), context,
            [&](Executor& executor, const ArrayView& input, const MutableArrayView& output) {
              AxisMap::apply(executor, state.transposes, state.first_axis(cotangent.shape), input,
                             output);
            });
}

Dims Regrid::result_shape(const Dims& values_shape) const {
  return state_->with_counts(values_shape, state_->source_counts, state_->target_counts,
                             "the array of values");
}

Dims Regrid::adjoint_shape(const Dims& cotangent_shape) const {
  return state_->with_counts(cotangent_shape, state_->target_counts, state_->source_counts,
                             "the cotangent");
}

}  // namespace knotwork
