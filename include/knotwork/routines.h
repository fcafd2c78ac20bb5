#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "knotwork/array_view.h"
#include "knotwork/slicing.h"

// Array routines with NumPy's semantics. An output may overlap the inputs.
namespace knotwork {

enum class Reduction : std::uint8_t { kSum, kProd, kMin, kMax, kMean, kArgMin, kArgMax };

struct ReduceOptions {
  /// All of them, if absent. An index is counted in C order over these axes.
  std::optional<Dims> axes = {};
  bool keepdims = false;
  /// The result type of a sum, product or mean, in place of NumPy's default.
  std::optional<DType> dtype = {};
};

Dims reduced_shape(Reduction reduction, const Dims& shape, const ReduceOptions& options = {});
DType reduced_dtype(Reduction reduction, DType dtype, const ReduceOptions& options = {});

/// A NaN wins a minimum or maximum, and ties go to the lowest index.
void reduce(Reduction reduction, const ArrayView& x, const MutableArrayView& out,
            const ReduceOptions& options = {}, const Context& context = {});

struct TrimOptions {
  /// All of them, if absent.
  std::optional<Dims> axes = {};
  bool front = true;
  bool back = true;
  /// Magnitudes up to this count as zero. NaN never does.
  double tolerance = 0;
};

/// The box that is left once zeros are trimmed, with `begin` and `end` set on every axis. Waits for
/// the GPU.
Selection trim_zeros(const ArrayView& x, const TrimOptions& options = {},
                     const Context& context = {});

struct Piece {
  /// Nonzero where the piece applies. Its shape is the start of the output's.
  ArrayView condition;
  /// One number, which may be on the host, or an array that broadcasts to the shape of
  /// `out[condition]`. An array makes the call wait for the GPU.
  ArrayView values;
};

/// Each element takes the last piece that applies to it, or else `otherwise`, which is one number
/// on the host.
void piecewise(std::span<const Piece> pieces, const ArrayView& otherwise,
               const MutableArrayView& out, const Context& context = {});

/// Writes `x[condition]`, where the condition's shape is the start of that of `x`. It waits for the
/// GPU to learn the shape of the result, and then asks `make_out` for an array that has it.
void extract(const ArrayView& x, const ArrayView& condition,
             const std::function<MutableArrayView(const Dims&)>& make_out,
             const Context& context = {});

/// An element that a search has found.
struct Outlier {
  Dims index;
  double value;
};

/// The first element that is NaN or infinite, or has such a part. Waits for the GPU.
std::optional<Outlier> find_non_finite(const ArrayView& array, const Context& context = {});
/// Likewise for the first element of a real array that is outside [low, high], and is not NaN.
std::optional<Outlier> find_beyond(const ArrayView& array, double low, double high,
                                   const Context& context = {});

/// Sorts along the last axis into a complex `out`, by real and then imaginary part. Numbers with a
/// NaN go last.
void sort_complex(const ArrayView& x, const MutableArrayView& out, const Context& context = {});

/// Horner's rule in the dtype of `out`. The first axis of `coefficients` runs from the highest
/// power down, and its other axes broadcast with `x`.
void polyval(const ArrayView& coefficients, const ArrayView& x, const MutableArrayView& out,
             const Context& context = {});

/// The powers of `x` from 0 up, along a further last axis of a floating or complex `out`.
void polyvander(const ArrayView& x, const MutableArrayView& out, const Context& context = {});

/// The n by n companion matrix of n + 1 coefficients, from the lowest power up.
void polycompanion(const ArrayView& coefficients, const MutableArrayView& out,
                   const Context& context = {});

}  // namespace knotwork
