// B-spline axes go through the resample engine. PCHIP axes are then sampled one by one, from the
// last.
#include "api/on_grid.h"

#include "api/checks.h"
#include "api/copy.h"
#include "api/resample.h"
#include "core/axis_taps.h"
#include "core/fill.h"
#include "core/table_routines.h"

namespace knotwork {

namespace {

/// For each axis, coordinates that are measured from its epoch, or none for its nodes.
using GridLines = std::vector<std::optional<std::vector<double>>>;

/// Its arrays have the grid's axes first.
class Regrid {
 public:
  Regrid(Queue& queue, const SplineTable& table, const GridLines& lines)
      : queue_(queue), table_(table), space_(table.space()), lines_(lines) {}

  void run(const MutableArrayView& out) {
    const ArrayView& coefficients = table_.coefficients;
    const Staging staging(queue_, out, coefficients.dtype, !may_overlap(out, coefficients));
    if (is_cheaper_by_points(out)) {
      sample_every_point(staging.view());
    } else if (space_.skips_nan()) {
      skip_holes(staging.view());
    } else if (space_.has_pchip()) {
      with_pchip(staging.view());
    } else {
      resample_from(0, coefficients, staging.view(), {});
    }
    staging.deliver();
    const bool marks = table_.strays == Strays::kMarked;
    overwrite(out, detail::Verdict::kFill, marks ? space_.options.fill : 0);
    const Fill nan = out.dtype.is_inexact() ? NAN : space_.options.fill;
    overwrite(out, detail::Verdict::kNaN, marks ? nan : 0);
  }

 private:
  bool is_cheaper_by_points(const ArrayView& out) const {
    double stencil = 1;
    for (int a = 0; a < space_.rank(); ++a)
      stencil *= space_.is_pchip(a) ? detail::PchipCell::kTaps : space_.axes[a].degree() + 1;
    return held_per_result(out) > stencil;
  }

  /// The elements that going axis by axis may hold at once, for each result.
  double held_per_result(const ArrayView& out) const {
    const auto shrink = [&](int a) {
      return double(table_.coefficients.shape[a]) / double(out.shape[a]);
    };
    double held = 1, most = 1;
    if (space_.skips_nan()) {
      for (int a = 0; a < space_.rank(); ++a) held *= shrink(a);
    } else if (space_.has_pchip()) {
      for (int a = 0; a < space_.rank(); ++a)
        most = std::max(most, held *= space_.is_pchip(a) ? shrink(a) : 1);
    } else if (space_.rank() > 2) {
      // The box around the points may be copied, which is this much quicker than reading a tap.
      constexpr double kCopiesPerTap = 16;
      for (int a = 0; a < space_.rank(); ++a) held *= cells_spanned(a) / double(out.shape[a]);
      held /= kCopiesPerTap;
    }
    return std::max(most, held);
  }

  double cells_spanned(int a) const {
    const SplineAxis& axis = space_.axes[a];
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
    table_.grid->describe(problem, table_.coefficients.strides, Orders::filled(space_.rank(), 0));
    std::vector<double> nodes[kMaxGridRank];
    Points::Arrays coordinates;
    for (int a = 0; a < space_.rank(); ++a) {
      const auto& line = lines_[a];
      for (int i = 0; !line && i < out.shape[a]; ++i)
        nodes[a].push_back(space_.axes[a].position(i));
      problem.axes[a].grid.epoch = 0;
      problem.axes[a].grid.is_log &= line.has_value();
      ArrayView along = line ? *line : nodes[a];
      while (along.rank() < space_.rank() - a) along = with_unit_axis(along, 1);
      coordinates.push_back(along);
    }
    const Points points = Points::per_axis(coordinates);
    const Query query(queue_.call(), points, space_.rank(), Device::cpu(), false);
    sample(queue_, problem,
           {query, table_.coefficients, trailing_axes(table_.coefficients, space_.rank()), 0, out,
            nullptr});
  }

