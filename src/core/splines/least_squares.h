#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/fitting/triangle.h"
#include "core/splines/bspline_calculus.h"

namespace knotwork {

/// The data of a curve, on the host. `x` does not descend, and `y` has a row of `fields` for each.
struct CurveData {
  std::span<const double> x, y;
  /// Each multiplies a residual, before that is squared.
  std::span<const double> weights;
  std::int64_t fields;
  /// If so, the knots continue the period, and the last point repeats the first and is not used.
  bool is_periodic;

  int points() const { return int(x.size()) - is_periodic; }
};

struct CurveFit {
  std::vector<double> knots, coefficients;
  /// Each point's weighted residuals, squared and summed over the fields; and the sum of those.
  std::vector<double> misfits;
  double misfit = 0;
  /// Of the triangular factor, which says how heavily the data weigh.
  double mean_pivot = 0;
};

/// The least-squares splines on one set of knots, by orthogonal factorisation.
class CurveLeastSquares {
 public:
  /// The data must outlive it, and lie within the knots' domain.
  CurveLeastSquares(const CurveData& data, std::vector<double> knots, int degree);

  /// With a `stiffness`, that times the jump of the highest derivative at each inner knot is one
  /// more residual. None if the spline is not determined.
  std::optional<CurveFit> solve(double stiffness = 0) const;

 private:
  Knots knots() const { return {knots_.data(), int(knots_.size()), degree_}; }
  int cells() const { return knots().coefficients() - degree_; }
  int unknowns() const { return data_.is_periodic ? cells() : knots().coefficients(); }
  /// Under a period, unknowns are taken in turn from the start and the end, which keeps a band.
  int place_of(int coefficient) const;
  std::vector<double> jump_at(int cell) const;
  /// As few equations as stand for those of some points in one cell, if that is quick and safe.
  std::optional<Triangle> condensed(int begin, int count) const;
  Triangle factorise(double stiffness) const;

  const CurveData& data_;
  std::vector<double> knots_;
  int degree_;
  /// For each point, its cell and the B-splines that are not zero there.
  std::vector<int> cells_;
  std::vector<double> splines_;
};

}  // namespace knotwork
