#include "core/splines/piece_roots.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace knotwork {

std::vector<double> collect_roots(const double* found, std::int64_t stride, Breakpoints breaks,
                                  bool count_jumps) {
  std::vector<double> roots;
  // The pieces on both sides of a breakpoint may each find a root there, a rounding error apart.
  // These say where the one at each end of this piece is listed.
  std::optional<std::size_t> at_start, at_end;
  for (int piece = 0; piece < breaks.pieces; ++piece, found += stride) {
    const double start = breaks.x[piece], end = breaks.x[piece + 1];
    // A root is found as an offset from its piece's start, so its error grows with both.
    const auto is_near = [&](double root, int index) {
      const double x = breaks.x[index], before = index > 0 ? x - breaks.x[index - 1] : 0;
      const double width = std::min(std::abs(before), std::abs(end - start));
      return std::abs(root - x) <= 4 * DBL_EPSILON * std::max(std::abs(x), width);
    };
    const auto add = [&](double root) {
      auto* const place = is_near(root, piece)       ? &at_start
                          : is_near(root, piece + 1) ? &at_end
                                                     : nullptr;
      if (place && *place) {
        if (root == start) roots[**place] = root;
      } else if (roots.empty() || roots.back() != root) {
        if (place) *place = roots.size();
        roots.push_back(root);
      }
    };
    if (count_jumps && piece > 0) {
      const double before = found[FindRoots::kEndValue - stride];
      const double after = found[FindRoots::kStartValue];
      if ((before < 0 && after > 0) || (before > 0 && after < 0)) add(start);
    }
    if (found[FindRoots::kCount] == FindRoots::kEverywhere && start != end) {
      if (at_start) roots.erase(roots.begin() + std::ptrdiff_t(*at_start));
      roots.insert(roots.end(), {start, NAN});
    }
    for (int i = 0; i < found[FindRoots::kCount]; ++i) {
      const double offset = found[FindRoots::kHeader + i];
      add(offset == end - start ? end : start + offset);
    }
    if (start != end) at_start = std::exchange(at_end, std::nullopt);
  }
  return roots;
}

}  // namespace knotwork
