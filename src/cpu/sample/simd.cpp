// The tuned CPU sample kernels. Highway compiles this file once per target.
#include "core/dispatch.h"
#include "core/sample/point.h"
#include "cpu/backend.h"
#include "cpu/sample/sample.h"
#include "cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sample/simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/sample/channels-inl.h"
#include "cpu/sample/contract-inl.h"
#include "cpu/sample/coordinates-inl.h"
#include "cpu/sample/fused_even-inl.h"
#include "cpu/sample/fused_linear-inl.h"
#include "cpu/sample/pchip-inl.h"
#include "cpu/sample/planned-inl.h"
#include "cpu/sample/scatter-inl.h"
#include "cpu/sample/weigh_powers-inl.h"
#include "cpu/sample/weigh_splines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

template <typename T>
using Contraction = void (*)(const SampleProblem&, const Block&, const T*, Row*);
/// Serves as much of a range as it can, and returns where it stopped.
using Shortcut = std::int64_t (*)(const SampleProblem&, Block&, std::int64_t, std::int64_t);

/// `out` is the result of point 0.
template <typename T>
HWY_INLINE void write(const SampleProblem& problem, const Block& block, Row& result, T* out,
                      std::int64_t stride, std::int64_t first, int count) {
  for (int p = 0; block.has_verdicts && p < block.size; p += kLanes) {
    const Reals verdict = block.verdict.load(p);
    const Reals ruled =
        hn::IfThenElse(verdict == all(detail::Verdict::kFill), all(problem.fill), all(problem.nan));
    result.store(p,
                 hn::IfThenElse(verdict == all(detail::Verdict::kCompute), result.load(p), ruled));
  }
  if (const int* const order = problem.planned.order) {
    for (int p = 0; p < count; ++p) out[order[first + p] * stride] = static_cast<T>(result.of[p]);
    return;
  }
  out += first * stride;
  int p = 0;
  for (; stride == 1 && p + kLanes <= count; p += kLanes) store_as(result.load(p), out + p);
  for (; p < count; ++p) out[p * stride] = static_cast<T>(result.of[p]);
}

/// Writes the terms of one channel's jets.
template <typename T>
HWY_INLINE void write_terms(const SampleProblem& problem, const Block& block, Row* results,
                            std::int64_t channel, std::int64_t first, int count) {
  const int rank = problem.rank;
  const int entries =
      problem.is_hessian ? rank * rank : detail::term_count(rank, problem.derivatives());
  for (int entry = 0; entry < entries; ++entry) {
    const bool is_slope = entry > 0 && !problem.is_hessian;
    const SampleOutput& out = is_slope ? problem.gradient : problem.value;
    int index = entry;
    if (problem.is_hessian) {
      const int row = entry / rank, column = entry % rank;
      index = detail::Term{std::max(row, column), std::min(row, column)}.index(rank);
    }
    write(problem, block, results[index], &out.at<T>(0, channel, entry - is_slope),
          out.point_stride, first, count);
  }
}

template <typename T>
HWY_NOINLINE void redo_point(const SampleProblem& problem, std::int64_t point,
                             std::int64_t channel) {
  problem.skips_nan ? NonlinearSampler<T>(problem, point).write(channel)
                    : LinearSampler<T>(problem, point).write(channel);
}

/// A point on a node of a linear axis must give exactly that node's value, but the SIMD sums
/// include its neighbour, with weight zero. That can do harm in two ways only: a NaN or inf makes
/// the result NaN, or a zero changes sign. So results that are NaN or zero, and have a zero weight,
/// are redone by the portable code. They are rare.
template <typename T>
HWY_INLINE void redo_spoiled_nodes(const SampleProblem& problem, const Block& block,
                                   const Row* results, int terms, std::int64_t first, int count,
                                   std::int64_t channel) {
  for (int p = 0; p < count; p += kLanes) {
    auto suspect = hn::Not(hn::Abs(results[0].load(p)) > all(0));
    for (int term = 1; term < terms; ++term)
      suspect = hn::Or(suspect, hn::IsNaN(results[term].load(p)));
    if (HWY_LIKELY(hn::AllFalse(kReals, suspect))) continue;

    Reals smallest = all(1);
    for (int a = 0, row = 0; a < problem.rank; row += problem.axes[a++].taps) {
      for (int tap = 0; problem.axes[a].taps == 2 && tap < 2; ++tap) {
        smallest = hn::Min(smallest, hn::Abs(block.weights[row + tap].load(p)));
      }
    }
    if (block.has_verdicts)
      suspect = hn::And(suspect, block.verdict.load(p) == all(detail::Verdict::kCompute));
    const unsigned redo = lane_bits(hn::And(suspect, smallest == all(0)));
    for (int lane = 0; lane < kLanes && p + lane < count; ++lane) {
      if (redo >> lane & 1) redo_point<T>(problem, first + p + lane, channel);
    }
  }
}

