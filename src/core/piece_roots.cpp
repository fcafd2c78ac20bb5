#include "core/piece_roots.h"

namespace knotwork {

std::vector<double> collect_roots(const double* found, std::int64_t stride, Breakpoints breaks,
                                  bool count_jumps) {
  std::vector<double> roots;
  const auto add = [&](double root) {
    // Two pieces may each find the root at their breakpoint, a rounding error apart.
    const bool repeats =
        !roots.empty() && std::abs(root - roots.back()) <= 4 * DBL_EPSILON * std::abs(root);
    if (!repeats) roots.push_back(root);
  };
  for (int piece = 0; piece < breaks.pieces; ++piece, found += stride) {
    const double start = breaks.x[piece], end = breaks.x[piece + 1];
    if (count_jumps && piece > 0) {
      const double before = found[FindRoots::kEndValue - stride];
      const double after = found[FindRoots::kStartValue];
      if ((before < 0 && after > 0) || (before > 0 && after < 0)) add(start);
    }
    if (found[FindRoots::kCount] == FindRoots::kEverywhere && start != end) {
      roots.insert(roots.end(), {start, NAN});
    }
    for (int i = 0; i < found[FindRoots::kCount]; ++i) {
      const double offset = found[FindRoots::kHeader + i];
      add(offset == end - start ? end : start + offset);
    }
  }
  return roots;
}

}  // namespace knotwork
