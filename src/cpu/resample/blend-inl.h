// Weighted sums of runs of elements, which is all the arithmetic of a resample on the CPU.
#if defined(KNOTWORK_CPU_BLEND_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_BLEND_INL_H
#undef KNOTWORK_CPU_BLEND_INL_H
#else
#define KNOTWORK_CPU_BLEND_INL_H
#endif

#include <hwy/cache_control.h>

#include <cstring>

#include "core/dispatch.h"
#include "core/resample/element.h"
#include "cpu/resample/convert-inl.h"
#include "cpu/vectorized.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

/// What a blend does besides the weighted sum. See the members of `ResampleProblem`.
struct Finish {
  bool clamps = false, has_long_sums = false;
  double gain = 1;

  static Finish of_first_stage(const ResampleProblem& problem) {
    return {problem.clamps, problem.has_long_sums()};
  }
  static Finish of_last_stage(const ResampleProblem& problem) {
    return {problem.clamps, problem.has_long_sums(), problem.gain};
  }
};

/// The vector form of `restored`.
template <typename D>
HWY_INLINE hn::Vec<D> restore(D reals, hn::Vec<D> damped, hn::TFromD<D> gain) {
  using Real = hn::TFromD<D>;
  const auto limit = hn::Set(reals, std::numeric_limits<Real>::max() * (1 / gain));
  const auto size = hn::Abs(damped);
  const auto is_barely_over =
      hn::And(size > limit, size <= limit * hn::Set(reals, kRoundingExcess<Real>));
  return hn::IfThenElse(is_barely_over, hn::CopySignToAbs(limit, damped), damped) *
         hn::Set(reals, gain);
}

/// A weighted sum. If it `Clamps`, it is a mean, and is clamped between the extremes of its
/// samples.
template <bool Clamps, typename D>
struct Sum {
  hn::Vec<D> total = hn::Zero(D()), low = hn::Set(D(), INFINITY), high = hn::Set(D(), -INFINITY);

  // An implicit constructor would not be compiled for this target.
  HWY_INLINE Sum() {}  // NOLINT(modernize-use-equals-default)

  HWY_INLINE void add(hn::Vec<D> weight, hn::Vec<D> samples) {
    total = hn::MulAdd(weight, samples, total);
    if constexpr (Clamps) low = hn::Min(low, samples), high = hn::Max(high, samples);
  }

  HWY_INLINE hn::Vec<D> result() const {
    if constexpr (!Clamps) return total;
    return hn::IfThenElse(total < low, low, hn::IfThenElse(total > high, high, total));
  }
};

/// The runs that taps index. Run `i` starts at element `((i - origin) & mask) * stride`.
struct Runs {
  const void* data;
  std::int64_t stride;
  int origin = 0;
  int mask = -1;
  /// How many of an output's last runs are not yet in the cache, and are worth prefetching.
  int fresh = 0;
  /// Whether the output is worth prefetching too.
  bool has_cold_output = false;
  Finish finish = {};

  template <typename T>
  HWY_INLINE const T* at(int index) const {
    return static_cast<const T*>(data) + ((index - origin) & mask) * stride;
  }
};

/// How many elements an address is past a multiple of `lanes`. NumPy aligns only to 16 bytes, and
/// an access across two cache lines costs double.
template <typename T>
HWY_INLINE int misalignment(const T* address, int lanes) {
  return int(reinterpret_cast<std::uintptr_t>(address) / sizeof(T) % lanes);
}

/// Makes outputs `begin` to `end` of `taps`, as runs of `length` elements that are `stride` apart.
template <typename Real>
using Blend = void (*)(Runs input, SparseTaps<Real> taps, int begin, int end, void* output,
                       std::int64_t stride, int length);

template <int Vectors, typename D, typename Output>
HWY_INLINE void store_sums(D reals, hn::Vec<D> (&sums)[Vectors], hn::TFromD<D> gain, Output* to) {
  constexpr int kLanes = hn::MaxLanes(D());
  if (gain != 1) {
#pragma GCC unroll 8
    for (auto& sum : sums) sum = restore(reals, sum, gain);
  }
  if constexpr (Vectors > 1) {
#pragma GCC unroll 4
    for (int v = 0; v + 1 < Vectors; v += 2)
      store_pair(reals, sums[v], sums[v + 1], to + v * kLanes);
  }
  if (Vectors % 2 == 1) store_reals(reals, sums[Vectors - 1], to + (Vectors - 1) * kLanes);
}

/// Prefetches the memory that follows `Bytes` of a run.
template <int Bytes>
HWY_INLINE void fetch_beyond(const void* run) {
  constexpr int kAheadBytes = 1024;
#pragma GCC unroll 8
  for (int line = 0; line < Bytes; line += 64) prefetch(run, kAheadBytes + line);
}

