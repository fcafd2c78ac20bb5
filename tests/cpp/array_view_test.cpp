#include <complex>
#include <span>

#include "core/views.h"
#include "support.h"

namespace knotwork::test {

TEST(ArrayView, ComesFromContainers) {
  std::vector<float> numbers(6);
  const MutableArrayView matrix(numbers, {2, 3});
  EXPECT_EQ(matrix.dtype, kFloat32);
  EXPECT_EQ(matrix.strides, Dims({3, 1}));
  EXPECT_EQ(ArrayView(std::span<const float>(numbers).subspan(2)).shape, Dims({4}));
  EXPECT_THROW(ArrayView(numbers, {2, 4}), std::invalid_argument);
  EXPECT_THROW(ArrayView(numbers.data(), {INT64_MAX, 2}), std::length_error);
  static_assert(!std::is_constructible_v<MutableArrayView, const std::vector<float>&>);
}

TEST(ArrayView, ComesFromADLTensor) {
  std::int16_t numbers[8] = {};
  std::int64_t shape[] = {3, 2};
  struct Tensor {
    void* data;
    struct {
      int device_type, device_id;
    } device;
    int ndim;
    struct {
      std::uint8_t code, bits;
      std::uint16_t lanes;
    } dtype;
    std::int64_t *shape, *strides;
    std::uint64_t byte_offset;
  };
  const ArrayView view = Tensor{numbers, {2, 1}, 2, {0, 16, 1}, shape, nullptr, 4};
  EXPECT_EQ(view.data, numbers + 2);
  EXPECT_EQ(view.dtype, dtype_of<std::int16_t>());
  EXPECT_EQ(view.strides, Dims({2, 1}));
  EXPECT_EQ(view.device, Device::cuda(1));
}

KNOTWORK_TEST_ON_EACH_DEVICE(Copy);

TEST_P(Copy, TransposesAndConverts) {
  const std::vector<std::int8_t> source = {1, -2, 3, 4, 5, 6};
  const MutableArrayView destination = blank({3, 2}, kFloat16);
  copy(rotate_axes(ArrayView(source, {2, 3}), 0, 1, 2), flip(destination, 1));
  expect_near(get(destination), {4, 1, 5, -2, 6, 3}, 0);
}

TEST_P(Copy, ReadsBeforeItWritesWhereViewsOverlap) {
  const MutableArrayView array = put({1, 2, 3, 4});
  copy(flip(array, 0), array);
  expect_near(get(array), {4, 3, 2, 1}, 0);
}

TEST_P(Copy, WidensRealsToComplexButNeverNarrows) {
  std::vector<std::complex<float>> numbers(2, {9, 9});
  copy(put({1, 2}), numbers);
  EXPECT_EQ(numbers[1], std::complex<float>(2, 0));
  EXPECT_THROW(copy(numbers, blank({2})), std::invalid_argument);
}

}  // namespace knotwork::test
