// Contracts the coefficients with a weighed block of points. Each contraction writes the terms of
// a `detail::Jet` to the rows of `results`.
#if defined(KNOTWORK_CPU_CONTRACT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_CONTRACT_INL_H
#undef KNOTWORK_CPU_CONTRACT_INL_H
#else
#define KNOTWORK_CPU_CONTRACT_INL_H
#endif

#include "core/dispatch.h"
#include "cpu/sample/block-inl.h"
#include "knotwork/detail/stencil.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

struct alignas(64) Offsets {
  std::int64_t of[kBlock];

  HWY_INLINE Offsets(const Row& offsets, int size) {
    for (int p = 0; p < size; p += kLanes) hn::Store(to_index(offsets.load(p)), kIndices, of + p);
  }
  HWY_INLINE explicit Offsets(const Block& block) : Offsets(block.offset, block.size) {}
};

HWY_INLINE Reals read(detail::AsItIs /*reading*/, Reals taps) { return taps; }
HWY_INLINE Reals read(detail::ZeroIfNaN /*reading*/, Reals taps) {
  return hn::IfThenZeroElse(hn::IsNaN(taps), taps);
}
HWY_INLINE Reals read(detail::OneUnlessNaN /*reading*/, Reals taps) {
  return hn::IfThenZeroElse(hn::IsNaN(taps), all(1));
}

/// What the two weights of a linear axis add up to.
HWY_INLINE double total_weight(const SampleAxis& axis, bool is_differentiated = false) {
  return axis.order == 0 && !is_differentiated;
}

/// The weighted sum of a linear axis, which is exact if the two taps are equal. Only float64 needs
/// that care: a float32 result rounds the error away.
template <typename T, typename V>
HWY_INLINE V sum_pair(V left_weight, V left, V right_weight, V right, V total) {
  const V sum = hn::MulAdd(right_weight, right, left_weight * left);
  if constexpr (sizeof(T) < sizeof(double)) return sum;
  return hn::IfThenElse(left == right, left * total, sum);
}

/// The "gather" kernel: any rank, taps and strides, with a point in each lane.
template <typename T, typename Reading = detail::AsItIs>
class GatherContraction {
 public:
  static void run(const SampleProblem& problem, const Block& block, const T* first, Row* results) {
    const GatherContraction contraction(problem, block);
    const int rank = problem.rank, terms = detail::term_count(rank, problem.derivatives());
    for (int term = problem.is_hessian ? 1 + rank : 0; term < terms; ++term)
      contraction.sum(0, 0, detail::Term::at(term, rank), first, results[term]);
  }

 private:
  static constexpr int kAxesBetweenInterrupts = 6;

  GatherContraction(const SampleProblem& problem, const Block& block)
      : problem_(problem), block_(block), offsets_(block) {}

  /// Sums over axis `a`, whose weights start at `row`, and the later ones.
  void sum(int a, int row, detail::Term term, const T* first, Row& total) const {
    const SampleAxis& axis = problem_.axes[a];
    const Row* weights = block_.of_order(term.order(a)) + row;
    const int size = block_.size;
    if (axis.taps == 0) total.fill(size, 0);
    if (problem_.rank - a == kAxesBetweenInterrupts) check_interrupt();
    if (sizeof(T) == sizeof(double) && problem_.basis == Basis::kBSpline && axis.taps == 2)
      return sum_linear(a, row, term, first, total);
    if (a + 1 == problem_.rank) {
      sum_last(axis, weights, first, total);
      return;
    }
    for (int tap = axis.taps - 1; tap >= 0; --tap) {
      Row inner;
      sum(a + 1, row + axis.taps, term, first + tap * axis.tap_stride, inner);
      const bool starts = tap == axis.taps - 1;
      for (int p = 0; p < size; p += kLanes) {
        total.store(
            p, hn::MulAdd(weights[tap].load(p), inner.load(p), starts ? nothing() : total.load(p)));
      }
    }
  }

