// Detects a backward warp in which so many points add to one element that a float32 sum would
// drift.
#include <algorithm>
#include <random>
#include <vector>

#include "core/warp/point.h"
#include "cpu/backend.h"

namespace knotwork::cpu {

bool has_crowded_sample(const WarpProblem& problem) {
  constexpr std::int64_t kSpacing = 1024, kCrowd = 8;
  const std::int64_t points = problem.point_count(), stretches = points / kSpacing;
  // Even spacing could keep missing one side of an image. The seed is fixed, so results repeat.
  std::minstd_rand jitter;
  std::vector<std::int64_t> taps;
  for (std::int64_t batch = 0; batch < problem.batches && stretches >= kCrowd; ++batch) {
    taps.clear();
    for (std::int64_t k = 0; k < stretches; ++k) {
      check_interrupt(k);
      const std::int64_t point = k * kSpacing + std::int64_t(jitter() % kSpacing);
      if (const auto tap = WarpPoint(problem, batch * points + point).some_tap())
        taps.push_back(*tap);
    }
    std::ranges::sort(taps);
    for (std::size_t k = kCrowd - 1; k < taps.size(); ++k) {
      if (taps[k] == taps[k - (kCrowd - 1)]) return true;
    }
  }
  return false;
}

}  // namespace knotwork::cpu
