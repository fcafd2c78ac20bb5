// Interpolates a column, a few targets at a time. While they advance with the nodes, the two are
// merged: each node is compared with the whole group at once. Other groups are bisected together.
// Highway compiles this file once per target.
#include "cpu/along_merge.h"

#include <cstring>

#include "cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/along_merge.cpp"
#include <hwy/foreach_target.h>

#include "cpu/sample/block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knotwork::cpu::HWY_NAMESPACE {

template <typename T, typename Node>
class ColumnMerge {
 public:
  HWY_INLINE ColumnMerge(const AlongProblem& problem, const AlongProblem::Offsets& offsets)
      : problem_(problem),
        offsets_(offsets),
        column_(problem, offsets),
        nodes_(static_cast<const Node*>(problem.nodes) + offsets.of[AlongProblem::kNodes]),
        values_(static_cast<const T*>(problem.values) + offsets.of[AlongProblem::kValues]),
        first_(column_.node(column_.low())),
        last_(column_.node(column_.high())),
        reached_(column_.low()) {}

  /// Each stage takes a whole run, so that its loads and divisions need not wait for a branch.
  HWY_INLINE bool write(std::int64_t begin, std::int64_t end) {
    if (!(first_ < last_)) return false;
    const bool is_backward = column_.target(offsets_, end - 1) < column_.target(offsets_, begin);
    for (std::int64_t done = 0; done < end - begin; done += kBlock) {
      const auto count = int(std::min<std::int64_t>(end - begin - done, kBlock));
      const std::int64_t first = is_backward ? end - done - count : begin + done;
      const int size = (count + kGroup - 1) / kGroup * kGroup;
      problem_.target_dtype == kFloat32 ? read<float>(first, count, size)
                                        : read<double>(first, count, size);
      for (int p = 0; p < size; p += kGroup) find_cells(is_backward ? size - kGroup - p : p);
      blend(size);
      deliver(first, count);
    }
    return true;
  }

 private:
  static constexpr int kGroup = kMergedTargets, kParts = kGroup / kLanes;
  /// Beyond this many nodes for a group, bisecting is faster.
  static constexpr int kLongestMerge = 64;

  /// Pads the run to whole groups, with copies of its last target.
  template <typename Target>
  HWY_INLINE void read(std::int64_t first, int count, int size) {
    const std::int64_t stride = problem_.strides[AlongProblem::kTargets];
    const Target* const from = static_cast<const Target*>(problem_.targets) +
                               problem_.offset(offsets_, AlongProblem::kTargets, first);
    int p = 0;
    for (; stride == 1 && p + kLanes <= count; p += kLanes) {
      Reals x;
      load_points<1>(from + p, &x);
      x_.store(p, x);
    }
    for (; p < size; ++p) x_.of[p] = from[std::min(p, count - 1) * stride];
    auto are_inside = hn::FirstN(kReals, kLanes);
    for (p = 0; p < size; p += kLanes) {
      const Reals x = x_.load(p) * all(column_.direction());
      const Reals key = hn::IfThenElse(x > all(first_), hn::Min(x, all(last_)), all(first_));
      are_inside = hn::And(are_inside, x == key);
      x_.store(p, x), keys_.store(p, key);
    }
    are_inside_ = hn::AllTrue(kReals, are_inside);
  }

  HWY_INLINE void find_cells(int p) {
    Reals keys[kParts], lower = keys_.load(p), upper = lower;
    for (int part = 0; part < kParts; ++part) {
      keys[part] = keys_.load(p + part * kLanes);
      lower = hn::Min(lower, keys[part]), upper = hn::Max(upper, keys[part]);
    }
    const double least = hn::GetLane(hn::MinOfLanes(kReals, lower));
    const double greatest = hn::GetLane(hn::MaxOfLanes(kReals, upper));
    const int high = column_.high();
    int cell = least < column_.node(reached_) ? column_.low() : reached_;
    if (high - cell > kLongestMerge && column_.node(cell + kLongestMerge) <= greatest)
      return bisect_from(cell, p);
    Indices cells[kParts];
    for (Indices& part : cells) part = hn::Set(kIndices, cell);
    for (; cell + 1 < high; ++cell) {
      const double node = column_.node(cell + 1);
      if (!(node <= greatest)) break;
      for (int part = 0; part < kParts; ++part)
        cells[part] -= hn::BitCast(kIndices, hn::VecFromMask(kReals, all(node) <= keys[part]));
    }
    for (int part = 0; part < kParts; ++part)
      hn::Store(cells[part], kIndices, cells_ + p + part * kLanes);
    reached_ = cell;
  }

