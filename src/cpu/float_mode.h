#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace knotwork::cpu {

/// How a thread rounds, and what it makes of subnormal numbers. Only x86 is slow over those, so
/// elsewhere this does nothing.
class FloatMode {
 public:
  static FloatMode current() {
#ifdef __x86_64__
    return FloatMode(_mm_getcsr());
#else
    return FloatMode(0);
#endif
  }

  /// The same, but subnormal operands and results are zero.
  FloatMode flushing() const { return FloatMode(bits_ | kFlushResults | kFlushOperands); }
  FloatMode without_flushing() const {
    return FloatMode(bits_ & ~(kFlushResults | kFlushOperands));
  }

  class Scope;

 private:
  static constexpr unsigned kFlushResults = 1 << 15, kFlushOperands = 1 << 6;

  explicit FloatMode(unsigned bits) : bits_(bits) {}

  void set() const {
#ifdef __x86_64__
    _mm_setcsr(bits_);
#endif
  }

  unsigned bits_;
};

/// Puts the calling thread in a mode, for as long as this lives.
class FloatMode::Scope {
 public:
  explicit Scope(FloatMode mode) : previous_(current()) { mode.set(); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { previous_.set(); }

 private:
  FloatMode previous_;
};

}  // namespace knotwork::cpu
