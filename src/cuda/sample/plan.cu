#include <cub/device/device_radix_sort.cuh>

#include "core/sample/plan.h"
#include "cuda/backend.h"
#include "cuda/launch.cuh"
#include "cuda/runtime/memory.h"

namespace knotwork::cuda {

namespace {

struct FindKeys : PlanProblem {
  std::uint64_t* keys;
  int* indices;

  __device__ void operator()(std::int64_t i) const {
    keys[i] = key(first + i);
    indices[i] = int(first + i);
  }
};

struct WeighSlots : PlanProblem {
  __device__ void operator()(std::int64_t slot) const { weigh(slot); }
};

}  // namespace

template <>
void run(const PlanProblem& problem, Stream stream) {
  const int count = int(problem.points);
  const auto scratch =
      allocate_scratch(problem.points * (2 * sizeof(std::uint64_t) + sizeof(int)), stream);
  auto* const first_key = static_cast<std::uint64_t*>(scratch.get());
  cub::DoubleBuffer<std::uint64_t> keys(first_key, first_key + count);
  cub::DoubleBuffer<int> indices(problem.order, reinterpret_cast<int*>(keys.Alternate() + count));
  for_each(count, FindKeys{problem, keys.Current(), indices.Current()}, stream);

  std::size_t bytes = 0;
  const auto sort = [&](void* work) {
    check(cub::DeviceRadixSort::SortPairs(work, bytes, keys, indices, count, 0, problem.key_bits(),
                                          stream),
          "sort points");
  };
  sort(nullptr);
  sort(allocate_scratch(bytes, stream).get());
  if (indices.Current() != problem.order)
    transfer(problem.order, indices.Current(), count * sizeof(int), stream);
  for_each(problem.slots, WeighSlots{problem}, stream);
}

}  // namespace knotwork::cuda
