// Loads and stores of each tuned dtype as vectors of float or double.
#if defined(KNOTWORK_CPU_CONVERT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_CONVERT_INL_H
#undef KNOTWORK_CPU_CONVERT_INL_H
#else
#define KNOTWORK_CPU_CONVERT_INL_H
#endif

#include <hwy/highway.h>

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

/// Floats round to the nearest even. Integers round half up and saturate.
template <typename D, typename T>
HWY_INLINE void store_reals(D reals, hn::Vec<D> values, T* to) {
  using Real = hn::TFromD<D>;
  if constexpr (std::is_same_v<T, Real>) {
    hn::StoreU(values, reals, to);
  } else if constexpr (std::is_integral_v<T>) {
    // Adding this leaves a whole number in the low bits.
    constexpr Real kShift = Real(1.5) / std::numeric_limits<Real>::epsilon();
    const auto held = hn::Clamp(values, hn::Set(reals, std::numeric_limits<T>::min()),
                                hn::Set(reals, std::numeric_limits<T>::max()));
    store_low_bits(hn::Floor(held + hn::Set(reals, Real(0.5))) + hn::Set(reals, kShift), to);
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

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
