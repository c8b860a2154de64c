#include "sim/engine.h"

#include <stdexcept>

namespace rackcast {

void Engine::run() {
  constexpr std::int64_t events_between_polls = 2048;
  std::int64_t next_poll = events_ + events_between_polls;
  stopped_ = false;
  while (!stopped_ && !(queue_.empty() && deferred_.empty())) {
    next()();
    if (++events_ >= next_poll) {
      next_poll = events_ + events_between_polls;
      poll();
    }
  }
}

Callback Engine::next() {
  if (queue_.due_now() || deferred_.empty()) {
    return queue_.pop();
  }
  const Callback callback = deferred_[next_deferred_++];
  if (next_deferred_ == deferred_.size()) {
    deferred_.clear();
    next_deferred_ = 0;
  }
  return callback;
}

void Engine::poll() const {
  if (observer_) {
    observer_();
  }
}

std::optional<Time> Engine::next_event_time() const {
  if (!deferred_.empty()) {
    return now();
  }
  return queue_.empty() ? std::nullopt : std::optional{queue_.next_time()};
}

void Engine::refuse(Time time) const {
  if (time >= now()) {
    Time::from_seconds(2 * Time::horizon().seconds()); // Throws the error that explains the horizon.
  }
  throw std::logic_error("an event was scheduled in the past");
}

} // namespace rackcast
