#include "cuda/runtime/usage.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "cuda/runtime/device.h"
#include "cuda/runtime/runtime.h"

namespace knotwork::cuda {

bool pin_if_capturing(Stream stream, const std::shared_ptr<const void>& object) {
  if (!is_capturing(stream)) return false;
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph), "inspect a capture");
  // The callback may not call CUDA, as destroying the object would.
  const auto unpin = [](void* pointer) {
    retire_after(nullptr, std::move(*std::unique_ptr<Holdings>(static_cast<Holdings*>(pointer))));
  };
  cudaUserObject_t handle = nullptr;
  check(
      cudaUserObjectCreate(&handle, new Holdings{object}, unpin, 1, cudaUserObjectNoDestructorSync),
      "pin an object");
  check(cudaGraphRetainUserObject(graph, handle, 1, cudaGraphUserObjectMove), "pin an object");
  return true;
}

struct Usage::State {
  explicit State(Stream stream) : home(stream) {}

  const int device = current_device();
  cudaStream_t cleanup = cleanup_stream(device);
  Stream home;
  Event ready = make_event();
  std::atomic<bool> known_ready = false;
  std::atomic<bool> lent = false;
  /// The default stream is never destroyed, so its event can wait until this object is.
  std::atomic<bool> used_on_default_stream = false;
  std::mutex mutex;
  /// By stream ID, since a handle can be reused while its old stream still has work.
  std::map<unsigned long long, Event> last_uses;
  Holdings owners;

  void record_use(Stream stream) {
    constexpr std::size_t kStreamsBeforePruning = 64;
    unsigned long long id = 0;
    check(cudaStreamGetId(stream, &id), "identify a stream");
    const std::lock_guard lock(mutex);
    if (!last_uses.contains(id)) {
      if (last_uses.size() >= kStreamsBeforePruning) {
        const RelaxedCaptureMode relaxed;
        std::erase_if(last_uses, [](const auto& use) {
          return cudaEventQuery(use.second.get()) == cudaSuccess;
        });
      }
      last_uses.emplace(id, make_event());
    }
    check(cudaEventRecord(last_uses.at(id).get(), stream), "record an event");
  }

  bool is_idle() const {
    const auto passed = [](const Event& event) {
      return cudaEventQuery(event.get()) == cudaSuccess;
    };
    return passed(ready) && (!used_on_default_stream || cudaStreamQuery(nullptr) == cudaSuccess) &&
           std::all_of(last_uses.begin(), last_uses.end(),
                       [&](const auto& use) { return passed(use.second); });
  }

  /// Makes the cleanup stream, and the release of the owners, follow every use if it can.
  bool order_release() {
    const RelaxedCaptureMode relaxed;
    if (lent || (used_on_default_stream && !default_stream_is_usable())) return false;
    if (is_idle()) return true;
    check(cudaStreamWaitEvent(cleanup, ready.get(), 0), "wait for an event");
    if (used_on_default_stream) order_after(cleanup, nullptr);
    for (const auto& [id, event] : last_uses) {
      check(cudaStreamWaitEvent(cleanup, event.get(), 0), "wait for an event");
    }
    if (!owners.empty()) {
      check(cudaEventRecord(ready.get(), cleanup), "record an event");
      retire_after(std::move(ready), std::move(owners));
    }
    return true;
  }
};

Usage::Usage(Stream stream) : state_(std::make_unique<State>(stream)) {}

Usage::~Usage() = default;

void Usage::retire(Holdings memory, std::size_t bytes) noexcept {
  std::optional<DeviceGuard> guard;
  bool is_ordered = false;
  try {
    guard.emplace(state_->device);
    is_ordered = state_->order_release();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the quarantine is always safe
  }
  if (!is_ordered) {
    memory.insert(memory.end(), state_->owners.begin(), state_->owners.end());
    quarantine(state_->device, std::exchange(memory, {}), bytes);
  }
  // Without the guard, these would make a context on the thread's default device.
  memory.clear();
  state_.reset();
}

void Usage::borrow(std::shared_ptr<const void> owner) {
  state_->owners.push_back(std::move(owner));
}

void Usage::publish() noexcept {
  state_->known_ready = false;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  if (state_->home) cudaStreamIsCapturing(state_->home, &status);
  if (status == cudaStreamCaptureStatusNone) cudaEventRecord(state_->ready.get(), state_->home);
}

void Usage::begin_use(Stream stream, const std::shared_ptr<const void>& object) {
  State& state = *state_;
  const bool capturing = pin_if_capturing(stream, object);
  if (state.known_ready || (!stream && !state.home)) return;

  const RelaxedCaptureMode relaxed;
  if (capturing) check(cudaEventSynchronize(state.ready.get()), "wait for an event");
  if (cudaEventQuery(state.ready.get()) == cudaSuccess) {
    state.known_ready = true;
  } else {
    check(cudaStreamWaitEvent(stream, state.ready.get(), 0), "wait for an event");
  }
}

void Usage::end_use(Stream stream) noexcept {
  try {
    if (!stream) {
      state_->used_on_default_stream = true;
    } else if (!is_capturing(stream)) {
      state_->record_use(stream);
    }
  } catch (const std::exception&) {
    mark_lent();  // this use cannot be tracked
  }
}

void Usage::mark_lent() { state_->lent = true; }

}  // namespace knotwork::cuda
