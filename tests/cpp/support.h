#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <vector>

#include "api/arrays/copy.h"
#include "api/checks.h"
#include "api/kernel_choice.h"
#include "knotwork/knotwork.h"

namespace knotwork::test {

inline std::vector<double> random_numbers(std::int64_t count, double low = -1, double high = 1) {
  std::mt19937_64 generator(count);
  std::uniform_real_distribution<double> distribution(low, high);
  std::vector<double> numbers(count);
  for (double& number : numbers) number = distribution(generator);
  return numbers;
}

inline void expect_near(const std::vector<double>& found, const std::vector<double>& expected,
                        double tolerance = 1e-12) {
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(found[i]) && std::isnan(expected[i])) continue;
    ASSERT_NEAR(found[i], expected[i], tolerance) << "at element " << i;
  }
}

/// False if the kernel does not serve the call.
template <typename Call>
bool attempt(Call call) {
  try {
    call();
  } catch (const KernelRefusal&) {
    return false;
  }
  return true;
}

/// Runs a test on the CPU and on a GPU. Its arrays last as long as the test.
class OnEachDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (GetParam().is_cuda() && cuda_device_count() == 0) GTEST_SKIP() << "no GPU";
    at_start_ = kernel_records(GetParam());
  }

  void TearDown() override {
    EXPECT_EQ(has_run_tuned_kernel_, has_compared_kernels_) << "every tuned kernel refused";
  }

  /// Fails unless this test has launched each of an engine's kernels, but for those excused.
  void expect_every_kernel_reached(std::string_view engine,
                                   std::initializer_list<std::string_view> excused = {}) const {
    const std::vector<KernelRecord> now = kernel_records(GetParam());
    for (std::size_t k = 0; k < now.size(); ++k) {
      if (now[k].engine != engine || std::ranges::count(excused, now[k].name) > 0) continue;
      EXPECT_GT(now[k].launches, at_start_[k].launches)
          << "never launched: " << engine << '/' << now[k].name;
    }
  }

  MutableArrayView blank(const Dims& shape, DType dtype = kFloat64) {
    return arrays_.emplace_back(Executor("test", GetParam(), {}).scratch(shape, dtype)).view;
  }
  MutableArrayView put(const std::vector<double>& numbers, const Dims& shape,
                       DType dtype = kFloat64) {
    const MutableArrayView array = blank(shape, dtype);
    copy({numbers, shape}, array);
    return array;
  }
  MutableArrayView put(const std::vector<double>& numbers) {
    return put(numbers, {std::ssize(numbers)});
  }
  static std::vector<double> get(const ArrayView& array) { return to_vector(array, {}); }

  template <typename Function>
  std::vector<double> evaluate(const Function& function, const ArrayView& points,
                               const Context& context = {}) {
    const MutableArrayView out = blank(function.result_shape(points));
    function(points, out, context);
    return get(out);
  }

  /// `call` takes a context, and writes `out`.
  template <typename Call>
  void expect_every_kernel_to_agree(const MutableArrayView& out, Call call, double tolerance) {
    call({.strategy = "reference"});
    const std::vector<double> expected = get(out);
    has_compared_kernels_ = true;
    for (const std::string_view kernel : kernel_names(GetParam())) {
      SCOPED_TRACE(kernel);
      fill_with_zeros(Executor("test", GetParam(), {}), out);
      if (!attempt([&] { call({.strategy = kernel}); })) continue;
      expect_near(get(out), expected, tolerance);
      has_run_tuned_kernel_ |= kernel != "portable";
    }
  }

 private:
  std::vector<Scratch> arrays_;
  std::vector<KernelRecord> at_start_;
  bool has_compared_kernels_ = false, has_run_tuned_kernel_ = false;
};

inline double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KNOTWORK_TEST_ON_EACH_DEVICE(Suite)                    \
  using Suite = OnEachDevice;                                  \
  INSTANTIATE_TEST_SUITE_P(                                    \
      , Suite, testing::Values(Device::cpu(), Device::cuda()), \
      [](const auto& device) { return device.param.is_cuda() ? "cuda" : "cpu"; })
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace knotwork::test
