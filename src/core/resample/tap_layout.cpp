#include "core/resample/tap_layout.h"

#include <cstring>

#include "core/loop_nest.h"

namespace knotwork {

namespace {

template <typename Real>
class Packer {
 public:
  Packer(const std::vector<int>& integers, std::size_t weights) {
    constexpr int kAlignment = 16;  // kernels load several weights at once
    const std::size_t integer_bytes = integers.size() * sizeof(int);
    packing_.weights_offset = ceil_div(std::int64_t(integer_bytes), kAlignment) * kAlignment;
    packing_.bytes.resize(packing_.weights_offset + weights * sizeof(Real));
    std::memcpy(packing_.bytes.data(), integers.data(), integer_bytes);
  }

  void set(std::size_t place, Real weight) {
    std::memcpy(&packing_.bytes[packing_.weights_offset + place * sizeof(Real)], &weight,
                sizeof(Real));
  }
  TapPacking finish() { return std::move(packing_); }

 private:
  TapPacking packing_;
};

/// Calls `visit(output, sample, weight)`, with outputs counted from the interior's first.
template <typename Real, typename Visit>
void for_each_interior_tap(const TapTable& table, Visit visit) {
  for (int j = table.interior().begin; j < table.interior().end; ++j) {
    for (int k = table.starts()[j]; k < table.starts()[j + 1]; ++k) {
      visit(j - table.interior().begin, table.indices()[k], table.weight_as<Real>(j, k));
    }
  }
}

template <typename Real>
TapPacking pack_sparse(const TapTable& table) {
  std::vector<int> integers(table.starts().begin(), table.starts().end());
  integers.insert(integers.end(), table.indices().begin(), table.indices().end());
  Packer<Real> packer(integers, table.weights().size());
  for (int j = 0; j < table.outputs(); ++j) {
    for (int k = table.starts()[j]; k < table.starts()[j + 1]; ++k)
      packer.set(k, table.weight_as<Real>(j, k));
  }
  return packer.finish();
}

template <typename Real>
TapPacking pack_band(const TapTable& table, int width, int group, int together) {
  std::vector<int> firsts = table.firsts();
  const std::size_t groups = ceil_div(std::ssize(firsts), group), outputs = groups * group;
  for (std::size_t g = 0; g < groups; ++g) {
    firsts[g] = std::min(firsts[g * group], std::max(table.inputs() - width, 0));
  }
  firsts.resize(groups);
  Packer<Real> packer(firsts, outputs * ceil_div(width, together) * together);
  for_each_interior_tap<Real>(table, [&](unsigned j, int sample, Real weight) {
    const unsigned tap = sample - firsts[j / group];
    packer.set((tap / together * outputs + j) * together + tap % together, weight);
  });
  return packer.finish();
}

template <typename Real>
TapPacking pack_scatter(const TapTable& table, int width, Real scale) {
  const int first = table.firsts().front();
  std::vector<int> bounds = table.ends();
  bounds.insert(bounds.begin(), first);
  for (int& bound : bounds) bound = std::max(bound, first);
  std::vector<int> first_open(bounds.back());
  for (int j = 0; j < table.interior().size(); ++j) {
    std::fill(first_open.begin() + bounds[j], first_open.begin() + bounds[j + 1], j);
  }
  Packer<Real> packer(bounds, first_open.size() * width);
  for_each_interior_tap<Real>(table, [&](int j, std::size_t sample, Real weight) {
    packer.set(sample * width + (j - first_open[sample]), weight * scale);
  });
  return packer.finish();
}

template <typename Real>
TapPacking pack_as(const TapTable& table, TapLayout layout) {
  switch (layout.form) {
    case TapLayout::kSparse: return pack_sparse<Real>(table);
    case TapLayout::kScatter: return pack_scatter<Real>(table, layout.width, layout.scale);
    case TapLayout::kBand: return pack_band<Real>(table, layout.width, 1, layout.width);
    default: return pack_band<Real>(table, layout.width, layout.group, TapLayout::kQuad);
  }
}

}  // namespace

TapPacking pack(const TapTable& table, TapLayout layout) {
  return layout.is_double ? pack_as<double>(table, layout) : pack_as<float>(table, layout);
}

}  // namespace knotwork
