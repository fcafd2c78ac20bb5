#pragma once

#include "knotwork/config.h"
#include "knotwork/detail/view_sampler.h"

namespace knotwork {

/// Stands for the degree in a view whose axes are all PCHIP.
inline constexpr int kPchip = static_cast<int>(Method::kPchip);

template <typename T, int Rank>
struct ValueAndGradient {
  T value;
  T gradient[Rank];
};

/// Like `std::array`, for kernels too.
template <typename T, int Count>
struct Vector {
  T items[Count];

  KNOTWORK_INLINE T& operator[](int index) { return items[index]; }
  KNOTWORK_INLINE const T& operator[](int index) const { return items[index]; }
};

template <typename T, int Rank>
using Hessian = Vector<Vector<T, Rank>, Rank>;

template <typename View>
class Cursor;

/// An interpolator, one point at a time, for your own loop or CUDA kernel. Get one from
/// `Interpolator::vector_view` and pass it by value. It points into the interpolator's memory, so
/// it works on that device for as long as the interpolator lives. It never throws:
/// `Outside::kError` gives NaN. Each call gives a `Vector` with a result for each of the `Fields`.
template <int Fields, typename T, int Rank, int... Degrees>
class VectorView {
 public:
  template <typename... Coordinates>
  KNOTWORK_INLINE auto operator()(Coordinates... x) const {
    return without_hints<0>(x...);
  }
  template <typename... Coordinates>
  KNOTWORK_INLINE auto value_and_gradient(Coordinates... x) const {
    return without_hints<1>(x...);
  }
  template <typename... Coordinates>
  KNOTWORK_INLINE auto hessian(Coordinates... x) const {
    return without_hints<2>(x...);
  }

  KNOTWORK_INLINE Cursor<VectorView> cursor() const { return Cursor<VectorView>(*this); }

 private:
  friend class Interpolator;
  friend class Cursor<VectorView>;

  using Sampler = detail::ViewSampler<T, Rank, Degrees...>;
  using Hints = detail::CellHint<Sampler::most_degree()>[Rank];

  template <int Derivatives, typename... Coordinates>
  KNOTWORK_INLINE auto without_hints(Coordinates... x) const {
    detail::NoHint hints[Rank];
    return evaluate<Derivatives>(hints, x...);
  }

  template <int Derivatives, typename Hint, typename... Coordinates>
  KNOTWORK_INLINE auto evaluate(Hint* hints, Coordinates... x) const {
    static_assert(sizeof...(x) == Rank, "a view takes one coordinate for each axis");
    constexpr int kCount = Fields > 0 ? Fields : 1;
    const detail::Axis* axis = sampler_.axes;
    const double point[] = {detail::since((axis++)->epoch, x)...};
    using Jet = detail::Jet<T, Rank, Derivatives>;
    Vector<decltype(unpacked(Jet{})), kCount> results;
    if (is_of_this_type()) {
      sampler_.template sample<Derivatives>(
          point, hints, kCount,
          [&](std::int64_t field, const Jet& jet) { results.items[field] = unpacked(jet); });
    } else {
      Jet none;
      for (T& term : none.terms) term = detail::not_a_number<T>();
      for (auto& result : results.items) result = unpacked(none);
    }
    if constexpr (Fields > 0) {
      return results;
    } else {
      return results[0];
    }
  }

  KNOTWORK_INLINE bool is_of_this_type() const {
#ifdef __CUDACC_RTC__
    constexpr std::uint64_t kSignature = Sampler::signature(Fields);
    return sampler_.table.signature == kSignature;
#else
    return true;
#endif
  }

  KNOTWORK_INLINE static T unpacked(const detail::Jet<T, Rank, 0>& jet) { return jet.terms[0]; }
  KNOTWORK_INLINE static ValueAndGradient<T, Rank> unpacked(const detail::Jet<T, Rank, 1>& jet) {
    ValueAndGradient<T, Rank> result;
    result.value = jet.terms[0];
    KNOTWORK_UNROLL
    for (int a = 0; a < Rank; ++a) result.gradient[a] = jet.terms[a + 1];
    return result;
  }
  KNOTWORK_INLINE static Hessian<T, Rank> unpacked(const detail::Jet<T, Rank, 2>& jet) {
    Hessian<T, Rank> result;
    KNOTWORK_UNROLL
    for (int a = 0; a < Rank; ++a) {
      KNOTWORK_UNROLL
      for (int b = 0; b <= a; ++b)
        result[a][b] = result[b][a] = jet.terms[detail::Term{a, b}.index(Rank)];
    }
    return result;
  }

  Sampler sampler_;
};

/// The same for one field, from `Interpolator::view`. The calls give a `T`, a `ValueAndGradient`
/// and a `Hessian`.
template <typename T, int Rank, int... Degrees>
using SplineView = VectorView<0, T, Rank, Degrees...>;

/// A view with a hint: it remembers the last cell on each uneven axis, and is faster while points
/// stay in that. Its results agree with the view's to rounding, and do not depend on earlier
/// points. Each thread needs its own.
template <typename View>
class Cursor {
 public:
  KNOTWORK_INLINE explicit Cursor(const View& view) : view_(view) {}

  template <typename... Coordinates>
  KNOTWORK_INLINE auto operator()(Coordinates... x) {
    return view_.template evaluate<0>(hints_, x...);
  }
  template <typename... Coordinates>
  KNOTWORK_INLINE auto value_and_gradient(Coordinates... x) {
    return view_.template evaluate<1>(hints_, x...);
  }
  template <typename... Coordinates>
  KNOTWORK_INLINE auto hessian(Coordinates... x) {
    return view_.template evaluate<2>(hints_, x...);
  }

 private:
  View view_;
  typename View::Hints hints_;
};

}  // namespace knotwork
