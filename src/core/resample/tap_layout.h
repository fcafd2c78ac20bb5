#pragma once

#include <cstddef>
#include <vector>

#include "core/resample/tap_table.h"

namespace knotwork {

/// How a kernel wants a tap table: some integers, then weights. All but `kSparse` hold the interior
/// alone, and pad it with zero weights.
struct TapLayout {
  enum Form : std::uint8_t {
    /// The table's starts, indices and weights.
    kSparse,
    /// Each output's first sample, then `width` weights for each output.
    kBand,
    /// The same for each `group` adjacent outputs, which share their samples. Every output's first
    /// `kQuad` weights come first, then their next, and so on.
    kBandInQuads,
    /// For kernels that read each sample once, and add it to every output that it feeds. The
    /// integers are the first sample that any output reads, and then one past each output's last.
    /// The weights are `width` for each sample, starting with the first output that is still
    /// incomplete.
    kScatter,
  };

  static constexpr int kQuad = 4;

  Form form = kSparse;
  int width = 0;
  bool is_double = true;
  int group = 1;
  /// What `kScatter`'s weights are multiplied by.
  float scale = 1;

  friend bool operator==(TapLayout, TapLayout) = default;
};

/// A table in some layout, where the kernel can read it.
struct PackedTaps {
  const int* integers = nullptr;
  const void* weights = nullptr;
};

/// One block of memory, so that one transfer uploads it.
struct TapPacking {
  std::vector<std::byte> bytes;
  std::size_t weights_offset;

  /// The table in a copy of `bytes`.
  PackedTaps at(const std::byte* copy) const {
    return {reinterpret_cast<const int*>(copy), copy + weights_offset};
  }
};

TapPacking pack(const TapTable& table, TapLayout layout);

}  // namespace knotwork
