// The "rows" kernel. It weighs a run of points across SIMD lanes, and then loads each row of a
// point's taps as a vector. Many channels that lie side by side take a lane each instead.
#include <bit>

#include "cpu/warp/pairs.h"

namespace knotwork::cpu {

namespace {

constexpr int kSize = PointRun::kLongest;

template <typename T, typename Real, int Rank, int Taps>
class RowWarp {
 public:
  explicit RowWarp(const WarpProblem& problem)
      : problem_(problem), has_rows_(Taps > 1 && has_dense_rows(problem)) {}

  KNOTWORK_WARP_LOOP void by_points(const PointRun& run) const {
    const Block block(problem_, run, has_rows_ ? kLanes - Taps : 0);
    const WarpImages<void>& output = problem_.output;
    const std::int64_t stride = problem_.points[2].output_stride;
    const bool is_direct = output.dtype == dtype_of<Real>() && stride == 1;
    for (std::int64_t channel = 0; channel < problem_.channels; ++channel) {
      const T* const image = image_of(run, channel);
      const std::int64_t offset = run.output + channel * output.channel_stride;
      const auto fill = Real(problem_.fill_of(run.first.batch, channel));
      block.prefetch_ahead(image);
      Real buffer[kSize];
      Real* const results = is_direct ? static_cast<Real*>(output.data) + offset : buffer;
      if (Taps == 2 && has_rows_) {
        if constexpr (Taps == 2) sum_pairs(block, image, run.count, fill, results);
      } else {
        if (block.inside_count < run.count) std::fill_n(results, run.count, fill);
        has_rows_ ? sum_inside<(Taps > 2)>(block, image, results)
                  : sum_inside<false>(block, image, results);
      }
      for (int i = 0; i < block.border_count; ++i)
        results[block.border[i]] = value_of(block.border_stencils[i], run, channel);
      if (!is_direct) store_run(output, offset, stride, results, run.count);
    }
  }

  KNOTWORK_WARP_LOOP void by_channels(const PointRun& run) const {
    for (int p = 0; p < run.count; ++p) {
      Stencil stencil;
      place(problem_, run, p, stencil);
      for (std::int64_t first = 0; first < problem_.channels; first += kSize) {
        const auto count = int(std::min<std::int64_t>(kSize, problem_.channels - first));
        Real results[kSize];
        if (stencil.has_taps()) {
          sum_channels(stencil, image_of(run, first), count, results);
          if (stencil.fill_weight != 0 || problem_.gain != 1) {
            for (int c = 0; c < count; ++c)
              results[c] = stencil.finish(problem_, results[c], run.first.batch, first + c);
          }
        } else {
          for (int c = 0; c < count; ++c)
            results[c] = stencil.verdict == detail::Verdict::kFill
                             ? Real(problem_.fill_of(run.first.batch, first + c))
                             : Real(NAN);
        }
        store_run(problem_.output,
                  run.output + p * problem_.points[2].output_stride +
                      first * problem_.output.channel_stride,
                  problem_.output.channel_stride, results, count);
      }
    }
  }

 private:
  using Block = WarpBlock<Real, Rank, Taps, false>;
  using Stencil = typename Block::Stencil;
  static constexpr int kLanes = int(std::bit_ceil(unsigned{Taps}));
  using Row [[gnu::vector_size(kLanes * sizeof(Real))]] = Real;

  const T* image_of(const PointRun& run, std::int64_t channel) const {
    return static_cast<const T*>(problem_.input.data) +
           problem_.input.offset(run.first.batch, channel);
  }

  KNOTWORK_WARP_LOOP Real value_of(const Stencil& stencil, const PointRun& run,
                                   std::int64_t channel) const {
    return stencil.value(problem_, image_of(run, channel), run.first.batch, channel);
  }

  static void sum_pairs(const Block& block, const T* image, int count, Real fill,
                        Real* __restrict results) {
    Pairs<T, Rank> pairs;
    pairs.load(block, image, count);
    for (int p = 0; p < count; ++p) {
      const Real value = pairs.contract(block, p);
      results[p] = block.zones[p] == RunPlaces::kInside ? value : fill;
    }
  }