HWY_INLINE void weigh(const SampleProblem& problem, Block& block) {
  block.has_verdicts = false;
  block.offset.fill(block.size, 0);
  for (int a = 0, row = 0; a < problem.rank; row += problem.axes[a++].taps) {
    if (problem.basis == Basis::kPower) {
      weigh_powers(problem.axes[a], block.coordinates[a], block, block.weights + row);
    } else {
      weigh_spline(problem.axes[a], problem.derivatives(), block.coordinates[a], block, row);
    }
  }
}

/// Serves a block of a polynomial if most of its points are outside, by computing only the rest.
template <typename T>
bool sample_few_inside(const SampleProblem& problem, Contraction<T> contract, std::int64_t first,
                       int count, Block& block) {
  std::uint64_t inside = points_in_domain(problem, block, count);
  if (std::popcount(inside) > count / 2) return false;
  int places[kBlock], kept = 0;
  for (; inside != 0; inside &= inside - 1) places[kept++] = std::countr_zero(inside);
  for (int a = 0; a < problem.rank; ++a) {
    for (int k = 0; k < kept; ++k) block.coordinates[a].of[k] = block.coordinates[a].of[places[k]];
  }
  block.resize(kept, problem.rank);
  weigh(problem, block);
  for (std::int64_t channel = 0; channel < problem.channels; ++channel) {
    Row computed, result;
    contract(problem, block, problem.channel<T>(channel), &computed);
    result.fill(count, problem.nan);
    for (int k = 0; k < kept; ++k) result.of[places[k]] = computed.of[k];
    write(problem, block, result, &problem.value.at<T>(0, channel), problem.value.point_stride,
          first, count);
  }
  return true;
}

/// A null `contract` selects the "channels" kernel, which takes all channels at once. Any other
/// takes `fields` of them.
template <typename T>
void sample_range(const SampleProblem& problem, Contraction<T> contract, int fields,
                  Shortcut shortcut, std::int64_t begin, std::int64_t end) {
  const int terms = detail::term_count(problem.rank, problem.derivatives());
  const bool screens = problem.basis == Basis::kPower && problem.rank > 1 &&
                       problem.axes[0].grid.outside == Outside::kFill;
  const bool has_nodes = problem.basis == Basis::kBSpline &&
                         std::any_of(problem.axes, problem.axes + problem.rank,
                                     [](const SampleAxis& axis) { return axis.taps == 2; });
  Block block;
  Row all_results[kMostRowFields * detail::term_count(3, 2)];
  for (std::int64_t first = begin; first < end; first += kBlock) {
    if (shortcut) first = shortcut(problem, block, first, end);
    if (first == end) break;
    const int count = static_cast<int>(std::min<std::int64_t>(kBlock, end - first));
    if (problem.planned.order) {
      read_plan(problem, first, count, block);
    } else {
      read_coordinates(problem, first, count, block);
      if (screens && sample_few_inside(problem, contract, first, count, block)) continue;
      weigh(problem, block);
    }
    if (!contract) {
      contract_channels<T>(problem, block, first, count);
      continue;
    }
    for (std::int64_t channel = 0; channel < problem.channels; ++channel) {
      if (problem.planned.order) fetch_places<T>(problem, channel, first, count);
      Row* const results = all_results + (fields > 1 ? channel * terms : 0);
      if (results == all_results) contract(problem, block, problem.channel<T>(channel), results);
      write_terms<T>(problem, block, results, channel, first, count);
      if (has_nodes)
        redo_spoiled_nodes<T>(problem, block, results + problem.skips_nan, terms, first, count,
                              channel);
    }
  }
}

/// Channels that lie apart are taken a few at a time if that keeps their tables in the cache.
inline std::int64_t channels_at_once(const SampleProblem& problem) {
  constexpr std::int64_t kCacheBytes = 1 << 20;
  const std::int64_t table = std::abs(problem.channel_stride);
  if (!problem.channels_lead || problem.points * 8 < table) return problem.channels;
  const std::int64_t scattered = table + std::min(problem.planned.window, problem.points);
  return std::max<std::int64_t>(kCacheBytes / (scattered * problem.dtype.bytes), 1);
}

