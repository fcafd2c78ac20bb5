// `interp_along` on the GPU.
#include <cuda_pipeline.h>

#include "core/interpolator/along_methods.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"

namespace knotwork::cuda {

namespace {

/// Where columns lie side by side, so do their threads, and each takes several results in turn.
template <typename T, typename Column>
struct AlongResults : AlongProblem {
  static constexpr int kResultsPerThread = 4;

  __host__ __device__ bool runs_across() const { return strides[kOut] != 1; }
  std::int64_t items() const {
    return columns.size * (runs_across() ? ceil_div(length, kResultsPerThread) : length);
  }

  __device__ void operator()(std::int64_t index) const {
    const std::int64_t inner = runs_across() ? columns.size : length;
    const std::int64_t slow = index / inner, fast = index - slow * inner;
    const Offsets offsets = columns.offsets(runs_across() ? fast : slow);
    const Column column(*this, offsets);
    const std::int64_t begin = runs_across() ? slow * kResultsPerThread : fast;
    const std::int64_t end = std::min(begin + (runs_across() ? kResultsPerThread : 1), length);
#pragma unroll 1
    for (std::int64_t j = begin; j < end; ++j) write_along<T>(*this, column, offsets, j);
  }
};

/// A stretch of a column goes to one thread, or to a `Team` if its nodes lie side by side.
template <typename Node, int Team>
struct FindDisorder : AlongProblem {
  static constexpr int kStretch = Team == 1 ? 48 : 32 * Team;

  __host__ __device__ std::int64_t stretches() const { return ceil_div(node_count, kStretch); }
  std::int64_t items() const { return columns.size * stretches() * Team; }

  __device__ void operator()(std::int64_t index) const {
    const std::int64_t task = index / Team, stretch = stretches() == 1 ? 0 : task / columns.size;
    const GeneralColumn<Node> column(*this, columns.offsets(task - stretch * columns.size));
    const int begin = 1 + int(stretch) * kStretch, end = begin + min(kStretch, node_count - begin);
    if (column.has_disorder(begin + index % Team, end, Team)) *disorder = true;
  }
};

/// Every few elements of a column, in turn.
template <typename Element>
struct Walk {
  Element* at;
  std::int64_t step;

  __device__ Element* next() { return std::exchange(at, at + step); }
};

/// A block copies a few whole columns to shared memory, where a team of threads checks and searches
/// each. Neighbouring threads take whatever lies side by side in the results.
template <typename T, typename Node>
struct StagedColumns : AlongProblem {
  static constexpr int kBudgetBytes = 36 << 10;

  bool runs_across;
  /// The columns of a block, a power of two, and its exponent.
  int count, count_bits;
  /// Whether a block's nodes, and its values, are one run of aligned 16-byte packs.
  bool is_dense;

  explicit StagedColumns(const AlongProblem& problem)
      : AlongProblem(problem), runs_across(strides[kOut] != 1) {
    const std::int64_t most = runs_across ? kThreads / 2 : kThreads / 8;
    count = int(std::bit_floor(std::uint64_t(std::min(kBudgetBytes / column_bytes(), most))));
    count_bits = std::countr_zero(unsigned(count));
    const auto is_packed = [&](const void* data, Array array) {
      return strides[array] == 1 && columns.strides[0].of[array] == node_count &&
             reinterpret_cast<std::uintptr_t>(data) % 16 == 0;
    };
    is_dense = !runs_across && count >= 4 && columns.levels == 1 && is_packed(nodes, kNodes) &&
               is_packed(values, kValues);
  }

  std::int64_t column_bytes() const { return node_count * std::int64_t{sizeof(Node) + sizeof(T)}; }
  LaunchShape shape() const {
    return {dim3(unsigned(ceil_div(columns.size, count))), kThreads,
            int(count * column_bytes()) + 4};
  }

  template <typename Element>
  __device__ Walk<Element> walk(auto* data, Array array, const Offsets& column, int first,
                                int step) const {
    return {static_cast<Element*>(data) + offset(column, array, first), step * strides[array]};
  }

