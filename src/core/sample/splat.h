#pragma once

#include <algorithm>

#include "core/loop_nest.h"
#include "core/sample/plan.h"
#include "knotwork/dtype.h"

namespace knotwork {

/// The transpose of sampling one window of planned points, which it adds to a slab of the
/// coefficients. Both arrays are dense, with channels last.
struct SplatProblem {
  PlannedPoints planned;
  const void* cotangent;
  DType dtype;  ///< the cotangent's: float32 or float64
  double* coefficients;
  /// The slab has the coefficients whose index on the first axis is in [slab_begin, slab_end).
  int slab_begin, slab_end;
  std::int64_t points, channels;
  int rank;
  /// There are at most `kMaxWeights` taps over all axes.
  int cells[kMaxGridRank], taps[kMaxGridRank];
  /// The number of coefficients along each axis.
  int extents[kMaxGridRank];

  void add_axis(int cell_count, int tap_count) {
    const int a = rank++;
    cells[a] = cell_count;
    taps[a] = tap_count;
    extents[a] = cell_count - 1 + tap_count;
  }

  KNOTWORK_INLINE double cotangent_at(std::int64_t slot, std::int64_t channel) const {
    const std::int64_t index = planned.order[slot] * channels + channel;
    return dtype.bytes == sizeof(float) ? static_cast<const float*>(cotangent)[index]
                                        : static_cast<const double*>(cotangent)[index];
  }

  /// The number of flat nodes, or of flat cells, for one index on the first axis.
  KNOTWORK_INLINE std::int64_t slice(const int* counts) const {
    std::int64_t count = 1;
    for (int a = 1; a < rank; ++a) count *= counts[a];
    return count;
  }
  /// The cells of the first axis whose stencils reach the slab.
  KNOTWORK_INLINE int first_cell() const { return std::max(slab_begin - taps[0] + 1, 0); }
  KNOTWORK_INLINE int end_cell() const { return std::min(slab_end, cells[0]); }

  KNOTWORK_INLINE int rows(int a) const { return PlannedPoints::rows(taps[a]); }
  KNOTWORK_INLINE int weight_rows() const {
    int count = 0;
    for (int a = 0; a < rank; ++a) count += rows(a);
    return count;
  }
  /// A weight of axis `a`, whose rows start at `row`.
  KNOTWORK_INLINE double weight(int a, int row, std::int64_t slot, int tap) const {
    return planned.weight(row, taps[a], slot, tap);
  }

  KNOTWORK_INLINE std::int64_t stencil_size() const {
    std::int64_t size = 1;
    for (int a = 0; a < rank; ++a) size *= taps[a];
    return size;
  }

  /// Calls `add(node, weight)` for each flat node of a slot's stencil whose weight is not zero, and
  /// whose index on the first axis is in [low, high).
  template <typename Add>
  KNOTWORK_INLINE void for_each_tap(std::int64_t slot, int low, int high, Add add) const {
    double weights[kMaxWeights], products[kMaxGridRank + 1];
    std::int64_t nodes[kMaxGridRank + 1];
    int start[kMaxGridRank], tap[kMaxGridRank], first_weight[kMaxGridRank];
    for (int a = 0, row = 0, used = 0; a < rank; used += taps[a++]) {
      start[a] = planned.cell(a, slot);
      first_weight[a] = used;
      planned.read(row, taps[a], slot, weights + used);
      row += rows(a);
    }
    for (int j = 0; j < taps[0]; ++j) {
      if (start[0] + j < low || start[0] + j >= high) weights[j] = 0;
    }
    products[0] = 1;
    nodes[0] = 0;
    tap[0] = -1;
    for (int a = 0; a >= 0;) {
      const double* const w = weights + first_weight[a];
      const std::int64_t first = nodes[a] * extents[a] + start[a];
      if (a == rank - 1) {
        for (int j = 0; j < taps[a]; ++j) {
          if (w[j] != 0) add(first + j, products[a] * w[j]);
        }
        --a;
      } else if (++tap[a] == taps[a]) {
        --a;
      } else if (w[tap[a]] != 0) {
        products[a + 1] = products[a] * w[tap[a]];
        nodes[a + 1] = first + tap[a];
        tap[++a] = -1;
      }
    }
  }

