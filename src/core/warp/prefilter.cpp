#include "core/warp/prefilter.h"

#include <cmath>

namespace knotwork {

PrefilterPoles::PrefilterPoles(int degree, DType dtype) : count(degree / 2), poles{}, gains{} {
  // With s = z + 1/z, the samples of the B-spline are the polynomial (a s^2 + b s + c) / scale.
  struct Samples {
    double a, b, c, scale;
  };
  constexpr Samples kSamples[] = {{0, 1, 6, 8}, {0, 1, 4, 6}, {1, 76, 228, 384}, {1, 26, 64, 120}};
  const auto [a, b, c, scale] = kSamples[degree - 2];
  const double far_root = a == 0 ? -c : -(b + std::sqrt(b * b - 4 * c)) / 2;
  for (int k = 0; k < count; ++k) {
    const double root = k == count - 1 ? far_root : c / far_root;
    poles[k] = 2 / (root - std::sqrt(root * root - 4));
    gains[k] = scale / ((2 * a * root + b) * (poles[k] - 1 / poles[k]));
  }
  const int bits = dtype == kFloat32 ? 26 : 55;
  reach = int(std::ceil(-bits / std::log2(-poles[0])));
}

}  // namespace knotwork
