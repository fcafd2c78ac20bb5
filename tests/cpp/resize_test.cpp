
#include "api/resample/tap_cache.h"
#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Resize);

TEST_P(Resize, GivesKnownValues) {
  const MutableArrayView signal = put({0, 1, 4, 9}), six = blank({6}), two = blank({2});
  resize(signal, six, {.method = Filter::cubic(-0.75), .edge = Edge::kClamp});
  expect_near(get(six), {-0.086806, 0.218750, 1.430556, 3.152778, 6.781250, 9.434028}, 1e-6);
  resize(signal, six, {.method = Filter::lanczos(3)});
  expect_near(get(six), {-0.006580, 0.259169, 1.276150, 3.116148, 7.029340, 9.374989}, 1e-6);
  resize(signal, two);
  expect_near(get(two), {1, 40.0 / 7});
  resize(signal, two, {.window = {{1, 3}}, .method = Filter::nearest(Tie::kUp)});
  expect_near(get(two), {1, 4});
}

TEST_P(Resize, KeepsAScaleFactor) {
  const ResizeOptions options{.scale = {1.3}, .like = Like::kTorch};
  ASSERT_EQ(scaled_shape({3}, options), Dims{3});
  const MutableArrayView out = blank({3});
  resize(put({10, 20, 30}), out, options);
  expect_near(get(out), {10, 10, 20});
  resize_adjoint(put({1, 1, 1}), out, options);
  expect_near(get(out), {2, 1, 0});
}

TEST_P(Resize, HasItsTransposeForAnAdjoint) {
  const Dims from{5, 13, 22, 2}, to{9, 13, 7, 5};
  const auto x = random_numbers(element_count(from)), y = random_numbers(element_count(to));
  const MutableArrayView forward = blank(to), backward = blank(from);
  for (const Filter method : {Filter::kNearest, Filter::kCubic, Filter::kArea, Filter::kHamming}) {
    for (const Edge edge : {Edge::kDrop, Edge::kConstant, Edge::kMirror, Edge::kWrap}) {
      const ResizeOptions options{.axes = {0, 2, -1}, .method = method, .edge = edge};
      resize(put(x, from), forward, options);
      resize_adjoint(put(y, to), backward, options);
      EXPECT_NEAR(dot(get(forward), y), dot(x, get(backward)), 1e-11);
    }
  }
}

// Every array has exactly its own size, so that a sanitizer sees any access past its end.
TEST_P(Resize, EveryKernelMatchesTheReference) {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return std::int64_t(1 + random() % most); };
  const DType dtypes[] = {dtype_of<std::uint8_t>(), kFloat16, kFloat32, kFloat64};
  const Filter methods[] = {Filter::kNearest, Filter::kLinear, Filter::kCubic, Filter::kLanczos};
  const std::int64_t depths[] = {1, 1, 3, 4, 8, 19, 40};
  for (int round = 0; round < 96; ++round) {
    const DType dtype = dtypes[round % 4];
    const std::int64_t channels = depths[round % 7], planes = up_to(2);
    const int widest = int(2400 / channels);
    const Dims from{planes, up_to(30), up_to(widest), channels};
    const Dims to = round % 3 == 0 ? Dims{planes, (from[1] + 1) / 2, (from[2] + 1) / 2, channels}
                                   : Dims{planes, up_to(30), up_to(widest), channels};
    const ResizeOptions options{
        .method = methods[round / 4 % 4], .antialias = round % 5 > 0, .edge = Edge(random() % 6)};
    const auto numbers = random_numbers(element_count(from), 0, 255);
    const std::vector<std::uint8_t> bytes(numbers.begin(), numbers.end());
    const MutableArrayView input = blank(from, dtype), out = blank(to, dtype);
    copy({bytes, from}, input);
    const auto function = dtype.bytes > 2 && round % 2 == round / 16 % 2 ? resize_adjoint : resize;
    const auto call = [&](const Context& context) { function(input, out, options, context); };
    call({.strategy = "reference"});
    SCOPED_TRACE(join("round ", round));
    expect_every_kernel_to_agree(out, call,
                                 dtype.bytes > 2 ? 1e-5 * std::ranges::max(get(out)) : 1);
  }
  expect_every_kernel_reached("resample");
}

TEST_P(Resize, EveryKernelMakesVolumes) {
  const Dims from{2, 7, 9, 11}, to{2, 10, 6, 13};
  const MutableArrayView x = put(random_numbers(element_count(from)), from, kFloat32);
  const MutableArrayView out = blank(to, kFloat32);
  for (const Filter method : {Filter::kNearest, Filter::kLinear, Filter::kCubic}) {
    for (const auto function : {resize, resize_adjoint}) {
      const auto call = [&](const Context& context) {
        function(x, out, {.axes = {1, 2, 3}, .method = method}, context);
      };
      expect_every_kernel_to_agree(out, call, 1e-5);
    }
  }
  expect_every_kernel_reached("resample_volume");
}

