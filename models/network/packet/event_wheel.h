#pragma once

#include "models/network/packet/packet.h"
#include "models/network/packet/prefetch.h"
#include "sim/pool.h"
#include "sim/units.h"

#include <array>
#include <deque>
#include <span>
#include <vector>

namespace rackcast::network::packet {

struct Event {
  enum Kind : std::uint8_t {
    arrival,
    /// The arrival that ends a route. It must be the next value.
    delivery,
    serve,
    pause,
    resume,
    credit,
    watchdog,
    fault,
    post,
    pace,
    timeout,
    gap,
    header,
    late_ack,
    loss
  };
  Time time;
  /// A link, a lane, a transfer or a queue pair, by kind. Not set where the packet says it all.
  std::int32_t subject = 0;
  Kind kind = arrival;
  /// A packet on a link travels in its event. A `serve` has a copy of the one that is likely to go, and a
  /// `credit` counts its blocks in `sequence`.
  Packet packet{};
};

/// A timing wheel. Nearly every event is about one link's delay away, so adding and removing cost O(1); the
/// few that lie beyond one turn wait in a heap.
///
/// Events keep their exact times, but those of one slot leave in the order that they were added. A slot is a
/// small fraction of a packet, so this only decides near ties.
class EventWheel {
public:
  /// What the events of a batch need fits in the nearest cache.
  static constexpr std::size_t batch_size = 32;

  /// Slots are no wider than `resolution`.
  explicit EventWheel(Time resolution);

  /// The time of the event that is being handled.
  [[nodiscard]] Time now() const { return now_; }

  /// An event from before the current slot joins that slot. The caller fills in the rest of it before adding
  /// another.
  [[gnu::always_inline]] Event& add(Time time) {
    const std::int64_t number = time.picoseconds() >> shift_;
    Slot& slot = slots_[number & (slot_count - 1)];
    const bool fits = static_cast<std::uint64_t>(number - cursor_) < slot_count && slot.end != slot.limit;
    Event& event = __builtin_expect(fits, true) ? *slot.end++ : make_room(time);
    event.time = time;
    fetch(&event, 2);
    return event;
  }
  /// The same with a blank packet.
  [[gnu::always_inline]] Event& push(Time time, Event::Kind kind, std::int32_t subject) {
    Event& event = add(time);
    event.subject = subject;
    event.kind = kind;
    event.packet = {};
    return event;
  }

  /// When the first slot with events begins, or Time::horizon() if there is none.
  [[nodiscard]] Time next_time() const;

  /// Handles the events of the slot that begins at `time`, which is next_time(), and any that join it
  /// meanwhile. `prepare` sees them in batches, just before `handle` gets each. Returns their number.
  template <class Prepare, class Handler>
  std::size_t run_slot(Time time, const Prepare& prepare, const Handler& handle) {
    turn_to(time);
    std::size_t count = 0;
    while (slots_[cursor_ & (slot_count - 1)].first != nullptr) {
      const Slot slot = take_slot();
      for (Batch* batch = slot.first; batch != nullptr; batch = recycle(batch)) {
        const std::span<Event> events{batch->events.data(),
                                      batch == slot.last ? slot.end : batch->events.data() + batch_size};
        const Event* coming = after(*batch).events.data();
        prepare(events);
        for (Event& event : events) {
          fetch(coming++);
          now_ = event.time;
          handle(event);
        }
        count += events.size();
      }
    }
    return count;
  }

private:
  static constexpr std::int64_t slot_count = 4096;
  struct alignas(64) Batch {
    std::array<Event, batch_size> events;
    Batch* next = nullptr;
  };
  /// A list of batches, and the free part of the last. All are null if it has no events.
  struct Slot {
    Event* end = nullptr;
    Event* limit = nullptr;
    Batch* first = nullptr;
    Batch* last = nullptr;
  };
  struct Distant {
    Time time;
    std::int64_t order;
    std::int32_t event;
    bool operator<(const Distant& other) const;
  };

  /// For an event that is late or distant, or whose slot is empty or full.
  [[gnu::noinline]] Event& make_room(Time time);
  [[gnu::noinline]] Event& add_distant(Time time);
  void turn_to(Time time);
  /// Leaves the current slot empty.
  Slot take_slot();
  /// The batch that is likely to be handled next.
  [[nodiscard]] const Batch& after(const Batch& batch) const;
  /// Returns the next of its slot.
  Batch* recycle(Batch* batch);

  int shift_;
  std::int64_t cursor_ = 0;
  Time now_;
  std::vector<Slot> slots_;
  /// A bit for each slot with events, and a bit for each word of those.
  std::array<std::uint64_t, slot_count / 64> occupied_{};
  std::uint64_t occupied_words_ = 0;
  std::deque<Batch> batches_;
  /// A list of the unused. The latest is used first, since it is still in the cache.
  Batch* spare_ = nullptr;
  /// A heap.
  std::vector<Distant> distant_;
  Pool<Event> distant_events_;
  std::int64_t distant_count_ = 0;
};

} // namespace rackcast::network::packet
