#include "core/views.h"
#include "support.h"

namespace knotwork::test {

namespace {

/// The samples of a dense 2-d array that a chunk lists, and their shape.
std::pair<std::vector<double>, Dims> cut_out(const std::vector<double>& whole, std::int64_t width,
                                             const InputChunk& chunk) {
  std::vector<std::int64_t> indices[2];
  for (int a = 0; a < 2; ++a) {
    for (const auto& [begin, end] : chunk[a]) {
      for (std::int64_t i = begin; i < end; ++i) indices[a].push_back(i);
    }
  }
  std::vector<double> samples;
  for (const std::int64_t row : indices[0]) {
    for (const std::int64_t column : indices[1]) samples.push_back(whole[row * width + column]);
  }
  return {samples, {std::ssize(indices[0]), std::ssize(indices[1])}};
}

}  // namespace

KNOTWORK_TEST_ON_EACH_DEVICE(Chunks);

TEST_P(Chunks, ABoxOfAResizeIsThatOfTheWhole) {
  const std::vector<double> image = random_numbers(40 * 60);
  const ResizeOptions options{.method = Filter::kCubic, .edge = Edge::kWrap};
  const MutableArrayView whole = blank({25, 90}), box = blank({6, 10});
  resize(put(image, {40, 60}), whole, options);

  const OutputChunk chunk{{40, 60}, whole.shape, {7, 80}, box.shape};
  const InputChunk reads = resize_input_chunk(chunk, options);
  EXPECT_EQ(reads[1].size(), 2) << "the last columns wrap around";
  const auto [samples, shape] = cut_out(image, 60, reads);
  EXPECT_LT(samples.size(), image.size() / 4);
  resize_chunk(put(samples, shape), box, chunk, options);
  expect_near(get(box), get(narrow(narrow(whole, 0, 7, 6), 1, 80, 10)));
  EXPECT_THROW(resize_chunk(put(image, {40, 60}), box, chunk, options), std::invalid_argument);
}

TEST_P(Chunks, ABoxOfAWarpIsThatOfTheWhole) {
  const std::vector<double> image = random_numbers(40 * 60);
  const WarpOptions options{.degree = 1, .boundary = Boundary::kMirror};
  const Rotation turn{25};
  const MutableArrayView whole = blank({40, 60}), box = blank({8, 9});
  warp(put(image, {40, 60}), turn, whole, options);

  const OutputChunk chunk{{40, 60}, whole.shape, {2, 50}, box.shape};
  const auto [samples, shape] = cut_out(image, 60, warp_input_chunk(chunk, turn, options));
  EXPECT_LT(samples.size(), image.size() / 4);
  warp_chunk(put(samples, shape), turn, box, chunk, options);
  expect_near(get(box), get(narrow(narrow(whole, 0, 2, 8), 1, 50, 9)));
}

}  // namespace knotwork::test
