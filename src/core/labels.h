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
KNOTWORK_INLINE Word heaviest_label(ForEachTap for_each_tap) {
  Word label = std::numeric_limits<Word>::max(), highest = 0;
  for_each_tap([&](Word own, double /*weight*/) {
    label = own < label ? own : label, highest = own > highest ? own : highest;
  });
  Word winner = label;
  double most = 0, left = 1;
  while (label != highest && left > most + kTiedWeights) {
    Word next = highest;
    double sum = 0;
    for_each_tap([&](Word own, double weight) {
      sum += own == label ? weight : 0;
      next = (own > label) & (own < next) ? own : next;
    });
    if (sum > most + kTiedWeights) winner = label, most = sum;
    label = next, left -= sum;
  }
  return left > most + kTiedWeights ? highest : winner;
}

}  // namespace knotwork
