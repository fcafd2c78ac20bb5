#include "cpu/point_jets.h"

#include <new>

namespace knotwork::cpu {

namespace {

template <int Derivatives, typename T, int Rank, int... Degrees>
void write_jets(const PointTable* table, const double* point, void* out) {
  using Sampler = detail::ViewSampler<T, Rank, Degrees...>;
  using Jet = detail::Jet<T, Rank, Derivatives>;
  detail::NoHint hints[Rank];
  const Sampler& sampler = *std::launder(reinterpret_cast<const Sampler*>(table->sampler));
  const auto take = [&](std::int64_t field, const Jet& jet) {
    static_cast<Jet*>(out)[field] = jet;
  };
  // The smallest stencils are much quicker with no loop around them.
  if (Rank <= 2 && Derivatives == 0 && table->fields == 1)
    return sampler.template sample<Derivatives>(point, hints, 1, take);
  sampler.template sample<Derivatives>(point, hints, table->fields, take);
}

struct Kind {
  DType dtype;
  Orders degrees;
  PointTable::Jets jets[3];
};

template <int MostDerivatives, typename T, int Rank, int... Degrees>
Kind kind() {
  Kind own{dtype_of<T>(), {}, {write_jets<0, T, Rank, Degrees...>}};
  for (int a = 0; a < Rank; ++a)
    own.degrees.push_back(detail::ViewSampler<T, Rank, Degrees...>::degree_of(a));
  if constexpr (MostDerivatives >= 1) own.jets[1] = write_jets<1, T, Rank, Degrees...>;
  if constexpr (MostDerivatives >= 2) own.jets[2] = write_jets<2, T, Rank, Degrees...>;
  return own;
}

}  // namespace

PointTable::Jets point_jets(DType dtype, const Orders& degrees, int derivatives) {
  // Each function takes about a third of a second to compile.
  static const Kind kKinds[] = {
      // Linear and cubic.
      kind<1, double, 1, 1>(), kind<1, double, 2, 1>(), kind<1, double, 3, 1>(),
      kind<0, double, 4, 1>(), kind<0, double, 5, 1>(), kind<2, double, 1, 3>(),
      kind<2, double, 2, 3>(), kind<1, double, 3, 3>(), kind<0, double, 4, 3>(),
      kind<0, float, 1, 1>(), kind<0, float, 2, 1>(), kind<0, float, 3, 1>(),
      kind<0, float, 4, 1>(), kind<0, float, 1, 3>(), kind<0, float, 2, 3>(),
      kind<0, float, 3, 3>(),
      // Mixtures, where an axis of a low degree is often a discrete state.
      kind<1, double, 2, 1, 3>(), kind<1, double, 2, 3, 1>(), kind<0, double, 2, 0, 1>(),
      kind<0, double, 2, 0, 3>(), kind<0, double, 3, 1, 3, 3>(), kind<0, double, 3, 1, 1, 3>(),
      kind<0, double, 3, 3, 3, 1>(), kind<0, double, 3, 3, 1, 1>(),
      // The other methods.
      kind<0, double, 1, 0>(), kind<0, double, 2, 0>(), kind<0, double, 3, 0>(),
      kind<0, double, 1, 2>(), kind<0, double, 2, 2>(), kind<0, double, 1, 5>(),
      kind<0, double, 2, 5>(), kind<1, double, 1, kPchip>(), kind<0, double, 2, kPchip>(),
      kind<0, double, 3, kPchip>()};
  for (const Kind& own : kKinds) {
    if (own.dtype == dtype && own.degrees == degrees) return own.jets[derivatives];
  }
  return nullptr;
}

}  // namespace knotwork::cpu
