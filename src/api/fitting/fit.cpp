#include <numbers>

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/fitting/cross_validation.h"
#include "api/fitting/equations.h"
#include "api/fitting/fit_input.h"

namespace knotwork {

namespace {

constexpr std::string_view kFit = "fit";

/// The relative errors at which iterations end: for a result, and for comparing amounts of
/// smoothing.
constexpr double kFinalTolerance = 1e-11, kSearchTolerance = 1e-4;

class Fitter {
 public:
  Fitter(Executor& executor, const FitInput& input)
      : executor_(executor),
        input_(input),
        sites_(executor, *input.grid, input.query),
        bases_(sites_.bases()) {
    const FieldValues& all = input.values;
    const Scratch flags = executor.scratch({all.fields > 1 ? all.points : 0}, kFloat64);
    if (all.fields > 1) executor.run<FitRoutine>(FlagPartialHoles{all, numbers_of(flags)});
    fields_at_once_ = all.fields > 1 && dot(executor, flags, nullptr) > 0 ? 1 : all.fields;
    // Cross-validation scales these, which make every axis of length 1.
    for (const FitBasis& basis : bases_)
      smooth_.push_back(std::pow(basis.length(), 2 * basis.order()) / volume_of(bases_));
    if (!input.smooth.empty()) smooth_ = input.smooth;
    hierarchy_ = std::make_unique<Hierarchy>(bases_, smooth_);
    if (input.smooth.empty()) smooth_ = scaled(cross_validate());
  }

  const std::vector<double>& smooth() const { return smooth_; }
  int iterations() const { return iterations_; }

  /// Both arrays are in kernel order, with one last axis of fields.
  void fit(const MutableArrayView& coefficients) {
    for_each_group([&](const Observations& data, std::int64_t first) {
      Equations equations = final_equations(data);
      const Scratch found = sites_.unfolded(solve_for_values(equations, data, kFinalTolerance));
      copy(executor_, found.view, fields_of(coefficients, first));
      iterations_ = std::max(iterations_, equations.iterations());
    });
  }

  void transpose(const ArrayView& cotangent, const MutableArrayView& out) {
    for_each_group([&](const Observations& data, std::int64_t first) {
      const Scratch sides = sites_.folded(executor_.copy_of(fields_of(cotangent, first), kFloat64));
      const Scratch samples = sites_.sample(final_equations(data).solve(sides, kFinalTolerance));
      copy(executor_, data.weighted(executor_, samples).view, fields_of(out, first));
    });
  }

 private:
  template <typename View>
  View fields_of(const View& array, std::int64_t first) const {
    return narrow(array, array.rank() - 1, first, fields_at_once_);
  }

  /// Calls `visit(data, first field)` for the fields that share their holes. Only the last is kept.
  template <typename Visit>
  void for_each_group(Visit visit) {
    for (std::int64_t first = 0; first < input_.values.fields; first += fields_at_once_) {
      if (!data_ || fields_at_once_ < input_.values.fields) {
        FieldValues own = input_.values;
        own.first = first, own.fields = fields_at_once_;
        data_.reset();
        data_ = std::make_unique<Observations>(executor_, sites_, own,
                                               !is_small(bases_) || !may_assemble(bases_));
        if (data_->axis_grams.empty() && !may_assemble(bases_)) {
          fail(kFit,
               "a grid this large can be solved only if the data have no holes, and their weights "
               "are a product, in float64, of one for each axis; use fewer nodes, or the linear "
               "method");
        }
        check_determined(executor_, *data_, smooth_);
      }
      visit(*data_, first);
    }
  }

  Equations final_equations(const Observations& data) const {
    const double excess =
        penalty_trace(bases_, smooth_) / (data.total_weight * most_stiffness(bases_));
    if (!(excess <= 1)) {
      fail(executor_.call(),
           "smooth is so large, for cells this narrow, that rounding would drown the data; "
           "divide it by ",
           std::ceil(excess), " or more, or use a coarser grid");
    }
    return {executor_, *hierarchy_, data, smooth_, Effort::kFinal};
  }

  /// Fits the values less their mean, so that an offset costs no accuracy. B-splines add up to 1.
  Scratch solve_for_values(Equations& equations, const Observations& data, double tolerance) const {
    Scratch found = equations.solve(data.right_sides, tolerance);
    // A rough iteration is not worth checking, and would not pass.
    if (equations.is_direct() || tolerance == kFinalTolerance)
      equations.check_accuracy(data.right_sides, found);
    copy(executor_, broadcast(data.means.view, found.view.shape), found.view, true);
    return found;
  }

  std::vector<double> scaled(double power) const {
    std::vector<double> smooth = smooth_;
    for (double& own : smooth) own *= std::pow(10.0, power);
    return smooth;
  }

