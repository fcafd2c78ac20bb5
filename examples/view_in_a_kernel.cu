// Walks many points downhill at once, calling the spline from inside a CUDA kernel.
#include <knotwork/knotwork.h>

#include <cmath>
#include <cstdio>
#include <vector>

__global__ void descend(knotwork::SplineView<double, 2, 3> height, double2* ends) {
  double x = 2.0 * blockIdx.x / gridDim.x, y = 2.0 * threadIdx.x / blockDim.x;
  for (int step = 0; step < 100; ++step) {
    const auto [z, slope] = height.value_and_gradient(x, y);
    x -= 0.3 * slope[0];
    y -= 0.3 * slope[1];
  }
  ends[blockIdx.x * blockDim.x + threadIdx.x] = {x, y};
}

int main() {
  if (knotwork::cuda_device_count() == 0) {
    std::puts("There is no GPU here.");
    return 0;
  }
  constexpr int kNodes = 21, kSide = 128;
  std::vector<double> heights;
  for (int i = 0; i < kNodes; ++i) {
    for (int j = 0; j < kNodes; ++j) {
      heights.push_back(std::cosh(0.1 * i - 0.73) + std::cosh(0.1 * j - 1.28));
    }
  }
  const knotwork::Uniform axis{0, 2, kNodes};
  const auto terrain = knotwork::Interpolator({axis, axis}, {heights, {kNodes, kNodes}},
                                              {.method = knotwork::Method::kCubic})
                           .to(knotwork::Device::cuda());

  std::vector<double2> ends(kSide * kSide);
  const std::size_t bytes = ends.size() * sizeof(double2);
  double2* on_gpu = nullptr;
  cudaMalloc(&on_gpu, bytes);
  descend<<<kSide, kSide>>>(terrain.view<double, 2, 3>(), on_gpu);
  cudaMemcpy(ends.data(), on_gpu, bytes, cudaMemcpyDeviceToHost);
  cudaFree(on_gpu);

  int arrived = 0;
  for (const double2 end : ends) arrived += std::hypot(end.x - 0.73, end.y - 1.28) < 1e-4;
  std::printf("%d of %zu walkers reached the lowest point\n", arrived, ends.size());
  return arrived == kSide * kSide ? 0 : 1;
}
