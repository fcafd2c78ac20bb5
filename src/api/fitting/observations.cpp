#include "api/fitting/observations.h"

#include "api/sample/sample.h"
#include "api/sample/splat.h"

namespace knotwork {

namespace {

/// To each point of a line, from the coefficients, or from the moments that its weight adds to.
TapTable mesh_taps(const SplineAxis& axis, std::span<const double> line, bool are_moments) {
  const detail::Axis grid = axis.on_host();
  const int taps = are_moments ? 2 * axis.degree() + 1 : axis.degree() + 1,
            step = are_moments ? taps : 1;
  return table_of(int(line.size()), (axis.cells() - 1) * step + taps, [&](auto visit) {
    for (int point = 0; point < std::ssize(line); ++point) {
      double weights[2 * FitBasis::kMostTaps - 1];
      const detail::Location at = detail::locate(grid, line[point], false);
      are_moments ? weigh_bernstein(grid, at, taps, weights, 1)
                  : detail::cell_weights(grid, at, axis.degree(), 0, weights);
      for (int j = 0; j < taps; ++j) visit(point, at.cell * step + j, weights[j]);
    }
  });
}

}  // namespace

bool is_open_mesh(const Query& query) {
  const Dims& shape = query.shape();
  if (query.rank() == 1 || shape.size() != query.rank()) return false;
  for (int a = 0; a < shape.size(); ++a) {
    const ArrayView coordinates = broadcast(query.coordinates(a), shape);
    for (int b = 0; b < shape.size(); ++b) {
      if (b != a && shape[b] > 1 && coordinates.strides[b] != 0) return false;
    }
  }
  return true;
}

Sites::Sites(Executor& executor, const DeviceGrid& grid, const Query& query)
    : executor_(executor), grid_(grid), query_(query) {
  for (int a = 0; a < query.rank(); ++a) {
    const SplineAxis& axis = grid.spec->axes[a];
    if (bases_.emplace_back(axis).is_periodic()) unfold_.add(a, bases_[a].unfolding());
    if (!is_mesh()) continue;
    ArrayView line = broadcast(query.coordinates(a), shape());
    for (int b = query.rank() - 1; b >= 0; --b) line = b == a ? line : select(line, b, 0);
    lines_.push_back(to_vector_since(axis.epoch(), line, executor.context()));
    onto_mesh_.add(a, mesh_taps(axis, lines_[a], false));
  }
  fold_ = unfold_.transposed();
  from_mesh_ = onto_mesh_.transposed();
}

std::vector<SampleAxis> Sites::axes_with(bool are_moments) const {
  std::vector<SampleAxis> axes;
  for (int a = 0; a < query_.rank(); ++a) {
    SampleAxis& axis = axes.emplace_back(grid_.sample_axis(a, 0));
    if (are_moments) axis.taps = bases_[a].offsets();
  }
  return axes;
}

Scratch Sites::sample(const Scratch& unknowns) const {
  const Scratch table = unfolded(unknowns);
  if (is_mesh()) return onto_mesh_(executor_, table);
  Scratch found = executor_.scratch(concat(shape(), {table.view.shape.back()}), kFloat64);
  SampleProblem problem;
  grid_.describe(problem, table.view.strides, Orders::filled(query_.rank(), 0));
  knotwork::sample(
      executor_, problem,
      {query_, table.view, trailing_axes(table.view, query_.rank()), 0, found.view, nullptr});
  return found;
}

Scratch Sites::spread(const Scratch& values) const {
  if (is_mesh()) return folded(from_mesh_(executor_, values));
  return folded(splat_points(executor_, Basis::kBSpline, axes_with(false), query_, values.view));
}

Scratch Sites::moments(const Scratch& weights) const {
  if (!is_mesh())
    return splat_points(executor_, Basis::kBernstein, axes_with(true), query_, weights.view);
  SeparableMap sums;
  for (int a = 0; a < query_.rank(); ++a)
    sums.add(a, mesh_taps(grid_.spec->axes[a], lines_[a], true).transposed());
  return sums(executor_, weights);
}

Scratch Sites::gram(const Scratch& weights) const {
  Scratch sums = moments(weights);
  for (int a = 0; a < query_.rank(); ++a)
    sums = map_along(executor_, a, sums, bases_[a].pairs(),
                     [&](auto visit) { bases_[a].for_each_product(visit); });
  return sums;
}

std::vector<std::vector<double>> Sites::axis_grams(const Scratch& weights, double total) const {
  if (!is_mesh()) return {};
  const int rank = query_.rank();
  std::vector<std::vector<double>> shares(rank), grams;
  SeparableMap outer_product;
  for (int a = 0; a < rank; ++a) {
    const Scratch sums = executor_.scratch({shape()[a]}, kFloat64);
    Dims others;
    for (int b = 0; b < rank; ++b) {
      if (b != a) others.push_back(b);
    }
    reduce(Reduction::kSum, weights.view, sums.view, {.axes = others}, executor_.context());
    shares[a] = to_vector(sums.view, executor_.context());
    for (double& share : shares[a]) share /= total;
    outer_product.add(a, table_of(int(shape()[a]), 1, [&](auto visit) {
                        for (int i = 0; i < shape()[a]; ++i) visit(i, 0, shares[a][i]);
                      }));
  }
  const ArrayView seed(&total, kFloat64, Dims::filled(rank, 1), Dims::filled(rank, 1),
                       Device::cpu());
  const Scratch product = outer_product(executor_, executor_.copy_of(seed, kFloat64));
  executor_.run<FitRoutine>(
      FlagUnequal{numbers_of(product), numbers_of(weights), weights.view.size()});
  if (dot(executor_, product, nullptr) > 0) return {};

  for (int a = 0; a < rank; ++a) {
    const FitBasis& basis = bases_[a];
    std::vector<double> moments(std::size_t(basis.cells()) * basis.offsets());
    const TapTable taps = mesh_taps(grid_.spec->axes[a], lines_[a], true).transposed();
    cpu::run(SparseProduct{taps, shares[a].data(), moments.data(), 1, 1});
    std::vector<double>& gram = grams.emplace_back(basis.pairs());
    basis.for_each_product(
        [&](int pair, int moment, double weight) { gram[pair] += weight * moments[moment]; });
  }
  return grams;
}

Observations::Observations(Executor& executor, const Sites& own, const FieldValues& given,
                           bool seeks_factors)
    : sites(own), values(given), weights(executor.scratch(sites.shape(), kFloat64)) {
  const Scratch counts = executor.scratch(sites.shape(), kFloat64),
                exponents = executor.scratch(sites.shape(), kFloat64);
  executor.run<FitRoutine>(
      WeighPoints{given, numbers_of(weights), numbers_of(counts), numbers_of(exponents)});
  values.weights = numbers_of(weights);
  count = dot(executor, counts, nullptr);
  total_weight = dot(executor, weights, nullptr);
  if (count == 0) {
    fail(executor.call(), "there are no values to fit",
         given.fields < given.pitch ? " in one of the fields" : "",
         ": each is NaN, or has a weight of 0");
  }
  typical_weight = std::exp2(dot(executor, exponents, nullptr) / count);
  if (seeks_factors) axis_grams = sites.axis_grams(weights, total_weight);
  if (!values.values) return;
  const Scratch weighted = executor.scratch(concat(sites.shape(), {values.fields}), kFloat64);
  executor.run<FitRoutine>(WeighResiduals{values, nullptr, nullptr, numbers_of(weighted)});
  means = executor.scratch({values.fields}, kFloat64);
  const ArrayView by_point(numbers_of(weighted), kFloat64, {values.points, values.fields},
                           {values.fields, 1}, executor.device());
  reduce(Reduction::kSum, by_point, means.view, {.axes = Dims{0}}, executor.context());
  combine(executor, 1 / total_weight, means, 0, means, means);
  executor.run<FitRoutine>(
      WeighResiduals{values, nullptr, numbers_of(means), numbers_of(weighted)});
  right_sides = sites.spread(weighted);
}

const Scratch& Observations::gram() const {
  if (!gram_.view.data) gram_ = sites.gram(weights);
  return gram_;
}

double Observations::misfit(Executor& executor, const Scratch& unknowns, double unit) const {
  const Scratch residuals = sites.sample(unknowns),
                weighted = executor.scratch(residuals.view.shape, kFloat64);
  executor.run<FitRoutine>(
      WeighResiduals{values, numbers_of(residuals), nullptr, numbers_of(weighted)});
  for (const Scratch& own : {residuals, weighted}) combine(executor, 1 / unit, own, 0, own, own);
  return dot(executor, residuals, &weighted);
}

Scratch Observations::weighted(Executor& executor, const Scratch& samples) const {
  FieldValues own = values;
  own.values = numbers_of(samples), own.pitch = own.fields, own.first = 0;
  executor.run<FitRoutine>(WeighResiduals{own, nullptr, nullptr, numbers_of(samples)});
  return samples;
}

}  // namespace knotwork
