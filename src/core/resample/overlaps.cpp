#include "core/resample/overlaps.h"

#include <algorithm>
#include <climits>
#include <map>
#include <numbers>
#include <numeric>

#include "core/error.h"
#include "core/numbers.h"

namespace knotwork {

namespace {

using Cell = CellAxis::Cell;

/// However coarse its dtype, no end moves by more than this share of a cell.
constexpr double kMostOfACell = 1e-2;

double size_of(Cell cell, bool is_latitude) {
  if (!is_latitude) return cell.high - cell.low;
  // A difference of sines, in a form that does not cancel near a pole.
  constexpr double kRadians = std::numbers::pi / 180;
  const double from_pole = std::midpoint(90 - std::abs(cell.low), 90 - std::abs(cell.high));
  const double cosine = cell.low * cell.high >= 0
                            ? std::sin(from_pole * kRadians)
                            : std::cos(std::midpoint(cell.low, cell.high) * kRadians);
  return 2 * cosine * std::sin((cell.high - cell.low) / 2 * kRadians);
}

void clamp_to_poles(CellAxis& axis) {
  for (Cell& cell : axis.cells) {
    if (const double far = std::max(-cell.low, cell.high); far > 90 + axis.rounding)
      fail(axis.name, "a latitude lies from -90 to 90, but a cell reaches ",
           far == cell.high ? far : -far);
    cell = {std::max(cell.low, -90.0), std::min(cell.high, 90.0)};
  }
}

/// Among several cells, one that was meant across the seam would overlap the rest.
void check_lone_cell(const CellAxis& axis, double period) {
  const auto [low, high] = axis.cells[0];
  if (axis.cells.size() == 1 && axis.descends && high - low < period - axis.rounding) {
    fail(axis.name, "under a period, one cell from ", high, " to ", low,
         " may go either way round; write (", high, ", ", low + period,
         ") to cross the seam, or else (", low, ", ", high, ")");
  }
}

/// The cells in ascending order, in one turn of any period. Neighbours share their ends exactly.
struct SortedCells {
  struct Item {
    Cell cell;
    int index;
  };
  std::vector<Item> items;

  SortedCells(const CellAxis& axis, double period) {
    check_lone_cell(axis, period);
    const double origin = std::ranges::min(axis.cells, {}, &Cell::low).low;
    for (const Cell& cell : axis.cells) {
      const double shift = period == 0 ? 0 : std::floor((cell.low - origin) / period) * period;
      items.push_back({{cell.low - shift, cell.high - shift}, int(items.size())});
    }
    std::ranges::sort(items, {}, [](const Item& item) { return item.cell.low; });
    const double tolerance =
        std::min(std::max(axis.rounding, 8 * ulp(period, kFloat64)), kMostOfACell * axis.narrowest);
    const auto meet = [&](Item& item, const Item& next, double shift) {
      const double gap = next.cell.low + shift - item.cell.high;
      if (gap < -tolerance) {
        fail(axis.name, "cells must not overlap, but cells ", item.index, " and ", next.index,
             " do, by ", -gap, period == 0 ? "" : join(", under a period of ", period));
      }
      if (gap <= tolerance) item.cell.high = next.cell.low + shift;
    };
    for (std::size_t k = 0; k + 1 < items.size(); ++k) meet(items[k], items[k + 1], 0);
    if (period != 0) meet(items.back(), items.front(), period);
  }
};

}  // namespace

CellAxis::CellAxis(const std::vector<double>& numbers, bool are_bounds, DType dtype,
                   std::string own)
    : name(std::move(own)) {
  if (numbers.size() < 2 || numbers.size() > INT_MAX / 2)
    fail(name, "there must be 1 to 2^29 cells, but there are ", numbers.size(), " edges");
  descends = numbers[0] > numbers[1];
  double largest = 0;
  for (const double number : numbers) {
    if (!std::isfinite(number)) fail(name, "edges must be finite, but one is ", number);
    largest = std::max(largest, std::abs(number));
  }
  for (std::size_t k = 0; k + 1 < numbers.size(); k += are_bounds ? 2 : 1) {
    const double start = numbers[k], end = numbers[k + 1];
    if (are_bounds && start == end) fail(name, "cell ", k / 2, " has no width, at ", start);
    if (!are_bounds && !(numbers[0] < numbers[1] ? start < end : start > end))
      fail(name, "edges must be strictly monotone, but edge ", k + 1, " is ", end, " after ",
           start);
    cells.push_back({std::min(start, end), std::max(start, end)});
    narrowest = std::min(narrowest, std::abs(end - start));
  }
  rounding = std::max(8 * ulp(largest, kFloat64), 2 * ulp(largest, dtype));
}

Overlaps::Overlaps(CellAxis source, CellAxis target, AxisMeasure measure) {
  const double period = measure.period;
  if (measure.is_latitude) clamp_to_poles(source), clamp_to_poles(target);
  const SortedCells from(source, period), to(target, period);
  source_sizes_.resize(source.cells.size());
  for (const auto& [cell, index] : from.items)
    source_sizes_[index] = size_of(cell, measure.is_latitude);

  // Rounding would leave slivers, through which a hole or a coast would leak into the next cell. So
  // a target's end moves onto a source's end that is as near as that.
  const double rounding = std::max({source.rounding, target.rounding, 8 * ulp(period, kFloat64)}),
               reach =
                   std::min(rounding, kMostOfACell * std::min(source.narrowest, target.narrowest));
  const auto snapped = [&](double end, Cell own) {
    return std::abs(end - own.low) <= reach    ? own.low
           : std::abs(end - own.high) <= reach ? own.high
                                               : end;
  };
  std::vector<const Cell*> targets(target.cells.size());
  for (const auto& [cell, index] : to.items) targets[index] = &cell;
  const double origin = from.items.front().cell.low;
  for (const Cell* cell : targets) {
    std::map<int, double> row;
    const double first_turn = period == 0 ? 0 : std::floor((cell->low - origin) / period);
    for (int turn = 0; turn < (period == 0 ? 1 : 2); ++turn) {
      const double shift = (first_turn + turn) * period, low = cell->low - shift,
                   high = cell->high - shift;
      auto item = std::ranges::upper_bound(from.items, low, {},
                                           [](const auto& own) { return own.cell.high; });
      for (; item != from.items.end() && item->cell.low < high; ++item) {
        const Cell both{std::max(item->cell.low, snapped(low, item->cell)),
                        std::min(item->cell.high, snapped(high, item->cell))};
        if (both.low < both.high) row[item->index] += size_of(both, measure.is_latitude);
      }
    }
    for (const auto& [index, size] : row) indices_.push_back(index), shared_.push_back(size);
    starts_.push_back(int(indices_.size()));
  }
}

TapTable Overlaps::means() const {
  std::vector<double> weights = shared_;
  for (std::size_t j = 0; j + 1 < starts_.size(); ++j) {
    const auto row = std::span(weights).subspan(starts_[j], starts_[j + 1] - starts_[j]);
    const double covered = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& weight : row) weight /= covered;
  }
  return {int(source_sizes_.size()), starts_, indices_, std::move(weights)};
}

TapTable Overlaps::totals() const {
  std::vector<double> weights = shared_;
  for (std::size_t k = 0; k < weights.size(); ++k) weights[k] /= source_sizes_[indices_[k]];
  return {int(source_sizes_.size()), starts_, indices_, std::move(weights)};
}

}  // namespace knotwork