/// Adds taps `begin` to `end` of a result whose last is before `last`.
template <typename Input, int Vectors, bool Clamps, typename D, typename Real>
HWY_INLINE void add_taps(const Runs& input, const SparseTaps<Real>& taps, int begin, int end,
                         int last, int offset, Sum<Clamps, D> (&sums)[Vectors]) {
  constexpr int kLanes = hn::MaxLanes(D());
  for (int k = begin; k < end; ++k) {
    const Input* run = input.at<Input>(taps.indices[k]) + offset;
    const auto weight = hn::Set(D(), taps.weights[k]);
    if (Vectors >= 4 && k + input.fresh >= last)
      fetch_beyond<Vectors * kLanes * sizeof(Input)>(run);
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) sums[v].add(weight, load_reals(D(), run + v * kLanes));
  }
}

template <int Vectors, bool Clamps, typename Input, typename D, typename Real, typename Output>
HWY_INLINE void blend_vectors(D reals, const Runs& input, const SparseTaps<Real>& taps, int j,
                              int offset, Output* output) {
  Sum<Clamps, D> sums[Vectors];
  const int end = taps.starts[j + 1];
  add_taps<Input>(input, taps, taps.starts[j], end, end, offset, sums);
  hn::Vec<D> results[Vectors];
#pragma GCC unroll 8
  for (int v = 0; v < Vectors; ++v) results[v] = sums[v].result();
  store_sums(reals, results, Real(input.finish.gain), output + offset);
}

/// Like `blend_vectors`, with compensated summation: it sums a few taps at a time, and carries the
/// total's rounding error into the next few.
template <int Vectors, typename Input, typename D, typename Real, typename Output>
HWY_INLINE void blend_compensated(D reals, const Runs& input, const SparseTaps<Real>& taps, int j,
                                  int offset, Output* output) {
  constexpr int kTapsAtATime = 32;
  Sum<true, D> sums[Vectors];
  hn::Vec<D> totals[Vectors];
#pragma GCC unroll 4
  for (auto& total : totals) total = hn::Zero(reals);
  for (int k = taps.starts[j], end = taps.starts[j + 1]; k < end; k += kTapsAtATime) {
    add_taps<Input>(input, taps, k, std::min(k + kTapsAtATime, end), end, offset, sums);
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      const auto total = totals[v] + sums[v].total;
      sums[v].total = hn::IfThenElseZero(hn::IsFinite(total), sums[v].total - (total - totals[v]));
      totals[v] = total;
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < Vectors && input.finish.clamps; ++v) {
    sums[v].total = totals[v];
    totals[v] = sums[v].result();
  }
  store_sums(reals, totals, Real(input.finish.gain), output + offset);
}

template <typename Input, typename Real, typename Output>
HWY_NOINLINE void blend_run_compensated(const Runs input, const SparseTaps<Real> taps, int j,
                                        int length, Output* output) {
  constexpr hn::ScalableTag<Real> kReals;
  constexpr int kLanes = hn::MaxLanes(kReals);
  int done = 0;
  for (; done + 4 * kLanes <= length; done += 4 * kLanes)
    blend_compensated<4, Input>(kReals, input, taps, j, done, output);
  // The last vector may redo some elements.
  for (; done < length && length >= kLanes; done += kLanes)
    blend_compensated<1, Input>(kReals, input, taps, j, std::min(done, length - kLanes), output);
  for (; done < length; ++done)
    blend_compensated<1, Input>(hn::CappedTag<Real, 1>(), input, taps, j, done, output);
}

/// For a long run with few taps, which can all stay in registers.
template <int Taps, bool Clamps, typename Input, typename Real, typename Output>
void blend_few(const Runs& input, const SparseTaps<Real>& taps, int j, int length, Output* output) {
  constexpr hn::ScalableTag<Real> kReals;
  constexpr int kLanes = hn::MaxLanes(kReals), kAheadBytes = 4096;
  const bool is_cold = input.has_cold_output;
  const auto gain = Real(input.finish.gain);
  const Input* runs[Taps];
  hn::Vec<decltype(kReals)> weights[Taps];
#pragma GCC unroll 4
  for (int k = 0; k < Taps; ++k) {
    runs[k] = input.at<Input>(taps.indices[taps.starts[j] + k]);
    weights[k] = hn::Set(kReals, taps.weights[taps.starts[j] + k]);
  }
  const auto sum = [&](std::int64_t at) HWY_ATTR {
    Sum<Clamps && (Taps > 1), hn::ScalableTag<Real>> terms;
#pragma GCC unroll 4
    for (int k = 0; k < Taps; ++k) terms.add(weights[k], load_reals(kReals, runs[k] + at));
    return gain == 1 ? terms.result() : restore(kReals, terms.result(), gain);
  };
  store_pair(kReals, sum(0), sum(kLanes), output);
  std::int64_t done = 2 * kLanes - misalignment(output, kLanes);
#pragma GCC unroll 2
  for (; done + 2 * kLanes <= length; done += 2 * kLanes) {
    for (int line = 0; is_cold && line < 2 * kLanes * int(sizeof(Output)); line += 64)
      prefetch<2>(output + done, kAheadBytes + line);
    store_pair(kReals, sum(done), sum(done + kLanes), output + done);
  }
  // The last pair may redo some elements.
  done = length - 2 * kLanes;
  store_pair(kReals, sum(done), sum(done + kLanes), output + done);
}

