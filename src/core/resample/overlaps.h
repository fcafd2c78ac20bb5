#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "core/resample/tap_table.h"
#include "knotwork/dtype.h"

// How the cells of two axes overlap, as tables of taps.
namespace knotwork {

/// The checked cells of one axis, in the caller's order.
struct CellAxis {
  struct Cell {
    double low, high;
  };

  /// From n + 1 edges, or with `are_bounds` from n pairs. `name` starts any error message.
  CellAxis(const std::vector<double>& numbers, bool are_bounds, DType dtype, std::string name);

  std::vector<Cell> cells;
  /// How far the dtype may have moved an end.
  double rounding;
  double narrowest = HUGE_VAL;
  /// Whether the first cell was given from its high end.
  bool descends;
  std::string name;
};

struct AxisMeasure {
  /// Zero for none.
  double period;
  bool is_latitude;
};

/// A row for each target cell, and a column for each source cell. A cell that the source does not
/// reach has no taps.
struct Overlaps {
  Overlaps(CellAxis source, CellAxis target, AxisMeasure measure);

  /// Each row adds up to 1.
  TapTable means() const;
  /// A column adds up to 1 if the target covers its cell.
  TapTable totals() const;

 private:
  std::vector<int> starts_{0}, indices_;
  std::vector<double> shared_, source_sizes_;
};

}  // namespace knotwork
