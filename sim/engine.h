#pragma once

#include "sim/event_queue.h"

#include <functional>
#include <optional>

namespace rackcast {

/// The clock and its events. An event cannot be cancelled: its owner recognises a stale one when it fires.
class Engine {
public:
  [[nodiscard]] Time now() const { return queue_.now(); }

  void at(Time time, Callback callback) {
    if (time < now() || time > Time::horizon()) [[unlikely]] {
      refuse(time);
    }
    queue_.push(time, callback);
  }
  void after(Time delay, Callback callback) { at(now() + delay, callback); }
  /// Runs once no event is left at the current time, so that a model can handle an instant's changes
  /// together.
  void at_end_of_instant(Callback callback) { deferred_.push_back(callback); }

  /// Runs until no event is left, or stop() is called.
  void run();
  void stop() { stopped_ = true; }

  /// `observer` is called every few thousand events, and may throw to abandon the run.
  void observe(std::function<void()> observer) { observer_ = std::move(observer); }
  /// Calls the observer. For long computations that go by without events.
  void poll() const;

  /// The time of the next event, for a model that keeps a queue of its own and runs ahead until then.
  [[nodiscard]] std::optional<Time> next_event_time() const;
  /// Adds events that a model ran from its own queue.
  void count_events(std::int64_t count) { events_ += count; }
  [[nodiscard]] std::int64_t events() const { return events_; }

private:
  [[noreturn]] void refuse(Time time) const;
  Callback next();

  EventQueue queue_;
  std::vector<Callback> deferred_;
  std::size_t next_deferred_ = 0;
  std::function<void()> observer_;
  std::int64_t events_ = 0;
  bool stopped_ = false;
};

} // namespace rackcast
