#include "core/views.h"
#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Slicing);

TEST_P(Slicing, ReadsAssignsAndTransposes) {
  const MutableArrayView x = put({0, 1, 2, 3, 4, 5, 6, 7}, {2, 4});
  const Selection selection = {{.step = -1}, {.begin = 1, .step = 2}};
  const MutableArrayView y = blank(sliced_shape(x.shape, selection));
  slice(x, selection, y);
  expect_near(get(y), {5, 7, 1, 3}, 0);

  const int minus_one = -1;
  slice_assign(x, along_axis(x.shape, -1, 0, 1), {&minus_one, {}});
  slice_backward(y, selection, x, {.accumulate = true});
  expect_near(get(x), {-1, 2, 2, 6, -1, 10, 6, 14}, 0);
  slice_backward(y, shaped_like(x.shape, y.shape), x);
  expect_near(get(x), {5, 7, 0, 0, 1, 3, 0, 0}, 0);
}

TEST_P(Slicing, RefusesBadInputBeforeWriting) {
  const MutableArrayView x = put({1, 2, 3});
  EXPECT_THROW(slice(x, {{.step = 0}}, x), std::invalid_argument);
  EXPECT_THROW(slice(x, {{.begin = 1}}, x), std::invalid_argument);
  EXPECT_THROW(slice_backward(blank({2}), {Range{}}, x), std::invalid_argument);
  EXPECT_THROW(slice_assign(x, {Range{}, Range{}}, x), std::invalid_argument);
  expect_near(get(x), {1, 2, 3}, 0);
}

// Arrays here are exactly as large as their shapes, so that a sanitizer sees any outlier access.
TEST_P(Slicing, EveryKernelStaysInsideItsArrays) {
  std::mt19937 random(4);
  const auto up_to = [&](int most) { return std::int64_t(random() % most) + 1; };
  const DType dtypes[] = {dtype_of<std::uint8_t>(), kFloat16, kFloat32, kFloat64};
  for (int round = 0; round < 200; ++round) {
    const DType dtype = dtypes[round % 4];
    const std::int64_t rows = up_to(70), columns = up_to(150),
                       step = std::array{1, -1, 2}[round % 3];
    std::vector<double> numbers = random_numbers(rows * columns, 1, 255);
    for (double& number : numbers) number = std::floor(number);
    const bool is_turned = round % 5 == 0;
    const MutableArrayView stored =
        put(numbers, is_turned ? Dims{columns, rows} : Dims{rows, columns}, dtype);
    const ArrayView x = is_turned ? rotate_axes(stored, 0, 1, 2) : stored;
    numbers = get(x);

    const std::int64_t skipped = (up_to(4) - 1) % columns,
                       first = step > 0 ? skipped : columns - 1 - skipped;
    std::vector<double> selected, among_zeros(numbers.size());
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = first; column >= 0 && column < columns; column += step) {
        selected.push_back(among_zeros[row * columns + column] = numbers[row * columns + column]);
      }
    }
    const Selection selection = {Range{}, {.begin = first, .step = step}};
    for (const std::string_view kernel : {"auto", "portable", "packs", "transpose"}) {
      if (!GetParam().is_cuda() && kernel != "auto") continue;
      SCOPED_TRACE(join(kernel, " in round ", round));
      const MutableArrayView y = blank(sliced_shape(x.shape, selection), dtype),
                             back = blank(x.shape, dtype);
      if (!attempt([&] { slice(x, selection, y, {}, {.strategy = kernel}); })) continue;
      expect_near(get(y), selected, 0);
      if (!attempt([&] { slice_backward(y, selection, back, {}, {.strategy = kernel}); })) continue;
      expect_near(get(back), among_zeros, 0);
    }
  }
  expect_every_kernel_reached("copy");
}

}  // namespace knotwork::test
