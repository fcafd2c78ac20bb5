#include "core/piece_roots.h"

#include <algorithm>

namespace knotwork {

std::vector<double> collect_roots(const double* found, std::int64_t stride, Breakpoints breaks,
                                  bool count_jumps) {
  std::vector<double> roots;
  // A root is found as an offset from its piece's start, so its error grows with both.
  double doubt = 0;
  const auto add = [&](double root, double offset) {
    const double own_doubt = 4 * DBL_EPSILON * std::max(std::abs(root), std::abs(offset));
    // Two pieces may each find the root at their breakpoint, a rounding error apart.
    if (roots.empty() || !(std::abs(root - roots.back()) <= std::max(doubt, own_doubt))) {
      roots.push_back(root);
    } else if (offset == 0) {
      roots.back() = root;
    }
    doubt = own_doubt;
  };
  for (int piece = 0; piece < breaks.pieces; ++piece, found += stride) {
    const double start = breaks.x[piece], end = breaks.x[piece + 1];
    if (count_jumps && piece > 0) {
      const double before = found[FindRoots::kEndValue - stride];
      const double after = found[FindRoots::kStartValue];
      if ((before < 0 && after > 0) || (before > 0 && after < 0)) add(start, 0);
    }
    if (found[FindRoots::kCount] == FindRoots::kEverywhere && start != end) {
      roots.insert(roots.end(), {start, NAN});
    }
    for (int i = 0; i < found[FindRoots::kCount]; ++i) {
      const double offset = found[FindRoots::kHeader + i];
      add(offset == end - start ? end : start + offset, offset);
    }
  }
  return roots;
}

}  // namespace knotwork
