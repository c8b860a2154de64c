#pragma once

#include "models/network/packet/packet.h"
#include "models/network/packet/prefetch.h"

#include <algorithm>
#include <memory>

namespace rackcast::network::packet {

/// The packets that wait in one lane, oldest first. They lie side by side in a ring, so those that leave next
/// can be fetched into the cache in good time. An idle lane costs little memory, however full it once was.
class PacketQueue {
public:
  [[nodiscard]] bool empty() const { return head_ == tail_; }
  [[nodiscard]] std::uint32_t size() const { return tail_ - head_; }
  /// Counted from the oldest.
  [[nodiscard]] const Packet& operator[](std::uint32_t place) const { return ring_[(head_ + place) & mask_]; }
  /// Any place will do.
  void prefetch(std::uint32_t place) const { fetch(ring_.get(), (head_ + place) & mask_); }

  /// These two invalidate references to its packets. The caller fills in the new one.
  Packet& push() {
    if (size() == capacity()) [[unlikely]] {
      grow();
    }
    return ring_[tail_++ & mask_];
  }
  void pop() {
    if (++head_ == tail_) {
      head_ = tail_ = 0; // The start of the ring is the likeliest to be in the cache.
      if (mask_ >= most_idle_capacity) [[unlikely]] {
        *this = {};
      }
    }
  }

private:
  static constexpr std::uint32_t least_capacity = 8;
  static constexpr std::uint32_t most_idle_capacity = 256;

  [[nodiscard]] std::uint32_t capacity() const { return mask_ + 1; }
  [[gnu::noinline]] void grow() {
    const std::uint32_t count = size();
    const std::uint32_t wider = std::max(2 * count, least_capacity);
    auto ring = std::make_unique_for_overwrite<Packet[]>(wider);
    for (std::uint32_t place = 0; place < count; ++place) {
      ring[place] = (*this)[place];
    }
    ring_ = std::move(ring);
    mask_ = wider - 1;
    head_ = 0;
    tail_ = count;
  }

  std::unique_ptr<Packet[]> ring_;
  /// One less than the capacity, which is zero or a power of two.
  std::uint32_t mask_ = ~0U;
  /// They may wrap around.
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
};

} // namespace rackcast::network::packet
