// B-spline axes go through the resample engine. PCHIP axes are then sampled one by one, from the
// last.
#include "api/interpolator/on_grid.h"

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/resample/resample.h"
#include "core/fill.h"
#include "core/interpolator/axis_taps.h"
#include "core/interpolator/table_routines.h"

namespace knotwork {

namespace {

/// Evaluates a table at every combination of the lines. Its arrays have the grid's axes first.
class GridEvaluation {
 public:
  GridEvaluation(Executor& executor, const CoefficientTable& table, const GridLines& lines,
                 const Orders& nu)
      : executor_(executor), table_(table), spec_(table.spec()), lines_(lines), nu_(nu) {}

  void run(const MutableArrayView& out) {
    const ArrayView& coefficients = table_.coefficients;
    const Staging staging(executor_, out, coefficients.dtype, !may_overlap(out, coefficients));
    if (has_no_taps() || is_cheaper_by_points(out)) {
      sample_every_point(staging.view());
    } else if (spec_.skips_nan()) {
      skip_holes(staging.view());
    } else if (spec_.has_pchip()) {
      with_pchip(staging.view());
    } else {
      resample_from(0, coefficients, staging.view(), {});
    }
    staging.deliver();
    const bool marks = table_.invalid_points == InvalidPoints::kMarked;
    overwrite(out, detail::Verdict::kFill, marks ? spec_.options.fill : 0);
    const Fill nan = out.dtype.is_inexact() ? NAN : spec_.options.fill;
    overwrite(out, detail::Verdict::kNaN, marks ? nan : 0);
  }

 private:
  /// Whether a derivative is asked for that a table of taps cannot give.
  bool has_no_taps() const {
    return std::ranges::max(nu_) > 0 &&
           (spec_.skips_nan() || spec_.has_pchip() || spec_.is_nearest());
  }

  bool is_cheaper_by_points(const ArrayView& out) const {
    double stencil = 1;
    for (int a = 0; a < spec_.rank(); ++a)
      stencil *= spec_.is_pchip(a) ? detail::PchipCell::kTaps : spec_.axes[a].degree() + 1;
    return held_per_result(out) > stencil;
  }

  /// The size of the largest intermediate array when going axis by axis, divided by that of the
  /// result.
  double held_per_result(const ArrayView& out) const {
    const auto shrink = [&](int a) {
      return double(table_.coefficients.shape[a]) / double(out.shape[a]);
    };
    double held = 1, most = 1;
    if (spec_.skips_nan()) {
      for (int a = 0; a < spec_.rank(); ++a) held *= shrink(a);
    } else if (spec_.has_pchip()) {
      for (int a = 0; a < spec_.rank(); ++a)
        most = std::max(most, held *= spec_.is_pchip(a) ? shrink(a) : 1);
    } else if (spec_.rank() > 2) {
      // The part of the table that the points span may be copied. Copying an element is this many
      // times as fast as reading a tap.
      constexpr double kCopiesPerTap = 16;
      for (int a = 0; a < spec_.rank(); ++a) held *= cells_spanned(a) / double(out.shape[a]);
      held /= kCopiesPerTap;
    }
    return std::max(most, held);
  }

  double cells_spanned(int a) const {
    const SplineAxis& axis = spec_.axes[a];
    const auto& line = lines_[a];
    if (!line) return axis.node_count();
    int first = axis.cells(), last = 0;
    for (const double x : *line) {
      const int cell = detail::locate(axis.on_host(), x, false).cell;
      first = std::min(first, cell), last = std::max(last, cell);
    }
    return last - first + 1;
  }

