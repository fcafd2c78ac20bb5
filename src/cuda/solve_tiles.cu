// A solve that reads and writes its array once. A block copies a stretch of a few lines to shared
// memory, with their factors, and a thread sweeps one segment of one line there, in place.
#include <cuda_pipeline.h>

#include "core/dispatch.h"
#include "cuda/launch.cuh"
#include "cuda/solve_tiles.h"

namespace knotwork::cuda {

namespace {

constexpr int kMostSolveThreads = 384;
/// The rows that a thread loads together, before it starts on their chain of sums.
constexpr int kSweepRun = 8;

/// Float32 sums would cost the wider bands, those of high degrees, a digit.
template <typename T, int Band>
using SweepReal = std::conditional_t<Band == 1, T, double>;

/// A gap after each segment gives the threads of one line different banks.
__host__ __device__ constexpr int padded(int row) { return row + unsigned(row) / kGpuSegmentRows; }

/// How the array is cut. `Band` multipliers on each side of a row are kept in shared memory.
template <typename T, int Band>
struct SolveTiling {
  static constexpr int kBanks = 128 / sizeof(T);
  static constexpr int kRowBytes = (1 + 2 * Band) * sizeof(SweepReal<T, Band>) + 2 * sizeof(int);

  /// A power of two.
  int lines;
  /// The rows that a tile solves, those that it has room for before them, and all that it holds.
  int own_rows, halo_rows, rows;
  /// From line to line, in shared memory.
  int pitch;
  /// Whether neighbouring threads copy neighbouring lines, or else rows.
  bool copies_across;
  std::int64_t line_groups;

  explicit SolveTiling(const SolveProblem& problem) {
    constexpr int kThirdOfMultiprocessor = 72 << 10, kEnoughBlocks = 1024, kFewLines = 8;
    const int budget = std::min(limits().shared_bytes, kThirdOfMultiprocessor);
    const auto fits = [&](std::int64_t segments) {
      if (lines * segments > kMostSolveThreads) return false;
      set_rows(std::min(int(segments) * kGpuSegmentRows, problem.rows));
      return shared_bytes() <= budget;
    };
    const std::int64_t all = ceil_div(problem.rows, kGpuSegmentRows);
    const int halo = int(ceil_div(problem.lead_in, kGpuSegmentRows));
    lines = int(std::bit_ceil(std::min<std::uint64_t>(problem.lines(), kBanks)));
    while (lines > 1 && !fits(std::min<std::int64_t>(all, 5 * halo))) lines /= 2;
    if (fits(all)) {
      for (lines *= 2; problem.lines() >= kEnoughBlocks * lines && fits(all);) lines *= 2;
      lines /= 2;
      own_rows = problem.rows, halo_rows = 0;
    } else {
      const int most = detail::bisect(0, kMostSolveThreads, fits) - 2 * halo;
      own_rows = int(ceil_div(all, ceil_div(all, most))) * kGpuSegmentRows;
      halo_rows = halo * kGpuSegmentRows;
    }
    set_rows(own_rows + 2 * halo_rows);
    copies_across = problem.inner >= kFewLines;
    line_groups = ceil_div(problem.lines(), lines);
  }

  int shared_bytes() const {
    return lines * int(2 * sizeof(std::int64_t) + pitch * sizeof(T)) + padded(rows) * kRowBytes;
  }

  LaunchShape shape(const SolveProblem& problem) const {
    const std::int64_t sweepers = lines * ceil_div(rows, kGpuSegmentRows);
    return {dim3(unsigned(line_groups * ceil_div(problem.rows, own_rows))),
            std::max(int(ceil_div(sweepers, kWarpSize)) * kWarpSize, kThreads), shared_bytes()};
  }

