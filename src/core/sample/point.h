#pragma once

#include <utility>

#include "core/dispatch.h"
#include "core/interrupt.h"
#include "core/sample/point_stencils.h"
#include "knotwork/detail/pchip.h"

// The portable sample kernel, for one point. Each sampler takes a problem and a point, which under
// a plan is a slot, and then writes any channels.
namespace knotwork {

KNOTWORK_INLINE std::int64_t result_index(const SampleArrays& arrays, std::int64_t point) {
  return arrays.planned.order ? arrays.planned.order[point] : point;
}

/// For results that are linear in the coefficients: B-splines and polynomials.
template <typename T>
class LinearSampler {
 public:
  KNOTWORK_HOST_DEVICE LinearSampler(const SampleProblem& problem, std::int64_t point)
      : problem_(problem), index_(result_index(problem, point)), stencils_(problem, point) {}

  KNOTWORK_HOST_DEVICE void write(std::int64_t channel) {
    const int rank = problem_.rank, derivatives = problem_.derivatives();
    // One loop, since a GPU build inlines all that it calls.
    for (int index = problem_.is_hessian ? 1 + rank : 0;
         index < detail::term_count(rank, derivatives); ++index) {
      const auto term = detail::Term::at(index, rank), before = std::exchange(weighed_, term);
      for (int a = 0; derivatives > 0 && a < rank; ++a) {
        if (term.order(a) != before.order(a))
          stencils_.weigh(a, problem_.axes[a].order + term.order(a));
      }
      problem_.store(index_, channel, term, rank, result(channel));
    }
  }

 private:
  KNOTWORK_HOST_DEVICE T result(std::int64_t channel) const {
    const detail::Verdict verdict = stencils_.verdict();
    if (verdict != detail::Verdict::kCompute) return problem_.decide(verdict, T(0));
    return static_cast<T>(stencils_.contract(problem_.channel<T>(channel) + stencils_.offset()));
  }

  const SampleProblem& problem_;
  std::int64_t index_;
  PointStencils stencils_;
  detail::Term weighed_;
};

/// For PCHIP, and for skipping NaN. The orders of derivative add up to at most 2.
template <typename T>
class NonlinearSampler {
 public:
  KNOTWORK_HOST_DEVICE NonlinearSampler(const SampleProblem& problem, std::int64_t point)
      : problem_(problem), index_(result_index(problem, point)), stencils_(problem, point) {
    for (int a = 0; a < problem.rank; ++a) {
      const SampleAxis& axis = problem.axes[a];
      if (axis.is_pchip) cells_[count_++] = {axis.grid, stencils_.location(a), axis.cell_stride, a};
      for (int n = 0; n < axis.order; ++n) (asked_.first < 0 ? asked_.first : asked_.second) = a;
      if (axis.order > 0) stencils_.weigh(a, 0);
    }
  }

  KNOTWORK_HOST_DEVICE void write(std::int64_t channel) {
    problem_.value.at<T>(index_, channel) = result(channel, asked_);
    for (int a = 0; problem_.gradient.data && a < problem_.rank; ++a) {
      problem_.gradient.at<T>(index_, channel, a) = result(channel, {a});
    }
  }

  KNOTWORK_HOST_DEVICE const PointStencils& stencils() const { return stencils_; }

  /// Moves the point along one axis, within the grid, and returns the value there.
  KNOTWORK_HOST_DEVICE double value_at(int a, double x, std::int64_t channel) {
    stencils_.move(a, x);
    if (const SampleAxis& axis = problem_.axes[a]; axis.is_pchip) {
      int earlier = 0;
      for (int b = 0; b < a; ++b) earlier += problem_.axes[b].is_pchip;
      cells_[earlier] = {axis.grid, stencils_.location(a), axis.cell_stride, a};
    }
    return evaluate<double>(problem_.channel<T>(channel) + stencils_.offset(), {});
  }

 private:
  static constexpr unsigned kNodesBetweenInterrupts = 1 << 12;

  using Dual = detail::Dual;
  using Directions = detail::Directions;

  KNOTWORK_HOST_DEVICE T result(std::int64_t channel, Directions along) {
    const detail::Verdict verdict = stencils_.verdict();
    if (verdict != detail::Verdict::kCompute) return problem_.decide(verdict, T(0));
    const T* const first = problem_.channel<T>(channel) + stencils_.offset();
    if (along.first < 0) return T(evaluate<double>(first, along));
    const Dual found = evaluate<Dual>(first, along);
    return T(along.second < 0 ? found.first : found.mixed);
  }

