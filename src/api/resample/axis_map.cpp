#include "api/resample/axis_map.h"

#include <numeric>

#include "api/resample/tap_cache.h"

namespace knotwork {

namespace {

std::span<const int> taps_of(const TapTable& table, int j) {
  return table.indices().subspan(table.starts()[j], table.starts()[j + 1] - table.starts()[j]);
}

/// The given rows of a table. With `crops`, only the inputs that they read are kept.
AxisMap::Part part_of(const TapTable& table, std::span<const int> rows, std::int64_t first_output,
                      bool marks_empty, bool crops) {
  const auto filled = std::ranges::find_if(rows, [&](int j) { return !taps_of(table, j).empty(); });
  int latest = filled == rows.end() ? 0 : taps_of(table, *filled).front(), lowest = latest,
      highest = latest;
  std::vector<int> starts{0}, indices;
  std::vector<double> weights;
  for (const int j : rows) {
    for (int k = table.starts()[j]; k < table.starts()[j + 1]; ++k) {
      indices.push_back(latest = table.indices()[k]);
      weights.push_back(table.weights()[k]);
      lowest = std::min(lowest, latest), highest = std::max(highest, latest);
    }
    if (marks_empty && taps_of(table, j).empty()) indices.push_back(latest), weights.push_back(NAN);
    starts.push_back(int(indices.size()));
  }
  if (!crops) lowest = 0, highest = table.inputs() - 1;
  for (int& index : indices) index -= lowest;
  return {lowest,
          first_output,
          {highest - lowest + 1, std::move(starts), std::move(indices), std::move(weights)},
          new_table_id()};
}

std::vector<int> all_rows(const TapTable& table) {
  std::vector<int> rows(table.outputs());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// The places among these rows whose first tap lies before that of the last row that has any.
std::vector<std::size_t> setbacks(const TapTable& table, std::span<const int> rows) {
  std::vector<std::size_t> found;
  int reached = 0;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const auto taps = taps_of(table, rows[k]);
    if (!taps.empty() && std::exchange(reached, taps.front()) > taps.front()) found.push_back(k);
  }
  return found;
}

}  // namespace

AxisMap::AxisMap(const TapTable& table, bool marks_empty)
    : whole_(part_of(table, all_rows(table), 0, marks_empty, false)) {
  std::vector<int> rows = all_rows(table);
  const std::vector<int> backwards(rows.rbegin(), rows.rend());
  is_flipped_ = setbacks(table, backwards).size() + 1 < setbacks(table, rows).size();
  if (is_flipped_) rows = backwards;
  const std::vector<std::size_t> seams = setbacks(table, rows);
  const std::size_t cut = seams.size() == 1 ? seams[0] : rows.size();
  parts_.push_back(part_of(table, std::span(rows).first(cut), 0, marks_empty, true));
  if (cut < rows.size())
    parts_.push_back(
        part_of(table, std::span(rows).subspan(cut), std::int64_t(cut), marks_empty, true));
}

void AxisMap::apply(Executor& executor, std::span<const AxisMap> maps, int first,
                    const ArrayView& input, const MutableArrayView& output,
                    const ResampleSteps& steps) {
  if (maps.empty()) return resample(executor, input, output, steps, {});
  const MutableArrayView ordered = maps[0].is_flipped_ ? flip(output, first) : output;
  for (const Part& part : maps[0].parts_) {
    const TapTable& table = part.table;
    ResampleSteps more = steps;
    more.push_back(
        {first, {.inputs = table.inputs(), .outputs = table.outputs()}, &table, part.table_id});
    apply(executor, maps.subspan(1), first + 1,
          narrow(input, first, part.first_input, table.inputs()),
          narrow(ordered, first, part.first_output, table.outputs()), more);
  }
}

}  // namespace knotwork
