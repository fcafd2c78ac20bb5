// Loads and stores of each tuned dtype as vectors of float or double.
#if defined(KNOTWORK_CPU_CONVERT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_CONVERT_INL_H
#undef KNOTWORK_CPU_CONVERT_INL_H
#else
#define KNOTWORK_CPU_CONVERT_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename D, typename T>
HWY_INLINE hn::Vec<D> load_reals(D reals, const T* from) {
  const auto stored = hn::LoadU(hn::Rebind<T, D>(), from);
  const hn::Rebind<std::int32_t, D> integers;
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    return stored;
  } else if constexpr (!std::is_integral_v<T>) {
    return hn::PromoteTo(reals, stored);
  } else if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    return hn::ConvertTo(reals, hn::PromoteTo(integers, stored));
  } else {
    return hn::PromoteTo(reals, hn::PromoteTo(integers, stored));
  }
}

/// The low bits of each lane, as a narrower type.
template <typename T, typename V>
HWY_INLINE void store_low_bits(V words, T* to) {
  using Bits = hwy::UnsignedFromSize<sizeof(T)>;
  const hn::Rebind<Bits, hn::DFromV<V>> bits;
  const auto unsigned_words = hn::BitCast(hn::RebindToUnsigned<hn::DFromV<V>>(), words);
  hn::StoreU(hn::TruncateTo(bits, unsigned_words), bits, reinterpret_cast<Bits*>(to));
}

/// `2^23 + x`, for a float that is not negative, whose low bits are then its nearest whole number.
/// Scaling `x` by one ulp first makes ties round up.
template <typename D>
HWY_INLINE hn::Vec<D> shifted_for_bytes(D reals, hn::Vec<D> x) {
  return hn::MulAdd(hn::Max(x, hn::Zero(reals)), hn::Set(reals, 1 + 0x1p-23F),
                    hn::Set(reals, 0x1p23F));
}

/// Floats round to the nearest even. Integers round half away from zero and saturate, and NaN is 0.
template <typename D, typename T>
HWY_INLINE void store_reals(D reals, hn::Vec<D> values, T* to) {
  using Real = hn::TFromD<D>;
  if constexpr (std::is_integral_v<T>) values = hn::IfThenZeroElse(hn::IsNaN(values), values);
  if constexpr (std::is_same_v<T, Real>) {
    hn::StoreU(values, reals, to);
  } else if constexpr (sizeof(T) == 1 && sizeof(Real) == 4) {
    // This must round as `store_pair` does, since alignment decides which of the two stores an
    // element.
    store_low_bits(shifted_for_bytes(reals, hn::Min(values, hn::Set(reals, 255))), to);
  } else if constexpr (std::is_integral_v<T>) {
    // Adding this leaves a whole number in the low bits.
    constexpr Real kShift = Real(1.5) / std::numeric_limits<Real>::epsilon();
    const auto held = hn::Clamp(values, hn::Set(reals, std::numeric_limits<T>::min()),
                                hn::Set(reals, std::numeric_limits<T>::max()));
    const auto half = hn::Set(reals, Real(0.5));
    const auto whole =
        hn::Trunc(held + (std::is_signed_v<T> ? hn::CopySignToAbs(half, held) : half));
    store_low_bits(whole + hn::Set(reals, kShift), to);
  } else if constexpr (std::is_same_v<T, hwy::bfloat16_t>) {
    // Older Highways truncate.
    const hn::RebindToUnsigned<D> words;
    const auto bits = hn::BitCast(words, values);
    const auto half = hn::Set(words, 0x7fff) + (hn::ShiftRight<16>(bits) & hn::Set(words, 1));
    const auto rounded = hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(values)),
                                        hn::Set(words, 0x7fc00000), bits + half);
    store_low_bits(hn::ShiftRight<16>(rounded), to);
  } else {
    const hn::Rebind<T, D> stored;
    hn::StoreU(hn::DemoteTo(stored, values), stored, to);
  }
}

/// Stores two adjacent vectors, which for bytes is much less work than one at a time.
template <typename D, typename T>
HWY_INLINE void store_pair(D reals, hn::Vec<D> first, hn::Vec<D> second, T* to) {
  if constexpr (sizeof(T) == 1 && sizeof(hn::TFromD<D>) == 4) {
    const hn::RebindToSigned<D> ints;
    const hn::Repartition<std::int16_t, D> shorts;
    const hn::Rebind<T, decltype(shorts)> bytes;
    const hn::Repartition<std::uint32_t, decltype(bytes)> quads;
    const auto round = [&](hn::Vec<D> x) HWY_ATTR {
      return hn::BitCast(ints, shifted_for_bytes(reals, x)) -
             hn::BitCast(ints, hn::Set(reals, 0x1p23F));
    };
    // Packing takes four lanes from each vector in turn.
    const auto mixed =
        hn::DemoteTo(bytes, hn::ReorderDemote2To(shorts, round(first), round(second)));
    constexpr int kQuads = hn::MaxLanes(quads);
    static constexpr auto kOrder = [] {
      std::array<std::int32_t, kQuads> order{};
      for (int i = 0; i < kQuads; ++i) order[i] = 2 * i % kQuads + 2 * i / kQuads;
      return order;
    }();
    const auto ordered =
        hn::TableLookupLanes(hn::BitCast(quads, mixed), hn::SetTableIndices(quads, kOrder.data()));
    hn::StoreU(hn::BitCast(bytes, ordered), bytes, to);
  } else {
    store_reals(reals, first, to);
    store_reals(reals, second, to + hn::MaxLanes(reals));
  }
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
