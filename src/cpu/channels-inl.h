// Contracts many fields that lie side by side, with a channel in each lane.
#if defined(KNOTWORK_CPU_CHANNELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_CHANNELS_INL_H
#undef KNOTWORK_CPU_CHANNELS_INL_H
#else
#define KNOTWORK_CPU_CHANNELS_INL_H
#endif

#include "core/sample_point.h"
#include "cpu/block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// The taps of one point, less those that a linear node ignores.
struct TapList {
  int size = 1;
  std::int64_t offsets[kMaxListedTaps];
  double weights[kMaxListedTaps];

  HWY_INLINE TapList(const SampleProblem& problem, const Block& block, int p) {
    offsets[0] = static_cast<std::int64_t>(block.offset.of[p]);
    weights[0] = 1;
    const Row* w = block.weights;
    for (int a = 0; a < problem.rank; w += problem.axes[a++].taps) {
      const SampleAxis& axis = problem.axes[a];
      const int high = axis.taps == 2 && w[1].of[p] == 0 ? 0 : axis.taps - 1;
      const int low = axis.taps == 2 && w[0].of[p] == 0 ? high : 0;
      for (int j = high; j >= low; --j) {
        for (int k = 0, to = (j - low) * size; k < size; ++k, ++to) {
          offsets[to] = offsets[k] + j * axis.tap_stride;
          weights[to] = weights[k] * w[j].of[p];
        }
      }
      size *= high - low + 1;
    }
  }

  /// Writes `Vectors` vectors of adjacent channels.
  template <int Vectors, typename T>
  HWY_INLINE void sum(const T* first, T* out) const {
    const hn::Rebind<T, decltype(kReals)> tag;
    Reals sums[Vectors];
    for (Reals& sum : sums) sum = all(-0.0);
    for (int k = 0; k < size; ++k) {
      for (int v = 0; v < Vectors; ++v) {
        const Reals taps = widen(kReals, hn::LoadU(tag, first + offsets[k] + v * kLanes));
        sums[v] = hn::MulAdd(all(weights[k]), taps, sums[v]);
      }
    }
    for (int v = 0; v < Vectors; ++v) store_as(sums[v], out + v * kLanes);
  }

  template <typename T>
  HWY_INLINE void sum_all(const T* first, T* out, std::int64_t channels) const {
    constexpr int kVectors = 4, kWide = kVectors * kLanes;
    std::int64_t c = 0;
    for (; c + kWide <= channels; c += kWide) sum<kVectors>(first + c, out + c);
    for (; c < channels && channels >= kLanes; c += kLanes) {
      const std::int64_t start = std::min(c, channels - kLanes);
      sum<1>(first + start, out + start);
    }
    for (; c < channels; ++c) {
      double total = -0.0;
      for (int k = 0; k < size; ++k) total += weights[k] * first[offsets[k] + c];
      out[c] = static_cast<T>(total);
    }
  }
};

template <typename T>
void contract_channels(const SampleProblem& problem, const Block& block, std::int64_t first,
                       int count) {
  for (int p = 0; p < count; ++p) {
    T* const out = &problem.value.at<T>(result_index(problem, first + p), 0);
    const auto verdict =
        static_cast<detail::Verdict>(block.has_verdicts ? int(block.verdict.of[p]) : 0);
    if (verdict == detail::Verdict::kCompute) {
      TapList(problem, block, p).sum_all(problem.channel<T>(0), out, problem.channels);
    } else {
      std::fill_n(out, problem.channels, problem.decide(verdict, T(0)));
    }
  }
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
