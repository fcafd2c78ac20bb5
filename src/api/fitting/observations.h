#pragma once

#include "api/fitting/vectors.h"
#include "api/interpolator/device_grid.h"

namespace knotwork {

/// Whether the points have several axes, and each coordinate varies along its own alone.
bool is_open_mesh(const Query& query);

/// The points of a fit, as linear maps. Arrays on the points and on the unknowns have one more
/// axis, for fields. An open mesh goes axis by axis.
class Sites {
 public:
  /// The grid and the query must outlive it.
  Sites(Executor& executor, const DeviceGrid& grid, const Query& query);

  const FitBases& bases() const { return bases_; }
  const Dims& shape() const { return query_.shape(); }

  /// B c, and Bᵀ y, where B is the design matrix, which is never made.
  Scratch sample(const Scratch& unknowns) const;
  Scratch spread(const Scratch& values) const;
  /// Bᵀ W B, for weights that have the points' shape alone.
  Scratch gram(const Scratch& weights) const;
  /// The bands whose Kronecker product is that over the `total` of the weights. There are none
  /// unless this is a mesh, and the weights are a product of one for each axis.
  std::vector<std::vector<double>> axis_grams(const Scratch& weights, double total) const;

  /// From the unknowns to the coefficients of every B-spline, and the transpose of that.
  Scratch unfolded(const Scratch& unknowns) const { return unfold_(executor_, unknowns); }
  Scratch folded(const Scratch& coefficients) const { return fold_(executor_, coefficients); }

 private:
  bool is_mesh() const { return is_open_mesh(query_); }
  std::vector<SampleAxis> axes_with(bool are_moments) const;
  Scratch moments(const Scratch& weights) const;

  Executor& executor_;
  const DeviceGrid& grid_;
  const Query& query_;
  FitBases bases_;
  SeparableMap unfold_, fold_;
  /// For an open mesh.
  std::vector<std::vector<double>> lines_;
  SeparableMap onto_mesh_, from_mesh_;
};

/// Fields that have the same holes, and so share the matrix of their equations.
struct Observations {
  /// The sites must outlive it. `seeks_factors` is whether to look for `axis_grams`.
  Observations(Executor& executor, const Sites& own, const FieldValues& given, bool seeks_factors);

  /// Bᵀ W B, which is summed at the first call.
  const Scratch& gram() const;

  /// Σ w ((y - f) / unit)², over all the fields.
  double misfit(Executor& executor, const Scratch& unknowns, double unit) const;
  /// Multiplies values at the points by their weights, in place.
  Scratch weighted(Executor& executor, const Scratch& samples) const;

  const Sites& sites;
  /// Its weights are zero in the holes.
  FieldValues values;
  Scratch weights;
  /// See `Sites::axis_grams`.
  std::vector<std::vector<double>> axis_grams;
  /// Each field's weighted mean, and Bᵀ W (y - mean). Unset if there are no values.
  Scratch means, right_sides;
  /// The points that have a weight, and the sum of those.
  double count, total_weight;
  /// About their geometric mean, which a few very heavy points do not sway.
  double typical_weight;

 private:
  mutable Scratch gram_;
};

}  // namespace knotwork
