#include "api/solve.h"

#include "core/views.h"

namespace knotwork {

namespace {

constexpr int kSegmentRows = 256;
/// With this many lines, there is enough parallel work without cutting them.
constexpr std::int64_t kManyLines = 4096;

}  // namespace

BandedSystem::BandedSystem(const BandedFactors& factors)
    : forward(factors.forward()),
      backward(factors.backward()),
      lead_in(std::max(forward.lead_in(kSegmentRows), backward.lead_in(kSegmentRows))) {}

LineSolver::LineSolver(const BandedSystem& system, Storage& storage)
    : forward_{storage.place(system.forward.steps), storage.place(system.forward.multipliers)},
      backward_{storage.place(system.backward.steps), storage.place(system.backward.multipliers)},
      lead_in_(system.lead_in) {}

void LineSolver::solve(const Queue& queue, const ArrayView& right_sides,
                       const MutableArrayView& solutions, int axis) const {
  const MutableArrayView reals = as_reals(solutions);
  SweepProblem problem{};
  problem.dtype = reals.dtype;
  problem.outer = element_count(reals.shape.slice(0, axis));
  problem.inner = element_count(reals.shape.slice(axis + 1, reals.rank()));
  problem.rows = static_cast<int>(reals.shape[axis]);
  if (problem.lines() == 0) return;
  const bool cut = problem.rows > 4 * kSegmentRows && problem.lines() < kManyLines;
  problem.segment_rows = cut ? kSegmentRows : problem.rows;
  problem.lead_in = lead_in_;

  const auto sweep = [&](const PlacedSweep& factor, const ArrayView& from,
                         const MutableArrayView& to) {
    problem.steps = factor.steps;
    problem.multipliers = factor.multipliers;
    problem.backward = &factor == &backward_;
    problem.source = from.data;
    problem.source_rows = static_cast<int>(from.shape[axis]);
    problem.destination = to.data;
    queue.run(problem);
  };
  const Scratch halfway =
      cut ? queue.scratch(solutions.shape, solutions.dtype) : Scratch{{}, solutions};
  sweep(forward_, right_sides, halfway.view);
  sweep(backward_, halfway.view, solutions);
}

}  // namespace knotwork
