#include <map>

#include "core/error.h"
#include "core/views.h"
#include "support.h"

namespace knotwork::test {

namespace {

/// Hands out the library's own arrays, and keeps them until the test ends.
struct CountingAllocator : Allocator {
  void* allocate(std::size_t bytes, Device device, Stream stream) override {
    if (is_exhausted) return nullptr;
    const Dims shape = {std::int64_t(bytes + kAlignment)};
    void* data = blocks.emplace_back(shape, dtype_of<char>(), device, Context{stream}).view().data;
    std::size_t room = bytes + kAlignment;
    live[std::align(kAlignment, bytes, data, room)] = bytes;
    held += bytes, peak = std::max(peak, held);
    return data;
  }
  void deallocate(void* data, std::size_t bytes, Device, Stream) noexcept override {
    EXPECT_EQ(live[data], bytes);
    live.erase(data);
    held -= bytes;
  }

  static constexpr std::size_t kAlignment = 256;
  bool is_exhausted = false;
  std::size_t held = 0, peak = 0;
  std::vector<Array> blocks;
  std::map<void*, std::size_t> live;
};

}  // namespace

KNOTWORK_TEST_ON_EACH_DEVICE(Memory);

TEST_P(Memory, ScratchComesFromTheAllocatorAndNoObjectKeepsIt) {
  CountingAllocator allocator;
  const Context context{.allocator = &allocator};
  const Uniform axis{-1, 1, 24};
  const Grid grid = {axis, axis, axis};
  const InterpolatorOptions options{.method = Method::kCubic};
  const MutableArrayView values = put(random_numbers(24 * 24 * 24), {24, 24, 24});
  // So many points that the CPU packs the table.
  const MutableArrayView points = put(random_numbers(3 * 20000), {20000, 3}), out = blank({20000});
  const std::vector<double> expected = evaluate(Interpolator(grid, values, options), points);

  const Interpolator f(grid, values, options, context);
  EXPECT_EQ(evaluate(f, points, context), expected);
  const Plan plan(grid, points, options, context);
  plan(values, out, context);
  expect_near(get(out), expected);
  plan.adjoint(out, blank(values.shape), context);
  resize(values, blank({9, 30, 11}), {.method = Filter::kSpline}, context);
  EXPECT_FALSE(allocator.blocks.empty());
  EXPECT_TRUE(allocator.live.empty());

  allocator.is_exhausted = true;
  EXPECT_THROW(plan(values, out, context), std::bad_alloc);
  EXPECT_NO_THROW(plan(values, out));
}

TEST_P(Memory, AKernelTakesItsScratchFromTheAllocatorToo) {
  if (!GetParam().is_cuda()) GTEST_SKIP() << "the CPU's kernels have their own work space";
  CountingAllocator allocator;
  EXPECT_FALSE(find_non_finite(put({1, 2}), {.allocator = &allocator}));
  EXPECT_EQ(allocator.blocks.size(), 1);
}

TEST_P(Memory, ALargeTableOnAGpuNeedsLittleScratch) {
  if (!GetParam().is_cuda()) GTEST_SKIP() << "the CPU's kernels have their own work space";
  constexpr std::int64_t kSide = 320, kCount = 5001;
  const auto expect_within_bound = [](std::int64_t inputs, std::int64_t outputs, auto call) {
    CountingAllocator allocator;
    call({.allocator = &allocator});
    EXPECT_LT(allocator.peak, (outputs + 2 * inputs) * sizeof(float) + (64 << 20));
  };
  const Uniform axis{-1, 1, kSide};
  const MutableArrayView points = put(random_numbers(3 * kCount), {kCount, 3}, kFloat32),
                         found = blank({kCount}, kFloat32),
                         second = blank({kCount, 3, 3}, kFloat32);
  const MutableArrayView table =
      put(random_numbers(kSide * kSide * kSide), {kSide, kSide, kSide}, kFloat32);
  const LinearMaps maps({axis, axis, axis}, {}, KnotRule::kFitted, GetParam());
  const MutableArrayView sums = blank(table.shape, kFloat32);
  maps.sample(table, points, {0, 0, 0}, found);
  expect_within_bound(4 * kCount, sums.size(), [&](const Context& context) {
    maps.splat(found, points, {0, 0, 0}, sums, context);
  });
  EXPECT_NEAR(dot(get(table), get(sums)) / dot(get(found), get(found)), 1, 1e-6);

  const Interpolator f({axis, axis, axis}, table, {.method = Method::kCubic});
  expect_within_bound(table.size(), table.size(),
                      [&](const Context& context) { f.with_values(sums, context); });
  expect_within_bound(points.size(), second.size(),
                      [&](const Context& context) { f.hessian(points, second, context); });
  for (const Method method : {Method::kLinear, Method::kCubic}) {
    const Plan plan({axis, axis, axis}, points, {.method = method});
    plan(table, found);
    for (const bool deterministic : {true, false}) {
      expect_within_bound(found.size(), sums.size(), [&](Context context) {
        context.deterministic = deterministic;
        plan.adjoint(found, sums, context);
      });
      EXPECT_NEAR(dot(get(table), get(sums)) / dot(get(found), get(found)), 1, 1e-5);
    }
  }
  std::vector<double> levels(kSide);
  std::iota(levels.begin(), levels.end(), 0);
  expect_within_bound(table.size(), sums.size(), [&](const Context& context) {
    interp_along(levels, levels, table, sums, {}, context);
  });
}

TEST_P(Memory, AnArgmaxOnAGpuNeverMakesTheResizedArray) {
  if (!GetParam().is_cuda()) GTEST_SKIP() << "the CPU's kernels have their own work space";
  const auto scratch_of = [&](const Dims& shape, DType dtype, const Dims& result,
                              const ResizeOptions& options) {
    const Array logits(shape, dtype, GetParam()),
        classes(result, dtype_of<std::uint8_t>(), GetParam());
    constexpr double kLogit = 1;
    slice_assign(logits.view(), {}, {&kLogit, {}});
    CountingAllocator allocator;
    resize(logits.view(), classes.view(), options, {.allocator = &allocator});
    RecordProperty(join("scratch_for_", shape[0], "_", int(options.method->kind)),
                   std::to_string(allocator.peak));
    return allocator.peak;
  };
  for (const Filter method : {Filter::kLinear, Filter::kCubic}) {
    EXPECT_LE(scratch_of({25, 160, 192, 192}, kFloat16, {320, 512, 512},
                         {.axes = {1, 2, 3}, .method = method, .argmax = 0}),
              64 << 20);
    EXPECT_LE(scratch_of({8, 150, 128, 128}, kFloat32, {8, 512, 512},
                         {.axes = {2, 3}, .method = method, .argmax = 1}),
              64 << 20);
  }
}

TEST_P(Memory, AnArrayOutlivesTheObjectThatItCameFrom) {
  const std::vector<double> breakpoints = {0, 2};
  const std::vector<Array> arrays = PPoly(put({3, 4}, {2, 1}), breakpoints).arrays();
  expect_near(get(arrays[0].lend()), {3, 4});
  expect_near(get(arrays[1].lend()), breakpoints);
}

TEST_P(Memory, AnUploadIsACopy) {
  std::vector<double> numbers = {1, 2, 3, 4};
  const Array array = Array::upload({&numbers[3], kFloat64, {2}, {-2}}, GetParam());
  numbers.assign(4, 0);
  array.publish();
  expect_near(get(array.lend()), {4, 2});
}

TEST_P(Memory, ExtractAsksForItsResult) {
  MutableArrayView selected;
  extract(put({1, 2, 3, 4, 5, 6}, {3, 2}), put({1, 0, 1}),
          [&](const Dims& shape) { return selected = blank(shape); });
  EXPECT_EQ(selected.shape, (Dims{2, 2}));
  expect_near(get(selected), {1, 2, 5, 6});

  const MutableArrayView x = put({1, 2, 3, 4, 5, 6});
  extract(x, put({1, 1, 0, 1, 1, 0}), [&](const Dims&) { return narrow(x, 0, 2, 4); });
  expect_near(get(x), {1, 2, 1, 2, 4, 5});
}

}  // namespace knotwork::test