TEST_P(Resize, EveryKernelTransposesASteepShrink) {
  for (const std::int64_t channels : {1, 3, 5, 19}) {
    for (const auto& [height, width] : {std::pair{1, 1}, {5, 7}, {80, 1}, {2, 700}}) {
      const Dims from{3, height, width, channels};
      const MutableArrayView y = put(random_numbers(element_count(from)), from, kFloat32);
      const MutableArrayView out = blank({3, 61, 300, channels}, kFloat32);
      for (const Filter method : {Filter::kNearest, Filter::kCubic, Filter::kArea}) {
        const auto call = [&](const Context& context) {
          resize_adjoint(y, out, {.axes = {1, 2}, .method = method, .antialias = false}, context);
        };
        expect_every_kernel_to_agree(out, call, 1e-5);
      }
    }
  }
}

TEST_P(Resize, EveryKernelGoesAcrossBytes) {
  for (const std::int64_t channels : {1, 2, 3, 4}) {
    for (const std::int64_t width : {25 - 6 * channels, 60 + 7 * channels}) {
      const Dims from{33, width, channels};
      const auto numbers = random_numbers(element_count(from), 0, 255);
      const std::vector<std::uint8_t> bytes(numbers.begin(), numbers.end());
      const MutableArrayView x = blank(from, dtype_of<std::uint8_t>());
      const MutableArrayView out = blank({width < 29 ? 41 : 33, 29, channels}, x.dtype);
      copy({bytes, from}, x);
      expect_every_kernel_to_agree(
          out, [&](const Context& context) { resize(x, out, {.method = Filter::kCubic}, context); },
          1);
    }
  }
}

TEST_P(Resize, EveryKernelMakesSignals) {
  const MutableArrayView x = put(random_numbers(std::int64_t{7} * 301), {7, 301}, kFloat32);
  const MutableArrayView out = blank({7, 70}, kFloat32);
  for (const auto function : {resize, resize_adjoint}) {
    expect_every_kernel_to_agree(
        out, [&](const Context& context) { function(x, out, {.antialias = false}, context); },
        1e-5);
  }
}

TEST_P(Resize, StretchesARampTooLongForATable) {
  constexpr std::int64_t kFrom = 200'003, kTo = 600'011;
  std::vector<double> ramp(kFrom), expected(kTo);
  std::iota(ramp.begin(), ramp.end(), 0);
  for (std::int64_t i = 0; i < kTo; ++i)
    expected[i] = std::clamp((double(i) + 0.5) * kFrom / kTo - 0.5, 0.0, kFrom - 1.0);
  const MutableArrayView forward = blank({kTo}), backward = blank({kFrom});
  resize(put(ramp), forward);
  expect_near(get(forward), expected, 1e-9);
  const std::vector<double> y = random_numbers(kTo);
  resize_adjoint(put(y), backward);
  EXPECT_NEAR(dot(expected, y), dot(ramp, get(backward)), 1e-3);
}

TEST_P(Resize, TransposesFloatsTooLongForATable) {
  constexpr std::int64_t kFrom = 600'011;
  const MutableArrayView back = blank({kFrom}, kFloat32);
  for (const std::int64_t to : {250'007, 1'100'009}) {
    const MutableArrayView y = put(random_numbers(to), {to}, kFloat32);
    for (const Filter method : {Filter::kNearest, Filter::kLinear}) {
      const ResizeOptions options{.method = method, .antialias = false};
      resize_adjoint(y, back, options, {.strategy = "reference"});
      const std::vector<double> expected = get(back);
      resize_adjoint(y, back, options);
      expect_near(get(back), expected, 1e-6);
    }
  }
}

TEST_P(Resize, RefusesShapesThatTheOptionsDoNotGive) {
  const MutableArrayView input = blank({4, 6});
  EXPECT_THROW(resize(input, blank({2, 3}), {.axes = {0}}), std::invalid_argument);
  EXPECT_THROW(resize(input, blank({8})), std::invalid_argument);
  EXPECT_THROW(resize(input, blank({8, 13}), {.scale = {2, 2}}), std::invalid_argument);
  EXPECT_THROW(resize(input, input), std::invalid_argument);
}

TEST(TapCache, KeepsRecentTablesWithinItsBound) {
  const auto table_for = [](std::int64_t size) { return tap_table(TapRule::identity(size)); };
  const auto favourite = table_for(5);
  const std::weak_ptr<const TapTable> forgotten = table_for(6);
  for (std::int64_t size = 200'000; size < 200'020; ++size) {
    table_for(size);
    EXPECT_EQ(table_for(5), favourite);
    EXPECT_LE(tap_cache_bytes(), kTapCacheBytes);
  }
  EXPECT_TRUE(forgotten.expired());
}

}  // namespace knotwork::test
