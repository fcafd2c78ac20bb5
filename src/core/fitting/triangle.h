#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace knotwork {

/// An upper triangular band on the host. It holds half of a symmetric matrix A, or else the factor
/// R for which A is RᵀR. A row may carry right-hand sides after its entries.
class Triangle {
 public:
  /// Zeros, with `width` entries in a row from its diagonal on.
  Triangle(std::int64_t size, int width, std::int64_t sides = 0)
      : size_(size), width_(width), pitch_(width + sides), numbers_(size * pitch_) {}

  std::int64_t size() const { return size_; }
  int width() const { return width_; }
  /// Entry `j` is in column `i + j`.
  double* row(std::int64_t i) { return &numbers_[i * pitch_]; }
  const double* row(std::int64_t i) const { return &numbers_[i * pitch_]; }

  /// Turns A into R, by Cholesky's method. Returns false if a pivot is at most `least` times its
  /// diagonal entry, and then leaves that row zero.
  bool factorise(double least);

  /// Adds an equation of a least-squares problem to R, by Givens's rotations. It is laid out as a
  /// row that starts in column `first`, and is left with its residuals. This is quick if the first
  /// columns ascend.
  void absorb(std::int64_t first, std::span<double> equation);

  /// Overwrites `x` with R⁻¹x, or with A⁻¹x. Each of its rows has `columns` numbers.
  void back_substitute(double* x, std::int64_t columns) const;
  void solve(double* x, std::int64_t columns) const;

  /// The entries of A⁻¹ that lie within the band, by Takahashi's recurrence.
  Triangle inverse() const;
  /// The trace of the product of two symmetric matrices with the same band.
  double trace_with(const Triangle& other) const;

 private:
  int reach(std::int64_t i) const { return size_ - i < width_ ? int(size_ - i) : width_; }

  std::int64_t size_;
  int width_;
  std::int64_t pitch_;
  std::vector<double> numbers_;
};

}  // namespace knotwork