template <typename T>
void sample_with(const SampleProblem& problem, Contraction<T> contract, Shortcut shortcut = nullptr,
                 int fields = 1) {
  if (const std::int64_t group = channels_at_once(problem); group < problem.channels) {
    for (std::int64_t first = 0; first < problem.channels; first += group) {
      sample_with(problem.some_channels(first, std::min(group, problem.channels - first)),
                  contract);
    }
    return;
  }
  parallel_for(problem.points, sample_grain(problem), [&](std::int64_t begin, std::int64_t end) {
    sample_range(problem, contract, fields, shortcut, begin, end);
  });
}

void run_gather(const SampleProblem& problem) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    Shortcut shortcut = nullptr;
    if (problem.is_nearest() && fused_even_serves(problem)) {
      dispatch_int<1, 2, 3, 4>(problem.rank,
                               [&]<int Rank>(Int<Rank>) { shortcut = FusedEven<T, Rank, 1>::run; });
    }
    sample_with<T>(problem,
                   problem.skips_nan ? contract_skipping_nan<T> : GatherContraction<T>::run,
                   shortcut);
  });
}

void run_channels(const SampleProblem& problem) {
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) { sample_with<T>(problem, nullptr); });
}

void run_rows(const SampleProblem& problem) {
  const auto fields = int(row_fields(problem));
  dispatch_spline<1, 2, 3, 4>(problem, [&]<typename T, int Rank, int Derivatives>() {
    if (problem.is_spline_of_degree(3)) {
      sample_with<T>(problem, RowContraction<T, Rank, 4, Derivatives>::run,
                     fused_even_serves(problem) ? FusedEven<T, Rank, 4>::run : nullptr, fields);
    } else if constexpr (Derivatives < 2) {
      sample_with<T>(problem, RowContraction<T, Rank, 2, Derivatives>::run,
                     fused_linear_serves(problem) ? FusedLinear<T, Rank>::run
                     : fused_even_serves(problem) ? FusedEven<T, Rank, 2>::run
                                                  : nullptr,
                     fields);
    }
  });
}

template <typename T>
void sample_pchip_range(const SampleProblem& problem, std::int64_t begin, std::int64_t end) {
  Block block;
  Row results[1 + kMaxTunedRank];
  for (std::int64_t first = begin; first < end; first += kBlock) {
    const int count = static_cast<int>(std::min<std::int64_t>(kBlock, end - first));
    read_coordinates(problem, first, count, block);
    const PchipBlock located(problem, block);
    for (std::int64_t channel = 0; channel < problem.channels; ++channel) {
      located.reduce(0, problem.channel<T>(channel), block.offset, results);
      write_terms<T>(problem, block, results, channel, first, count);
    }
  }
}

void run_pchip(const SampleProblem& problem) {
  const auto range =
      problem.dtype == kFloat32 ? sample_pchip_range<float> : sample_pchip_range<double>;
  parallel_for(problem.points, sample_grain(problem),
               [&](std::int64_t begin, std::int64_t end) { range(problem, begin, end); });
}

void run_scatter(const ScatterProblem& problem, Slab slab) {
  auto* add = scatter_block;
  dispatch_int<1, 2, 3, 4>(problem.channels == 1 ? problem.rank : 0, [&]<int Rank>(Int<Rank>) {
    if (problem.is_spline_of_degree(1)) add = RowScatter<Rank, 2>::run;
    if (problem.is_spline_of_degree(3)) add = RowScatter<Rank, 4>::run;
  });
  const std::int64_t unchecked = sample_grain(problem).items;
  Block block;
  for (std::int64_t first = 0; first < problem.points; first += kBlock) {
    if (first % unchecked == 0) check_interrupt();
    const int count = static_cast<int>(std::min<std::int64_t>(kBlock, problem.points - first));
    read_coordinates(problem, first, count, block);
    weigh(problem, block);
    add(problem, slab, block, first, count);
  }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knotwork::cpu {

HWY_EXPORT(run_channels);
HWY_EXPORT(run_gather);
HWY_EXPORT(run_pchip);
HWY_EXPORT(run_rows);
HWY_EXPORT(run_scatter);
HWY_EXPORT(target_name);

void sample_channels(const SampleProblem& problem) { HWY_DYNAMIC_DISPATCH(run_channels)(problem); }
void sample_gather(const SampleProblem& problem) { HWY_DYNAMIC_DISPATCH(run_gather)(problem); }
void sample_rows(const SampleProblem& problem) { HWY_DYNAMIC_DISPATCH(run_rows)(problem); }
void sample_pchip(const SampleProblem& problem) { HWY_DYNAMIC_DISPATCH(run_pchip)(problem); }
void scatter_rows(const ScatterProblem& problem, Slab slab) {
  HWY_DYNAMIC_DISPATCH(run_scatter)(problem, slab);
}
std::string simd_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace knotwork::cpu
#endif
