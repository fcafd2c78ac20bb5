#pragma once

#include <numbers>

#include "knotwork/config.h"
#include "knotwork/detail/dual.h"

namespace knotwork {

inline constexpr int kMostLanczosLobes = 5, kHighestLanczosOrder = 2;

/// sin(pi z) / (pi z) for |z| <= 1, by its series, to the precision of `Real`. Unlike a call to
/// `sin`, that vectorises, and serves a `Dual`.
template <typename Real, typename Number>
KNOTWORK_INLINE Number central_sinc(Number z) {
  constexpr int kTerms = sizeof(Real) == 4 ? 9 : 15;
  const Number square = z * z * Real(std::numbers::pi * std::numbers::pi);
  Number sum{1};
  KNOTWORK_UNROLL_ALL
  for (int m = kTerms - 1; m > 0; --m)
    sum = Number{1} - sum * square * Real(1.0 / (2 * m * (2 * m + 1)));
  return sum;
}

/// The weight of the sample `k` after a point's cell, at offset `t` in that cell, before the
/// weights are scaled to add up to 1. Every weight has the factor sin(pi t). With t (1 - t) in its
/// place, they need no sine, and have no pole.
template <typename Real, typename Number>
KNOTWORK_INLINE Number lanczos_weight(int lobes, int k, Number t) {
  const Number distance = t - Number{Real(k)}, rest = Number{1} - t;
  const Number window = central_sinc<Real>(distance * Real(1.0 / lobes));
  if (k == 0 || k == 1) return window * (k == 0 ? rest : t);
  return window * t * rest / distance * Real(k % 2 == 0 ? 1 : -1);
}

/// The weights of the `order`-th derivative at offset `t`, leftmost first.
KNOTWORK_INLINE void lanczos_weights(int lobes, int order, double t, double* weights) {
  const auto weigh = [&]<typename Number>(Number at, auto read) {
    Number raw[2 * kMostLanczosLobes], total{0};
    for (int k = 0; k < 2 * lobes; ++k)
      total = total + (raw[k] = lanczos_weight<double>(lobes, k + 1 - lobes, at));
    for (int k = 0; k < 2 * lobes; ++k) weights[k] = read(raw[k] / total);
  };
  if (order == 0) return weigh(t, [](double weight) { return weight; });
  weigh(detail::Dual{t, 1, 1},
        [&](const detail::Dual& weight) { return order == 1 ? weight.first : weight.mixed; });
}

}  // namespace knotwork
