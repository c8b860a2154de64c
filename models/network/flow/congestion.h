#pragma once

#include "models/network/flow/backlogs.h"
#include "models/network/flow/control_response.h"
#include "models/network/flow/max_min.h"
#include "models/network/network.h"

#include <boost/dynamic_bitset.hpp>

namespace rackcast::network {

/// What the queues and pauses of a RoCE fabric do to max-min rates. While plain RDMA writes compete, it
/// follows the queues, and answers with a cap for each transfer that they hold up. Collectives alone do not
/// set it off, since their receivers' credits bound what they have in flight.
class Congestion {
public:
  using FlowId = MaxMin::FlowId;
  using BytesLeft = std::function<double(FlowId)>;

  /// All three outlive it. It sees the links as they are now; make another after a fault. With `exact`,
  /// queues that have settled go on taking steps.
  Congestion(const Topology& topology, ControlResponse& control, MaxMin& rates, bool exact);

  /// For a transfer that crosses the fabric. Returns the cap that it starts with.
  Rate add(FlowId id, const Transfer& transfer);
  /// For any flow.
  void remove(FlowId id);
  /// With the transfer's own.
  [[nodiscard]] Rate cap(FlowId id) const {
    return std::min(Rate::from_bytes_per_s(users_[id].cap), users_[id].transfer.cap);
  }

  /// What one of its queue pairs carries for each byte of the transfer. Queue pairs share a link equally.
  [[nodiscard]] double unit(FlowId id) const;

  /// Whether it is a write that its congestion control holds below its rate alone. For any flow.
  [[nodiscard]] bool throttled(FlowId id) const {
    return id < std::ssize(users_) && users_[id].sending < users_[id].alone;
  }

  /// When to review, now that these flows may have other rates; never, if no queue can form.
  std::optional<Time> next_review(Time now, std::span<const FlowId> changed);

  struct Review {
    /// The flows whose caps have changed.
    std::vector<FlowId> capped;
    /// Unless rates change before.
    std::optional<Time> next;
    /// Whether the queues were unable to follow the route of a write that this review met first.
    bool lost_a_write = false;
  };
  /// Moves the queues on by one step.
  const Review& review(Time now, const BytesLeft& bytes_left);

private:
  /// One route of a transfer, and its bytes for each byte of the transfer.
  struct Strand {
    Backlogs::FlowId flow;
    double weight;
  };
  /// What the last step did to a write: what its strands delivered in all, and the worst of their queues.
  struct Step {
    double delivered = 0;
    double queued = 0;
    double delay_s = 0;
    double deepest_s = 0;
    bool paused = false;
  };
  /// A transfer that crosses the fabric. Rates are in bytes a second.
  struct User {
    Transfer transfer;
    double cap = HUGE_VAL;
    /// Its routes are looked up at its first review. It has no strands if the queues cannot follow them.
    bool traced = false;
    std::vector<Strand> strands;

    /// Of a write: its NIC's rate, its own rate alone, and the rate that its congestion control allows.
    double line_rate = 0;
    double alone = 0;
    double sending = 0;
    /// Those that have yet to arrive, and to leave.
    double bytes_left = 0;
    double unsent = 0;
    /// A write that leaves within a step waits only for the queues that it finds, which steps would blur.
    bool keeps_first_cap = false;
    Step last;
    /// When its last byte will arrive, once that has been sent.
    std::optional<Time> due;

    [[nodiscard]] bool is_write() const { return alone > 0; }
  };

  [[nodiscard]] Time first_step_from(Time time) const;
  template <class Visit>
  void for_each_user(const Visit& visit) {
    for (auto id = present_.find_first(); id < present_.size(); id = present_.find_next(id)) {
      visit(static_cast<FlowId>(id), users_[id]);
    }
  }
  void trace(User& user);
  void untrace(User& user);
  [[nodiscard]] double cap_in_queues(const User& user);
  void offer_write(User& user, double rate);
  void adjust_sender(User& user, double rate);
  [[nodiscard]] double cap_of_write(User& user, Time now);
  void offer_collective(const User& user);
  [[nodiscard]] double cap_of_collective(const User& user);
  [[nodiscard]] double capacity_for_strands(LinkId link);
  void propose(FlowId id, double cap);
  void stop_following();

  const Topology* topology_;
  ControlResponse* control_;
  MaxMin* rates_;
  bool exact_;
  Time step_;
  /// From one step to the next, which is longer than a step where thousands of writes share a link.
  Time period_;
  Backlogs backlogs_;
  std::vector<User> users_;
  /// By flow. Reviews go through them in the order of memory.
  boost::dynamic_bitset<> present_;
  /// Of those present: the writes, and the transfers that were found to have no strands.
  std::int64_t writes_ = 0;
  std::int64_t untraceable_ = 0;
  /// Whether queues are being followed, and the earliest time for their next step.
  bool following_ = false;
  Time next_step_;
  Review review_;
};

} // namespace rackcast::network