  void sum_linear(int a, int row, detail::Term term, const T* first, Row& total) const {
    const SampleAxis& axis = problem_.axes[a];
    const Row* weights = block_.of_order(term.order(a)) + row;
    const int size = block_.size;
    const bool is_last = a + 1 == problem_.rank;
    Row taps[2];
    if (is_last) {
      const std::int64_t stride = axis.tap_stride;
      for (int p = 0; p < size; ++p) {
        const T* const pair = first + offsets_.of[p];
        taps[0].of[p] = pair[0], taps[1].of[p] = pair[stride];
        asm("");  // or the compiler makes gathers of it
      }
    } else {
      for (int j = 0; j < 2; ++j) sum(a + 1, row + 2, term, first + j * axis.tap_stride, taps[j]);
    }
    const Reals weight = all(total_weight(axis, term.order(a) > 0));
    for (int p = 0; p < size; p += kLanes) {
      Reals left = taps[0].load(p), right = taps[1].load(p);
      if (is_last) left = read(Reading{}, left), right = read(Reading{}, right);
      total.store(p, sum_pair<T>(weights[0].load(p), left, weights[1].load(p), right, weight));
    }
  }

  HWY_INLINE void sum_last(const SampleAxis& axis, const Row* weights, const T* first,
                           Row& total) const {
    for (int end = axis.taps; end > 0;) {
      const bool starts = end == axis.taps;
      if (axis.tap_stride != 1 || end == 1) {
        end -= 1;
        add_run<1>(first + end * axis.tap_stride, weights + end, starts, total);
      } else if (end < 4) {
        end -= 2;
        add_run<2>(first + end, weights + end, starts, total);
      } else {
        end -= 4;
        add_run<4>(first + end, weights + end, starts, total);
      }
    }
  }

  /// Copying each point's adjacent taps and then transposing beats the gather instruction.
  template <int Taps>
  HWY_INLINE void add_run(const T* first, const Row* weights, bool starts, Row& total) const {
    const int size = block_.size;
    alignas(64) T runs[kBlock * Taps];
    const hn::CappedTag<T, Taps> run;
#pragma GCC unroll 4
    for (int p = 0; p < size; ++p) {
      for (int j = 0; j < Taps; j += hn::MaxLanes(run)) {
        hn::Store(hn::LoadU(run, first + offsets_.of[p] + j), run, runs + p * Taps + j);
      }
    }
    const hn::Rebind<T, decltype(kReals)> tag;
    for (int p = 0; p < size; p += kLanes) {
      hn::Vec<decltype(tag)> taps[Taps];
      load_interleaved<Taps>(tag, runs + p * Taps, taps);
      Reals sum = starts ? nothing() : total.load(p);
      for (int j = Taps - 1; j >= 0; --j)
        sum = hn::MulAdd(weights[j].load(p), read(Reading{}, widen(kReals, taps[j])), sum);
      total.store(p, sum);
    }
  }

  /// Unlike +0, adding this changes no number's sign.
  HWY_INLINE static Reals nothing() { return all(-0.0); }

  const SampleProblem& problem_;
  const Block& block_;
  const Offsets offsets_;
};

/// Leaves out corners that are NaN. The second row of results is for `redo_spoiled_nodes`: a copy
/// of the first, with 1 where too little weight made a result NaN on purpose.
template <typename T>
void contract_skipping_nan(const SampleProblem& problem, const Block& block, const T* first,
                           Row* results) {
  GatherContraction<T, detail::ZeroIfNaN>::run(problem, block, first, results);
  GatherContraction<T, detail::OneUnlessNaN>::run(problem, block, first, results + 1);
  for (int p = 0; p < block.size; ++p) {
    const double weight = results[1].of[p], mean = results[0].of[p] / weight;
    const bool is_enough = detail::weighs_enough<T>(weight, problem.least_weight);
    results[0].of[p] = is_enough ? mean : NAN;
    results[1].of[p] = is_enough ? mean : 1;
  }
}

