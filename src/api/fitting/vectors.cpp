#include "api/fitting/vectors.h"

#include <numeric>

#include "api/checks.h"
#include "api/resample/resample.h"
#include "api/resample/tap_cache.h"
#include "knotwork/routines.h"

namespace knotwork {

namespace {

template <typename Describe>
StencilShape stencil_shape(const FitBases& bases, Describe describe) {
  StencilShape shape{{}, int(bases.size())};
  std::int64_t stride = 1, step = 1;
  for (int a = shape.rank - 1; a >= 0; --a) {
    StencilShape::Axis& axis = shape.axes[a] = describe(bases[a]);
    axis.stride = stride, axis.step = step;
    stride *= std::int64_t{axis.count} * axis.width, step *= axis.count;
  }
  return shape;
}

}  // namespace

void combine(const Executor& executor, double a, const Scratch& x, double b, const Scratch& y,
             const Scratch& out) {
  executor.run<FitRoutine>(
      Combine{a, numbers_of(x), b, numbers_of(y), numbers_of(out), out.view.size()});
}

double dot(const Executor& executor, const Scratch& x, const Scratch* y) {
  constexpr std::int64_t kFewEnoughForHost = 4096;
  PartialDots routine{numbers_of(x), y ? numbers_of(*y) : nullptr, nullptr, x.view.size()};
  const Scratch sums = executor.scratch({routine.items()}, kFloat64);
  routine.sums = numbers_of(sums);
  executor.run<FitRoutine>(routine);
  if (routine.items() > kFewEnoughForHost) return dot(executor, sums, nullptr);
  const std::vector<double> on_host = to_vector(sums.view, executor.context());
  return std::accumulate(on_host.begin(), on_host.end(), 0.0);
}

double largest_in(const Executor& executor, const Scratch& x) {
  const Scratch ends = executor.scratch({2}, kFloat64);
  reduce(Reduction::kMin, x.view, select(ends.view, 0, 0), {}, executor.context());
  reduce(Reduction::kMax, x.view, select(ends.view, 0, 1), {}, executor.context());
  const std::vector<double> found = to_vector(ends.view, executor.context());
  return std::max(-found[0], found[1]);
}

double unit_of(const Executor& executor, const Scratch& x) {
  const double largest = largest_in(executor, x);
  return std::isnormal(largest) ? std::exp2(std::logb(largest)) : 1;
}

Scratch random_signs(const Executor& executor, const Dims& shape) {
  Scratch signs = executor.scratch(shape, kFloat64);
  executor.run<FitRoutine>(DrawSigns{nullptr, numbers_of(signs), signs.view.size(), 1});
  return signs;
}

void SeparableMap::add(int axis, TapTable table) {
  steps_.push_back({axis, std::move(table), new_table_id()});
}

SeparableMap SeparableMap::transposed() const {
  SeparableMap other;
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step)
    other.add(step->axis, step->table.transposed());
  return other;
}

Scratch SeparableMap::operator()(Executor& executor, Scratch array) const {
  for (const auto& [axis, table, id] : steps_) {
    Dims shape = array.view.shape;
    shape[axis] = table.outputs();
    const Scratch next = executor.scratch(shape, kFloat64);
    if (executor.device().is_cuda()) {
      ResampleStep step = step_of(axis, table);
      step.table_id = id;
      resample(executor, array.view, next.view, {step}, {});
    } else {
      cpu::run(SparseProduct{table, numbers_of(array), numbers_of(next),
                             element_count(shape.slice(0, axis)),
                             trailing_axes(next.view, axis + 1).size()});
    }
    array = next;
  }
  return array;
}

Scratch SeparableMap::apply_bands(Executor& executor, const Scratch& array) const {
  ResampleSteps steps;
  for (const auto& [axis, table, id] : steps_)
    steps.push_back({axis, step_of(axis, table).rule, &table, id});
  Scratch image = executor.scratch(array.view.shape, kFloat64);
  resample(executor, array.view, image.view, steps, {});
  return image;
}

StencilMatrix::StencilMatrix(const FitBases& bases, Scratch given)
    : shape(stencil_shape(
          bases,
          [](const FitBasis& basis) {
            return StencilShape::Axis{
                basis.unknowns(), -basis.degree(), basis.offsets(), basis.is_periodic(), 0, 0};
          })),
      entries(std::move(given)) {}

StencilMatrix::StencilMatrix(const Executor& executor, const FitBases& bases, int reach,
                             bool is_upper)
    : shape(stencil_shape(bases,
                          [&](const FitBasis& basis) {
                            const int own = std::min({reach, basis.degree(), basis.unknowns() - 1});
                            return StencilShape::Axis{
                                basis.unknowns(), is_upper ? 0 : -own, own + 1, false, 0, 0};
                          })),
      entries(executor.scratch({shape.entries()}, kFloat64)) {}

void StencilMatrix::multiply(const Executor& executor, double scale, const Scratch& x,
                             const Scratch* base, const Scratch& out) const {
  executor.run(StencilProduct{shape, numbers_of(entries), numbers_of(x),
                              base ? numbers_of(*base) : nullptr, numbers_of(out), scale});
}

Scratch with_penalty(const Executor& executor, const FitBases& bases, const Scratch& entries,
                     std::span<const double> smooth) {
  Scratch sum = executor.scratch(entries.view.shape, kFloat64);
  AddPenalty routine{numbers_of(entries), numbers_of(sum), sum.view.size(), int(bases.size()), {}};
  std::vector<Scratch> placed;
  const auto place = [&](const std::vector<double>& numbers) {
    return numbers_of(placed.emplace_back(executor.copy_of(numbers, kFloat64)));
  };
  for (int a = 0; a < routine.rank; ++a)
    routine.axes[a] = {place(bases[a].mass()), place(bases[a].stiffness()), smooth[a],
                       bases[a].pairs()};
  executor.run<FitRoutine>(routine);
  return sum;
}

double penalty_trace(const FitBases& bases, std::span<const double> smooth) {
  double mass = 1, penalty = 0;
  for (std::size_t a = 0; a < bases.size(); ++a) {
    const auto trace = [&](const std::vector<double>& entries) {
      double sum = 0;
      for (int i = 0; i < bases[a].unknowns(); ++i) sum += entries[bases[a].pair_of(i, i)];
      return sum;
    };
    const double own = trace(bases[a].mass());
    penalty = penalty * own + mass * smooth[a] * trace(bases[a].stiffness());
    mass *= own;
  }
  return penalty;
}

}  // namespace knotwork