  void sample_every_point(const MutableArrayView& out) const {
    SampleProblem problem;
    table_.grid->describe(problem, table_.coefficients.strides, nu_);
    std::vector<double> nodes[kMaxGridRank];
    Points::Arrays coordinates;
    for (int a = 0; a < spec_.rank(); ++a) {
      const auto& line = lines_[a];
      for (int i = 0; !line && i < out.shape[a]; ++i) nodes[a].push_back(spec_.axes[a].position(i));
      problem.axes[a].grid.epoch = 0;
      problem.axes[a].grid.is_log &= line.has_value();
      ArrayView along = line ? *line : nodes[a];
      while (along.rank() < spec_.rank() - a) along = with_unit_axis(along, 1);
      coordinates.push_back(along);
    }
    const Points points = Points::per_axis(coordinates);
    const Query query(executor_.call(), points, spec_.rank(), Device::cpu(), false);
    sample(executor_, problem,
           {query, table_.coefficients, trailing_axes(table_.coefficients, spec_.rank()), 0, out,
            nullptr});
  }

  /// Adds a step for each axis from `a` on, and then takes them all.
  void resample_from(int a, ArrayView input, const MutableArrayView& out,
                     const ResampleSteps& steps) {
    if (a == spec_.rank()) {
      if (steps.empty()) return copy(executor_, input, out);
      return resample(executor_, as_reals(input), as_reals(out), steps,
                      {.copies = spec_.is_nearest()});
    }
    const SplineAxis& axis = spec_.axes[a];
    const auto with_taps = [&](const AxisTaps& taps, const MutableArrayView& part) {
      if (taps.is_zero()) return fill_with_zeros(executor_, part);
      ResampleSteps more = steps;
      more.push_back(step_of(a, taps.table));
      resample_from(a + 1, narrow(input, a, taps.first, taps.table.inputs()), part, more);
    };
    if (const auto& line = lines_[a]; line && !spec_.is_pchip(a)) {
      // Tuned kernels need taps that advance, so a line that crosses the seam goes in two parts.
      const std::span<const double> all = *line;
      const std::int64_t seam = find_seam(axis, all), rest = std::ssize(all) - seam;
      with_taps(taps_at(axis, all.first(seam), nu_[a]), narrow(out, a, 0, seam));
      if (rest > 0) with_taps(taps_at(axis, all.last(rest), nu_[a]), narrow(out, a, seam, rest));
    } else if (axis.degree() > 1) {
      with_taps(taps_at_nodes(axis), out);
    } else {
      resample_from(a + 1, narrow(input, a, 0, out.shape[a]), out, steps);
    }
  }

  /// The length of the first of two runs whose cells ascend, or else that of the line.
  static std::int64_t find_seam(const SplineAxis& axis, std::span<const double> line) {
    if (!axis.is_periodic()) return std::ssize(line);
    const auto cell = [grid = axis.on_host()](double x) {
      return detail::locate(grid, x, false).cell;
    };
    const auto seam = std::ranges::is_sorted_until(line, {}, cell);
    return std::ranges::is_sorted(seam, line.end(), {}, cell) ? seam - line.begin()
                                                              : std::ssize(line);
  }

  void skip_holes(const MutableArrayView& out) {
    const ArrayView& values = table_.coefficients;
    const Scratch given = executor_.scratch(concat({2}, values.shape), values.dtype);
    const Scratch found = executor_.scratch(concat({2}, out.shape), values.dtype);
    const bool is_float32 = values.dtype == kFloat32;
    copy(executor_, values, select(given.view, 0, 0));
    executor_.run<TableRoutine>(SplitHoles{{given.view.data, is_float32, values.size()}});
    const auto stacked_last = [](const MutableArrayView& view) {
      return rotate_axes(view, 0, 1, view.rank());
    };
    resample_from(0, stacked_last(given.view), stacked_last(found.view), {});
    executor_.run<TableRoutine>(
        Renormalise{{found.view.data, is_float32, out.size()}, spec_.options.skipna.value_or(0)});
    copy(executor_, select(found.view, 0, 0), out);
  }

