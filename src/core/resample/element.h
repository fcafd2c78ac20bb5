#pragma once

#include "core/resample/resample.h"

// The portable resample kernel: one element at a time, in float64. A source of taps has a method
// `for_each(output, visit)`, which calls `visit(index, weight)` for each nonzero weight.
namespace knotwork {

/// A table in the sparse layout.
template <typename Real>
struct SparseTaps {
  const int* starts;
  const int* indices;
  const Real* weights;

  SparseTaps(const int* row_starts, const int* tap_indices, const Real* tap_weights)
      : starts(row_starts), indices(tap_indices), weights(tap_weights) {}
  KNOTWORK_HOST_DEVICE explicit SparseTaps(const ResampleAxis& axis)
      : starts(axis.taps.integers + axis.first_output),
        indices(axis.taps.integers + axis.table_outputs + 1),
        weights(static_cast<const Real*>(axis.taps.weights)) {}

  template <typename Visit>
  KNOTWORK_INLINE void for_each(std::int64_t j, Visit visit) const {
    for (int k = starts[j]; k < starts[j + 1]; ++k) visit(std::int64_t{indices[k]}, weights[k]);
  }
};

/// For a table with one tap to a row, the sample of each of the axis's outputs.
inline const int* picked_samples(const ResampleAxis& axis) {
  return SparseTaps<double>(axis).indices + axis.first_output;
}

struct IdentityTaps {
  template <typename Visit>
  KNOTWORK_INLINE void for_each(std::int64_t j, Visit visit) const {
    visit(j, 1.0);
  }
};

struct FormulaTaps {
  const TapRule& rule;

  template <typename Visit>
  KNOTWORK_INLINE void for_each(std::int64_t j, Visit visit) const {
    const TapRule::Footprint taps = rule.footprint(j);
    const double total = rule.total(taps);
    for (std::int64_t sample = taps.first; sample <= taps.last; ++sample) {
      const double weight = rule.weight(taps, sample);
      if (weight != 0) visit(rule.fold(taps, sample), rule.normalised(weight, total));
    }
  }
};

/// The taps of the adjoint. It finds the outputs that read an index, through each sample that the
/// edge rule folds onto it.
struct TransposedFormulaTaps {
  const TapRule& rule;
  const double* totals;

  template <typename Visit>
  KNOTWORK_INLINE void for_each(std::int64_t index, Visit visit) const {
    const double unit = rule.pitch, reach = rule.radius() / unit + 1;
    const double start = double(rule.start) / unit, step = double(rule.step) / unit;
    const double last_output = double(rule.outputs - 1);
    const auto last = std::int64_t(start + last_output * step + reach) + 1;
    for (std::int64_t sample = rule.next_image(index, std::int64_t(start - reach) - 1);
         sample <= last; sample = rule.next_image(index, sample + 1)) {
      const double distance = double(sample) - start;
      const double low = step > 0 ? std::max((distance - reach) / step, 0.0) : 0;
      const double high = step > 0 ? std::min((distance + reach) / step, last_output) : last_output;
      for (auto j = std::int64_t(std::min(low, last_output + 1)); double(j) <= high; ++j) {
        const TapRule::Footprint taps = rule.footprint(j);
        if (sample < taps.first || sample > taps.last || taps.is_filled) continue;
        const double weight = rule.weight(taps, sample);
        if (weight != 0) visit(j, weight / (totals ? totals[j] : rule.total(taps)));
      }
    }
  }
};

/// Computes the `flat`-th element, with channels fastest, then columns, rows and planes.
template <typename RowTaps, typename ColumnTaps>
KNOTWORK_INLINE void resample_element(const ResampleProblem& problem, const RowTaps& row_taps,
                                      const ColumnTaps& column_taps, std::int64_t flat) {
  const auto take = [&](std::int64_t extent) {
    if (extent == 1) return std::int64_t{0};
    const std::int64_t rest = flat / extent, index = flat - rest * extent;
    flat = rest;
    return index;
  };
  const std::int64_t channel = take(problem.channels), x = take(problem.columns.outputs);
  const std::int64_t y = take(problem.rows.outputs);
  auto plane = problem.planes.offsets(flat);
  for (std::int64_t& offset : plane.of) offset += channel;
  const ResampleAxis &rows = problem.rows, &columns = problem.columns;
  const std::int64_t target = plane.of[1] + y * rows.output_stride + x * columns.output_stride;

  double sum = -0.0;  // the only start that keeps the sign of a zero
  Extremes<double> extremes;
  bool is_empty = true;
  row_taps.for_each(y, [&](std::int64_t row, double row_weight) {
    column_taps.for_each(x, [&](std::int64_t column, double column_weight) {
      const bool is_fill = row == kFillTap || column == kFillTap;
      const std::int64_t source =
          plane.of[0] + row * rows.input_stride + column * columns.input_stride;
      if (problem.copies) {
        visit_unsigned(problem.input_dtype.bytes, [&]<typename Word>(Type<Word>) {
          static_cast<Word*>(problem.output)[target] =
              is_fill ? Word(problem.fill_bits) : static_cast<const Word*>(problem.input)[source];
        });
      } else {
        const double sample =
            is_fill ? problem.fill : load_real(problem.input, problem.input_dtype, source);
        sum += row_weight * column_weight * sample;
        extremes.add(sample);
        is_empty = false;
      }
    });
  });
  if (problem.copies) return;
  store_real(problem.output, problem.output_dtype, target,
             is_empty ? 0 : problem.finish(sum, extremes));
}

struct TabulatedElement : ResampleProblem {
  KNOTWORK_HOST_DEVICE void operator()(std::int64_t flat) const {
    resample_element(*this, SparseTaps<double>(rows), SparseTaps<double>(columns), flat);
  }
};

struct FormulaColumns : FormulaProblem {
  template <typename Visit>
  KNOTWORK_INLINE void for_each(std::int64_t j, Visit visit) const {
    if (columns.is_transposed) {
      TransposedFormulaTaps{columns, totals}.for_each(j, visit);
    } else {
      FormulaTaps{columns}.for_each(j, visit);
    }
  }

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t flat) const {
    resample_element(arrays, IdentityTaps{}, *this, flat);
  }
};

}  // namespace knotwork