  /// The mean square of the residuals, over the square of the share of freedom that the fit leaves.
  double score(double power, double unit) {
    double misfit = 0, count = 0, freedom = 0;
    try {
      for_each_group([&](const Observations& data, std::int64_t) {
        Equations equations(executor_, *hierarchy_, data, scaled(power), Effort::kTrial);
        misfit += data.misfit(executor_, solve_for_values(equations, data, kSearchTolerance), unit);
        count += data.count;
        freedom += equations.degrees_of_freedom(kSearchTolerance);
      });
    } catch (const Unsolvable&) {
      return HUGE_VAL;
    }
    return freedom > 0 && freedom < count ? misfit / std::pow(1 - freedom / count, 2) : HUGE_VAL;
  }

  /// Returns a power of ten. A penalty halves a wave of length 2 / n when it is about the total
  /// weight over (π n)²ᵐ, where m is its order.
  double cross_validate() {
    constexpr double kPowersBelow = 5, kPowersAbove = 2, kFirstGuess = 2, kMargin = 100;
    double weight = HUGE_VAL, typical = HUGE_VAL, count = HUGE_VAL, unit = 0, finest = 0;
    for_each_group([&](const Observations& data, std::int64_t) {
      weight = std::min(weight, data.total_weight), count = std::min(count, data.count);
      typical = std::min(typical, data.typical_weight * data.count);
      unit = std::max(unit, unit_of(executor_, data.right_sides) / data.total_weight);
    });
    for (const FitBasis& basis : bases_) {
      const double waves =
          std::min<double>(basis.cells(), std::pow(count, 1.0 / double(bases_.size())));
      finest = std::max(finest, 2 * basis.order() * std::log10(std::numbers::pi * waves));
    }
    const double coarsest = std::log10(weight),
                 stiffest = std::log10(weight * most_stiffness(bases_) /
                                       penalty_trace(bases_, smooth_) / kMargin);
    SearchRange range{std::log10(typical) - finest - kPowersBelow,
                      std::min(coarsest + kPowersAbove, stiffest),
                      {}};
    if (!is_small(bases_)) range.start = std::log10(typical) - finest + kFirstGuess;
    return least_score([&](double power) { return score(power, unit); }, range);
  }

  Executor& executor_;
  const FitInput& input_;
  Sites sites_;
  const FitBases& bases_;
  std::int64_t fields_at_once_;
  std::vector<double> smooth_;
  std::unique_ptr<Hierarchy> hierarchy_;
  std::unique_ptr<Observations> data_;
  int iterations_ = 0;
};

/// The same memory as a float64 array whose last axis has all the real numbers of the fields.
MutableArrayView with_flat_fields(const MutableArrayView& dense, int rank) {
  const Dims shape =
      concat(dense.shape.slice(0, rank), {trailing_axes(as_reals(dense), rank).size()});
  return {dense.data, kFloat64, shape, dense_strides(shape), dense.device};
}

}  // namespace

SmoothFit fit(const Grid& grid, const Points& points, const ArrayView& values,
              const SmoothingOptions& options, const Context& context) {
  Executor executor(kFit, values.device, context);
  const FitInput input(executor, grid, points, values, true, options);
  const GridSpec& spec = *input.grid->spec;
  const Scratch table = executor.scratch(
      concat(spec.extents(Given::kCoefficients), input.field_shape), widened(values.dtype));
  Fitter fitter(executor, input);
  fitter.fit(with_flat_fields(table.view, spec.rank()));
  check_no_overflow(kFit, table.view, context);
  const Input narrowed = executor.input(spec.ascending(table.view, 0), working_dtype(values.dtype));
  return {Interpolator::from_stored(grid, narrowed.view, KnotRule::kFitted, input.result_options,
                                    context),
          fitter.smooth(), fitter.iterations()};
}

void fit_adjoint(const Grid& grid, const Points& points, const ArrayView& cotangent,
                 const MutableArrayView& out, const SmoothingOptions& options,
                 const Context& context) {
  if (!options.smooth) fail(kFit, "a fit is linear in its values only if smooth is given");
  Executor executor(kFit, out.device, context);
  const FitInput input(executor, grid, points, out, false, options);
  const GridSpec& spec = *input.grid->spec;
  check_output(kFit, "out", out, out.shape, working_dtype(cotangent.dtype), cotangent.device);
  if (const Dims shape = concat(spec.extents(Given::kCoefficients), input.field_shape);
      cotangent.shape != shape)
    fail(kFit, "the cotangent must have shape ", shape, ", but has ", cotangent.shape);
  const Scratch given = executor.copy_of(spec.ascending(cotangent, 0), widened(out.dtype)),
                found = executor.scratch(out.shape, widened(out.dtype));
  Fitter(executor, input)
      .transpose(with_flat_fields(given.view, spec.rank()),
                 with_flat_fields(found.view, input.query.shape().size()));
  copy(executor, found.view, out);
}

}  // namespace knotwork
