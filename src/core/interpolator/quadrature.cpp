#include "core/interpolator/quadrature.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "core/interpolator/cells.h"

namespace knotwork {

namespace {

/// Gauss and Legendre's rule on [0, 1], by Newton's method on their polynomial.
Quadrature gauss_rule(int count) {
  constexpr int kNewtonSteps = 6;
  Quadrature rule;
  for (int k = 0; k < count; ++k) {
    double x = -std::cos(std::numbers::pi * (k + 0.75) / (count + 0.5)), slope = 0;
    for (int step = 0; step < kNewtonSteps; ++step) {
      double value = 1, before = 0;
      for (int n = 1; n <= count; ++n)
        before = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * before) / n);
      slope = count * (x * value - before) / (x * x - 1);
      x -= value / slope;
    }
    rule.coordinates.push_back((1 + x) / 2);
    rule.weights.push_back(1 / ((1 - x * x) * slope * slope));
  }
  return rule;
}

class CompositeRule {
 public:
  CompositeRule(const SplineAxis& axis, int degree)
      : grid_(axis.on_host()), gauss_(gauss_rule(grid_.is_log ? kLogPoints : degree / 2 + 1)) {}

  /// Adds the integral from `low` up to `high`, so many times.
  void add(double low, double high, double times) {
    if (grid_.period == 0) return add_unwrapped(low, high, times);
    const double rest = std::fmod(high - low, grid_.period), end = grid_.first + grid_.period;
    const double start = detail::wrapped(grid_, low);
    add_unwrapped(grid_.first, end, times * std::round((high - low - rest) / grid_.period));
    add_unwrapped(start, std::min(start + rest, end), times);
    add_unwrapped(grid_.first, start + rest - grid_.period, times);
  }

  Quadrature take() { return std::move(rule_); }

 private:
  /// So many points integrate a quintic times an exponential over so wide a piece, to rounding.
  static constexpr int kLogPoints = 8;
  static constexpr double kWidestInLog = 0.5;

  void add_unwrapped(double low, double high, double times) {
    if (times == 0 || !(low < high)) return;
    if (grid_.is_log) {
      // A clamped axis is constant down to any number, even one that has no logarithm.
      if (const double end = std::min(high, std::exp(grid_.first)); low <= 0) {
        push(end, times * (end - low));
        low = end;
      }
      if (!(low < high)) return;
      low = std::log(low), high = std::log(high);
    }
    add_piece(low, std::min(high, grid_.first), times);
    detail::Axis plain = grid_;
    plain.is_log = false, plain.period = 0, plain.outside = Outside::kClamp;
    const double from = std::max(low, grid_.first), to = std::min(high, grid_.last);
    for (int cell = detail::locate(plain, from, true).cell; from < to && cell < grid_.cells;
         ++cell) {
      const double start = std::max(from, cell_edge(grid_, cell));
      if (start >= to) break;
      add_piece(start, std::min(to, cell_edge(grid_, cell + 1)), times);
    }
    add_piece(std::max(low, grid_.last), high, times);
  }

  void add_piece(double low, double high, double times) {
    if (!(low < high)) return;
    const int parts = grid_.is_log ? int(std::ceil((high - low) / kWidestInLog)) : 1;
    const double width = (high - low) / parts;
    for (int part = 0; part < parts; ++part) {
      for (std::size_t k = 0; k < gauss_.weights.size(); ++k) {
        const double at = low + (part + gauss_.coordinates[k]) * width;
        const double x = grid_.is_log ? std::exp(at) : at;
        push(x, times * width * gauss_.weights[k] * (grid_.is_log ? x : 1));
      }
    }
  }

  void push(double coordinate, double weight) {
    rule_.coordinates.push_back(coordinate);
    rule_.weights.push_back(weight);
  }

  detail::Axis grid_;
  Quadrature gauss_, rule_;
};

}  // namespace

Quadrature quadrature_of(const SplineAxis& axis, int degree, double low, double high) {
  CompositeRule rule(axis, degree);
  rule.add(std::min(low, high), std::max(low, high), low < high ? 1 : -1);
  return rule.take();
}

}  // namespace knotwork
