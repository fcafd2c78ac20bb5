// Contracts the coefficients with a weighed block of points. Each contraction writes the values to
// `results[0]` and any gradient to the rows after it. Highway includes this once per target.
#if defined(KNOTWORK_CPU_CONTRACT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_CONTRACT_INL_H
#undef KNOTWORK_CPU_CONTRACT_INL_H
#else
#define KNOTWORK_CPU_CONTRACT_INL_H
#endif

#include "cpu/weigh-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

struct alignas(64) Offsets {
  std::int64_t of[kBlock];

  HWY_INLINE explicit Offsets(const Block& block) {
    for (int p = 0; p < block.size; p += kLanes) {
      hn::Store(to_index(block.offset.load(p)), kIndices, of + p);
    }
  }
};

/// Any rank, taps and strides, with a point in each lane.
template <typename T>
class GatherContraction {
 public:
  static void run(const SampleProblem& problem, const Block& block, const T* first, Row* results) {
    const GatherContraction contraction(problem, block);
    const int terms = problem.gradient.data ? 1 + problem.rank : 1;
    for (int term = 0; term < terms; ++term) contraction.sum(0, 0, term - 1, first, results[term]);
  }

 private:
  GatherContraction(const SampleProblem& problem, const Block& block)
      : problem_(problem), block_(block), offsets_(block) {}

  /// Sums over axis `a`, whose weights start at `row`, and the later ones.
  void sum(int a, int row, int differentiated, const T* first, Row& total) const {
    const SampleAxis& axis = problem_.axes[a];
    const Row* weights = (a == differentiated ? block_.slopes : block_.weights) + row;
    const int size = block_.size;
    if (axis.taps == 0) std::fill_n(total.of, size, 0.0);
    for (int tap = axis.taps - 1; tap >= 0; --tap) {
      const T* coefficients = first + tap * axis.tap_stride;
      Row inner;
      if (a + 1 < problem_.rank) {
        sum(a + 1, row + axis.taps, differentiated, coefficients, inner);
      } else {
        fetch(coefficients, size, inner);
      }
      if (tap == axis.taps - 1) {
        for (int p = 0; p < size; p += kLanes) total.store(p, weights[tap].load(p) * inner.load(p));
      } else {
        for (int p = 0; p < size; p += kLanes) {
          total.store(p, hn::MulAdd(weights[tap].load(p), inner.load(p), total.load(p)));
        }
      }
    }
  }

  HWY_INLINE void fetch(const T* coefficients, int size, Row& taps) const {
    for (int p = 0; p < size; p += kLanes) {
      if constexpr (std::is_same_v<T, double>) {
        taps.store(p, hn::GatherIndex(kReals, coefficients, hn::Load(kIndices, offsets_.of + p)));
      } else {
        for (int k = p; k < p + kLanes; ++k) taps.of[k] = coefficients[offsets_.of[k]];
      }
    }
  }

  const SampleProblem& problem_;
  const Block& block_;
  const Offsets offsets_;
};

/// A spline whose last axis is dense. The outer axes are summed a point at a time, with a tap of the
/// last axis in each lane; the last axis is then summed with a point in each lane.
template <typename T, int Rank, int Taps, bool Gradient>
class RowContraction {
 public:
  static void run(const SampleProblem& problem, const Block& block, const T* first, Row* results) {
    std::int64_t strides[Rank];
    for (int a = 0; a < Rank; ++a) strides[a] = problem.axes[a].tap_stride;
    const Offsets offsets(block);
    const int size = block.size;

    alignas(64) double partial[kTerms<0>][kBlock * Taps];
    for (int p = 0; p < size; ++p) {
      for (int tap = 0; tap < Taps; tap += hn::MaxLanes(kRun)) {
        Run jet[kTerms<0>];
        sum_outer<0>(block, p, first + offsets.of[p] + tap, strides, jet);
        for (int term = 0; term < kTerms<0>; ++term) {
          hn::Store(jet[term], kRun, partial[term] + p * Taps + tap);
        }
      }
    }
    constexpr int kLastRow = (Rank - 1) * Taps;
    for (int term = 0; term < kTerms<0>; ++term) {
      sum_last(partial[term], block.weights + kLastRow, size, results[term]);
    }
    if constexpr (Gradient) sum_last(partial[0], block.slopes + kLastRow, size, results[Rank]);
  }

 private:
  static constexpr hn::CappedTag<double, Taps> kRun{};
  using Run = hn::Vec<decltype(kRun)>;
  /// The value, and the derivatives along the outer axes from `Axis` on.
  template <int Axis>
  static constexpr int kTerms = Gradient ? Rank - Axis : 1;

  template <int Axis>
  HWY_INLINE static void sum_outer(const Block& block, int p, const T* first,
                                   const std::int64_t* strides, Run* jet) {
    if constexpr (Axis + 1 < Rank) {
#pragma GCC unroll 4
      for (int j = 0; j < Taps; ++j) {
        Run inner[kTerms<Axis + 1>];
        sum_outer<Axis + 1>(block, p, first + j * strides[Axis], strides, inner);
#pragma GCC unroll 4
        for (int term = 0; term < kTerms<Axis>; ++term) {
          const Row& row = (term == 1 ? block.slopes : block.weights)[Axis * Taps + j];
          const Run weight = hn::Set(kRun, row.of[p]), value = inner[term > 0 ? term - 1 : 0];
          jet[term] = j == 0 ? weight * value : hn::MulAdd(weight, value, jet[term]);
        }
      }
    } else if constexpr (std::is_same_v<T, double>) {
      jet[0] = hn::LoadU(kRun, first);
    } else {
      jet[0] = hn::PromoteTo(kRun, hn::LoadU(hn::Rebind<T, decltype(kRun)>(), first));
    }
  }

  HWY_INLINE static void sum_last(const double* partial, const Row* w, int size, Row& total) {
    for (int p = 0; p < size; p += kLanes) {
      Reals taps[Taps];
      if constexpr (Taps == 2) {
        hn::LoadInterleaved2(kReals, partial + p * Taps, taps[0], taps[1]);
      } else {
        hn::LoadInterleaved4(kReals, partial + p * Taps, taps[0], taps[1], taps[2], taps[3]);
      }
      Reals sum = w[0].load(p) * taps[0];
      for (int j = 1; j < Taps; ++j) sum = hn::MulAdd(w[j].load(p), taps[j], sum);
      total.store(p, sum);
    }
  }
};

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