 private:
  void set_rows(int count) {
    rows = count;
    // The lines of a CUDA warp start evenly spread over the banks.
    const int spread = std::max(kBanks / lines, 1);
    pitch = (int(ceil_div(padded(rows), spread)) | 1) * spread;
  }
};

/// A block's shared memory. Rows count from the tile's first.
template <typename T, int Band>
class SolveTile {
 public:
  __device__ SolveTile(const SolveProblem& problem, const SolveTiling<T, Band>& tiling)
      : problem_(problem), tiling_(tiling), column_(padded(tiling.rows)) {
    const unsigned stretch = blockIdx.x / unsigned(tiling.line_groups);
    first_line_ = (blockIdx.x - stretch * tiling.line_groups) * tiling.lines;
    lines_ = int(min(problem.lines() - first_line_, std::int64_t{tiling.lines}));
    const int own = stretch * tiling.own_rows;
    first_row_ = own - tiling.halo_rows;
    const int left = problem.rows - own;
    rows_ = {tiling.halo_rows - min(own, problem.lead_in), tiling.halo_rows,
             tiling.halo_rows + min(left, tiling.own_rows),
             tiling.halo_rows + min(left, tiling.own_rows + problem.lead_in)};

    extern __shared__ std::int64_t line_starts[];
    starts_ = line_starts;
    factors_ = reinterpret_cast<Real*>(starts_ + 2 * tiling.lines);
    cells_ = reinterpret_cast<T*>(factors_ + (1 + 2 * Band) * column_);
    elements_ = reinterpret_cast<int*>(cells_ + tiling.lines * tiling.pitch);
  }

