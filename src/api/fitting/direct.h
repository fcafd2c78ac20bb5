#pragma once

#include "api/fitting/vectors.h"
#include "core/fitting/triangle.h"

namespace knotwork {

/// Orders a grid's unknowns so that their matrix has a narrow band.
class BandOrder {
 public:
  explicit BandOrder(const FitBases& bases);

  std::int64_t size() const { return size_; }
  std::int64_t width() const { return width_; }
  /// About how many operations it takes to factorise.
  double cost() const { return double(size_) * double(width_) * double(width_); }
  /// For each unknown, in the grid's own order.
  std::vector<std::int64_t> places() const;
  /// Reads a symmetric matrix onto the host. Waits for the GPU.
  Triangle band_of(const Executor& executor, const Scratch& entries) const;

 private:
  /// Under a period, unknowns are taken in turn from the start and the end.
  std::int64_t place_along(int a, int unknown) const;

  FitBases bases_;
  Dims strides_;
  std::int64_t size_ = 1, width_ = 1;
};

/// Solves a fit's equations on the host, by factorising their band.
class DirectSolver {
 public:
  /// A pivot that is no more than this share of its diagonal entry counts as zero.
  static constexpr double kLeastPivot = 0x1p-43;

  DirectSolver(const Executor& executor, const FitBases& bases, const Scratch& matrix);
  /// For one axis, from the data's part of the matrix. The penalty joins as its square root, so it
  /// may be far stiffer than a sum with the data could hold.
  DirectSolver(const Executor& executor, const FitBasis& basis, const Scratch& data, double smooth);

  bool is_regular() const { return is_regular_; }
  /// Any axes after the grid's are several right-hand sides.
  Scratch solve(const Executor& executor, const Scratch& sides) const;
  /// The trace of the inverse times another matrix.
  double trace_with(const Executor& executor, const Scratch& other) const;

 private:
  BandOrder order_;
  std::vector<std::int64_t> places_;
  Triangle factor_;
  bool is_regular_ = true;
};

}  // namespace knotwork
