#pragma once

#include <span>
#include <vector>

#include "core/extremes.h"
#include "core/resample/tap_rule.h"

namespace knotwork {

/// The matrix of one axis, row by row. A row's indices ascend, and no weight is zero.
class TapTable {
 public:
  explicit TapTable(const TapRule& rule);
  /// From what the accessors below return.
  TapTable(int inputs, std::vector<int> starts, std::vector<int> indices,
           std::vector<double> weights);

  int inputs() const { return inputs_; }
  int outputs() const { return static_cast<int>(starts_.size()) - 1; }
  /// Output `j` has the taps from `starts()[j]` up to `starts()[j + 1]`.
  std::span<const int> starts() const { return starts_; }
  std::span<const int> indices() const { return indices_; }
  std::span<const double> weights() const { return weights_; }
  std::size_t bytes() const;
  TapTable transposed() const;
  /// Whether each output is one sample, or lies on the line between two.
  bool is_linear() const;
  /// Weight `k`, of output `j`, as a kernel takes it. The two of a linear rule are rounded so that
  /// they still add up to exactly 1.
  template <typename Real>
  Real weight_as(int j, int k) const {
    const auto own = Real(weights_[k]);
    if (!is_mean_ || starts_[j + 1] - starts_[j] != 2) return own;
    const Real second = complementable(Real(weights_[starts_[j] + 1]));
    if (second == 0 || second == 1) return own;  // a tap must not vanish
    return k == starts_[j] ? 1 - second : second;
  }

  /// The longest run of outputs that read compact, advancing sets of samples and no fill value.
  /// Tuned kernels compute these. The others are at the ends, and only under some edges.
  struct Interior {
    int begin = 0, end = 0;
    /// The most samples that an output spans, counted from the first that it or a later one reads.
    int width = 1;
    /// The most outputs that a sample spans, counted from the first that it or a later one feeds.
    int fan_out = 1;

    /// How far an output's first sample advances per output on average, and the most that it gets
    /// ahead of that rate.
    double slope = 0, slack = 0;

    int size() const { return end - begin; }
    /// The most samples that `outputs` adjacent outputs span.
    std::int64_t span(int outputs) const {
      return std::int64_t(slope * (outputs - 1) + slack) + width;
    }
    /// The same, with each `count` adjacent outputs taken as one.
    Interior in_groups(int count, std::int64_t inputs) const {
      return {0,
              (size() + count - 1) / count,
              int(std::min(span(count), inputs)),
              fan_out,
              slope * count,
              slack};
    }
    /// The most adjacent outputs whose span is at most `samples`, which must be enough for one
    /// output.
    int most_within(int samples) const {
      const double room = samples - width - slack + (1 - 1e-6);
      return room >= slope * size() ? size() : int(std::max(room, 0.0) / std::max(slope, 1e-9)) + 1;
    }
  };
  const Interior& interior() const { return interior_; }

  /// For each output of the interior, the first sample that it or a later one reads.
  std::vector<int> firsts() const;
  /// For each output of the interior, one past the last sample that it or an earlier one reads.
  std::vector<int> ends() const;

 private:
  void add_row(const TapRule& rule, std::int64_t j);
  void merge_row(int first);
  void transpose();
  void find_interior();
  void measure_interior(double slope);

  bool is_empty(int j) const { return starts_[j] == starts_[j + 1]; }
  int lowest(int j) const { return indices_[starts_[j]]; }
  int highest(int j) const { return indices_[starts_[j + 1] - 1]; }

  int inputs_;
  bool is_mean_ = false;
  std::vector<int> starts_, indices_;
  std::vector<double> weights_;
  Interior interior_;
};

}  // namespace knotwork
