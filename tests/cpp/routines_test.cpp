#include <numeric>

#include "core/views.h"
#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Routines);

TEST_P(Routines, ReduceEachWayThroughAMatrix) {
  for (const Dims& shape : {Dims{1, 1}, Dims{3, 70'001}, Dims{70'001, 3}, Dims{301, 37}}) {
    const std::vector<double> numbers = random_numbers(element_count(shape));
    const ArrayView x = put(numbers, shape);
    for (const int axis : {0, 1}) {
      const ArrayView lines = axis == 1 ? x : rotate_axes(x, 0, 1, 2);
      const std::vector<double> ordered = get(lines);
      std::vector<double> sums, indices;
      for (auto line = ordered.begin(); line != ordered.end(); line += shape[axis]) {
        sums.push_back(std::accumulate(line, line + shape[axis], 0.0));
        indices.push_back(double(std::min_element(line, line + shape[axis]) - line));
      }
      const ReduceOptions options{.axes = Dims{axis}};
      const MutableArrayView out = blank(reduced_shape(Reduction::kSum, shape, options));
      reduce(Reduction::kSum, x, out, options);
      expect_near(get(out), sums, 1e-10);
      reduce(Reduction::kArgMin, x, out, options);
      expect_near(get(out), indices, 0);
    }
  }
  EXPECT_EQ(reduced_dtype(Reduction::kMean, dtype_of<int>()), kFloat64);
  EXPECT_THROW(reduce(Reduction::kMax, blank({0}), blank({})), std::invalid_argument);
}

TEST_P(Routines, ReduceNarrowRowsToTheirEnds) {
  for (const DType dtype : {dtype_of<std::int8_t>(), kFloat16}) {
    for (const std::int64_t length : {3, 32, 1040, 4099}) {
      std::vector<double> numbers(2 * length, 1);
      numbers[length - 1] = 9, numbers[length] = 5;
      const ArrayView x = put(numbers, {2, length}, dtype);
      const MutableArrayView out = blank({2});
      reduce(Reduction::kMax, x, out, {.axes = Dims{1}});
      expect_near(get(out), {9, 5}, 0);
      reduce(Reduction::kArgMax, x, out, {.axes = Dims{1}});
      expect_near(get(out), {double(length - 1), 0}, 0);
    }
  }
}

TEST_P(Routines, TrimZerosGivesASelection) {
  const ArrayView x = put({0, 0, 0, 0, 0, 1, 0.5, 0}, {2, 4});
  EXPECT_EQ(sliced_shape(x.shape, trim_zeros(x)), Dims({1, 2}));
  EXPECT_EQ(sliced_shape(x.shape, trim_zeros(x, {.front = false, .tolerance = 0.5})), Dims({2, 2}));
}

TEST_P(Routines, PiecewiseTakesTheLastPiece) {
  constexpr int kSize = 9001;
  std::vector<double> thirds(kSize), fifths(kSize), values, expected(kSize, -1);
  for (int i = 0; i < kSize; ++i) {
    if (i % 3 == 0) values.push_back(expected[i] = i), thirds[i] = 1;
    if (i % 5 == 0) expected[i] = 0.5, fifths[i] = 1;
  }
  const double half = 0.5, otherwise = -1;
  const Piece pieces[] = {{put(thirds), put(values)}, {put(fifths), {&half, {}}}};
  const MutableArrayView out = blank({kSize}, kFloat32);
  piecewise(pieces, {&otherwise, {}}, out);
  expect_near(get(out), expected, 0);
}

TEST_P(Routines, SortComplexSortsEachRow) {
  for (const Dims& shape : {Dims{100, 3}, Dims{3, 700}, Dims{2, 12'345}}) {
    std::vector<double> numbers = random_numbers(element_count(shape));
    const MutableArrayView reals = put(numbers, shape),
                           complexes = put(numbers, shape, kComplex128);
    for (auto row = numbers.begin(); row != numbers.end(); row += shape[1])
      std::sort(row, row + shape[1]);
    for (const ArrayView x : {reals, complexes}) {
      const MutableArrayView out = blank(shape, kComplex128);
      sort_complex(x, out);
      expect_near(get(complex_part(out, 0)), numbers, 0);
    }
  }
}

TEST_P(Routines, ReductionsRefuseNegativeExtents) {
  ArrayView x = blank({2, 3});
  x.shape = {-2, -3};
  EXPECT_THROW(reduce(Reduction::kSum, x, blank({})), std::invalid_argument);
  EXPECT_THROW(trim_zeros(x), std::invalid_argument);
}

TEST_P(Routines, PolynomialsAgreeWithEachOther) {
  const std::vector<double> points = random_numbers(2500);
  const MutableArrayView x = put(points), powers = blank({2500, 3});
  polyvander(x, powers);
  polyval(put({1, 0, 0}), x, x);
  expect_near(get(x), get(select(powers, 1, 2)), 0);
  EXPECT_EQ(get(x)[7], points[7] * points[7]);

  const MutableArrayView matrix = blank({2, 2});
  polycompanion(put({6, -10, 2}), matrix);
  expect_near(get(matrix), {0, -3, 1, 5}, 0);
}

}  // namespace knotwork::test