  template <typename Number>
  KNOTWORK_HOST_DEVICE Number evaluate(const T* first, Directions along) {
    if (problem_.skips_nan) {
      const Number valid = contract<Number, detail::OneUnlessNaN>(first, along);
      const bool is_enough = detail::weighs_enough<T>(value_of(valid), problem_.least_weight);
      return contract<Number, detail::ZeroIfNaN>(first, along) / (is_enough ? valid : Number{NAN});
    }
    return detail::reduce_pchip<Number, kMaxGridRank>(
        cells_, count_, along, [&, nodes = 0U](std::int64_t offset) mutable {
          if (++nodes % kNodesBetweenInterrupts == 0) check_interrupt_on_host();
          return count_ == problem_.rank ? Number{first[offset]}
                                         : contract<Number, detail::AsItIs>(first + offset, along);
        });
  }

  /// Over the axes that are not PCHIP.
  template <typename Number, typename Reading>
  KNOTWORK_HOST_DEVICE Number contract(const T* first, [[maybe_unused]] Directions along) {
    if constexpr (std::is_same_v<Number, double>) {
      return stencils_.contract<Reading>(first);
    } else {
      // Each bit of a term's index stands for one of the two directions.
      double terms[4] = {};
      for (int term = 0; term < (along.second < 0 ? 2 : 4); ++term) {
        const int a = term & 1 ? along.first : -1, b = term & 2 ? along.second : -1;
        reweigh(a, b, a == b ? 2 : 1);
        terms[term] = stencils_.contract<Reading>(first);
        reweigh(a, b, 0);
      }
      return {terms[0], terms[1], terms[2], terms[3]};
    }
  }

  KNOTWORK_HOST_DEVICE void reweigh(int a, int b, int order) {
    for (int axis = 0; axis < problem_.rank; ++axis) {
      if (axis == a || axis == b) stencils_.weigh(axis, order);
    }
  }

  KNOTWORK_INLINE static double value_of(double x) { return x; }
  KNOTWORK_INLINE static double value_of(const Dual& x) { return x.value; }

  const SampleProblem& problem_;
  std::int64_t index_;
  PointStencils stencils_;
  Directions asked_;
  int count_ = 0;
  detail::PchipCell cells_[kMaxGridRank];
};

/// For a table of any dtype whose axes are all nearest.
class NearestSampler {
 public:
  KNOTWORK_INLINE NearestSampler(const SampleProblem& problem, std::int64_t point)
      : problem_(problem), index_(result_index(problem, point)) {
    for (int a = 0; a < problem.rank; ++a) {
      const SampleAxis& axis = problem.axes[a];
      detail::Location at{};
      if (problem.planned.order) {
        at.cell = problem.planned.cell(a, point);
        at.verdict = PlannedPoints::take_verdict(at.cell, axis.grid.cells);
      } else {
        at = detail::locate(axis.grid, axis.coordinates[point], false);
      }
      verdict_ = detail::worse(verdict_, at.verdict);
      offset_ += at.cell * axis.cell_stride;
      is_derivative_ |= axis.order > 0;
    }
  }

  KNOTWORK_INLINE void write(std::int64_t channel) const {
    const std::int64_t source = offset_ + channel * problem_.channel_stride;
    const bool reads = verdict_ == detail::Verdict::kCompute && !is_derivative_;
    if (reads && !problem_.widens) {
      visit_unsigned(problem_.dtype.bytes, [&]<typename Word>(Type<Word>) {
        problem_.value.at<Word>(index_, channel) =
            static_cast<const Word*>(problem_.coefficients)[source];
      });
    } else {
      store(problem_.value, channel, 0,
            reads ? load_real(problem_.coefficients, problem_.dtype, source) : 0);
    }
    for (int a = 0; problem_.gradient.data && a < problem_.rank; ++a)
      store(problem_.gradient, channel, a, 0);
  }

 private:
  KNOTWORK_INLINE void store(const SampleOutput& out, std::int64_t channel, int axis,
                             double computed) const {
    const DType dtype = problem_.widens ? DType{DType::kFloat, 8} : problem_.dtype;
    if (dtype.is_inexact() || verdict_ == detail::Verdict::kCompute) {
      return store_real(out.data, dtype, out.offset(index_, channel, axis),
                        problem_.decide(verdict_, computed));
    }
    visit_unsigned(dtype.bytes, [&]<typename Word>(Type<Word>) {
      out.at<Word>(index_, channel, axis) = Word(problem_.fill_bits);
    });
  }

  const SampleProblem& problem_;
  std::int64_t index_, offset_ = 0;
  detail::Verdict verdict_ = detail::Verdict::kCompute;
  bool is_derivative_ = false;
};

/// Calls `visit(Type<Sampler>)`.
template <typename Visit>
void dispatch_sampler(const SampleProblem& problem, Visit visit) {
  if (problem.is_nearest()) return visit(Type<NearestSampler>{});
  const bool is_linear = !problem.skips_nan &&
                         problem.every_axis([](const SampleAxis& axis) { return !axis.is_pchip; });
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    is_linear ? visit(Type<LinearSampler<T>>{}) : visit(Type<NonlinearSampler<T>>{});
  });
}

}  // namespace knotwork