  KNOTWORK_INLINE std::int64_t flat_cell(std::int64_t slot) const {
    std::int64_t flat = 0;
    for (int a = 0; a < rank; ++a) flat = flat * cells[a] + planned.cell(a, slot);
    return flat;
  }

  /// What the slots in [begin, end) add to one tap of their stencils.
  KNOTWORK_INLINE double sum(std::int64_t begin, std::int64_t end, const int* tap,
                             std::int64_t channel) const {
    double total = 0;
    for (std::int64_t slot = begin; slot < end; ++slot) {
      double product = 1;
      for (int a = 0, row = 0; a < rank; row += rows(a++)) product *= weight(a, row, slot, tap[a]);
      if (product != 0) total += product * cotangent_at(slot, channel);
    }
    return total;
  }
};

// The portable splat kernel: each coefficient gathers from the cells around it, in three steps.
struct SplatByGathering : SplatProblem {
  /// The first slot of each of `cell_count` flat cells from `first_flat_cell` on, and then the end
  /// of the last.
  int* starts;
  std::int64_t first_flat_cell, cell_count;
  /// For each `chunk` slots that share a cell, their sum for each tap and channel. These bound the
  /// work of one thread where points crowd.
  double* chunk_sums;
  std::int64_t chunk;
};

struct FindCellStarts : SplatByGathering {
  std::int64_t items() const { return cell_count + 1; }

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t index) const {
    const std::int64_t cell = first_flat_cell + index;
    starts[index] =
        detail::bisect(0, int(points), [&](int slot) { return flat_cell(slot - 1) < cell; });
  }
};

struct SumChunks : SplatByGathering {
  std::int64_t items() const { return points / chunk * stencil_size() * channels; }

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t index) const {
    std::int64_t rest = index / channels;
    const std::int64_t begin = rest / stencil_size() * chunk;
    if (begin < starts[0] || begin >= starts[cell_count]) return;
    if (flat_cell(begin) != flat_cell(begin + chunk - 1)) return;
    int tap[kMaxGridRank];
    for (int a = rank - 1; a >= 0; rest /= taps[a--]) tap[a] = int(rest % taps[a]);
    chunk_sums[index] = sum(begin, begin + chunk, tap, index % channels);
  }
};

struct GatherSplat : SplatByGathering {
  std::int64_t items() const { return (slab_end - slab_begin) * slice(extents) * channels; }

  KNOTWORK_HOST_DEVICE void operator()(std::int64_t index) const {
    int node[kMaxGridRank], tap[kMaxGridRank] = {};
    std::int64_t rest = index / channels;
    for (int a = rank - 1; a > 0; rest /= extents[a--]) node[a] = int(rest % extents[a]);
    node[0] = slab_begin + int(rest);
    double total = 0;
    for (std::int64_t flat_tap = 0, end = stencil_size(); flat_tap < end; ++flat_tap) {
      std::int64_t cell = 0;
      bool exists = true;
      for (int a = 0; a < rank; ++a) {
        exists &= node[a] >= tap[a] && node[a] - tap[a] < cells[a];
        cell = cell * cells[a] + node[a] - tap[a];
      }
      if (exists) total += sum_cell(cell - first_flat_cell, tap, flat_tap, index % channels);
      for (int a = rank - 1; a >= 0 && ++tap[a] == taps[a]; --a) tap[a] = 0;
    }
    coefficients[index] += total;
  }

 private:
  KNOTWORK_INLINE double sum_cell(std::int64_t cell, const int* tap, std::int64_t flat_tap,
                                  std::int64_t channel) const {
    const std::int64_t begin = starts[cell], end = starts[cell + 1];
    if (end - begin < chunk) return sum(begin, end, tap, channel);
    const std::int64_t first = ceil_div(begin, chunk), last = end / chunk, size = stencil_size();
    double total = sum(begin, first * chunk, tap, channel);
    for (std::int64_t k = first; k < last; ++k)
      total += chunk_sums[(k * size + flat_tap) * channels + channel];
    return total + sum(last * chunk, end, tap, channel);
  }
};

}  // namespace knotwork
