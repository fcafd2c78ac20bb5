#include "cuda/sample/scatter_tiles.cuh"

namespace knotwork::cuda {

namespace {

constexpr int kScatterRank = 3, kScatterTaps = 4, kScatterTerms = 64;

/// The sums under one tile.
struct SumBox {
  int extents[kScatterRank];

  explicit SumBox(const Tiling& tiling) {
    for (int a = 0; a < kScatterRank; ++a) extents[a] = tiling.cells[a] + kScatterTaps - 1;
  }

  __host__ __device__ int size() const { return extents[0] * extents[1] * extents[2]; }
  /// A scale, and twice as many bytes of integers.
  static int bytes_per_sum(DType dtype) { return 3 * dtype.bytes; }
};

/// A block's sums in shared memory, which has atomics for 32 bits only. So each word is two limbs.
template <typename T>
class SharedSums {
 public:
  using Sums = AtomicSums<T>;

  __device__ explicit SharedSums(int size) : size_(size) {
    extern __shared__ double shared_sums[];
    scales_ = reinterpret_cast<T*>(shared_sums);
    limbs_ = reinterpret_cast<unsigned*>(scales_ + size);
  }

  __device__ void clear(const Sums& sums, int at, std::int64_t element) const {
    for (int limb = 0; limb < 2 * Sums::kWords; ++limb) limbs_[limb * size_ + at] = 0;
    if (sums.pass == Sums::kIntegers) scales_[at] = sums.half_scale(sums.bounds[element]);
  }

  /// The first pass keeps a bound in the first limb, and the signs of infinities in the second.
  __device__ __forceinline__ void bound(int at, T term) const {
    atomicMax(limbs_ + at, bound_of(term));
    if (isinf(term)) atomicOr(limbs_ + size_ + at, Sums::sign_bit(term));
  }

  __device__ __forceinline__ void add(const Sums& sums, int at, T term) const {
    sums.for_each_word(term, scales_[at], [&](int word, typename Sums::Word bits) {
      unsigned* const low = limbs_ + 2 * word * size_ + at;
      const bool carries = atomicAdd(low, unsigned(bits)) > ~unsigned(bits);
      atomicAdd(low + size_, unsigned(bits >> 32) + carries);
    });
  }

  __device__ void deliver(const Sums& sums, int at, std::int64_t element) const {
    if (sums.pass == Sums::kBounds) {
      if (limbs_[at] != 0) atomicMax(sums.bounds + element, limbs_[at]);
      if (limbs_[size_ + at] != 0)
        atomicOr(sums.words + element * Sums::kWords, limbs_[size_ + at]);
      return;
    }
    for (int word = 0; word < Sums::kWords && scales_[at] != 0; ++word) {
      const unsigned* const low = limbs_ + 2 * word * size_ + at;
      const auto bits = typename Sums::Word{low[size_]} << 32 | *low;
      if (bits != 0) atomicAdd(sums.words + element * Sums::kWords + word, bits);
    }
  }

