#include "cpu/arrays/cast.h"

#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

/// The same as `cast`. AVX2 cannot convert 64-bit integers, so each 32-bit half is placed in the
/// fraction bits of a double, and the two are added.
template <typename To, typename From>
To vectorizable_cast(From x) {
  if constexpr (std::is_same_v<From, std::int64_t> && std::is_same_v<To, double>) {
    const auto biased = std::uint64_t(x) ^ std::uint64_t{1} << 63;
    const auto high = std::bit_cast<double>(std::bit_cast<std::uint64_t>(0x1p84) | biased >> 32);
    const auto low =
        std::bit_cast<double>(std::bit_cast<std::uint64_t>(0x1p52) | (biased & UINT32_MAX));
    return high - (0x1p84 + 0x1p63 + 0x1p52) + low;
  } else {
    return cast<To>(x);
  }
}

template <typename From, typename To>
void cast_run(const From* from, std::int64_t from_stride, int count, To* to,
              std::int64_t to_stride) {
  constexpr bool kVectorizes = std::is_integral_v<From> || !std::is_integral_v<To>;
  if constexpr (kVectorizes) {
    if (from_stride == 1 && to_stride == 1) {
      return vectorized([=] {
#pragma omp simd
        for (int i = 0; i < count; ++i) to[i] = vectorizable_cast<To>(from[i]);
      });
    }
  }
  for (int i = 0; i < count; ++i) to[i * to_stride] = cast<To>(from[i * from_stride]);
}

}  // namespace

template <typename Working>
const Working* load_run(const void* data, DType dtype, std::int64_t stride, int count,
                        Working* buffer) {
  const Working* run = buffer;
  visit_stored<Working>(dtype, [&]<typename T>(Type<T>) {
    if (std::is_same_v<T, Working> && stride == 1) {
      run = static_cast<const Working*>(data);
    } else {
      cast_run(static_cast<const T*>(data), stride, count, buffer, 1);
    }
  });
  return run;
}

template <typename Working>
void store_run(const Working* values, int count, void* data, DType dtype, std::int64_t stride) {
  visit_stored<Working>(dtype, [&]<typename T>(Type<T>) {
    cast_run(values, 1, count, static_cast<T*>(data), stride);
  });
}

template const std::int64_t* load_run(const void*, DType, std::int64_t, int, std::int64_t*);
template const float* load_run(const void*, DType, std::int64_t, int, float*);
template const double* load_run(const void*, DType, std::int64_t, int, double*);
template const Complex<double>* load_run(const void*, DType, std::int64_t, int, Complex<double>*);

template void store_run(const std::int64_t*, int, void*, DType, std::int64_t);
template void store_run(const float*, int, void*, DType, std::int64_t);
template void store_run(const double*, int, void*, DType, std::int64_t);
template void store_run(const Complex<double>*, int, void*, DType, std::int64_t);

}  // namespace knotwork::cpu
