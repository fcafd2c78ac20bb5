#include "core/fitting/triangle.h"

#include <algorithm>
#include <cmath>

#include "core/interrupt.h"

namespace knotwork {

namespace {

void add_multiple(double factor, const double* __restrict from, double* __restrict to,
                  std::int64_t count) {
  for (std::int64_t j = 0; j < count; ++j) to[j] += factor * from[j];
}

double dot(const double* a, const double* b, int count) {
  constexpr int kLanes = 4;  // whose sums need not wait for each other
  double sums[kLanes] = {};
  int j = 0;
  for (; j + kLanes <= count; j += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += a[j + lane] * b[j + lane];
  }
  for (; j < count; ++j) sums[0] += a[j] * b[j];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// For a loop over rows that each cost the square of the width.
void check_interrupt_at(std::int64_t row, int width) {
  constexpr int kWide = 64;
  width > kWide ? check_interrupt() : check_interrupt(row);
}

}  // namespace

bool Triangle::factorise(double least) {
  std::vector<double> diagonal(size_);
  for (std::int64_t i = 0; i < size_; ++i) diagonal[i] = row(i)[0];
  bool is_regular = true;
  for (std::int64_t i = 0; i < size_; ++i) {
    check_interrupt_at(i, width_);
    double* const own = row(i);
    const bool has_pivot = own[0] > least * diagonal[i];
    is_regular &= has_pivot;
    const double scale = has_pivot ? 1 / std::sqrt(own[0]) : 0;
    const int count = reach(i);
    for (int j = 0; j < count; ++j) own[j] *= scale;
    for (int j = 1; j < count; ++j) add_multiple(-own[j], own + j, row(i + j), count - j);
  }
  return is_regular;
}

void Triangle::absorb(std::int64_t first, std::span<double> equation) {
  double* const rest = equation.data();
  const auto has_entries = [&] {
    return std::any_of(rest, rest + width_, [](double x) { return x != 0; });
  };
  for (std::int64_t i = first; i < size_ && has_entries(); ++i) {
    double* const own = row(i);
    const double a = own[0], b = rest[0], squares = a * a + b * b;
    const double length = std::isnormal(squares) ? std::sqrt(squares) : std::hypot(a, b);
    const double cosine = b == 0 ? 1 : a / length, sine = b == 0 ? 0 : b / length;
    own[0] = length;
    // The equation moves up by one, so that it starts at the next row's diagonal.
    for (std::int64_t j = 1; j < pitch_; ++j) {
      const double kept = own[j], added = rest[j];
      own[j] = cosine * kept + sine * added;
      rest[j - (j < width_)] = cosine * added - sine * kept;
    }
    rest[width_ - 1] = 0;
  }
}

void Triangle::back_substitute(double* x, std::int64_t columns) const {
  for (std::int64_t i = size_ - 1; i >= 0; --i) {
    check_interrupt(i);
    const double* const own = row(i);
    double* const unknowns = x + i * columns;
    if (columns == 1) {
      unknowns[0] -= dot(own + 1, unknowns + 1, reach(i) - 1);
    } else {
      for (int j = 1; j < reach(i); ++j)
        add_multiple(-own[j], unknowns + j * columns, unknowns, columns);
    }
    for (std::int64_t c = 0; c < columns; ++c) unknowns[c] /= own[0];
  }
}

void Triangle::solve(double* x, std::int64_t columns) const {
  for (std::int64_t i = 0; i < size_; ++i) {
    check_interrupt(i);
    const double* const own = row(i);
    double* const known = x + i * columns;
    for (std::int64_t c = 0; c < columns; ++c) known[c] /= own[0];
    if (columns == 1) {
      add_multiple(-known[0], own + 1, known + 1, reach(i) - 1);
    } else {
      for (int j = 1; j < reach(i); ++j) add_multiple(-own[j], known, known + j * columns, columns);
    }
  }
  back_substitute(x, columns);
}

Triangle Triangle::inverse() const {
  Triangle result(size_, width_);
  for (std::int64_t i = size_ - 1; i >= 0; --i) {
    check_interrupt_at(i, width_);
    const double* const own = row(i);
    double* const found = result.row(i);
    const int count = reach(i);
    // The rows below, and their mirror images, times this row of R.
    for (int j = 1; j < count; ++j) {
      const double* const below = result.row(i + j);
      found[j] += dot(own + j, below, count - j);
      add_multiple(own[j], below + 1, found + j + 1, count - j - 1);
    }
    for (int j = 1; j < count; ++j) found[j] /= -own[0];
    found[0] = (1 / own[0] - dot(own + 1, found + 1, count - 1)) / own[0];
  }
  return result;
}

double Triangle::trace_with(const Triangle& other) const {
  double trace = 0;
  for (std::int64_t i = 0; i < size_; ++i)
    trace += 2 * dot(row(i), other.row(i), reach(i)) - row(i)[0] * other.row(i)[0];
  return trace;
}

}  // namespace knotwork