/// The "rows" kernel, for a spline whose last axis is dense. The outer axes are summed a point at a
/// time, with a tap of the last axis in each lane; the last axis is then summed with a point in
/// each lane. The results of several fields follow one another.
template <typename T, int Rank, int Taps, int Derivatives>
class RowContraction {
 public:
  static void run(const SampleProblem& problem, const Block& block, const T* first, Row* results) {
    const RowContraction contraction(problem);
    const Offsets offsets(block);
    const auto fields = int(problem.axes[Rank - 1].tap_stride);
    // A linear spline has too little arithmetic to hide the wait between the two steps.
    constexpr int kStep = Taps == 2 ? kBlock : kLanes;
    for (int start = 0; start < block.size; start += kStep) {
      const int count = kStep == kLanes ? kLanes : block.size;
      if (Taps > 2 && fields > 1) {
        for (int p = start + kStep; p < std::min(start + 2 * kStep, block.size); ++p)
          contraction.template fetch<0>(first + offsets.of[p] + Taps * fields / 2);
      }
      // A row of several fields is summed in runs of `Taps` numbers, whichever they belong to.
      Partial<kStep> runs[kMostRowFields];
#pragma GCC unroll 1
      for (int run = 0; run < fields; ++run)
        contraction.sum_outer_axes(block, start, count, first + run * Taps, offsets.of, runs[run]);
      for (int k = 0; k < count; k += kLanes) {
        Reals row[kTerms<0>][kMostRowFields * Taps];
#pragma GCC unroll 1
        for (int run = 0; run < fields; ++run) {
          for (int term = 0; term < kTerms<0>; ++term)
            load_interleaved<Taps>(kReals, runs[run].of[term] + k * Taps, row[term] + run * Taps);
        }
#pragma GCC unroll 1
        for (int field = 0; field < fields; ++field) {
#pragma GCC unroll 10
          for (int index = kFirstResult; index < kResults; ++index) {
            const auto term = detail::Term::at(index, Rank);
            const Reals* const taps = row[term.without(Rank - 1).index(Rank - 1)] + field;
            results[field * kResults + index].store(
                start + k,
                contraction.sum_last(block, start + k, term.order(Rank - 1), taps, fields));
          }
        }
      }
    }
  }

  static constexpr int kResults = detail::term_count(Rank, Derivatives);
  /// A Hessian is wanted alone.
  static constexpr int kFirstResult = Derivatives == 2 ? 1 + Rank : 0;

  HWY_INLINE explicit RowContraction(const SampleProblem& problem) {
    for (int a = 0; a < Rank; ++a) {
      strides_[a] = problem.axes[a].tap_stride;
      totals_[a] = total_weight(problem.axes[a]);
    }
  }

  /// The values of the vector of points that starts at `p`.
  HWY_INLINE Reals sum(const Block& block, int p, const T* first,
                       const std::int64_t* offsets) const {
    Partial<kLanes> partial;
    sum_outer_axes(block, p, kLanes, first, offsets, partial);
    return value_of(block, p, partial.of[0]);
  }

  /// Contracts the first `Points` of a block, and writes their values.
  template <int Points>
  HWY_INLINE void sum_step(const Block& block, const T* first, const std::int64_t* offsets,
                           T* out) const {
    Partial<Points> partial;
    sum_outer_axes(block, 0, Points, first, offsets, partial);
    for (int p = 0; p < Points; p += kLanes)
      store_as(value_of(block, p, partial.of[0] + p * Taps), out + p);
  }

  /// Prefetches the rows of a stencil.
  template <int Axis>
  HWY_INLINE void fetch(const T* first) const {
    if constexpr (Axis + 1 < Rank) {
      for (int j = 0; j < Taps; ++j) fetch<Axis + 1>(first + j * strides_[Axis]);
    } else {
      prefetch(first, 0);
    }
  }

 private:
  static constexpr hn::CappedTag<double, Taps> kRun{};
  using Run = hn::Vec<decltype(kRun)>;
  /// The terms of a jet along the outer axes from `Axis` on.
  template <int Axis>
  static constexpr int kTerms = detail::term_count(Rank - 1 - Axis, Derivatives);

  /// For each term, the sums at each point's taps of the last axis.
  template <int Points>
  struct alignas(64) Partial {
    double of[kTerms<0>][Points * Taps];
  };

