#pragma once

#include "models/network/packet/entropy.h"
#include "models/network/packet/scoreboard.h"
#include "sim/callback.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

namespace rackcast::network::packet {

/// Sequence numbers from `begin` up to, but not including, `end`.
struct SequenceRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Which packets of a queue pair have arrived.
class Arrivals {
public:
  /// The first that has not.
  [[nodiscard]] std::int64_t expected() const { return expected_; }
  /// One past the highest that has.
  [[nodiscard]] std::int64_t extent() const { return extent_; }
  [[nodiscard]] bool has_gaps() const { return expected_ < extent_; }

  void add(std::int64_t sequence) {
    if (sequence == extent_ && !has_gaps()) {
      expected_ = ++extent_;
    } else if (sequence >= expected_) {
      add_out_of_order(sequence);
    }
  }
  /// The first run of missing packets within `range`, which may be empty.
  [[nodiscard]] SequenceRange first_gap(SequenceRange range) const;

private:
  void add_out_of_order(std::int64_t sequence);
  [[nodiscard]] std::size_t place(std::int64_t sequence) const { return sequence & (ahead_.size() - 1); }

  std::int64_t expected_ = 0;
  std::int64_t extent_ = 0;
  /// A ring, whose size is a power of two, of those that came early.
  std::vector<bool> ahead_;
};

/// One RDMA write.
struct Message {
  SequenceRange packets;
  int last_payload = 0;
  /// On the payload rate.
  Rate cap;
  /// The most payload that the receiver lets the queue pair have in flight.
  double credit = std::numeric_limits<double>::infinity();
  /// Called from the packets' own events, when all of it has arrived in order.
  Callback delivered;
};

/// The messages of a queue pair that are not yet acknowledged, in order.
class Messages {
public:
  [[nodiscard]] std::int64_t end() const { return end_; }

  void add(std::int64_t packets, Message message) {
    message.packets = {end_, end_ + packets};
    end_ += packets;
    list_.push_back(message);
    refresh();
  }
  /// The one that holds a packet which is not yet acknowledged.
  [[nodiscard]] const Message& holding(std::int64_t sequence) const {
    return *std::ranges::upper_bound(list_, sequence, {},
                                     [](const Message& each) { return each.packets.end; });
  }
  /// The same from a copy, which saves a sender the search for each packet but a message's first.
  const Message& sending(std::int64_t sequence) {
    if (sequence < sending_.packets.begin || sequence >= sending_.packets.end) [[unlikely]] {
      sending_ = holding(sequence);
    }
    return sending_;
  }
  /// The next message whose packets all lie before `expected`, once each.
  const Message* take_delivered(std::int64_t expected) {
    if (expected < undelivered_end_) [[likely]] {
      return nullptr;
    }
    ++delivered_;
    refresh();
    return &list_[delivered_ - 1];
  }
  /// Waits until half can go, so that a long list is not moved for each ACK.
  void forget_before(std::int64_t acknowledged) {
    while (!list_.empty() && list_[list_.size() / 2].packets.end <= acknowledged) {
      const std::size_t count = list_.size() / 2 + 1;
      list_.erase(list_.begin(), list_.begin() + static_cast<std::ptrdiff_t>(count));
      delivered_ -= count;
    }
  }
  /// Takes packets that are not yet sent out of the message that holds `sequence`.
  void shorten(std::int64_t sequence, std::int64_t packets) {
    for (Message& message : list_) {
      message.packets.begin -= message.packets.begin > sequence ? packets : 0;
      message.packets.end -= message.packets.end > sequence ? packets : 0;
    }
    end_ -= packets;
    sending_ = {};
    refresh();
  }
  /// Forgets them all. The next will begin at `sequence`.
  void restart_at(std::int64_t sequence) {
    *this = {};
    end_ = sequence;
  }

private:
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  void refresh() { undelivered_end_ = delivered_ < list_.size() ? list_[delivered_].packets.end : never; }

  std::int64_t end_ = 0;
  /// Of the first message that is not delivered.
  std::int64_t undelivered_end_ = never;
  Message sending_;
  std::vector<Message> list_;
  std::size_t delivered_ = 0;
};

struct Sender {
  std::unique_ptr<CongestionControl> control;
  LinkId port = none;
  std::uint8_t lane = 0;
  /// It has a packet in its port's queue, or a pacing timer running.
  bool busy = false;
  bool pacing = false;
  bool timer_running = false;

  std::int64_t next = 0;
  /// One past the highest ever sent, and past the highest that asked for an ACK.
  std::int64_t extent = 0;
  std::int64_t requested = 0;
  std::int64_t acknowledged = 0;
  /// What selective NAKs have asked for, the oldest last.
  std::vector<SequenceRange> to_repeat;
  Time waiting_since;

  /// Of the latest packet: when its pacing began or will begin, its time at the message's cap, and its size.
  Time paced_from;
  Time last_capped;
  int last_size = 0;
  bool last_began_message = false;
  Time next_message_at;
  int retries = 0;

  [[nodiscard]] bool awaits_ack() const { return requested > acknowledged; }
};

/// What every packet needs comes first, in one cache line.
struct alignas(64) Receiver {
  bool marked = false;
  Time next_notification_at;
  /// One past the highest packet that asked for an ACK and has not had one that covers it; else zero.
  std::int64_t owed = 0;
  /// Under go-back-N, the latest packet thrown away since the last in order.
  std::int64_t last_discarded = none;
  Arrivals arrivals;

  /// Under selective repeat, while there are gaps: what had arrived when the timer was set, and its length.
  /// Under selective ACKs the timer is that of a waiting ACK.
  bool timer_running = false;
  SequenceRange seen;
  Time patience;
  /// The first packet that was missing when it last ran out.
  std::int64_t overdue = none;
};

/// What both ends keep besides, where ACKs are selective.
struct SelectiveAcks {
  EntropySource entropy;
  LossClock clock;
  Scoreboard scoreboard;
  /// When the sender's loss timer runs out.
  Time loss_check = Time::horizon();
  /// The next repeat must go even if the window is full, since nothing else may be left to bring an ACK.
  bool probing = false;

  /// At the receiver: what the next ACK will name, and when it goes at the latest.
  std::vector<Transmission> unreported;
  Time last_arrival;
  Time ack_due;
};

/// Both ends of a reliable connection, in one direction.
struct QueuePair {
  Sender sender;
  /// Null unless ACKs are selective.
  std::unique_ptr<SelectiveAcks> acks;
  alignas(64) Messages messages;
  Receiver receiver;

  [[nodiscard]] bool idle() const { return sender.acknowledged == messages.end(); }
};

} // namespace rackcast::network::packet
