#include "models/network/packet/event_wheel.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace rackcast::network::packet {

EventWheel::EventWheel(Time resolution)
    : shift_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(resolution.picoseconds() / 2)))),
      slots_(slot_count) {}

bool EventWheel::Distant::operator<(const Distant& other) const {
  return std::tie(time, order) > std::tie(other.time, other.order);
}

Event& EventWheel::make_room(Time time) {
  constexpr std::size_t slots_fetched_ahead = 4;
  const std::int64_t number = std::max(time.picoseconds() >> shift_, cursor_);
  if (number - cursor_ >= slot_count) {
    return add_distant(time);
  }
  const std::size_t index = number & (slot_count - 1);
  Slot& slot = slots_[index];
  if (slot.end == slot.limit) {
    Batch* batch = spare_ != nullptr ? spare_ : &batches_.emplace_back();
    spare_ = std::exchange(batch->next, nullptr);
    (slot.last != nullptr ? slot.last->next : slot.first) = batch;
    slot.last = batch;
    slot.end = batch->events.data();
    slot.limit = slot.end + batch_size;
    fetch(&slots_[(index + slots_fetched_ahead) & (slot_count - 1)]);
    occupied_[index / 64] |= std::uint64_t{1} << (index % 64);
    occupied_words_ |= std::uint64_t{1} << (index / 64);
  }
  return *slot.end++;
}

Event& EventWheel::add_distant(Time time) {
  if (time >= Time::horizon()) {
    Time::from_seconds(2 * Time::horizon().seconds()); // Throws the error that explains the horizon.
  }
  const std::int32_t event = distant_events_.acquire();
  distant_.push_back({time, distant_count_++, event});
  std::push_heap(distant_.begin(), distant_.end());
  return distant_events_[event];
}

EventWheel::Slot EventWheel::take_slot() {
  const std::size_t index = cursor_ & (slot_count - 1);
  occupied_[index / 64] &= ~(std::uint64_t{1} << (index % 64));
  if (occupied_[index / 64] == 0) {
    occupied_words_ &= ~(std::uint64_t{1} << (index / 64));
  }
  return std::exchange(slots_[index], {});
}

const EventWheel::Batch& EventWheel::after(const Batch& batch) const {
  const Batch* next = batch.next != nullptr ? batch.next : slots_[(cursor_ + 1) & (slot_count - 1)].first;
  return next != nullptr ? *next : batch;
}

EventWheel::Batch* EventWheel::recycle(Batch* batch) {
  return std::exchange(batch->next, std::exchange(spare_, batch));
}

Time EventWheel::next_time() const {
  if (occupied_words_ == 0) {
    return distant_.empty() ? Time::horizon()
                            : Time::from_picoseconds(distant_.front().time.picoseconds() >> shift_ << shift_);
  }
  const auto index = static_cast<int>(cursor_ & (slot_count - 1));
  std::int64_t ahead = 0;
  if (const std::uint64_t rest = occupied_[index / 64] >> (index % 64); rest != 0) {
    ahead = std::countr_zero(rest);
  } else {
    const int words = 1 + std::countr_zero(std::rotr(occupied_words_, index / 64 + 1));
    ahead = words * 64 - index % 64 + std::countr_zero(occupied_[(index / 64 + words) % 64]);
  }
  return Time::from_picoseconds((cursor_ + ahead) << shift_);
}

void EventWheel::turn_to(Time time) {
  cursor_ = time.picoseconds() >> shift_;
  while (!distant_.empty() && (distant_.front().time.picoseconds() >> shift_) - cursor_ < slot_count) {
    make_room(distant_.front().time) = distant_events_[distant_.front().event];
    distant_events_.release(distant_.front().event);
    std::pop_heap(distant_.begin(), distant_.end());
    distant_.pop_back();
  }
}

} // namespace rackcast::network::packet
