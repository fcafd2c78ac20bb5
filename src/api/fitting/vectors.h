#pragma once

#include <functional>
#include <span>
#include <vector>

#include "api/checks.h"
#include "core/fitting/basis.h"
#include "core/fitting/routines.h"

// The linear algebra of a fit, on dense float64 arrays on the executor's device.
namespace knotwork {

/// A fit's B-splines, along each of its axes.
using FitBases = std::vector<FitBasis>;

template <typename Count>
Dims extents_of(const FitBases& bases, Count count) {
  Dims extents;
  for (const FitBasis& basis : bases) extents.push_back(std::invoke(count, basis));
  return extents;
}

/// The limits on a matrix that is summed whole, and on the unknowns of one that is not.
inline constexpr double kMostEntries = 1 << 28, kMostUnknowns = 1 << 26;

inline bool may_assemble(const FitBases& bases) {
  return double(element_count(extents_of(bases, &FitBasis::pairs))) <= kMostEntries;
}

inline double volume_of(const FitBases& bases) {
  double volume = 1;
  for (const FitBasis& basis : bases) volume *= basis.length();
  return volume;
}

inline double* numbers_of(const Scratch& array) { return static_cast<double*>(array.view.data); }

/// out = a x + b y. Any of them may be one array.
void combine(const Executor& executor, double a, const Scratch& x, double b, const Scratch& y,
             const Scratch& out);
/// The sum of x y, or with no `y` of x. Waits for the GPU.
double dot(const Executor& executor, const Scratch& x, const Scratch* y);
/// The largest size of an element. Waits too.
double largest_in(const Executor& executor, const Scratch& x);
/// A power of two near that, in units of which squares are safe.
double unit_of(const Executor& executor, const Scratch& x);
Scratch random_signs(const Executor& executor, const Dims& shape);

/// A table of taps for each of an array's first axes, or none.
class SeparableMap {
 public:
  void add(int axis, TapTable table);
  SeparableMap transposed() const;
  /// With no tables, this is the array itself.
  Scratch operator()(Executor& executor, Scratch array) const;
  /// The same, and sooner if every table is a square band.
  Scratch apply_bands(Executor& executor, const Scratch& array) const;

 private:
  struct Step {
    int axis;
    TapTable table;
    std::uint64_t id;
  };
  std::vector<Step> steps_;
};

/// `for_each(visit)` calls `visit(output, input, weight)` for each entry.
template <typename ForEach>
TapTable table_of(int outputs, std::int64_t inputs, ForEach for_each) {
  TableBuilder table;
  for_each([&](int output, int input, double weight) { table.add(output, input, weight); });
  return table.build(outputs, int(inputs));
}

/// Applies such a map once, along one axis.
template <typename ForEach>
Scratch map_along(Executor& executor, int axis, const Scratch& array, int outputs,
                  ForEach for_each) {
  if (array.view.rank() > 1) {
    SeparableMap map;
    map.add(axis, table_of(outputs, array.view.shape[axis], for_each));
    return map(executor, array);
  }
  // For one line, a table would be far larger than the arrays.
  const std::vector<double> given = to_vector(array.view, executor.context());
  std::vector<double> found(outputs);
  for_each([&](int output, int input, double weight) { found[output] += weight * given[input]; });
  return executor.copy_of(found, kFloat64);
}

/// A sparse matrix on the unknowns of a grid.
struct StencilMatrix {
  /// A symmetric one, whose `entries` have the `pairs()` of each basis.
  StencilMatrix(const FitBases& bases, Scratch given);
  /// Room for a triangular one, with so many offsets before the diagonal, or after it.
  StencilMatrix(const Executor& executor, const FitBases& bases, int reach, bool is_upper);

  /// out = base + scale * A x, where `base` may be null or `out`.
  void multiply(const Executor& executor, double scale, const Scratch& x, const Scratch* base,
                const Scratch& out) const;

  StencilShape shape;
  Scratch entries;
};

/// Adds Σₐ smooth[a] ∫ (the penalised derivative along a)² to the matrix of a quadratic form.
Scratch with_penalty(const Executor& executor, const FitBases& bases, const Scratch& entries,
                     std::span<const double> smooth);
/// The trace of that penalty's matrix.
double penalty_trace(const FitBases& bases, std::span<const double> smooth);

}  // namespace knotwork
