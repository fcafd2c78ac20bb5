// Walks downhill on a fitted surface, calling the spline one point at a time.
#include <knotwork/knotwork.h>

#include <cmath>
#include <cstdio>
#include <vector>

int main() {
  constexpr int kNodes = 21;
  std::vector<double> heights;
  for (int i = 0; i < kNodes; ++i) {
    for (int j = 0; j < kNodes; ++j) {
      heights.push_back(std::cosh(0.1 * i - 0.73) + std::cosh(0.1 * j - 1.28));
    }
  }
  const knotwork::Uniform axis{0, 2, kNodes};
  const knotwork::Interpolator terrain({axis, axis}, {heights, {kNodes, kNodes}},
                                       {.method = knotwork::Method::kCubic});

  const auto height = terrain.view<double, 2, 3>();
  double x = 1.9, y = 0.1;
  for (int step = 0; step < 100; ++step) {
    const auto [z, slope] = height.value_and_gradient(x, y);
    x -= 0.3 * slope[0];
    y -= 0.3 * slope[1];
  }
  std::printf("The lowest point is (%.4f, %.4f), at height %.4f\n", x, y, height(x, y));
  return std::hypot(x - 0.73, y - 1.28) < 1e-4 ? 0 : 1;
}
