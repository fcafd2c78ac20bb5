// A team of threads makes each result. If that leaves the device idle, several blocks each make a
// part of it, and a second launch joins the parts.
#include <bit>
#include <cstdlib>
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>

#include "core/reduce.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"
#include "cuda/memory.h"

namespace knotwork::cuda {

namespace {

/// The loads that each thread keeps in flight.
constexpr int kLoads = 8;
int knob(const char* name, int value) { return getenv(name) ? atoi(getenv(name)) : value; }

struct Teams {
  /// A power of two up to a warp, or a whole block.
  int members;
  /// Whether neighbouring threads are in one team, or else in neighbouring teams.
  bool are_adjacent;
  /// Members that read a chunk together: `kLoads` values each, interleaved.
  int lanes;
  std::int64_t chunks_per_run, chunks;
  int parts;
  /// Set for the launch that joins the parts.
  bool joins = false;
  /// The states of the parts, result by result.
  void* partial = nullptr;

  __host__ __device__ int per_block() const { return kThreads / members; }
};

template <typename Value>
struct Chunk {
  Value of[kLoads];
};

/// The first `count` values, which is at least one. The other slots repeat the last.
template <typename Value, typename T>
__device__ Chunk<Value> load_chunk(const T* from, std::int64_t stride, int count) {
  Chunk<Value> chunk;
#pragma unroll
  for (int i = 0; i < kLoads; ++i) chunk.of[i] = cast<Value>(from[min(i, count - 1) * stride]);
  return chunk;
}

// Calls, rather than copies of a switch over dtypes in every kernel, keep the build short.
template <typename Value>
__device__ __noinline__ Chunk<Value> load_any_chunk(const void* data, DType dtype, std::int64_t first,
                                                    std::int64_t stride, int count) {
  Chunk<Value> chunk;
  visit_stored<Value>(dtype, [&]<typename T>(Type<T>) {
    chunk = load_chunk<Value>(static_cast<const T*>(data) + first, stride, count);
  });
  return chunk;
}

template <typename Result>
__device__ __noinline__ void store(Result result, void* data, DType dtype, std::int64_t offset) {
  if constexpr (std::is_same_v<Result, Bounds>) {
    *static_cast<Bounds*>(data) = result;
  } else {
    visit_stored<Result>(
        dtype, [&]<typename T>(Type<T>) { static_cast<T*>(data)[offset] = cast<T>(result); });
  }
}

__device__ __noinline__ auto nested_offsets(const LoopNest<2>& loops, std::int64_t index) {
  return loops.offsets(index);
}

__device__ LoopNest<2>::Offsets offsets(const LoopNest<2>& loops, std::int64_t index) {
  if (loops.levels > 1) return nested_offsets(loops, index);
  return {{index * loops.strides[0].of[0], index * loops.strides[0].of[1]}};
}

/// One member's share of one part of a result.
template <typename Monoid>
__device__ auto fold_input(const ReduceProblem& problem, const Teams& teams, const Monoid& monoid,
                           std::int64_t result, int member) {
  using Value = typename Monoid::Value;
  const LoopNest<2>& loops = problem.reduced;
  const auto step = loops.strides[0];
  const std::int64_t origin = offsets(problem.kept, result).of[0];
  const int lanes = teams.lanes, lane = member & (lanes - 1), shift = __ffs(lanes) - 1;
  const int squads = teams.members >> shift, leap = teams.parts * squads, span = kLoads * lanes;
  auto state = monoid.identity();
  const auto fold = [&](const Chunk<Value>& chunk, std::int64_t index, int count) {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const auto item = monoid.lift(chunk.of[i], index + i * lanes * step.of[1]);
      if (i < count) state = monoid.combine(state, item);
    }
  };

