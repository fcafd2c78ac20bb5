#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Labels);

TEST_P(Labels, TheHeaviestWinsAndTiesGoToTheLowest) {
  const DType dtype = dtype_of<std::int16_t>();
  const MutableArrayView map = put({9, -4, 5, 5}, {2, 2}, dtype), one = blank({1, 1}, dtype),
                         three = blank({3, 1}, dtype);
  resize(map, one, {.labels = true});
  expect_near(get(one), {5});
  warp(map, Transform{.coordinates = put({0, 0.5, 0.1, 0.4, 0.4, 0.4}, {3, 1, 2})}, three,
       {.method = Filter::kLinear, .labels = true});
  expect_near(get(three), {-4, 9, 5});
}

TEST_P(Labels, EveryKernelAgrees) {
  const std::vector<double> turn{0.91, 0.1, 0.03, -1, -0.11, 0.8, 0.07, 1, 0.2, -0.13, 0.6, 0.3};
  const Transform transform{.matrix = ArrayView(turn, {3, 4})};
  for (const DType dtype : {dtype_of<std::uint8_t>(), dtype_of<std::int32_t>()}) {
    const Dims shape{7, 11, 41};
    const MutableArrayView map = put(random_numbers(element_count(shape), 0, 1.8), shape, dtype);
    for (const Dims& size : {Dims{10, 19, 67}, Dims{3, 11, 17}}) {
      const MutableArrayView out = blank(size, dtype);
      expect_every_kernel_to_agree(
          out, [&](const Context& context) { resize(map, out, {.labels = true}, context); }, 0);
      const WarpOptions options{
          .boundary = Boundary::kPixelFill, .method = Filter::kLinear, .labels = true};
      expect_every_kernel_to_agree(
          out, [&](const Context& context) { warp(map, transform, out, options, context); }, 0);
    }
  }
  expect_every_kernel_reached("resample_labels");
}

TEST_P(Labels, ArgmaxPicksTheGreatestResizedScore) {
  constexpr std::int64_t kClasses = 11;
  const Dims shape{kClasses, 5, 9, 21}, size{9, 19, 43};
  const MutableArrayView scores = put(random_numbers(element_count(shape)), shape, kFloat32),
                         resized = blank(concat({kClasses}, size), kFloat32),
                         picks = blank(size, argmax_dtype(kClasses));
  resize(scores, resized, {.axes = {1, 2, 3}});
  resize(scores, picks, {.axes = {1, 2, 3}, .argmax = 0});
  const std::vector<double> all = get(resized), found = get(picks);
  for (std::size_t point = 0; point < found.size(); ++point) {
    for (std::size_t other = point; other < all.size(); other += found.size())
      ASSERT_GT(all[std::size_t(found[point]) * found.size() + point], all[other] - 1e-6);
  }
  expect_every_kernel_reached("resample_argmax");
}

}  // namespace knotwork::test
