#pragma once

#include <memory>

#include "cuda/runtime/retirement.h"

namespace knotwork::cuda {

/// Orders the streams that share an object's memory: every use after the work that filled it, and
/// its release after every use. Thread-safe. The device must be current.
class Usage {
 public:
  /// The memory is being filled on `stream`.
  explicit Usage(Stream stream);
  Usage(const Usage&) = delete;
  Usage& operator=(const Usage&) = delete;
  ~Usage();

  /// Drops the memory after every use, without waiting. Call it last, on any device.
  void retire(Holdings memory, std::size_t bytes) noexcept;

  /// Keeps someone else's memory alive until the last use has run.
  void borrow(std::shared_ptr<const void> owner);
  /// Everything that fills the memory has been queued.
  void publish() noexcept;

  /// Brackets work queued on `stream`. A graph being captured there keeps `object` alive.
  void begin_use(Stream stream, const std::shared_ptr<const void>& object);
  void end_use(Stream stream) noexcept;

  /// Others now hold pointers whose uses cannot be seen, so the memory retires to the quarantine.
  void mark_lent();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// If `stream` is being captured, keeps `object` alive for as long as the graph, and returns true.
bool pin_if_capturing(Stream stream, const std::shared_ptr<const void>& object);

}  // namespace knotwork::cuda