  const DType dtype = problem.input_dtype;
  const bool is_native = dtype.kind == problem.value_dtype.kind && dtype.bytes == sizeof(Value);
  const Value* const values = static_cast<const Value*>(problem.input);
  std::int64_t chunk = blockIdx.y * squads + (member >> shift);
  if (is_native && loops.levels == 1) {
#pragma unroll 1
    for (; (chunk + 1) * span <= loops.size; chunk += leap) {
      const std::int64_t first = chunk * span + lane;
      fold(load_chunk<Value>(values + origin + first * step.of[0], lanes * step.of[0], kLoads),
           first * step.of[1], kLoads);
    }
  }
#pragma unroll 1
  for (; chunk < teams.chunks; chunk += leap) {
    const std::int64_t run = loops.levels == 1 ? 0 : chunk / teams.chunks_per_run;
    const std::int64_t first = (chunk - run * teams.chunks_per_run) * span + lane;
    const int count = int(min((loops.extents[0] - first + lanes - 1) >> shift, std::int64_t{kLoads}));
    if (count <= 0) continue;
    const auto start = offsets(loops, run * loops.extents[0] + first);
    const std::int64_t offset = origin + start.of[0], stride = lanes * step.of[0];
    fold(is_native ? load_chunk<Value>(values + offset, stride, count)
                   : load_any_chunk<Value>(problem.input, dtype, offset, stride, count),
         start.of[1], count);
  }
  return state;
}

/// Thread `t` gets the state of team `t / members`, if it is the first of those threads.
template <typename Monoid, typename State>
__device__ State join_teams(const Teams& teams, State state, int team, int member) {
  using BlockReduce = cub::BlockReduce<State, kThreads>;
  using WarpReduce = cub::WarpReduce<State>;
  __shared__ typename BlockReduce::TempStorage block_storage;
  __shared__ typename WarpReduce::TempStorage warp_storage[kThreads / kWarp];
  __shared__ State regrouped[kThreads];
  const auto combine = [](State a, State b) { return Monoid::combine(a, b); };
  if (teams.members == 1) return state;
  if (teams.members == kThreads) return BlockReduce(block_storage).Reduce(state, combine);
  if (!teams.are_adjacent) {
    regrouped[team * teams.members + member] = state;
    __syncthreads();
    state = regrouped[threadIdx.x];
  }
  const bool is_first = (threadIdx.x & (teams.members - 1)) == 0;
  return WarpReduce(warp_storage[threadIdx.x / kWarp])
      .HeadSegmentedReduce(state, is_first, combine);
}

template <typename Monoid>
__global__ void __launch_bounds__(kThreads, 4)
    reduce_kernel(const __grid_constant__ ReduceProblem problem, const Teams teams,
                  const Monoid monoid) {
  using State = typename Monoid::State;
  const int members = teams.members, per_block = teams.per_block(), thread = threadIdx.x;
  const int team = teams.are_adjacent ? thread / members : thread % per_block;
  const int member = teams.are_adjacent ? thread % members : thread / per_block;
  const std::int64_t first_result = std::int64_t{blockIdx.x} * per_block;
  State* const partial = static_cast<State*>(teams.partial);

  if (teams.joins) wait_for_previous_kernel();
  let_next_kernel_start();
  State state = monoid.identity();
  if (const std::int64_t result = first_result + team; result < problem.kept.size) {
    if (teams.joins) {
#pragma unroll 2
      for (int part = member; part < teams.parts; part += members) {
        state = monoid.combine(state, partial[result * teams.parts + part]);
      }
    } else {
      state = fold_input(problem, teams, monoid, result, member);
    }
  }
  state = join_teams<Monoid>(teams, state, team, member);

  const std::int64_t result = first_result + thread / members;
  if (thread % members != 0 || result >= problem.kept.size) return;
  if (teams.parts > 1 && !teams.joins) {
    partial[result * teams.parts + blockIdx.y] = state;
  } else {
    store(monoid.finish(state), problem.output, problem.output_dtype,
          offsets(problem.kept, result).of[1]);
  }
}

/// The smallest team that gives each member at most `share` of `count` items.
int team_for(std::int64_t count, int share) {
  const auto wanted = std::bit_ceil(std::uint64_t(ceil_div(count, share)));
  return wanted >= kThreads ? kThreads : int(std::min<std::uint64_t>(wanted, kWarp));
}

Teams form_teams(const ReduceProblem& problem) {
  const std::int64_t results = problem.kept.size, size = problem.reduced.size;
  const std::int64_t run = std::max<std::int64_t>(problem.reduced.extents[0], 1);
  Teams teams{team_for(size, kLoads * knob("KW_SHARE", 2)), problem.reduces_fastest_axis()};
  if (!teams.are_adjacent) {
    // A warp reads across 32 results, if there are that many.
    const int across = int(
        std::min<std::uint64_t>(std::bit_ceil(std::uint64_t(results)), knob("KW_ACROSS", kWarp)));
    teams.members = std::min({teams.members, kThreads / across, kWarp});
  }
  teams.lanes = int(
      std::min<std::uint64_t>(std::bit_ceil(std::uint64_t(ceil_div(run, kLoads))), teams.members));
  teams.chunks_per_run = ceil_div(run, kLoads * teams.lanes);
  teams.chunks = size / run * teams.chunks_per_run;

  const std::int64_t blocks = ceil_div(results, teams.per_block());
  const std::int64_t rounds = ceil_div(teams.chunks, teams.members / teams.lanes);
  const int enough_blocks = knob("KW_BLOCKS", 32) * limits().multiprocessors;
  teams.parts = int(std::max<std::int64_t>(1, std::min(enough_blocks / blocks, rounds / 4)));
  return teams;
}

}  // namespace

void run(const ReduceProblem& problem, Stream stream) {
  Teams teams = form_teams(problem);
  const auto blocks = [&] { return unsigned(ceil_div(problem.kept.size, teams.per_block())); };
  problem.visit_monoid([&]<typename Monoid>(Monoid monoid) {
    const std::size_t bytes = problem.kept.size * teams.parts * sizeof(typename Monoid::State);
    const auto partial = teams.parts > 1 ? allocate_scratch(bytes, stream) : nullptr;
    teams.partial = partial.get();
    launch(reduce_kernel<Monoid>, {dim3(blocks(), teams.parts)}, stream, problem, teams, monoid);
    if (teams.parts == 1) return;
    teams.members = team_for(teams.parts, 2);
    teams.are_adjacent = teams.joins = true;
    launch(reduce_kernel<Monoid>, {.blocks = blocks(), .early = can_start_early()}, stream, problem,
           teams, monoid);
  });
}

}  // namespace knotwork::cuda