  template <int Points>
  HWY_INLINE void sum_outer_axes(const Block& block, int start, int count, const T* first,
                                 const std::int64_t* offsets, Partial<Points>& partial) const {
    std::int64_t strides[Rank];
    std::copy_n(strides_, Rank, strides);
    for (int k = 0; k < count; ++k) {
      for (int tap = 0; tap < Taps; tap += hn::MaxLanes(kRun)) {
        Run jet[kTerms<0>];
        sum_outer<0>(block, start + k, first + offsets[start + k] + tap, strides, jet);
        for (int term = 0; term < kTerms<0>; ++term)
          hn::Store(jet[term], kRun, partial.of[term] + k * Taps + tap);
      }
    }
  }

  template <int Axis>
  HWY_INLINE void sum_outer(const Block& block, int p, const T* first, const std::int64_t* strides,
                            Run* jet) const {
    if constexpr (Axis + 1 < Rank && Taps == 2) {
      Run inner[2][kTerms<Axis + 1>];
#pragma GCC unroll 2
      for (int j = 0; j < 2; ++j) sum_slab<Axis>(block, p, first, j, strides, inner[j]);
#pragma GCC unroll 4
      for (int term = 0; term < kTerms<Axis>; ++term) {
        const Row* const w = (term == 1 ? block.slopes : block.weights) + Axis * Taps;
        const int own = term > 0 ? term - 1 : 0;
        jet[term] = sum_pair<T>(hn::Set(kRun, w[0].of[p]), inner[0][own], hn::Set(kRun, w[1].of[p]),
                                inner[1][own], hn::Set(kRun, term == 1 ? 0 : totals_[Axis]));
      }
    } else if constexpr (Axis + 1 < Rank) {
#pragma GCC unroll 4
      for (int j = 0; j < Taps; ++j) {
        Run inner[kTerms<Axis + 1>];
        sum_slab<Axis>(block, p, first, j, strides, inner);
#pragma GCC unroll 6
        for (int index = 0; index < kTerms<Axis>; ++index) {
          const auto term = detail::Term::at(index, Rank - 1 - Axis);
          const Run weight = hn::Set(kRun, block.of_order(term.order(0))[Axis * Taps + j].of[p]);
          const Run value = inner[term.without(0).index(Rank - 2 - Axis)];
          jet[index] = j == 0 ? weight * value : hn::MulAdd(weight, value, jet[index]);
        }
      }
    } else {
      jet[0] = widen(kRun, hn::LoadU(hn::Rebind<T, decltype(kRun)>(), first));
    }
  }

  /// Over the axes after `Axis`, at its tap `j`.
  template <int Axis>
  HWY_INLINE void sum_slab(const Block& block, int p, const T* first, int j,
                           const std::int64_t* strides, Run* jet) const {
    const T* slab = first + j * strides[Axis];
    // Or GCC works out the offset of every tap in advance, and runs out of registers.
    if constexpr (Axis + 2 < Rank) asm("" : "+r"(slab));
    sum_outer<Axis + 1>(block, p, slab, strides, jet);
  }

  /// Over the last axis, whose taps lie `stride` apart.
  HWY_INLINE Reals sum_last(const Block& block, int p, int order, const Reals* taps,
                            int stride) const {
    const Row* const w = block.of_order(order) + (Rank - 1) * Taps;
    if constexpr (Taps == 2)
      return sum_pair<T>(w[0].load(p), taps[0], w[1].load(p), taps[stride],
                         all(order > 0 ? 0 : totals_[Rank - 1]));
    Reals sum = w[0].load(p) * taps[0];
    for (int j = 1; j < Taps; ++j) sum = hn::MulAdd(w[j].load(p), taps[j * stride], sum);
    return sum;
  }

  HWY_INLINE Reals value_of(const Block& block, int p, const double* partial) const {
    Reals taps[Taps];
    load_interleaved<Taps>(kReals, partial, taps);
    return sum_last(block, p, 0, taps, 1);
  }

  std::int64_t strides_[Rank];
  double totals_[Rank];
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
