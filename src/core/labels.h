#pragma once

#include <limits>

#include "core/numbers.h"

// Interpolating labels: each output takes the label whose taps weigh most.
namespace knotwork {

/// Weights this close count as tied, so that rounding cannot break a tie.
inline constexpr double kTiedWeights = 1e-11;

/// Labels are compared as unsigned words. An exclusive or with this puts signed ones in order, and
/// a second one undoes that.
template <typename Word>
KNOTWORK_INLINE Word sign_flip(DType labels) {
  return labels.kind == DType::kInt ? Word(Word{1} << (8 * sizeof(Word) - 1)) : Word{0};
}

/// `for_each_tap(visit)` calls `visit(label, weight)`, with weights that add up to 1. A tie goes to
/// the lowest label. It makes a pass for each label in ascending order, and so needs no memory.
template <typename Word, typename ForEachTap>
KNOTWORK_INLINE Word heaviest_label(Word lowest, Word highest, ForEachTap for_each_tap) {
  if (lowest == highest) return lowest;
  Word label = lowest, winner = lowest;
  double most = 0, left = 1;
  while (label != highest && left > most + kTiedWeights) {
    Word next = highest;
    double sum = 0;
    for_each_tap([&](Word own, double weight) {
#ifdef __CUDA_ARCH__
      if (own == label) sum += weight;
#else
      sum += weight * (own == label);  // a branch would often be mispredicted
#endif
      next = ((own > label) & (own < next)) ? own : next;
    });
    if (sum > most + kTiedWeights) winner = label, most = sum;
    label = next, left -= sum;
  }
  return left > most + kTiedWeights ? highest : winner;
}

/// Likewise, with a first pass to find the range of the labels.
template <typename Word, typename ForEachTap>
KNOTWORK_INLINE Word heaviest_label(ForEachTap for_each_tap) {
  Word lowest = std::numeric_limits<Word>::max(), highest = 0;
  for_each_tap([&](Word own, double /*weight*/) {
    lowest = own < lowest ? own : lowest, highest = own > highest ? own : highest;
  });
  return heaviest_label(lowest, highest, for_each_tap);
}

}  // namespace knotwork
