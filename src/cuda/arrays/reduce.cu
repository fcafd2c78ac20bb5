// A team of threads makes each result. If that leaves the device idle, several blocks each make a
// part of it, and a second launch joins the parts.
#include <bit>
#include <cub/warp/warp_reduce.cuh>

#include "core/dispatch.h"
#include "cuda/arrays/reduce.cuh"
#include "cuda/arrays/reduce_chunk.cuh"
#include "cuda/backend.h"
#include "cuda/runtime/memory.h"

namespace knotwork::cuda {

namespace {

constexpr int log2(int power) { return std::countr_zero(unsigned(power)); }

/// A team is made of squads, and each squad reads a chunk of the innermost reduced loop at a time.
/// The sizes are powers of two, given by their logarithms.
struct Teams {
  /// A team is at most a whole block, and a squad at most a CUDA warp.
  int team_shift;
  int squad_shift = 0;
  /// Whether neighbouring threads are in one team, or else in neighbouring teams.
  bool are_adjacent = true;
  int parts = 1;
  std::int64_t chunks_per_run = 1;
  /// How far a squad advances from one of its chunks to the next, in whole runs and further chunks.
  std::int64_t runs_per_leap = 0, chunks_per_leap = 0;
  /// The states of the parts, result by result.
  void* partial = nullptr;

