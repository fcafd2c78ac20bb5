// The engines at degrees and bandwidths that no public class asks for.
#include <numeric>

#include "api/sample/sample.h"
#include "api/solve.h"
#include "core/interpolator/spline_axis.h"
#include "core/views.h"
#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Engine);

TEST_P(Engine, SolvesAnyBandAtLengthsAroundASegment) {
  for (const int reach : {1, 2, 4}) {
    for (const int rows : {9, 1024, 1025, 1281}) {
      constexpr int kLines = 11;
      const std::vector<double> solution = random_numbers(std::int64_t{rows} * kLines);
      std::vector<double> right_sides(solution.size());
      BandedFactors factors;
      for (int row = 0; row < rows; ++row) {
        const int first = std::max(row - reach, 0), last = std::min(row + reach, rows - 1);
        std::vector<double> entries = random_numbers(last - first + 1);
        entries[row - first] = 2.0 * reach + std::sin(row) + 1;
        factors.add_row(first, entries, row);
        for (int i = 0; i < (last - first + 1) * kLines; ++i) {
          right_sides[row * kLines + i % kLines] +=
              entries[i / kLines] * solution[first * kLines + i];
        }
      }
      Executor executor("test", GetParam(), {});
      const auto storage = executor.new_storage();
      const MutableArrayView found = blank({rows, kLines});
      LineSolver(factors, *storage).solve(executor, put(right_sides, {rows, kLines}), found, 0);
      expect_near(get(found), solution);
    }
  }
}

// Running sums, of which no row forgets the first.
TEST_P(Engine, SolvesASystemThatCannotBeCut) {
  constexpr int kRows = 3000;
  BandedFactors factors;
  factors.add_row(0, std::array{1.0}, 0);
  for (int row = 1; row < kRows; ++row) factors.add_row(row - 1, std::array{-1.0, 1.0}, row);
  std::vector<double> sums(kRows);
  std::iota(sums.begin(), sums.end(), 1);
  Executor executor("test", GetParam(), {});
  const MutableArrayView found = blank({kRows});
  LineSolver(factors, *executor.new_storage())
      .solve(executor, put(std::vector<double>(kRows, 1)), found, 0);
  expect_near(get(found), sums, 0);
}

TEST_P(Engine, SolvesCyclicSystemsAndTheirTransposes) {
  for (const int width : {3, 5}) {
    for (const int period : {1, 2, 3, 4, 7, 8, 1500}) {
      const int length = period + width;
      const auto entry = [&](int i, int j) { return j == width / 2 ? width : std::sin(3 * i + j); };
      const BandedFactors system(
          factorise_cyclic({period, 0, width, length, [&](int i, double* row) {
                              for (int j = 0; j < width; ++j) row[j] = entry(i, j);
                            }}));
      const BandedFactors transposed(system.transposed());
      const std::vector<double> x = random_numbers(period), y = random_numbers(length);
      Executor executor("test", GetParam(), {});
      const auto storage = executor.new_storage();
      const MutableArrayView forward = blank({length}), backward = blank({period});
      LineSolver(system, *storage).solve(executor, put(x), forward, 0);
      LineSolver(transposed, *storage).solve(executor, put(y), backward, 0);

      const std::vector<double> c = get(forward), back = get(backward);
      std::vector<double> product(period);
      for (int k = 0; k < period * width; ++k) {
        product[k / width] += entry(k / width, k % width) * c[k / width + k % width];
      }
      expect_near(product, x);
      expect_near({c.begin() + period, c.end()}, {c.begin(), c.end() - period});
      EXPECT_NEAR(std::inner_product(c.begin(), c.end(), y.begin(), 0.0),
                  std::inner_product(x.begin(), x.end(), back.begin(), 0.0), 1e-12);
    }
  }
}

// A B-spline whose coefficients are the means of their inner knots is the identity.
TEST_P(Engine, SamplesAnyDegree) {
  const std::vector<double> x = random_numbers(200, 0, 7);
  const Points points(put(x));
  const Query query("test", points, 1, GetParam(), true);
  for (const int degree : {1, 2, 3, 4, 5, 6, 7, 8, 20}) {
    const SplineAxis axis(GivenNodes{{0, 0.5, 2, 2.25, 7}}, {degree}, "test");
    std::vector<double> means(axis.coefficient_count());
    for (int i = 0; i < axis.coefficient_count(); ++i) {
      means[i] = std::accumulate(&axis.knots()[i + 1], &axis.knots()[i + 1 + degree], 0.0) / degree;
    }
    for (const std::string_view strategy : {"auto", "portable"}) {
      Executor executor("test", GetParam(), {.strategy = strategy});
      const auto storage = executor.new_storage();
      SampleProblem problem{};
      problem.rank = 1;
      problem.axes[0] = {axis.for_kernel([&](const auto& table) { return storage->place(table); }),
                         {},
                         1,
                         1,
                         degree + 1,
                         0,
                         false,
                         false};
      const ArrayView table = put(means);
      const MutableArrayView value = blank({200}), slope = blank({200, 1});
      sample(executor, problem, {query, table, trailing_axes(table, 1), 0, value, &slope});
      expect_near(get(value), x);
      expect_near(get(slope), std::vector<double>(200, 1));
    }
  }
}

}  // namespace knotwork::test
