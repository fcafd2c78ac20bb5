// Transposes a band of rows, and back, so that a vector holds one element of many rows.
#if defined(KNOTWORK_CPU_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KNOTWORK_CPU_TRANSPOSE_INL_H
#undef KNOTWORK_CPU_TRANSPOSE_INL_H
#else
#define KNOTWORK_CPU_TRANSPOSE_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "cpu/resample/blend_tiles.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The rows of a band.
template <typename Real>
inline constexpr int kBand = kBandBytes / sizeof(Real);
/// The elements of a 16-byte block, within which shuffles are cheap.
template <typename Real>
inline constexpr int kSquare = 16 / sizeof(Real);

/// A vector whose 16-byte blocks lie `stride` elements apart.
template <typename D, typename Real>
HWY_INLINE hn::Vec<D> load_blocks(D whole, const Real* from, std::int64_t stride) {
  constexpr int kBlocks = hn::MaxLanes(D()) / kSquare<Real>;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(whole, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(whole, load_blocks(half, from + kBlocks / 2 * stride, stride),
                       load_blocks(half, from, stride));
  }
}

template <typename D, typename Real>
HWY_INLINE void store_blocks(D whole, hn::Vec<D> values, Real* to, std::int64_t stride) {
  constexpr int kBlocks = hn::MaxLanes(D()) / kSquare<Real>;
  if constexpr (kBlocks == 1) {
    hn::StoreU(values, whole, to);
  } else {
    const hn::Half<D> half;
    store_blocks(half, hn::LowerHalf(half, values), to, stride);
    store_blocks(half, hn::UpperHalf(half, values), to + kBlocks / 2 * stride, stride);
  }
}

/// Transposes each square of blocks, by as many perfect shuffles as its side has bits.
template <typename D, int Side>
HWY_INLINE void transpose_squares(D reals, hn::Vec<D> (&rows)[Side]) {
#pragma GCC unroll 2
  for (int round = 1; round < Side; round *= 2) {
    hn::Vec<D> shuffled[Side];
#pragma GCC unroll 2
    for (int i = 0; i < Side / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveLower(reals, rows[i], rows[i + Side / 2]);
      shuffled[2 * i + 1] = hn::InterleaveUpper(reals, rows[i], rows[i + Side / 2]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < Side; ++i) rows[i] = shuffled[i];
  }
}

/// Both directions round `length` up to whole squares.
template <typename Real>
void transpose_band(const Real* band, std::int64_t pitch, int length, Real* transposed) {
  constexpr hn::ScalableTag<Real> kReals;
  constexpr int kSide = kSquare<Real>, kLanes = hn::MaxLanes(kReals);
  for (int x = 0; x < length; x += kSide) {
#pragma GCC unroll 4
    for (int row = 0; row < kBand<Real>; row += kLanes) {
      hn::Vec<decltype(kReals)> square[kSide];
#pragma GCC unroll 4
      for (int i = 0; i < kSide; ++i) {
        square[i] = load_blocks(kReals, band + (row + i) * pitch + x, kSide * pitch);
      }
      transpose_squares(kReals, square);
#pragma GCC unroll 4
      for (int i = 0; i < kSide; ++i)
        hn::Store(square[i], kReals, transposed + (x + i) * kBand<Real> + row);
    }
  }
}

template <typename Real>
void transpose_back(const Real* transposed, int length, Real* band, std::int64_t pitch) {
  constexpr hn::ScalableTag<Real> kReals;
  constexpr int kSide = kSquare<Real>, kLanes = hn::MaxLanes(kReals);
  for (int x = 0; x < length; x += kSide) {
#pragma GCC unroll 4
    for (int row = 0; row < kBand<Real>; row += kLanes) {
      hn::Vec<decltype(kReals)> square[kSide];
#pragma GCC unroll 4
      for (int i = 0; i < kSide; ++i)
        square[i] = hn::Load(kReals, transposed + (x + i) * kBand<Real> + row);
      transpose_squares(kReals, square);
#pragma GCC unroll 4
      for (int i = 0; i < kSide; ++i) {
        store_blocks(kReals, square[i], band + (row + i) * pitch + x, kSide * pitch);
      }
    }
  }
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