  HWY_INLINE void bisect_from(int low, int p) {
    int found[kGroup];
    std::fill_n(found, kGroup, low);
    for (int count = column_.high() - low; count > 1; count -= count / 2) {
#pragma GCC unroll 8
      for (int k = 0; k < kGroup; ++k) {
        found[k] += -int(column_.node(found[k] + count / 2) <= keys_.of[p + k]) & count / 2;
        asm("" : "+r"(found[k]));  // or the compiler makes gathers of it
      }
    }
    std::copy_n(found, kGroup, cells_ + p);
    reached_ = std::ranges::max(found);
  }

  /// Copies the elements at both ends of each cell.
  template <typename Element>
  HWY_INLINE void copy_ends(const Element* from, AlongProblem::Array array, int size,
                            Element* ends) const {
    const std::int64_t stride = problem_.strides[array];
    if (stride == 1) {
#pragma GCC unroll 8
      for (int p = 0; p < size; ++p)
        std::memcpy(ends + 2 * p, from + cells_[p], 2 * sizeof(Element));
      return;
    }
    for (int p = 0; p < size; ++p) {
      ends[2 * p] = from[cells_[p] * stride], ends[2 * p + 1] = from[(cells_[p] + 1) * stride];
      asm("");
    }
  }

  /// As `AlongColumn::value_at` does, bit for bit. The results take the place of the keys.
  HWY_INLINE void blend(int size) {
    alignas(64) Node nodes[2 * kBlock];
    alignas(64) T values[2 * kBlock];
    copy_ends(nodes_, AlongProblem::kNodes, size, nodes);
    copy_ends(values_, AlongProblem::kValues, size, values);
    for (int p = 0; p < size; p += kLanes) {
      Reals x[2], y[2];
      load_points<2>(nodes + 2 * p, x);
      load_points<2>(values + 2 * p, y);
      const Reals t = (keys_.load(p) * all(column_.direction()) - x[0]) / (x[1] - x[0]),
                  s = all(1) - t;
      const Reals sum = hn::IfThenElse(s == all(0), y[1], s * y[0] + t * y[1]);
      keys_.store(p, hn::IfThenElse(hn::Or(t == all(0), y[0] == y[1]), y[0], sum));
    }
  }

  HWY_INLINE void deliver(std::int64_t first, int count) {
    for (int p = 0; !are_inside_ && p < count; ++p) {
      if (!(x_.of[p] >= first_ && x_.of[p] <= last_))
        keys_.of[p] = column_.value_at(x_.of[p], values_, problem_.strides[AlongProblem::kValues]);
    }
    const std::int64_t stride = problem_.strides[AlongProblem::kOut];
    T* const out =
        static_cast<T*>(problem_.out) + problem_.offset(offsets_, AlongProblem::kOut, first);
    int p = 0;
    for (; stride == 1 && p + kLanes <= count; p += kLanes) store_as(keys_.load(p), out + p);
    for (; p < count; ++p) out[p * stride] = T(keys_.of[p]);
  }

  /// The targets, and the same held within the column.
  Row x_, keys_;
  alignas(64) std::int64_t cells_[kBlock];
  const AlongProblem& problem_;
  const AlongProblem::Offsets offsets_;
  const AlongColumn<Node> column_;
  const Node* nodes_;
  const T* values_;
  double first_, last_;
  /// The cell of the last group's greatest target.
  int reached_;
  bool are_inside_ = false;
};

template <typename T, typename Node>
bool merge_as(const AlongProblem& problem, const AlongProblem::Offsets& offsets, std::int64_t begin,
              std::int64_t end) {
  return ColumnMerge<T, Node>(problem, offsets).write(begin, end);
}

bool run_merge(const AlongProblem& problem, const AlongProblem::Offsets& offsets,
               std::int64_t begin, std::int64_t end) {
  decltype(&run_merge) merge = nullptr;
  dispatch_float(problem.value_dtype, [&]<typename T>(Type<T>) {
    merge = problem.node_dtype == kFloat32 ? merge_as<T, float> : merge_as<T, double>;
  });
  return merge(problem, offsets, begin, end);
}

}  // namespace knotwork::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knotwork::cpu {

HWY_EXPORT(run_merge);

bool merge_column(const AlongProblem& problem, const AlongProblem::Offsets& offsets,
                  std::int64_t begin, std::int64_t end) {
  return HWY_DYNAMIC_DISPATCH(run_merge)(problem, offsets, begin, end);
}

}  // namespace knotwork::cpu
#endif