  template <bool HasRows>
  void sum_inside(const Block& block, const T* image, Real* __restrict results) const {
    const auto gain = Real(problem_.gain);
    for (int i = 0; i < block.inside_count; ++i) {
      const int p = block.inside[i];
      Real sum;
      if constexpr (HasRows) {
        Row row;
        contract<0, Rank - 1>(block, p, image + block.bases[p], row);
        sum = block.axes[Rank - 1].weights[0][p] * row[0];
        KNOTWORK_UNROLL_ALL
        for (int k = 1; k < Taps; ++k) sum += block.axes[Rank - 1].weights[k][p] * row[k];
      } else {
        contract<0, Rank>(block, p, image + block.bases[p], sum);
      }
      results[p] = Taps > 2 && std::isinf(sum * gain) ? restored(sum, gain) : sum * gain;
    }
  }

  /// Sums over axes from `Axis` up to `End`, of single samples or of rows.
  template <int Axis, int End, typename Sum>
  static void contract(const Block& block, int p, const T* at, Sum& sum) {
    if constexpr (Axis == Rank) {
      sum = *at;
    } else if constexpr (Axis == End) {
      std::memcpy(&sum, at, sizeof(Sum));
    } else {
      const auto& weights = block.axes[Axis].weights;
      if constexpr (Taps == 2) {
        // A tap of weight zero is ignored, so that a point on a sample ignores a NaN beside it.
        if (weights[0][p] * weights[1][p] == 0) [[unlikely]] {
          const int k = weights[1][p] != 0;
          contract<Axis + 1, End>(block, p, at + k * block.strides[Axis], sum);
          sum *= weights[k][p];
          return;
        }
      }
      Sum term;
      contract<Axis + 1, End>(block, p, at, term);
      sum = Taps == 1 ? term : weights[0][p] * term;
      KNOTWORK_UNROLL_ALL
      for (int k = 1; k < Taps; ++k) {
        contract<Axis + 1, End>(block, p, at + k * block.strides[Axis], term);
        if constexpr (Taps == 2) {
          sum = std::fma(weights[k][p], term, sum);
        } else {
          sum += weights[k][p] * term;
        }
      }
    }
  }

  static void sum_channels(const Stencil& stencil, const T* first, int count,
                           Real* __restrict results) {
    if constexpr (Taps == 2) {
      // Axis by axis, which keeps a plateau exact.
      const Stencil own = stencil;
      const auto has_zero = [](const auto& pair) { return pair[0] == 0 || pair[1] == 0; };
      if (std::ranges::any_of(own.weights, has_zero)) {
        for (int c = 0; c < count; ++c) results[c] = own.contract(first + c);
      } else {
        for (int c = 0; c < count; ++c) results[c] = own.template contract<false>(first + c);
      }
    } else {
      std::fill_n(results, count, Real(-0.0));
      add_taps(stencil, first, 1, count, results);
    }
  }

  template <int Axis = 0>
  static void add_taps(const Stencil& stencil, const T* at, Real weight, int count,
                       Real* __restrict results) {
    if constexpr (Axis == Rank) {
      for (int c = 0; c < count; ++c) results[c] += weight * at[c];
    } else {
#pragma GCC unroll 1
      for (int k = 0; k < Taps; ++k) {
        const Real own = stencil.weights[Axis][k];
        if (own != 0)
          add_taps<Axis + 1>(stencil, at + stencil.offsets[Axis][k], weight * own, count, results);
      }
    }
  }

  const WarpProblem& problem_;
  bool has_rows_;
};

template <typename Kernel>
void run_all(const WarpProblem& problem) {
  const Kernel kernel(problem);
  parallel_for(problem.batches * PointRun::per_batch(problem), PointRun::grain(problem),
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t flat = begin; flat < end; ++flat) {
                   const PointRun run(problem, flat);
                   has_many_channels(problem) ? kernel.by_channels(run) : kernel.by_points(run);
                 }
               });
}

}  // namespace

bool rows_serve(const WarpProblem& problem) {
  const bool is_bytes = problem.input.dtype == dtype_of<std::uint8_t>() && !problem.is_double &&
                        problem.basis.taps <= 2;
  return problem.is_tunable() && has_vectors() &&
         (is_bytes || problem.input.dtype == problem.working_dtype());
}

void warp_rows(const WarpProblem& problem) {
  dispatch_warp(problem, [&]<typename Real, int Rank, int Taps>() {
    if constexpr (Taps <= 2 && sizeof(Real) == 4) {
      if (problem.input.dtype.bytes == 1)
        return run_all<RowWarp<std::uint8_t, Real, Rank, Taps>>(problem);
    }
    run_all<RowWarp<Real, Real, Rank, Taps>>(problem);
  });
}

}  // namespace knotwork::cpu