  __device__ void load() const {
    for (int line = threadIdx.x; line < lines_; line += blockDim.x) {
      starts_[line] = problem_.start_of(first_line_ + line, problem_.source_length);
      starts_[lines_ + line] = problem_.start_of(first_line_ + line, problem_.destination_length);
    }
#pragma unroll 1
    for (int i = rows_.early + threadIdx.x; i < rows_.late; i += kFactorBatch * blockDim.x)
      load_factors(i);
    __syncthreads();
    for_each_cell(static_cast<const T*>(problem_.source), starts_, elements_, rows_.early,
                  rows_.late, [](T* cell, const T* element, bool exists) {
                    exists ? __pipeline_memcpy_async(cell, element, sizeof(T)) : void(*cell = 0);
                  });
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  /// Every thread first runs up to its segment, which only reads, and then overwrites it.
  template <bool Backward>
  __device__ void sweep() const {
    const int line = threadIdx.x & (tiling_.lines - 1);
    const int begin = rows_.begin + threadIdx.x / tiling_.lines * kGpuSegmentRows;
    const int end = min(begin + kGpuSegmentRows, Backward ? rows_.end : rows_.late);
    const bool has_rows = line < lines_ && begin < end;
    Chain chain{cells_ + line * tiling_.pitch};
    Real recent[kMaxBand];
    if (has_rows && Backward)
      run<true, false>(end, min(end + problem_.lead_in, rows_.late), chain, recent);
    if (has_rows && !Backward)
      run<false, false>(max(begin - problem_.lead_in, rows_.early), begin, chain, recent);
    __syncthreads();
    if (has_rows) run<Backward, true>(begin, end, chain, recent);
    __syncthreads();
  }

  __device__ void store() const {
    for_each_cell(static_cast<T*>(problem_.destination), starts_ + lines_, elements_ + column_,
                  rows_.begin, rows_.end, [](const T* cell, T* element, bool exists) {
                    if (exists) *element = *cell;
                  });
  }

 private:
  using Real = SweepReal<T, Band>;
  static constexpr int kFactorBatch = 4 / Band;

  /// How far a thread's sweep of one line has come.
  struct Chain {
    T* cells;
    Real latest[Band] = {};
    int taken = 0;

    __device__ void push(Real y) { latest[Band - 1] = latest[0], latest[0] = y, ++taken; }
  };

  /// Takes a few rows, a block apart, so that their loads are in flight together.
  __device__ void load_factors(int first) const {
    const auto row_at = [&](int k) { return min(first + k * int(blockDim.x), rows_.late - 1); };
    FactorRow rows[kFactorBatch];
    if (problem_.factors.repeats == 0) {
#pragma unroll
      for (int k = 0; k < kFactorBatch; ++k)
        rows[k] = problem_.factors.stored[first_row_ + row_at(k)];
    } else {
#pragma unroll
      for (int k = 0; k < kFactorBatch; ++k) rows[k] = problem_.factors[first_row_ + row_at(k)];
    }
    double lower[kFactorBatch][Band], upper[kFactorBatch][Band];
#pragma unroll
    for (int n = 0; n < kFactorBatch * Band; ++n) {
      const int k = n / Band, j = n % Band;
      const double* const all = problem_.multipliers + rows[k].first;
      lower[k][j] = j < rows[k].before ? __ldg(all + j) : 0;
      upper[k][j] = j < rows[k].after ? __ldg(all + rows[k].before + j) : 0;
    }
#pragma unroll
    for (int k = 0; k < kFactorBatch; ++k) {
      if (first + k * blockDim.x >= rows_.late) return;
      const int at = padded(row_at(k));
      factors_[at] = Real(rows[k].scale);
#pragma unroll
      for (int j = 0; j < Band; ++j) {
        factors_[(1 + j) * column_ + at] = Real(lower[k][j]);
        factors_[(1 + Band + j) * column_ + at] = Real(upper[k][j]);
      }
      elements_[at] = rows[k].source;
      elements_[column_ + at] = rows[k].target;
    }
  }

  __device__ bool are_inner(int begin, int end) const {
    return first_row_ + begin >= problem_.inner_rows.begin &&
           first_row_ + end <= problem_.inner_rows.end;
  }

  /// Sweeps the rows in [begin, end). `begin` is a multiple of `kSweepRun`.
  template <bool Backward, bool Writes>
  __device__ __forceinline__ void run(int begin, int end, Chain& chain, Real* recent) const {
    const int runs = (end - begin + kSweepRun - 1) / kSweepRun;
#pragma unroll 1
    for (int k = 0; k < runs; ++k) {
      const int first = begin + (Backward ? runs - 1 - k : k) * kSweepRun;
      if (first + kSweepRun <= end && are_inner(first, first + kSweepRun)) {
        run_inner<Backward, Writes>(padded(first), chain);
        continue;
      }
      const int count = min(kSweepRun, end - first);
#pragma unroll 1
      for (int n = 0; n < count; ++n) {
        const int i = first + (Backward ? count - 1 - n : n);
        step<Backward>(i, chain, recent);
        if (Writes) chain.cells[padded(i)] = T(chain.latest[0]);
      }
    }
  }

  template <bool Backward, bool Writes>
  __device__ __forceinline__ void run_inner(int at, Chain& chain) const {
    const Real* const kept = factors_ + (Backward ? 1 + Band : 1) * column_ + at;
    Real y[kSweepRun];
#pragma unroll
    for (int n = 0; n < kSweepRun; ++n) {
      const int k = Backward ? kSweepRun - 1 - n : n;
      y[k] = Backward ? chain.cells[at + k] : factors_[at + k] * chain.cells[at + k];
#pragma unroll
      for (int j = Band - 1; j >= 0; --j) y[k] -= kept[j * column_ + k] * chain.latest[j];
      chain.push(y[k]);
    }
#pragma unroll
    for (int k = 0; Writes && k < kSweepRun; ++k) chain.cells[at + k] = T(y[k]);
  }

  /// Takes any row. `recent` has the results that wide rows read.
  template <bool Backward>
  __device__ __forceinline__ void step(int i, Chain& chain, Real* recent) const {
    const int at = padded(i);
    const Real* const kept = factors_ + (Backward ? 1 + Band : 1) * column_ + at;
    Real y = Backward ? chain.cells[at] : factors_[at] * chain.cells[at];
    if (!are_inner(i, i + 1)) {
      const FactorRow wide = problem_.factors[first_row_ + i];
      const double* const all = problem_.multipliers + wide.first + (Backward ? wide.before : 0);
#pragma unroll 1
      for (int j = min(int(Backward ? wide.after : wide.before), chain.taken) - 1; j >= Band; --j)
        y -= Real(all[j]) * recent[unsigned(chain.taken - 1 - j) % kMaxBand];
    }
    // A row that is no part of the solution may hold anything, and has multipliers of zero.
#pragma unroll
    for (int j = Band - 1; j >= 0; --j)
      y -= kept[j * column_] != 0 ? kept[j * column_] * chain.latest[j] : 0;
    recent[unsigned(chain.taken) % kMaxBand] = y;
    chain.push(y);
  }

  /// Calls `visit(cell, element, exists)` for the rows in [begin, end), in an order that coalesces
  /// the accesses to `array`.
  template <typename Element, typename Visit>
  __device__ __forceinline__ void for_each_cell(Element* array, const std::int64_t* starts,
                                                const int* elements, int begin, int end,
                                                Visit visit) const {
    const int span = tiling_.copies_across ? tiling_.lines : min(end - begin, int(blockDim.x));
    const int groups = blockDim.x / span, group = threadIdx.x / span,
              member = threadIdx.x - group * span;
    if (group >= groups) return;
    if (tiling_.copies_across) {
      if (member >= lines_) return;
      Element* const line = array + starts[member];
      T* const cells = cells_ + member * tiling_.pitch;
#pragma unroll 4
      for (int i = begin + group; i < end; i += groups) {
        const int element = elements[padded(i)];
        visit(cells + padded(i), line + element * problem_.inner, element >= 0);
      }
      return;
    }
#pragma unroll 1
    for (int i = begin + member; i < end; i += span) {
      const int element = elements[padded(i)];
      Element* const row = array + element * problem_.inner;
      T* const cells = cells_ + padded(i);
#pragma unroll 4
      for (int line = group; line < lines_; line += groups)
        visit(cells + line * tiling_.pitch, row + starts[line], element >= 0);
    }
  }

  const SolveProblem& problem_;
  const SolveTiling<T, Band>& tiling_;
  std::int64_t first_line_;
  int lines_, first_row_;
  SolveProblem::Segment rows_;
  /// Where each line starts in the source, and then in the destination.
  std::int64_t* starts_;
  /// Columns of `column_` rows: the scale and each multiplier; and the source and the target.
  Real* factors_;
  int* elements_;
  int column_;
  T* cells_;
};

template <typename T, int Band>
__global__ void __launch_bounds__(kMostSolveThreads, at_most_resident(3, kMostSolveThreads))
    solve_kernel(const __grid_constant__ SolveProblem problem,
                 const __grid_constant__ SolveTiling<T, Band> tiling) {
  const SolveTile<T, Band> tile(problem, tiling);
  tile.load();
  tile.template sweep<false>();
  tile.template sweep<true>();
  tile.store();
}

}  // namespace

void solve_in_tiles(const SolveProblem& given, Stream stream) {
  SolveProblem problem = given;
  problem.lead_in = int(ceil_div(problem.lead_in, kSweepRun)) * kSweepRun;
  if (problem.inner_rows.band > 2) problem.inner_rows.end = 0;
  dispatch_float(problem.dtype, [&]<typename T>(Type<T>) {
    dispatch_int<1, 2>(std::clamp(problem.inner_rows.band, 1, 2), [&]<int Band>(Int<Band>) {
      const SolveTiling<T, Band> tiling(problem);
      allow_all_shared_memory<solve_kernel<T, Band>>();
      launch(solve_kernel<T, Band>, tiling.shape(problem), stream, problem, tiling);
    });
  });
}

}  // namespace knotwork::cuda