  void with_pchip(const MutableArrayView& out) {
    Dims shape = out.shape;
    for (int a = 0; a < spec_.rank(); ++a) {
      if (spec_.is_pchip(a) && lines_[a]) shape[a] = table_.coefficients.shape[a];
    }
    Scratch latest = executor_.scratch(shape, out.dtype);
    resample_from(0, table_.coefficients, latest.view, {});
    for (int a = spec_.rank() - 1; a >= 0; --a) {
      const auto& line = lines_[a];
      if (!spec_.is_pchip(a) || !line) continue;
      shape[a] = out.shape[a];
      const Scratch next = executor_.scratch(shape, out.dtype);
      sample_along(a, *line, latest.view, next.view);
      latest = next;
    }
    copy(executor_, latest.view, out);
  }

  void sample_along(int a, const ArrayView& line, const ArrayView& input,
                    const MutableArrayView& out) const {
    SampleProblem problem;
    problem.basis = Basis::kBSpline;
    problem.rank = 1;
    problem.fill = 0;
    problem.axes[0] = table_.grid->sample_axis(a, input.strides[a]);
    problem.axes[0].grid.epoch = 0;
    const Points points(line);
    const Query query(executor_.call(), points, 1, line.device, true);
    sample(executor_, problem, {query, input, select(input, a, 0), a, out, nullptr});
  }

  /// Writes `given` to every result that has a coordinate with this verdict.
  void overwrite(const MutableArrayView& out, detail::Verdict verdict, const Fill& given) const {
    const std::complex<double> number = given;
    const Word16 bits = out.dtype.is_complex() ? bits_as(out.dtype, {&number, {}})
                                               : Word16{fill_bits(given, out.dtype), 0};
    for (int a = 0; a < spec_.rank(); ++a) {
      const auto& line = lines_[a];
      if (!line) continue;
      const auto gives = [&, grid = spec_.axes[a].on_host()](double x) {
        return detail::locate(grid, x, false).verdict == verdict;
      };
      for (auto end = line->begin(); end != line->end();) {
        const auto begin = std::find_if(end, line->end(), gives);
        end = std::find_if_not(begin, line->end(), gives);
        fill(executor_, narrow(out, a, begin - line->begin(), end - begin), bits);
      }
    }
  }