template <typename Input, typename Real, typename Output, bool Clamps = false>
void blend(Runs input, SparseTaps<Real> taps, int begin, int end, void* output, std::int64_t stride,
           int length) {
  if constexpr (!Clamps && std::is_same_v<Real, Output>) {
    if (input.finish.clamps)
      return blend<Input, Real, Output, true>(input, taps, begin, end, output, stride, length);
  }
  constexpr hn::ScalableTag<Real> kReals;
  constexpr int kLanes = hn::MaxLanes(kReals), kMost = Clamps ? 4 : 8;
  auto* out = static_cast<Output*>(output);
  for (int j = begin; j < end; ++j, out += stride) {
    const int count = taps.starts[j + 1] - taps.starts[j];
    if (count == 0) {
      std::memset(out, 0, length * sizeof(Output));
      continue;
    }
    if (count > 1 && input.finish.has_long_sums) {
      blend_run_compensated<Input>(input, taps, j, length, out);
      continue;
    }
    const auto with_few = [&]<int Taps>(Int<Taps>) HWY_ATTR {
      blend_few<Taps, Clamps, Input>(input, taps, j, length, out);
    };
    if (length >= 4 * kLanes && (count <= 2 || count == 4)) {
      dispatch_int<1, 2, 4>(count, with_few);
      continue;
    }
    int done = 0;
    if (input.fresh > 0 && length >= 16 * kLanes) {
      blend_vectors<1, Clamps, Input>(kReals, input, taps, j, 0, out);
      done = kLanes - misalignment(input.at<Input>(taps.indices[taps.starts[j]]), kLanes);
    }
    for (; done + kMost * kLanes <= length; done += kMost * kLanes) {
      blend_vectors<kMost, Clamps, Input>(kReals, input, taps, j, done, out);
    }
    for (; done + 2 * kLanes <= length; done += 2 * kLanes) {
      blend_vectors<2, Clamps, Input>(kReals, input, taps, j, done, out);
    }
    // The last vector may redo some elements.
    for (; done < length && length >= kLanes; done += kLanes) {
      blend_vectors<1, Clamps, Input>(kReals, input, taps, j, std::min(done, length - kLanes), out);
    }
    for (; done < length; ++done) {
      blend_vectors<1, Clamps, Input>(hn::CappedTag<Real, 1>(), input, taps, j, done, out);
    }
  }
}

/// Calls `visit(Type<T>)` with the type that Highway has for a tuned dtype.
template <typename Real, typename Visit>
Blend<Real> blend_for(DType dtype, Visit visit) {
  if (dtype.bytes == 1) return visit(Type<std::uint8_t>{});
  if constexpr (std::is_same_v<Real, float>) {
    if (dtype == kFloat16) return visit(Type<hwy::float16_t>{});
    if (dtype == kBFloat16) return visit(Type<hwy::bfloat16_t>{});
    if (dtype.kind == DType::kUInt) return visit(Type<std::uint16_t>{});
    if (dtype.kind == DType::kInt) return visit(Type<std::int16_t>{});
  }
  return visit(Type<Real>{});
}

template <typename Real>
Blend<Real> blend_from(DType dtype) {
  return blend_for<Real>(dtype, []<typename T>(Type<T>) { return blend<T, Real, Real>; });
}

template <typename Real>
Blend<Real> blend_into(DType dtype) {
  return blend_for<Real>(dtype, []<typename T>(Type<T>) { return blend<Real, Real, T>; });
}

/// Identity taps, with which a blend only converts the dtype of a band's rows.
template <typename Real>
SparseTaps<Real> identity() {
  static constexpr int kCounting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
  static constexpr Real kOnes[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  return {kCounting, kCounting, kOnes};
}

/// For runs of exactly `Length` elements, which are too short to pay for the loops of `blend`. It
/// has no gain.
template <typename Real, int Length>
void blend_short(Runs input, SparseTaps<Real> taps, int begin, int end, void* output,
                 std::int64_t /*stride*/, int /*length*/) {
  constexpr hn::ScalableTag<Real> kReals;
  if (input.finish.has_long_sums)
    return blend<Real, Real, Real>(input, taps, begin, end, output, Length, Length);
  const Runs runs{input.data, Length, input.origin};
  auto* out = static_cast<Real*>(output);
  constexpr int kVectors = Length / hn::MaxLanes(kReals);
  for (int j = begin; j < end; ++j, out += Length) {
    if (input.finish.clamps && taps.starts[j] < taps.starts[j + 1]) {
      blend_vectors<kVectors, true, Real>(kReals, runs, taps, j, 0, out);
    } else {
      blend_vectors<kVectors, false, Real>(kReals, runs, taps, j, 0, out);
    }
  }
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
