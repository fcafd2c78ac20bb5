#pragma once

#include <cstdint>

#include "knotwork/array_view.h"

namespace knotwork {

/// One loop of a copy, over `extent` places of the destination. The source has `count` items, which
/// land at `first`, `first + step` and so on.
struct CopyLevel {
  std::int64_t extent, destination_stride, source_stride;
  std::int64_t first, step, count;

  bool is_whole() const { return count == extent; }
  /// How many of the source's items land before a place.
  std::int64_t items_before(std::int64_t place) const;
};

/// A strided copy on one device, reduced to its fewest loops. Strides count elements.
///
/// Equal dtypes are moved as unsigned words, the widest that the addresses allow. Only such a copy
/// can be padded, which means that some places have no item of the source. Those get `fill`, and
/// words are then at most eight bytes.
struct CopyProblem {
  /// From the fastest in the destination to the slowest. Destination strides are positive.
  using Levels = detail::FixedVector<CopyLevel, kMaxArrayRank + 2>;

  const void* source;
  void* destination;
  DType source_dtype, destination_dtype;
  Levels levels;
  bool adds = false;
  /// The padding's bits, which repeat every eight bytes. It is zero unless the source is empty.
  std::uint64_t fill = 0;

  /// Between real views of one shape, or views of one dtype if nothing is added.
  static CopyProblem between(const ArrayView& source, const MutableArrayView& destination,
                             bool adds);
  /// Item `k` of each axis lands at `first + k * step`, among zeros. The dtypes are equal.
  static CopyProblem padded(const ArrayView& source, const MutableArrayView& destination,
                            const Dims& first, const Dims& step);
  /// Every element gets the same bits. Unless those are zero, an element has at most eight bytes.
  static CopyProblem filled(const MutableArrayView& destination, std::uint64_t bits);

  bool moves_words() const { return !adds && source_dtype == destination_dtype; }
  bool is_padded() const;
  /// The places in the destination.
  std::int64_t size() const;
  /// If the copy is a transposition, the level along which the source is densest. Else 0: the first
  /// level's steps in the source are short enough.
  int transposed_level() const;

  /// A padded problem can be done in two steps: `blanked` writes `fill` everywhere, and then
  /// `unpadded` copies the source's items.
  CopyProblem blanked() const;
  CopyProblem unpadded() const;
  /// The part that covers `extent` places of a level, from `start` on.
  CopyProblem narrowed(int level, std::int64_t start, std::int64_t extent) const;
};

}  // namespace knotwork
