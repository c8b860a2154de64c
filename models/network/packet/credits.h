#pragma once

#include "sim/arithmetic.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace rackcast::packet {

/// InfiniBand's flow control for one virtual lane of one link, at both its ends, in blocks of 64 bytes.
class Credits {
public:
  static constexpr int block = 64;

  Credits() = default;
  /// `buffer` holds at least one packet.
  Credits(std::int64_t buffer, int largest_packet)
      : available_(static_cast<std::int32_t>(buffer / block)), per_packet_(ceil_div(largest_packet, block)),
        batch_(std::min({available_ / 16, available_ - per_packet_, 1 << 20})) {}

  /// Whether the sender has enough for any packet.
  [[nodiscard]] bool open() const { return available_ >= per_packet_; }
  void spend(int size) { available_ -= ceil_div(size, block); }
  void refund(std::int32_t blocks) { available_ += blocks; }

  /// A packet has left the receiver's buffer. Returns the blocks to announce, which go in batches.
  std::int32_t free(int size) {
    unannounced_ += ceil_div(size, block);
    return unannounced_ > batch_ ? std::exchange(unannounced_, 0) : 0;
  }

private:
  std::int32_t available_ = 0;
  std::int32_t per_packet_ = 0;
  std::int32_t batch_ = 0;
  std::int32_t unannounced_ = 0;
};

} // namespace rackcast::packet