  /// Adds a step for each axis from `a` on, and then takes them all.
  void resample_from(int a, ArrayView input, const MutableArrayView& out,
                     const ResampleSteps& steps) {
    if (a == space_.rank()) {
      if (steps.empty()) return copy(queue_, input, out);
      return resample(queue_, as_reals(input), as_reals(out), steps,
                      {.copies = space_.is_nearest()});
    }
    const SplineAxis& axis = space_.axes[a];
    const auto with_taps = [&](const AxisTaps& taps, const MutableArrayView& part) {
      ResampleSteps more = steps;
      more.push_back(
          {a, {.inputs = taps.table.inputs(), .outputs = taps.table.outputs()}, &taps.table});
      resample_from(a + 1, narrow(input, a, taps.first, taps.table.inputs()), part, more);
    };
    if (const auto& line = lines_[a]; line && !space_.is_pchip(a)) {
      // Tuned kernels need taps that advance, so a line that crosses the seam goes in two parts.
      const std::span<const double> all = *line;
      const std::int64_t seam = find_seam(axis, all), rest = std::ssize(all) - seam;
      with_taps(taps_at(axis, all.first(seam)), narrow(out, a, 0, seam));
      if (rest > 0) with_taps(taps_at(axis, all.last(rest)), narrow(out, a, seam, rest));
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
    const Scratch given = queue_.scratch(concat({2}, values.shape), values.dtype);
    const Scratch found = queue_.scratch(concat({2}, out.shape), values.dtype);
    const bool is_float32 = values.dtype == kFloat32;
    copy(queue_, values, select(given.view, 0, 0));
    queue_.run(SplitHoles{{given.view.data, is_float32, values.size()}});
    const auto stacked_last = [](const MutableArrayView& view) {
      return rotate_axes(view, 0, 1, view.rank());
    };
    resample_from(0, stacked_last(given.view), stacked_last(found.view), {});
    queue_.run(
        Renormalise{{found.view.data, is_float32, out.size()}, space_.options.skipna.value_or(0)});
    copy(queue_, select(found.view, 0, 0), out);
  }

  void with_pchip(const MutableArrayView& out) {
    Dims shape = out.shape;
    for (int a = 0; a < space_.rank(); ++a) {
      if (space_.is_pchip(a) && lines_[a]) shape[a] = table_.coefficients.shape[a];
    }
    Scratch latest = queue_.scratch(shape, out.dtype);
    resample_from(0, table_.coefficients, latest.view, {});
    for (int a = space_.rank() - 1; a >= 0; --a) {
      const auto& line = lines_[a];
      if (!space_.is_pchip(a) || !line) continue;
      shape[a] = out.shape[a];
      const Scratch next = queue_.scratch(shape, out.dtype);
      sample_along(a, *line, latest.view, next.view);
      latest = next;
    }
    copy(queue_, latest.view, out);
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
    const Query query(queue_.call(), points, 1, line.device, true);
    sample(queue_, problem, {query, input, select(input, a, 0), a, out, nullptr});
  }

  /// Writes `number` wherever an axis gives the verdict.
  void overwrite(const MutableArrayView& out, detail::Verdict verdict, const Fill& given) const {
    const std::complex<double> number = given;
    const Word16 bits = out.dtype.is_complex() ? bits_as(out.dtype, {&number, {}})
                                               : Word16{fill_bits(given, out.dtype), 0};
    for (int a = 0; a < space_.rank(); ++a) {
      const auto& line = lines_[a];
      if (!line) continue;
      const auto gives = [&, grid = space_.axes[a].on_host()](double x) {
        return detail::locate(grid, x, false).verdict == verdict;
      };
      for (auto end = line->begin(); end != line->end();) {
        const auto begin = std::find_if(end, line->end(), gives);
        end = std::find_if_not(begin, line->end(), gives);
        fill(queue_, narrow(out, a, begin - line->begin(), end - begin), bits);
      }
    }
  }

  Queue& queue_;
  const SplineTable& table_;
  const SplineSpace& space_;
  const GridLines& lines_;
};

/// Reads the targets, and rearranges `results` to match: the grid's axes come first, none is
/// dropped, and lines that descend are reversed.
template <typename View>
GridLines read_lines(const SplineSpace& space, Interpolator::Targets targets, int first,
                     View& results, const Context& context) {
  constexpr std::int64_t kLongestLine = 1 << 28;
  GridLines lines(space.rank());
  for (int a = 0; a < space.rank(); ++a) {
    const std::optional<ArrayView>& target = targets[a];
    if (!target) {
      if (space.axes[a].is_reversed()) results = flip(results, first + a);
      continue;
    }
    if (target->size() > kLongestLine)
      fail(space.call, "an axis of on_grid has at most ", kLongestLine, " points, not ",
           target->size());
    if (space.axes[a].refuses_outside()) space.check_inside(a, *target, context);
    if (space.lacks_fill(results.dtype))
      space.check_have_values(a, *target, results.dtype, context);
    auto& line = lines[a].emplace(to_vector_since(space.axes[a].epoch(), *target, context));
    if (target->rank() == 0) results = with_unit_axis(results, first + a);
    if (line.size() > 1 && line.back() < line.front()) {
      std::ranges::reverse(line);
      results = flip(results, first + a);
    }
  }
  results = space.grid_first(results);
  return lines;
}

}  // namespace

Dims shape_on_grid(const SplineSpace& space, const ArrayView& coefficients,
                   Interpolator::Targets targets) {
  if (std::ssize(targets) != space.rank())
    fail(space.call, "on_grid takes ", space.rank(), " axes, but got ", targets.size());
  const int first = space.first_axis(coefficients.rank());
  Dims shape = coefficients.shape.slice(0, first);
  for (int a = 0; a < space.rank(); ++a) {
    const std::optional<ArrayView>& target = targets[a];
    if (!target) {
      shape.push_back(space.axes[a].node_count());
      continue;
    }
    const ArrayView line = target->rank() == 0 ? broadcast(*target, {1}) : *target;
    check_axis(space.call, join("axis ", a, " of on_grid"), line, coefficients.device);
    shape.append(target->shape);
  }
  return concat(shape, trailing_axes(coefficients, first + space.rank()).shape);
}

void transpose_on_grid(const SplineSpace& space, Interpolator::Targets targets,
                       const ArrayView& cotangent, const MutableArrayView& out,
                       const Context& context) {
  Queue queue(space.call, out.device, context);
  fill_with_zeros(queue, out);
  if (cotangent.size() == 0) return;
  ArrayView given = cotangent;
  const GridLines lines = read_lines(space, targets, space.first_axis(out.rank()), given, context);
  MutableArrayView reached = space.to_kernel_order(out);
  std::optional<TapTable> tables[kMaxGridRank];
  ResampleSteps steps;
  for (int a = 0; a < space.rank(); ++a) {
    const SplineAxis& axis = space.axes[a];
    const auto& line = lines[a];
    if (!line && axis.degree() <= 1) {
      reached = narrow(reached, a, 0, axis.node_count());
      continue;
    }
    const std::optional<AxisTaps> taps = line ? taps_inside(axis, *line) : taps_at_nodes(axis);
    if (!taps) return;
    const TapTable& table = tables[a].emplace(taps->table.transposed());
    reached = narrow(reached, a, taps->first, table.outputs());
    steps.push_back({a, {.inputs = table.inputs(), .outputs = table.outputs()}, &table});
  }
  if (steps.empty()) return copy(queue, given, reached);
  const Input input = queue.input(given, out.dtype);
  resample(queue, as_reals(input.view), as_reals(reached), steps, {});
}

void evaluate_on_grid(const SplineTable& table, Interpolator::Targets targets,
                      const MutableArrayView& out, const Context& context) {
  const SplineSpace& space = table.space();
  Queue queue(space.call, out.device, context);
  if (const auto& only = targets[0]; space.rank() == 1 && only) {
    return table.evaluate(queue.input(*only, only->dtype).view, {0}, out, nullptr, context);
  }
  MutableArrayView full = out;
  const GridLines lines = read_lines(space, targets, table.leading_axes(), full, context);
  if (out.size() == 0) return;
  if (queue.wants_reference()) {
    Queue host(space.call, Device::cpu(), context);
    const Staging staging(host, full, full.dtype, true);
    Regrid(host, SplineTable(host, table, reference_dtype(table.coefficients.dtype)), lines)
        .run(staging.view());
    return staging.deliver();
  }
  queue.use(table.storage);
  Regrid(queue, table, lines).run(full);
}

}  // namespace knotwork
