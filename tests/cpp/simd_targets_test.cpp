// Other tests see only the best instruction set of this CPU. This one tries the rest too.
#include "cpu/simd_targets.h"
#include "support.h"

#include <hwy/targets.h>

#include <numeric>

namespace knotwork::test {

namespace {

template <typename Function>
void expect_reference(const Function& function, int rank, const char* kernel) {
  constexpr std::int64_t kCount = 1203;
  std::vector<double> coordinates = random_numbers(kCount * rank, -1.1, 1.1);
  coordinates[7] = NAN;
  const ArrayView points(coordinates, {kCount, rank});
  const Dims shape = function.result_shape(points);
  std::vector<double> found(kCount), expected(kCount);
  function(points, {found, shape}, {.strategy = kernel});
  function(points, {expected, shape}, {.strategy = "reference"});
  expect_near(found, expected, function.dtype() == kFloat32 ? 1e-4 : 1e-11);
}

}  // namespace

TEST(SimdTargets, EveryOneMatchesTheReference) {
  const std::vector<double> uneven = {-1, -0.9, -0.3, 0.5, 1}, numbers = random_numbers(625);
  const std::vector<float> floats(numbers.begin(), numbers.end());
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    Grid grid;
    for (int rank = 1; rank <= 4; ++rank) {
      rank % 2 ? grid.emplace_back(Uniform{-1, 1, 5}) : grid.emplace_back(uneven);
      const Dims shape = Dims::filled(rank, 5);
      for (const ArrayView& values :
           {ArrayView(numbers.data(), shape), ArrayView(floats.data(), shape)}) {
        for (const Method method : {Method::kLinear, Method::kCubic}) {
          const Interpolator f(grid, values, {.method = method, .outside = Outside::kLinear});
          expect_reference(f, rank, "rows");
          expect_reference(f, rank, "gather");
        }
      }
    }
    const NdPPoly p({numbers.data(), {3, 2, 4, 4}}, {uneven, uneven},
                    {.extrapolate = Extrapolate::kNaN});
    expect_reference(p, 2, "auto");
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(SimdTargets, EveryOneResizesLikeTheReference) {
  const std::vector<double> numbers = random_numbers(std::int64_t{40} * 150 * 3, 0, 255);
  const std::vector<std::uint8_t> bytes(numbers.begin(), numbers.end());
  const ArrayView image(bytes, {40, 150, 3});
  const Executor executor("test", Device::cpu(), {});
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    for (const DType dtype : {image.dtype, kFloat16, kBFloat16, kFloat32, kFloat64}) {
      for (const Dims& shape : {Dims{9, 37, 3}, Dims{85, 311, 3}}) {
        const Scratch input = executor.copy_of(image, dtype);
        const Scratch found = executor.scratch(shape, dtype),
                      expected = executor.scratch(shape, dtype);
        resize(input.view, found.view, {.method = Filter::kCubic});
        resize(input.view, expected.view, {.method = Filter::kCubic}, {.strategy = "reference"});
        expect_near(to_vector(found.view, {}), to_vector(expected.view, {}),
                    dtype.bytes > 2 ? 1e-3 : 2);
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(SimdTargets, EveryOneWarpsFramesLikeTheReference) {
  const std::vector<double> numbers = random_numbers(std::int64_t{40} * 150 * 3, 0, 255),
                            matrix{0.93, 0.11, -5.3, -0.21, 0.97, 4.4, 0.001, -0.002, 1};
  const Executor executor("test", Device::cpu(), {});
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    int turn = 0;
    for (const DType dtype : {dtype_of<std::uint8_t>(), dtype_of<std::uint16_t>(), kFloat32}) {
      for (const Dims& shape : {Dims{40, 150, 3}, Dims{30, 150, 4}, Dims{120, 150, 1}}) {
        const Scratch input = executor.copy_of({numbers, shape}, dtype);
        const Scratch found = executor.scratch(shape, dtype),
                      expected = executor.scratch(shape, dtype);
        for (const Filter method : {Filter::kNearest, Filter::kLinear, Filter::kCubic}) {
          const Transform transform{.axes = {0, 1},
                                    .matrix = ArrayView(matrix.data(), {2 + turn++ % 2, 3})};
          const WarpOptions options{.boundary = Boundary::kMirror, .method = method};
          warp(input.view, transform, found.view, options);
          warp(input.view, transform, expected.view, options, {.strategy = "reference"});
          expect_near(to_vector(found.view, {}), to_vector(expected.view, {}),
                      dtype == kFloat32 ? 1e-2 : 1);
        }
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(SimdTargets, EveryOneStretchesUnalignedPixels) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const std::int64_t from : {15, 16, 17, 41, 63}) {
      std::vector<std::uint8_t> bytes(4 * from + 1);
      std::iota(bytes.begin(), bytes.end(), 0);
      for (const std::int64_t to : {from + 1, 2 * from, 5 * from + 3}) {
        std::vector<std::uint8_t> found(4 * to), expected(4 * to);
        for (std::int64_t k = 0; k < 4 * to; ++k)
          expected[k] = bytes[1 + (k / 4 * 2 + 1) * from / (2 * to) * 4 + k % 4];
        resize({bytes.data() + 1, {from, 4}}, {found, {to, 4}}, {.method = Filter::kNearest});
        EXPECT_EQ(found, expected) << hwy::TargetName(target) << ": " << from << " to " << to;
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace knotwork::test