  /// Not if searches would read few of the nodes, or blocks would be few or read parts of sectors.
  bool pays() const {
    return !extremes && (target_dtype == kFloat32 || target_dtype == kFloat64) &&
           length < INT32_MAX - kThreads && count >= (runs_across ? 8 : 1) &&
           columns.size >= 256 * count && length * (disorder ? 32 : 16) >= node_count;
  }
};

template <typename Element>
__device__ __forceinline__ void fetch_dense(Element* to, const Element* from, int count) {
  constexpr int kPack = 16 / sizeof(Element);
  for (int i = threadIdx.x * kPack; i < count; i += kThreads * kPack)
    __pipeline_memcpy_async(to + i, from + i, 16);
}

template <typename T, typename Node, bool IsPlain>
__global__ void __launch_bounds__(kThreads)
    staged_columns_kernel(const __grid_constant__ StagedColumns<T, Node> problem) {
  extern __shared__ double2 staged_columns[];
  const int count = problem.count, team = kThreads >> problem.count_bits,
            nodes_each = problem.node_count;
  const int k = problem.runs_across ? threadIdx.x & (count - 1) : threadIdx.x * count / kThreads;
  const int member =
      problem.runs_across ? threadIdx.x >> problem.count_bits : threadIdx.x & (team - 1);
  const int start = problem.runs_across ? k : k * nodes_each,
            pitch = problem.runs_across ? count : 1;
  Node* const nodes = reinterpret_cast<Node*>(staged_columns);
  T* const values = reinterpret_cast<T*>(nodes + (count * nodes_each + 1) / 2 * 2);
  const std::int64_t index = std::int64_t{blockIdx.x} * count + k;
  const auto offsets = problem.columns.offsets(min(index, problem.columns.size - 1));

  if (problem.is_dense && (std::int64_t{blockIdx.x} + 1) * count <= problem.columns.size) {
    const std::int64_t first = std::int64_t{blockIdx.x} * count * nodes_each;
    fetch_dense(nodes, static_cast<const Node*>(problem.nodes) + first, count * nodes_each);
    fetch_dense(values, static_cast<const T*>(problem.values) + first, count * nodes_each);
  } else {
    auto from_nodes = problem.template walk<const Node>(problem.nodes, AlongProblem::kNodes,
                                                        offsets, member, team);
    auto from_values = problem.template walk<const T>(problem.values, AlongProblem::kValues,
                                                      offsets, member, team);
    int to = start + member * pitch;
    const auto fetch = [&] {
      __pipeline_memcpy_async(nodes + to, from_nodes.next(), sizeof(Node));
      __pipeline_memcpy_async(values + to, from_values.next(), sizeof(T));
      to += team * pitch;
    };
    int left = (nodes_each - member + team - 1) * count / unsigned{kThreads};
#pragma unroll 1
    for (; left >= 4; left -= 4) fetch(), fetch(), fetch(), fetch();
#pragma unroll 1
    for (; left > 0; --left) fetch();
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  if (index >= problem.columns.size) return;

  const ColumnFor<IsPlain, Node, int> column(problem, offsets, nodes, start, pitch);
  if (problem.disorder && column.has_disorder(1 + member, nodes_each, team))
    *problem.disorder = true;
  const auto interpolate = [&]<typename Target>(Type<Target>) {
    auto targets = problem.template walk<const Target>(problem.targets, AlongProblem::kTargets,
                                                       offsets, member, team);
    auto results = problem.template walk<T>(problem.out, AlongProblem::kOut, offsets, member, team);
#pragma unroll 1
    for (int j = member; j < int(problem.length); j += team)
      *results.next() =
          column.value_at(column.direction() * __ldg(targets.next()), values + start, pitch);
  };
  problem.target_dtype.bytes == 4 ? interpolate(Type<float>{}) : interpolate(Type<double>{});
}

}  // namespace

template <>
void run(const AlongProblem& problem, Stream stream) {
  const auto run_items = [&](const auto& task) { for_each(task.items(), task, stream); };
  dispatch_along(problem, [&]<typename T, typename Node, bool IsPlain>(
                              Type<T>, Type<Node>, std::bool_constant<IsPlain>) {
    if constexpr (std::is_floating_point_v<T> && !std::is_void_v<Node>) {
      if (const StagedColumns<T, Node> staged(problem); staged.pays())
        return launch(staged_columns_kernel<T, Node, IsPlain>, staged.shape(), stream, staged);
    }
    if (problem.disorder) {
      const bool is_dense = std::abs(problem.strides[AlongProblem::kNodes]) == 1;
      is_dense&& problem.node_count > 16 ? run_items(FindDisorder<Node, 8>{problem})
                                         : run_items(FindDisorder<Node, 1>{problem});
    }
    if (problem.task != AlongProblem::kFindDisorder)
      run_items(AlongResults<T, ColumnFor<IsPlain, Node>>{problem});
  });
}

}  // namespace knotwork::cuda
