#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "core/fitting/table_builder.h"
#include "core/interpolator/bezier.h"
#include "core/interpolator/spline_axis.h"

namespace knotwork {

/// The linear or cubic B-splines along one axis of a fit. Those that a period repeats are one
/// unknown.
///
/// A symmetric banded matrix on them is a vector of `pairs()` entries: for each offset from the
/// diagonal, that entry of every row. So a matrix on a grid is an array with one such axis for each
/// of the grid's, and the `resample` engine can transform it.
class FitBasis {
 public:
  static constexpr int kMostTaps = 4;
  using Weights = std::array<double, kMostTaps>;

  explicit FitBasis(const SplineAxis& axis);
  /// The same splines on only some of the edges, which include both ends.
  FitBasis(const FitBasis& finer, const std::vector<int>& kept);

  int degree() const { return degree_; }
  /// The order of the derivative that is penalised.
  int order() const { return (degree_ + 1) / 2; }
  bool is_periodic() const { return is_periodic_; }
  int cells() const { return int(knots_.size()) - 2 * degree_ - 1; }
  double edge(int i) const { return knots_[degree_ + i]; }
  double length() const { return edge(cells()) - edge(0); }
  int unknowns() const { return is_periodic_ ? cells() : cells() + degree_; }
  int unknown_of(int spline) const { return is_periodic_ ? spline % cells() : spline; }

  /// Also the number of moments that a cell has.
  int offsets() const { return 2 * degree_ + 1; }
  int pairs() const { return offsets() * unknowns(); }
  /// Where the entry for two unknowns is, or -1 if that is outside the band. Only their difference
  /// picks its offset.
  int pair_of(int row, int column) const {
    int offset = column - row + degree_;
    if (is_periodic_) offset = (offset % cells() + cells()) % cells();
    return offset >= 0 && offset < offsets() ? offset * unknowns() + row : -1;
  }

  /// Calls `visit(column, pair)` for each entry of a row.
  template <typename Visit>
  void for_each_neighbour(int row, Visit visit) const {
    const int count = unknowns();
    for (int offset = 0; offset < (is_periodic_ ? std::min(offsets(), count) : offsets());
         ++offset) {
      const int beside = row + offset - degree_,
                column = is_periodic_ ? (beside % count + count) % count : beside;
      if (column >= 0 && column < count) visit(column, offset * count + row);
    }
  }

  /// Calls `visit(pair, moment, weight)`. Together these take a measure's moments to the sums of
  /// the products of two B-splines. Moment `r` of a cell weighs tʳ (1 - t)ˢ, where r + s is twice
  /// the degree.
  template <typename Visit>
  void for_each_product(Visit visit) const {
    for (int cell = 0; cell < cells(); ++cell) {
      const auto pieces = pieces_in(cell);
      for (int i = 0; i <= degree_; ++i) {
        for (int j = 0; j <= degree_; ++j) {
          double product[2 * kMostTaps - 1] = {};
          for (int p = 0; p < kMostTaps; ++p) {
            for (int q = 0; q < kMostTaps; ++q) product[p + q] += pieces[i][p] * pieces[j][q];
          }
          const int pair = pair_of(unknown_of(cell + i), unknown_of(cell + j));
          for (int r = 0; r < offsets(); ++r) visit(pair, cell * offsets() + r, product[r]);
        }
      }
    }
  }

  /// The penalty in a cell is the sum of the squares of `order()` combinations of its coefficients.
  Weights penalty_root(int cell, int index) const;
  /// The integrals of the products of two B-splines, and of two of their penalised derivatives.
  std::vector<double> mass() const;
  std::vector<double> stiffness() const;

  /// From the unknowns to the coefficients of every B-spline.
  TapTable unfolding() const;
  /// From the unknowns of a coarser basis to these, for the same function.
  TapTable refinement_of(const FitBasis& coarser) const;
  /// Calls `visit(coarser pair, pair, weight)`, which takes a matrix A to PᵀAP for that refinement
  /// P.
  template <typename Visit>
  void for_each_projection(const FitBasis& coarser, const TapTable& refinement, Visit visit) const {
    const auto starts = refinement.starts(), indices = refinement.indices();
    const auto weights = refinement.weights();
    for (int row = 0; row < unknowns(); ++row) {
      for_each_neighbour(row, [&](int column, int pair) {
        for (int i = starts[row]; i < starts[row + 1]; ++i) {
          for (int j = starts[column]; j < starts[column + 1]; ++j) {
            // Only a weight that rounding has made could fall outside the band.
            if (const int coarse = coarser.pair_of(indices[i], indices[j]); coarse >= 0)
              visit(coarse, pair, weights[i] * weights[j]);
          }
        }
      });
    }
  }

 private:
  /// Each B-spline of a cell, as multiples of tᵖ (1 - t)ᵠ.
  std::array<Weights, kMostTaps> pieces_in(int cell) const;

  int degree_;
  bool is_periodic_;
  std::vector<double> knots_;
};

}  // namespace knotwork
