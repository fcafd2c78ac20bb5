#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/solve.h"

namespace knotwork {

/// The LU factors of a banded matrix, built a row at a time. Each row keeps its own width, so wide
/// end conditions do not slow the rest. Any pivoting is the caller's, by its order of rows.
class BandedFactors {
 public:
  /// Makes room for this many rows of `width` entries, and a few wider ones.
  void reserve(std::int64_t rows, int width);

  /// Appends the row whose entries start at `first_column`. Its right-hand side is element `source`
  /// of a line of values, or zero if that is -1.
  void add_row(int first_column, std::span<const double> entries, int source) {
    add_row(first_column, entries, source, size());
  }
  /// Likewise, where the unknown on this row's diagonal is element `target` of a solution, or is
  /// not wanted if that is -1.
  void add_row(int first_column, std::span<const double> entries, int source, int target);

  /// A uniform system's factors have settled after this many rows.
  static constexpr int kSettlingRows = kCpuSegmentRows;
  /// How many rows of a uniform system may be left to `repeat`, once it has settled.
  static int repeatable(int rows) { return std::max(rows / kSettlingRows - 2, 0) * kSettlingRows; }
  /// Appends `count` rows that continue the last two, without storing them. Call it at most once.
  void repeat(int count) { repeated_ = {nullptr, size(), count}; }

  /// The pivot that a row would have if it were added next, as a share of its greatest entry then.
  double pivot_of(int first_column, std::span<const double> entries) const;

  int size() const { return stored_count() + repeated_.repeats; }
  /// Whether every pivot so far is finite and nonzero.
  bool is_regular() const { return regular_; }
  const std::vector<FactorRow>& stored_rows() const { return rows_; }
  /// All the rows, for a kernel that finds the stored ones at the given address.
  FactorRows rows_at(const FactorRow* stored) const {
    return {stored, repeated_.first_repeat, repeated_.repeats};
  }
  InnerRows inner_rows() const;
  const std::vector<double>& multipliers() const { return multipliers_; }

  /// The factors of the transposed map, from targets to sources.
  BandedFactors transposed() const;

  /// How many rows early a sweep must start, at any multiple of `segment_rows`, for the rows that
  /// it skips to change the result by less than a rounding error. None if that is over `most`.
  std::optional<int> lead_in(int segment_rows, int most) const;

 private:
  int stored_count() const { return static_cast<int>(rows_.size()); }
  /// Writes the next row, less multiples of those above it, to `work`. Returns its width.
  int eliminate(int first_column, std::span<const double> entries, double* work) const;

  std::vector<FactorRow> rows_;
  FactorRows repeated_;
  std::vector<double> multipliers_;
  /// The furthest that a multiplier lies from the diagonal.
  int band_ = 1;
  bool regular_ = true;
};

/// A row of the matrix whose position is still to be chosen by pivoting.
struct Equation {
  int first_column, source, width;
  double weights[kMaxBand];

  std::span<const double> entries() const { return {weights, std::size_t(width)}; }
};

/// Moves the equations to the factors in the order that gives the greatest pivots, as far as the
/// band allows. Their first columns ascend.
void add_with_pivoting(BandedFactors& factors, std::vector<Equation>& equations);

/// A system whose unknowns repeat with period `equations`.
struct CyclicSystem {
  int equations;
  /// Equation `i` has `width` entries, an odd number, on the unknowns from `first + i` on.
  int first, width;
  /// A solution holds unknowns 0 to `length`, which include every equation's middle one.
  int length;
  /// Writes the entries of equation `i`, whose right-hand side is element `i` of a line.
  std::function<void(int i, double* entries)> entries;
  /// Whether every equation has the same entries.
  bool is_uniform = false;
};

BandedFactors factorise_cyclic(const CyclicSystem& system);

}  // namespace knotwork
