#pragma once

#include "models/network/packet/settings.h"
#include "sim/arithmetic.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace rackcast::network::packet {

/// What an Ethernet switch holds of one class from one port.
struct Ingress {
  std::int64_t shared = 0;
  std::int64_t in_headroom = 0;
  std::int64_t headroom = 0;
  topology::VertexId at = 0;
  bool pausing = false;
};

/// The part of an Ethernet switch's buffer that its ports share. A queue may take a multiple of what is still
/// free, so thresholds fall as the switch fills.
class SharedBuffer {
public:
  SharedBuffer() = default;
  SharedBuffer(const Settings& settings, std::int64_t size)
      : free_(size), alpha_(settings.spec.buffer.alpha),
        xoff_(settings.spec.buffer.xoff.value_or(Bytes{-1}).count()),
        xon_gap_(
            settings.spec.buffer.xon_gap.value_or(Bytes{std::int64_t{2} * settings.largest_packet}).count()) {
  }

  /// Without PFC the limit is on the queue that a packet joins.
  bool admit_lossy(Ingress& ingress, std::int64_t queued, int size) {
    return queued + size <= dynamic_threshold() && take(ingress, size);
  }

  enum class Admission { shared, headroom, refused };
  /// With PFC it is on what came from one port, whose sender must be paused unless this returns `shared`.
  Admission admit_lossless(Ingress& ingress, int size) {
    // A full switch often uses either, and a branch between them would be mispredicted.
    const bool fits = size <= free_ && under_pause_threshold(ingress.shared + size);
    const std::int64_t to_shared = size * static_cast<std::int64_t>(fits);
    const std::int64_t to_headroom = size - to_shared;
    if (ingress.in_headroom + to_headroom > ingress.headroom) [[unlikely]] {
      return Admission::refused;
    }
    free_ -= to_shared;
    ingress.shared += to_shared;
    ingress.in_headroom += to_headroom;
    return fits ? Admission::shared : Admission::headroom;
  }

  /// Frees headroom first, so that it is whole again before the sender resumes.
  void release(Ingress& ingress, int size) {
    const std::int64_t from_headroom = std::min<std::int64_t>(ingress.in_headroom, size);
    ingress.in_headroom -= from_headroom;
    ingress.shared -= size - from_headroom;
    free_ += size - from_headroom;
  }

  [[nodiscard]] bool may_resume(const Ingress& ingress) const {
    return ingress.in_headroom == 0 &&
           (ingress.shared == 0 || under_pause_threshold(ingress.shared + xon_gap_));
  }

  /// If it held `more` than it does.
  [[nodiscard]] std::int64_t pause_threshold(std::int64_t more = 0) const {
    return xoff_ >= 0 ? xoff_ : dynamic_threshold(more);
  }

private:
  /// Or at it. Leaving the threshold unrounded gives the same answer sooner.
  [[nodiscard]] bool under_pause_threshold(std::int64_t bytes) const {
    return xoff_ >= 0 ? bytes <= xoff_ : static_cast<double>(bytes) <= alpha_ * static_cast<double>(free_);
  }
  [[nodiscard]] std::int64_t dynamic_threshold(std::int64_t more = 0) const {
    return static_cast<std::int64_t>(alpha_ * (free_ - more));
  }

  bool take(Ingress& ingress, int size) {
    if (size > free_) {
      return false;
    }
    free_ -= size;
    ingress.shared += size;
    return true;
  }

  std::int64_t free_ = 0;
  double alpha_ = 0;
  /// Negative where the threshold is dynamic.
  std::int64_t xoff_ = -1;
  std::int64_t xon_gap_ = 0;
};

/// The buffer of each vertex that is a switch. Throws BadSetting if the headroom leaves nothing to share.
std::vector<SharedBuffer> shared_buffers(const Topology& topology, const Settings& settings);

/// The receive buffer of a NIC whose host takes data more slowly than its link brings it.
struct SlowReceiver {
  /// Of the link's rate.
  double share = 1;
  Time empty_at;
  /// When the last pause that it has asked for runs out.
  Time resumes_at;
};

/// InfiniBand's flow control for one virtual lane of one link, at both its ends, in blocks of 64 bytes.
class Credits {
public:
  static constexpr int block = 64;

  Credits() = default;
  /// `buffer` holds at least one packet.
  Credits(std::int64_t buffer, int largest_packet)
      : available_(static_cast<std::int32_t>(std::min<std::int64_t>(buffer / block, 1 << 30))),
        per_packet_(ceil_div(largest_packet, block)),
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

} // namespace rackcast::network::packet