 private:
  T* scales_;
  unsigned* limbs_;
  int size_;
};

template <typename T>
constexpr int kScatterTileThreads = sizeof(T) == 4 ? 768 : 512;

/// `problem.value` is the cotangent.
template <typename T>
__global__ void __launch_bounds__(kScatterTileThreads<T>, 1)
    scatter_tiles_kernel(const __grid_constant__ RankedProblem<kScatterRank> problem,
                         const Tiling tiling, const SumBox box, const TileQueues queues, int quota,
                         const AtomicSums<T> sums) {
  const TileShare share(queues, quota);
  if (share.begin >= share.end) return;
  int origin[kScatterRank];
  tiling.find_origin(share.tile, origin);
  const SharedSums<T> shared(box.size());
  const auto for_each_sum = [&](auto visit) {
    for (int at = threadIdx.x; at < box.size(); at += kScatterTileThreads<T>) {
      std::int64_t element = blockIdx.y;
      bool exists = true;
#pragma unroll
      for (int a = kScatterRank - 1, rest = at; a >= 0; rest /= box.extents[a--]) {
        const int node = origin[a] + (a > 0 ? rest % box.extents[a] : rest);
        exists &= node < problem.axes[a].grid.cells + kScatterTaps - 1;
        element += node * problem.axes[a].tap_stride;
      }
      if (exists) visit(at, element);
    }
  };
  for_each_sum([&](int at, std::int64_t element) { shared.clear(sums, at, element); });
  __syncthreads();

  for (int place = share.begin + threadIdx.x; place < share.end; place += kScatterTileThreads<T>) {
    const unsigned point = queues.points[place];
    Coordinate x[1][kScatterRank];
    problem.read({point}, x);
    const T cotangent = problem.value.template at<T>(point, blockIdx.y);
    detail::Stencil<T, 3> stencils[kScatterRank];
    int cell[kScatterRank], first = 0;
    if (problem.place(x[0], stencils, cell, problem.own_grids()) != detail::Verdict::kCompute)
      continue;
#pragma unroll
    for (int a = 0; a < kScatterRank; ++a) first = first * box.extents[a] + cell[a] - origin[a];
    const auto for_each_term = [&](auto visit) {
      constexpr int kTaps = kScatterTaps;
#pragma unroll
      for (int tap = 0; tap < kScatterTerms; ++tap) {
        const int i = tap / (kTaps * kTaps), j = tap / kTaps % kTaps, k = tap % kTaps;
        const T weight =
            stencils[0].weights[0][i] * stencils[1].weights[0][j] * stencils[2].weights[0][k];
        // A weight of zero leaves out even a NaN.
        visit(first + (i * box.extents[1] + j) * box.extents[2] + k,
              weight != 0 ? weight * cotangent : 0);
      }
    };
    if (sums.pass == AtomicSums<T>::kBounds) {
      for_each_term([&](int at, T term) { shared.bound(at, term); });
    } else {
      for_each_term([&](int at, T term) { shared.add(sums, at, term); });
    }
  }
  __syncthreads();
  for_each_sum([&](int at, std::int64_t element) { shared.deliver(sums, at, element); });
}

}  // namespace

std::optional<Tiling> TiledScatter::tiling_for(const ScatterProblem& problem) {
  constexpr std::int64_t kLeastTerms = 1 << 23, kMostChannels = 8;
  // Each block clears and delivers a whole tile, which takes many terms to repay.
  if (problem.rank != kScatterRank || !can_queue(problem) || problem.channels > kMostChannels ||
      problem.points * kScatterTerms <
          std::max(kLeastTerms, 8 * problem.sum_count / problem.channels)) {
    return std::nullopt;
  }
  Tiling tiling{.is_always_counted = true};
  constexpr int kBeyondCells = kScatterTaps - 1;
  int room = limits().shared_bytes / SumBox::bytes_per_sum(problem.dtype);
  double tiles = 1;
  for (int a = kScatterRank - 1; a >= 0; --a) {
    const int cells = problem.axes[a].grid.cells;
    const int side = a == 0 ? room : int(a == 1 ? std::sqrt(room) : std::cbrt(room));
    tiling.split(a, cells, side - kBeyondCells);
    room /= tiling.cells[a] + kBeyondCells;
    tiles *= tiling.counts[a];
  }
  return tiles <= Tiling::kMaxTiles ? std::optional(tiling) : std::nullopt;
}

TiledScatter::TiledScatter(const ScatterProblem& problem, const Tiling& tiling, Stream stream)
    : problem_(problem),
      tiling_(tiling),
      stream_(stream),
      schedule_(problem.points, tiling, limits().multiprocessors),
      scratch_(allocate_scratch((TileQueues::kHeader + schedule_.batch) * sizeof(int), stream)) {}

template <typename T>
void TiledScatter::run(const AtomicSums<T>& sums) const {
  SampleProblem all = problem_;
  all.value = {const_cast<void*>(problem_.cotangent), all.channels, 1, 0};
  const SumBox box(tiling_);
  const TileQueues queues(scratch_.get(), tiling_, int(schedule_.batch));
  const LaunchShape shape{dim3(schedule_.blocks, unsigned(all.channels)), kScatterTileThreads<T>,
                          box.size() * SumBox::bytes_per_sum(all.dtype)};
  allow_all_shared_memory<scatter_tiles_kernel<T>>();
  for (std::int64_t first = 0; first < all.points; first += schedule_.batch) {
    const RankedProblem<kScatterRank> part(
        all.part(first, std::min(schedule_.batch, all.points - first)));
    // The queues of a single batch serve both passes.
    if (sums.pass == AtomicSums<T>::kBounds || schedule_.batch < all.points)
      fill_queues(part, all.dtype, tiling_, queues, schedule_.quota, stream_);
    launch(scatter_tiles_kernel<T>, shape, stream_, part, tiling_, box, queues, schedule_.quota,
           sums);
  }
}

template void TiledScatter::run(const AtomicSums<float>&) const;
template void TiledScatter::run(const AtomicSums<double>&) const;

}  // namespace knotwork::cuda
