// The "channels" sample kernel. It contracts many fields that lie side by side, with a channel in
// each lane.
#if defined(KNOTWORK_CPU_CHANNELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_CHANNELS_INL_H
#undef KNOTWORK_CPU_CHANNELS_INL_H
#else
#define KNOTWORK_CPU_CHANNELS_INL_H
#endif

#include "core/sample/point.h"
#include "cpu/sample/block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// The taps of one point, less those of weight zero on a linear axis.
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

  /// Writes `Vectors` vectors of adjacent channels. If it `KeepsPlateaus`, a channel whose taps are
  /// all equal gets that number.
  template <int Vectors, bool KeepsPlateaus, typename T>
  HWY_INLINE void sum(const T* first, T* out) const {
    const hn::Rebind<T, decltype(kReals)> tag;
    const auto tap = [&](int k, int v) HWY_ATTR {
      return widen(kReals, hn::LoadU(tag, first + offsets[k] + v * kLanes));
    };
    Reals sums[Vectors], levels[Vectors];
    hn::Mask<std::remove_const_t<decltype(kReals)>> are_level[Vectors];
    for (int v = 0; v < Vectors; ++v) {
      levels[v] = tap(0, v);
      sums[v] = all(weights[0]) * levels[v];
      are_level[v] = hn::FirstN(kReals, kLanes);
    }
    for (int k = 1; k < size; ++k) {
      for (int v = 0; v < Vectors; ++v) {
        const Reals taps = tap(k, v);
        sums[v] = hn::MulAdd(all(weights[k]), taps, sums[v]);
        are_level[v] = hn::And(are_level[v], taps == levels[v]);
      }
    }
    for (int v = 0; v < Vectors; ++v)
      store_as(KeepsPlateaus ? hn::IfThenElse(are_level[v], levels[v], sums[v]) : sums[v],
               out + v * kLanes);
  }

  template <bool KeepsPlateaus, typename T>
  HWY_INLINE void sum_all(const T* first, T* out, std::int64_t channels) const {
    constexpr int kVectors = 4, kWide = kVectors * kLanes;
    std::int64_t c = 0;
    for (; c + kWide <= channels; c += kWide) sum<kVectors, KeepsPlateaus>(first + c, out + c);
    for (; c < channels && channels >= kLanes; c += kLanes) {
      const std::int64_t start = std::min(c, channels - kLanes);
      sum<1, KeepsPlateaus>(first + start, out + start);
    }
    for (; c < channels; ++c) {
      double total = -0.0;
      bool is_level = KeepsPlateaus;
      for (int k = 0; k < size; ++k) {
        total += weights[k] * first[offsets[k] + c];
        is_level &= first[offsets[k] + c] == first[offsets[0] + c];
      }
      out[c] = is_level ? first[offsets[0] + c] : static_cast<T>(total);
    }
  }
};

template <typename T>
void contract_channels(const SampleProblem& problem, const Block& block, std::int64_t first,
                       int count) {
  // Only float64 needs care to keep plateaus exact: a float32 result rounds the error away.
  constexpr bool kIsDouble = sizeof(T) == sizeof(double);
  const bool is_linear =
      problem.every_axis([](const SampleAxis& axis) { return axis.taps <= 2 && axis.order == 0; });
  for (int p = 0; p < count; ++p) {
    T* const out = &problem.value.at<T>(result_index(problem, first + p), 0);
    const auto verdict =
        static_cast<detail::Verdict>(block.has_verdicts ? int(block.verdict.of[p]) : 0);
    if (verdict == detail::Verdict::kCompute) {
      const TapList taps(problem, block, p);
      is_linear ? taps.sum_all<kIsDouble>(problem.channel<T>(0), out, problem.channels)
                : taps.sum_all<false>(problem.channel<T>(0), out, problem.channels);
    } else {
      std::fill_n(out, problem.channels, problem.decide(verdict, T(0)));
    }
  }
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