  Executor& executor_;
  const CoefficientTable& table_;
  const GridSpec& spec_;
  const GridLines& lines_;
  const Orders& nu_;
};

/// Reads the targets, and rearranges `results` to match: the grid's axes come first, none is
/// dropped, and lines that descend are reversed.
template <typename View>
GridLines read_lines(const GridSpec& spec, Interpolator::Targets targets, const Orders& nu,
                     int first, View& results, const Context& context) {
  constexpr std::int64_t kLongestLine = 1 << 28;
  GridLines lines(spec.rank());
  for (int a = 0; a < spec.rank(); ++a) {
    const std::optional<ArrayView>& target = targets[a];
    if (!target) {
      if (spec.axes[a].is_reversed()) results = flip(results, first + a);
      if (nu[a] > 0) {
        auto& nodes = lines[a].emplace(spec.axes[a].node_count());
        for (int i = 0; i < std::ssize(nodes); ++i) nodes[i] = spec.axes[a].coordinate(i);
      }
      continue;
    }
    if (target->size() > kLongestLine)
      fail(spec.call, "an axis of on_grid has at most ", kLongestLine, " points, not ",
           target->size());
    if (spec.axes[a].refuses_outside()) spec.check_inside(a, *target, context);
    if (spec.lacks_fill(results.dtype)) spec.check_have_values(a, *target, results.dtype, context);
    auto& line = lines[a].emplace(to_vector_since(spec.axes[a].epoch(), *target, context));
    if (target->rank() == 0) results = with_unit_axis(results, first + a);
    if (line.size() > 1 && line.back() < line.front()) {
      std::ranges::reverse(line);
      results = flip(results, first + a);
    }
  }
  results = spec.grid_first(results);
  return lines;
}

}  // namespace

Dims shape_on_grid(const GridSpec& spec, const ArrayView& coefficients,
                   Interpolator::Targets targets) {
  if (std::ssize(targets) != spec.rank())
    fail(spec.call, "on_grid takes ", spec.rank(), " axes, but got ", targets.size());
  const int first = spec.first_axis(coefficients.rank());
  Dims shape = coefficients.shape.slice(0, first);
  for (int a = 0; a < spec.rank(); ++a) {
    const std::optional<ArrayView>& target = targets[a];
    if (!target) {
      shape.push_back(spec.axes[a].node_count());
      continue;
    }
    const ArrayView line = target->rank() == 0 ? broadcast(*target, {1}) : *target;
    check_axis(spec.call, join("axis ", a, " of on_grid"), line, coefficients.device);
    shape.append(target->shape);
  }
  return concat(shape, trailing_axes(coefficients, first + spec.rank()).shape);
}

void spread_by_taps(Executor& executor, std::span<const std::optional<AxisTaps>> taps,
                    const ArrayView& cotangent, const MutableArrayView& out) {
  fill_with_zeros(executor, out);
  if (cotangent.size() == 0) return;
  MutableArrayView reached = out;
  std::optional<TapTable> tables[kMaxGridRank];
  ResampleSteps steps;
  for (int a = 0; a < std::ssize(taps); ++a) {
    const std::optional<AxisTaps>& own = taps[a];
    if (!own) {
      reached = narrow(reached, a, 0, cotangent.shape[a]);
      continue;
    }
    if (own->is_zero()) return;
    const TapTable& table = tables[a].emplace(own->table.transposed());
    reached = narrow(reached, a, own->first, table.outputs());
    steps.push_back(step_of(a, table));
  }
  if (steps.empty()) return copy(executor, cotangent, reached);
  const Input input = executor.input(cotangent, out.dtype);
  resample(executor, as_reals(input.view), as_reals(reached), steps, {});
}

void transpose_on_grid(const GridSpec& spec, Interpolator::Targets targets, const Orders& nu,
                       const ArrayView& cotangent, const MutableArrayView& out,
                       const Context& context) {
  spec.check_derivative(nu);
  Executor executor(spec.call, out.device, context);
  ArrayView given = cotangent;
  const GridLines lines =
      read_lines(spec, targets, nu, spec.first_axis(out.rank()), given, context);
  std::vector<std::optional<AxisTaps>> taps(spec.rank());
  for (int a = 0; a < spec.rank(); ++a) {
    if (const auto& line = lines[a]) {
      taps[a] = taps_inside(spec.axes[a], *line, nu[a]);
    } else if (spec.axes[a].degree() > 1) {
      taps[a] = taps_at_nodes(spec.axes[a]);
    }
  }
  spread_by_taps(executor, taps, given, spec.to_kernel_order(out));
}

void evaluate_on_lines(Executor& executor, const CoefficientTable& table, const GridLines& lines,
                       const Orders& nu, const MutableArrayView& out) {
  table.spec().check_derivative(nu);
  if (out.size() == 0) return;
  if (executor.wants_reference()) {
    Executor host(executor.call(), Device::cpu(), executor.context());
    const Staging staging(host, out, out.dtype, true);
    GridEvaluation(host, CoefficientTable(host, table, reference_dtype(table.coefficients.dtype)),
                   lines, nu)
        .run(staging.view());
    return staging.deliver();
  }
  executor.use(table.storage);
  GridEvaluation(executor, table, lines, nu).run(out);
}

void evaluate_on_grid(const CoefficientTable& table, Interpolator::Targets targets,
                      const Orders& nu, const MutableArrayView& out, const Context& context) {
  const GridSpec& spec = table.spec();
  check_orders(spec.call, nu, spec.rank());
  Executor executor(spec.call, out.device, context);
  if (const auto& only = targets[0]; spec.rank() == 1 && only) {
    if (table.invalid_points == InvalidPoints::kZero && spec.axes[0].refuses_outside())
      spec.check_inside(0, *only, context);
    return table.evaluate(executor.input(*only, only->dtype).view, nu, out, nullptr, context);
  }
  MutableArrayView full = out;
  const GridLines lines = read_lines(spec, targets, nu, table.leading_axes(), full, context);
  evaluate_on_lines(executor, table, lines, nu, full);
}

}  // namespace knotwork
