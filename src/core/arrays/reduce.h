#pragma once

#include <cmath>
#include <cstdint>

#include "core/arrays/cast.h"
#include "core/loop_nest.h"

// A reduction is a monoid. `lift` makes a `State` of a `Value` and its index, `combine` joins two
// states in any order, and `finish` makes a `Result`.
namespace knotwork {

/// Sums and products of floats are kept as doubles.
template <typename T>
using Total = std::conditional_t<std::is_same_v<T, float>, double, T>;

template <typename T>
struct Sum {
  using Value = T;
  using State = Total<T>;
  using Result = State;

  /// The count for a mean, else 1.
  double divisor;

  KNOTWORK_INLINE static State identity() { return 0; }
  KNOTWORK_INLINE State lift(T x, std::int64_t /*index*/) const { return x; }
  KNOTWORK_INLINE static State combine(State a, State b) { return plus(a, b); }
  KNOTWORK_INLINE Result finish(State sum) const {
    if constexpr (kIsComplex<T>) {
      return {sum.real / divisor, sum.imag / divisor};
    } else if constexpr (std::is_integral_v<T>) {
      return sum;
    } else {
      return divisor == 1 ? sum : sum / divisor;
    }
  }
};

template <typename T>
struct Product {
  using Value = T;
  using State = Total<T>;
  using Result = State;

  KNOTWORK_INLINE static State identity() { return 1; }
  KNOTWORK_INLINE State lift(T x, std::int64_t /*index*/) const { return x; }
  KNOTWORK_INLINE static State combine(State a, State b) { return times(a, b); }
  KNOTWORK_INLINE Result finish(State product) const { return product; }
};

/// The largest value, or any NaN. Flipping bits on the way in and out makes it serve for the
/// smallest, and for uint64.
template <typename T>
struct Largest {
  using Value = T;
  using State = T;
  using Result = T;

  using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  Bits flipped_bits;

  Largest(bool smallest, DType dtype) {
    constexpr Bits kSign = std::numeric_limits<Bits>::min(),
                   kReversal = std::is_integral_v<T> ? -1 : kSign;
    flipped_bits = (smallest ? kReversal : 0) ^ (dtype.kind == DType::kUInt ? kSign : 0);
  }

  KNOTWORK_INLINE static State identity() {
    if constexpr (kIsComplex<T>) {
      return {-HUGE_VAL, -HUGE_VAL};
    } else if constexpr (std::is_integral_v<T>) {
      return INT64_MIN;
    } else {
      return T(-HUGE_VAL);
    }
  }
  KNOTWORK_INLINE State lift(T x, std::int64_t /*index*/) const { return finish(x); }
  KNOTWORK_INLINE static State combine(State a, State b) {
    if constexpr (std::is_floating_point_v<T>) {
      // If `b` is NaN, the comparison fails and selects it. If `a` is, every bit is set, which is a
      // NaN too. This form vectorises.
      return std::bit_cast<T>(std::bit_cast<Bits>(a > b ? a : b) | -Bits(is_nan(a)));
    } else {
      return a > b || is_nan(a) ? a : b;
    }
  }
  KNOTWORK_INLINE Result finish(State x) const {
    if constexpr (kIsComplex<T>) {
      return flipped_bits ? -x : x;
    } else {
      return std::bit_cast<T>(std::bit_cast<Bits>(x) ^ flipped_bits);
    }
  }

  KNOTWORK_INLINE static bool beats(T a, T b) { return (a > b) | (is_nan(a) & !is_nan(b)); }
};

/// The lowest index of the largest value, or of a NaN.
template <typename T>
struct IndexOfLargest {
  using Value = T;
  struct State {
    T value;
    std::int64_t index;
  };
  using Result = std::int64_t;

  Largest<T> largest;

  KNOTWORK_INLINE static State identity() { return {Largest<T>::identity(), INT64_MAX}; }
  KNOTWORK_INLINE State lift(T x, std::int64_t index) const { return {largest.lift(x, 0), index}; }
  KNOTWORK_INLINE static bool wins(State a, State b) {
    return Largest<T>::beats(a.value, b.value) |
           (!Largest<T>::beats(b.value, a.value) & (a.index < b.index));
  }
  KNOTWORK_INLINE static State combine(State a, State b) {
    // Arithmetic, since a branch here is as unpredictable as the data.
    return {Largest<T>::combine(a.value, b.value),
            a.index ^ ((a.index ^ b.index) & -std::int64_t(wins(b, a)))};
  }
  KNOTWORK_INLINE Result finish(State state) const { return state.index; }
};

/// A range of indices, both ends included. It is stored as two int64s.
struct Bounds {
  std::int64_t first, last;
};

/// The bounds of the values that are NaN or larger than a tolerance.
template <typename T>
struct NonzeroBounds {
  using Value = T;
  using State = Bounds;
  using Result = Bounds;

  double tolerance;

  KNOTWORK_INLINE bool is_nonzero(T x) const {
    if constexpr (kIsComplex<T>) {
      return tolerance > 0 ? !(std::hypot(x.real, x.imag) <= tolerance)
                           : x.real != 0 || x.imag != 0;
    } else if constexpr (std::is_integral_v<T>) {
      return x != 0;
    } else {
      return !(std::fabs(x) <= T(tolerance));
    }
  }

  KNOTWORK_INLINE static State identity() { return {INT64_MAX, -1}; }
  KNOTWORK_INLINE State lift(T x, std::int64_t index) const {
    return is_nonzero(x) ? Bounds{index, index} : identity();
  }
  KNOTWORK_INLINE static State combine(State a, State b) {
    return {a.first < b.first ? a.first : b.first, a.last > b.last ? a.last : b.last};
  }
  KNOTWORK_INLINE Result finish(State bounds) const { return bounds; }
};

struct ReduceProblem {
  enum Monoid : std::uint8_t { kSum, kProduct, kLargest, kIndexOfLargest, kNonzeroBounds };

  const void* input;
  void* output;
  DType input_dtype, output_dtype;
  /// The working type that the input is read as.
  DType value_dtype;
  /// The loops over the results. The offsets are into the input and the output.
  LoopNest<2> kept;
  /// The loops over the elements of one result, of which there may be none. The two offsets are
  /// that into the input, and the element's index, which never decreases along a loop.
  LoopNest<2> reduced;
  Monoid monoid;
  bool smallest = false;
  /// The divisor of a sum, or the tolerance of the bounds.
  double parameter = 1;

  /// Whether neighbours in memory go to the same result.
  bool reduces_fastest_axis() const {
    return kept.size == 1 || (reduced.size > 1 && std::abs(reduced.strides[0].of[0]) <=
                                                      std::abs(kept.strides[0].of[0]));
  }

  /// Calls `visit(monoid)`.
  template <typename Visit>
  void visit_monoid(Visit visit) const {
    const auto with = [&]<typename T>(Type<T>) {
      switch (monoid) {
        case kSum: return visit(Sum<T>{parameter});
        case kProduct: return visit(Product<T>{});
        case kLargest: return visit(Largest<T>(smallest, input_dtype));
        case kIndexOfLargest: return visit(IndexOfLargest<T>{{smallest, input_dtype}});
        case kNonzeroBounds: return visit(NonzeroBounds<T>{parameter});
      }
    };
    value_dtype.is_complex() ? with(Type<Complex<double>>{}) : visit_working(value_dtype, with);
  }
};

}  // namespace knotwork