  __host__ __device__ int members() const { return 1 << team_shift; }
  __host__ __device__ int per_block() const { return kThreads >> team_shift; }
};

/// The problem, with its innermost reduced loop taken out as the run.
struct Job {
  const void* input;
  void* output;
  DType input_dtype, output_dtype;
  Teams teams;
  std::int64_t run_length;
  LoopNest<2>::Offsets step;
  LoopNest<2> kept, runs;
};

/// Folds one team member's share of one part of a result. `Native` means that the input has the
/// monoid's own type.
template <typename T, bool Native, typename Monoid>
__device__ __forceinline__ auto fold_input(const Job& job, const Monoid& monoid,
                                           std::int64_t origin, int member) {
  constexpr int kLoads = loads_of(sizeof(T)), kFew = 4;
  const Teams& teams = job.teams;
  const int shift = teams.squad_shift, lane = member & ((1 << shift) - 1);
  const std::int64_t stride = job.step.of[0] << shift, index_stride = job.step.of[1] << shift;
  auto state = monoid.identity();

  const unsigned squad = ((blockIdx.y << teams.team_shift) + member) >> shift;
  std::int64_t run = squad < teams.chunks_per_run ? 0 : squad / unsigned(teams.chunks_per_run);
  std::int64_t chunk = squad - run * teams.chunks_per_run;
#pragma unroll 1
  while (run < job.runs.size) {
    const std::int64_t first = (chunk * kLoads << shift) + lane;
    const std::int64_t left = (job.run_length - 1 - first >> shift) + 1;
    const auto start = offsets(job.runs, run);
    const auto take = [&]<int Size>(Int<Size>, int count) {
      Chunk<Held<T>, Size> values{.count = count,
                                  .first_index = start.of[1] + first * job.step.of[1],
                                  .index_stride = index_stride};
      const T* const row = static_cast<const T*>(job.input) + origin + start.of[0];
      if constexpr (sizeof(T) <= 2 && Size == kLoads) {
        // Loads of 1 or 2 bytes waste most of the bandwidth, so each lane takes whole 16-byte packs
        // if it can.
        const std::int64_t front = first - lane, own = front + lane * kLoads;
        if (job.step.of[0] == 1 && front + (kLoads << shift) <= job.run_length &&
            reinterpret_cast<std::uintptr_t>(row) % 16 == 0) {
          values.first_index = start.of[1] + own * job.step.of[1];
          values.index_stride = job.step.of[1];
          values.load_packs(row + own);
        } else {
          values.load(row + first * job.step.of[0], stride);
        }
      } else {
        values.load(row + first * job.step.of[0], stride);
      }
      state = fold(monoid, state, values);
    };
    if (Native && left >= kLoads) {
      take(Int<kLoads>{}, kLoads);
    } else if (kLoads > kFew && left > kFew) {
      take(Int<kLoads>{}, int(min(left, std::int64_t{kLoads})));
    } else if (left > 0) {
      take(Int<kFew>{}, int(min(left, std::int64_t{kFew})));
    }
    run += teams.runs_per_leap;
    chunk += teams.chunks_per_leap;
    if (chunk >= teams.chunks_per_run) chunk -= teams.chunks_per_run, ++run;
  }
  return state;
}

/// Joins the states of each team. The `k`-th team's ends up in thread `k * members`.
template <typename Monoid, typename State>
__device__ State join_teams(const Teams& teams, State state, int team, int member) {
  using WarpReduce = cub::WarpReduce<State>;
  __shared__ typename WarpReduce::TempStorage warp_storage[kThreads / kWarpSize];
  __shared__ State regrouped[kThreads];
  const auto combine = [](State a, State b) { return Monoid::combine(a, b); };
  const int members = teams.members(), thread = threadIdx.x;
  if (members == 1) return state;
  if (!teams.are_adjacent) {
    regrouped[team * members + member] = state;
    __syncthreads();
    state = regrouped[thread];
  }
  const bool is_first = (thread & (members - 1)) == 0;
  state =
      WarpReduce(warp_storage[thread / kWarpSize]).HeadSegmentedReduce(state, is_first, combine);
  if (members <= kWarpSize) return state;
  regrouped[thread] = state;
  __syncthreads();
#pragma unroll 1
  for (int other = kWarpSize; is_first && other < members; other += kWarpSize)
    state = combine(state, regrouped[thread + other]);
  return state;
}

template <typename Result>
__device__ void store(const Job& job, std::int64_t result, Result value) {
  if constexpr (std::is_same_v<Result, Bounds>) {
    *static_cast<Bounds*>(job.output) = value;
  } else {
    const std::int64_t offset = offsets(job.kept, result).of[1];
    visit_stored<Result>(job.output_dtype, [&]<typename T>(Type<T>) {
      static_cast<T*>(job.output)[offset] = cast<T>(value);
    });
  }
}

template <typename Monoid, bool Native>
__global__ void __launch_bounds__(kThreads)
    reduce_kernel(const __grid_constant__ Job job, const Monoid monoid, bool joins_parts) {
  using State = typename Monoid::State;
  const Teams& teams = job.teams;
  const int thread = threadIdx.x, members = teams.members();
  const int team =
      teams.are_adjacent ? thread >> teams.team_shift : thread & (teams.per_block() - 1);
  const int member =
      teams.are_adjacent ? thread & (members - 1) : (thread << teams.team_shift) / kThreads;
  const std::int64_t first_result = std::int64_t{blockIdx.x} * teams.per_block();
  State* const partial = static_cast<State*>(teams.partial);

  wait_for_previous_kernel();
  let_next_kernel_start();
  State state = monoid.identity();
  if (const std::int64_t result = first_result + team; result < job.kept.size) {
    if (joins_parts) {
#pragma unroll 2
      for (int part = member; part < teams.parts; part += members) {
        state = monoid.combine(state, partial[result * teams.parts + part]);
      }
    } else if constexpr (Native) {
      state = fold_input<typename Monoid::Value, true>(job, monoid, offsets(job.kept, result).of[0],
                                                       member);
    } else {
      const std::int64_t origin = offsets(job.kept, result).of[0];
      visit_stored<typename Monoid::Value>(job.input_dtype, [&]<typename T>(Type<T>) {
        if constexpr (kIsComplex<T> || !std::is_same_v<T, typename Monoid::Value>)
          state = fold_input<T, false>(job, monoid, origin, member);
      });
    }
  }
  state = join_teams<Monoid>(teams, state, team, member);

  const std::int64_t result = first_result + (thread >> teams.team_shift);
  if ((thread & (members - 1)) != 0 || result >= job.kept.size) return;
  if (teams.parts > 1 && !joins_parts) {
    partial[result * teams.parts + blockIdx.y] = state;
  } else {
    store(job, result, monoid.finish(state));
  }
}

/// The logarithm of the fewest threads that have at most `share` of `count` items each.
int shift_for(std::int64_t count, std::int64_t share) {
  return std::bit_width(std::uint64_t(std::max<std::int64_t>(ceil_div(count, share), 1) - 1));
}

int allowed_team(int shift) { return std::min(shift, log2(kThreads)); }

Teams form_teams(const ReduceProblem& problem, std::int64_t resident_blocks) {
  const std::int64_t results = problem.kept.size, size = problem.reduced.size;
  const std::int64_t run = std::max<std::int64_t>(problem.reduced.extents[0], 1);
  const int loads = loads_of(problem.input_dtype.bytes);
  // Several chunks for each member spread the cost of joining the team's states.
  const int wanted = shift_for(size, 4 * loads);
  Teams teams{.are_adjacent = problem.reduces_fastest_axis()};
  if (teams.are_adjacent) {
    constexpr int kSpansSector = 3;
    teams.team_shift =
        allowed_team(std::max(wanted, std::min(shift_for(size, loads), kSpansSector)));
  } else {
    // Half a block reads across the results, if there are that many.
    const int across = std::min(shift_for(results, 1), log2(kThreads / 2));
    teams.team_shift = std::min(wanted, log2(kThreads) - across);
  }
  teams.squad_shift = std::min({shift_for(run, loads), teams.team_shift, log2(kWarpSize)});
  teams.chunks_per_run = ceil_div(run, loads << teams.squad_shift);

  const int squads = teams.members() >> teams.squad_shift;
  const std::int64_t rounds = ceil_div(size / run * teams.chunks_per_run, squads);
  // One wave of blocks is the fastest on an H200: four take 2% longer.
  const std::int64_t room = resident_blocks / ceil_div(results, teams.per_block());
  teams.parts = int(std::max<std::int64_t>(1, std::min(room, rounds / 2)));
  teams.runs_per_leap = teams.parts * squads / teams.chunks_per_run;
  teams.chunks_per_leap = teams.parts * squads % teams.chunks_per_run;
  return teams;
}

template <typename Monoid, bool Native>
void reduce(const ReduceProblem& problem, const Monoid& monoid, Stream stream) {
  constexpr auto kKernel = reduce_kernel<Monoid, Native>;
  int per_multiprocessor = 1;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_multiprocessor, kKernel, kThreads, 0),
        "size a reduction");
  Job job{problem.input,
          problem.output,
          problem.input_dtype,
          problem.output_dtype,
          form_teams(problem, per_multiprocessor * limits().multiprocessors),
          problem.reduced.extents[0],
          problem.reduced.strides[0],
          problem.kept,
          problem.reduced.outer_loops()};
  Teams& teams = job.teams;
  const auto blocks = [&] { return unsigned(ceil_div(job.kept.size, teams.per_block())); };
  const std::size_t bytes = job.kept.size * teams.parts * sizeof(typename Monoid::State);
  const auto partial = teams.parts > 1 ? allocate_scratch(bytes, stream) : nullptr;
  teams.partial = partial.get();
  const bool early = can_start_early();
  launch(kKernel, {dim3(blocks(), teams.parts), kThreads, 0, early}, stream, job, monoid, false);
  if (teams.parts == 1) return;
  teams.team_shift = allowed_team(shift_for(teams.parts, 2));
  teams.are_adjacent = true;
  launch(kKernel, {blocks(), kThreads, 0, early}, stream, job, monoid, true);
}

}  // namespace

template <>
void run(const ReduceProblem& problem, Stream stream) {
  if (has_short_runs(problem)) return reduce_short_runs(problem, stream);
  problem.visit_monoid([&]<typename Monoid>(Monoid monoid) {
    using Value = typename Monoid::Value;
    if constexpr (!kIsComplex<Value>) {
      if (problem.input_dtype == problem.value_dtype)
        return reduce<Monoid, true>(problem, monoid, stream);
    }
    if constexpr (kCasts<Monoid>) reduce<Monoid, false>(problem, monoid, stream);
  });
}

}  // namespace knotwork::cuda
