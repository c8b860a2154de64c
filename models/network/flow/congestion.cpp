#include "models/network/flow/congestion.h"

#include "models/topology/link_role.h"
#include "models/topology/strands.h"

#include <algorithm>

namespace rackcast::network {
namespace {

/// A cap is this much above the rate that the queues give, and stays until that rate has moved as much. So
/// the caps of the flows on a full link add up to more than the link, which stays full.
constexpr double cap_margin = 1.03;
/// The slowest that a cap may be, in bytes a second.
constexpr double least_cap = 1e3;
/// A sender whose rate moves by less in a step has settled.
constexpr double settled_change = 1e-3;
/// The same for what a write delivers. A full queue's mix of flows drifts for hundreds of steps.
constexpr double settled_delivery = 1e-4;

constexpr double packets_in_a_step = 256;

/// Where thousands of flows share a link, a step would cost more than its packets. The queues then stand
/// still between steps.
double steps_to_wait(std::int64_t writes, double packets_delivered) {
  constexpr double least_packets_of_a_write = 4;
  return std::max(least_packets_of_a_write * static_cast<double>(writes) /
                      std::max(packets_delivered, packets_in_a_step),
                  1.0);
}

Time step_of(const Topology& topology) {
  const catalog::FabricSpec& fabric = topology.cluster().fabric;
  return fabric.mtu / fabric.link_rate.front() * packets_in_a_step;
}

} // namespace

Congestion::Congestion(const Topology& topology, ControlResponse& control, MaxMin& rates, bool exact)
    : topology_(&topology), control_(&control), rates_(&rates), exact_(exact), step_(step_of(topology)),
      period_(step_), backlogs_(topology.graph(), step_, [&control](topology::VertexId at, double held) {
        return control.pause_threshold(at, held);
      }) {}

Rate Congestion::add(FlowId id, const Transfer& transfer) {
  if (id >= std::ssize(users_)) {
    users_.resize(id + 1);
    present_.resize(id + 1);
  }
  User& user = users_[id] = {.transfer = transfer};
  present_.set(id);
  if (transfer.path->connection && std::isinf(transfer.credit)) {
    ++writes_;
    user.line_rate = user.alone = HUGE_VAL;
    for (const auto& [link, weight] : transfer.path->links) {
      const double rate = topology_->capacity(link).bytes_per_s() / weight;
      user.alone = std::min({user.alone, rate, transfer.cap.bytes_per_s()});
      user.line_rate = role_of(*topology_, link) == topology::LinkRole::nic_port ? rate : user.line_rate;
    }
    user.sending = user.alone;
    user.transfer.unqueued = Time::from_seconds(transfer.bytes / user.alone);
  }
  user.cap = cap_in_queues(user);
  user.keeps_first_cap = user.cap < HUGE_VAL && transfer.bytes <= user.alone * step_.seconds();
  return cap(id);
}

void Congestion::remove(FlowId id) {
  if (id >= std::ssize(users_) || !present_.test(id)) {
    return;
  }
  User& user = users_[id];
  untrace(user);
  writes_ -= user.is_write() ? 1 : 0;
  present_.reset(id);
  user.sending = user.alone = 0;
}

void Congestion::trace(User& user) {
  // The routes of a torus or dragonfly take their links in no one order, and each traffic class has queues of
  // its own.
  const catalog::FabricSpec& fabric = topology_->cluster().fabric;
  const std::vector<topology::Strand> strands = fabric.direct() || fabric.packet.traffic_classes > 1
                                                    ? std::vector<topology::Strand>{}
                                                    : strands_of(*user.transfer.path, *topology_);
  for (const topology::Strand& strand : strands) {
    const std::optional<Backlogs::FlowId> flow = backlogs_.add(strand.links);
    if (!flow) {
      untrace(user);
      break;
    }
    user.strands.push_back({*flow, strand.weight});
  }
  user.traced = true;
  untraceable_ += user.strands.empty() ? 1 : 0;
}

void Congestion::untrace(User& user) {
  untraceable_ -= user.traced && user.strands.empty() ? 1 : 0;
  for (const Strand& strand : user.strands) {
    backlogs_.remove(strand.flow);
  }
  user.strands.clear();
  user.traced = false;
}

double Congestion::unit(FlowId id) const {
  const std::vector<Strand>& strands = users_[id].strands;
  return strands.empty() ? 1 : std::ranges::max(strands, {}, &Strand::weight).weight;
}

/// Each of its crossings waits in the queues of one of its connections.
double Congestion::cap_in_queues(const User& user) {
  if (backlogs_.empty()) {
    return HUGE_VAL;
  }
  const Transfer& transfer = user.transfer;
  double sent = 0;
  double waits = 0;
  for (const auto& [link, weight] : transfer.path->links) {
    sent += role_of(*topology_, link) == topology::LinkRole::nic_port ? weight : 0;
    waits += weight * backlogs_.delay_s(link);
  }
  return waits == 0 || sent == 0
             ? HUGE_VAL
             : transfer.bytes / (transfer.unqueued.seconds() + transfer.crossings * waits / sent);
}

std::optional<Time> Congestion::next_review(Time now, std::span<const FlowId> changed) {
  const auto is_slowed_write = [this](FlowId id) {
    return id < std::ssize(users_) && rates_->rate(id) * cap_margin < users_[id].alone;
  };
  if (following_) {
    return first_step_from(now);
  }
  // A control that acts within a step keeps senders at their fair rates, and its queues short.
  following_ = writes_ > 0 && std::ranges::any_of(changed, is_slowed_write) &&
               (control_->absent() ||
                std::max(control_->fall_s(), control_->standing_delay_s(1)) > step_.seconds() / 2);
  return following_ ? std::optional{std::max(now, next_step_)} : std::nullopt;
}

/// Queues that have slept take up the steps that they would have taken.
Time Congestion::first_step_from(Time time) const {
  const std::int64_t period = period_.picoseconds();
  const std::int64_t skipped = (std::max(time - next_step_, Time{}).picoseconds() + period - 1) / period;
  return next_step_ + Time::from_picoseconds(skipped * period);
}

const Congestion::Review& Congestion::review(Time now, const BytesLeft& bytes_left) {
  review_.capped.clear();
  review_.next.reset();
  review_.lost_a_write = false;
  if (writes_ == 0) {
    stop_following();
    return review_;
  }
  bool changing = false;
  for_each_user([&](FlowId id, User& user) {
    if (!user.traced) {
      trace(user);
      review_.lost_a_write = review_.lost_a_write || (user.is_write() && user.strands.empty());
      if (unit(id) != 1) {
        review_.capped.push_back(id);
      }
    }
    if (user.is_write()) {
      user.bytes_left = bytes_left(id);
      const double before = user.sending;
      offer_write(user, rates_->rate(id));
      changing = changing || std::abs(user.sending - before) > settled_change * before;
    } else {
      offer_collective(user);
    }
  });
  changing |= untraceable_ == 0 ? backlogs_.step()
                                : backlogs_.step([this](LinkId link) { return capacity_for_strands(link); });

  // Settled queues stay as they are until a sender has only a step's bytes left.
  double lasts_s = 1;
  double delivered = 0;
  bool holding = !backlogs_.empty();
  for_each_user([&](FlowId id, User& user) {
    if (user.is_write() && !user.strands.empty()) {
      const double before = user.last.delivered;
      if (const double cap = cap_of_write(user, now); !user.keeps_first_cap) {
        propose(id, cap);
      }
      changing = changing || std::abs(user.last.delivered - before) > settled_delivery * before;
      holding = holding || user.sending < user.alone;
      delivered += user.last.delivered;
      lasts_s = std::min(lasts_s, (user.unsent - user.sending * step_.seconds()) / rates_->rate(id));
    } else {
      propose(id, cap_of_collective(user));
    }
  });
  period_ = step_ * steps_to_wait(writes_, delivered / topology_->cluster().fabric.mtu.real());
  next_step_ = now + period_;
  changing = changing || !review_.capped.empty();
  following_ = changing || holding;
  if (following_) {
    review_.next = changing || exact_
                       ? next_step_
                       : first_step_from(now + Time::from_seconds(std::max(lasts_s, 0.0)) - period_);
  }
  return review_;
}

void Congestion::stop_following() {
  following_ = false;
  for_each_user([this](FlowId id, User& user) {
    untrace(user);
    propose(id, HUGE_VAL);
  });
  backlogs_.step();
}

void Congestion::offer_write(User& user, double rate) {
  user.unsent = std::max(user.bytes_left - user.last.queued, 0.0);
  if ((user.last.delay_s > 0 || user.sending < user.alone) && !control_->absent()) {
    adjust_sender(user, rate);
  }
  for (const auto& [id, weight] : user.strands) {
    Backlogs::Flow& flow = backlogs_.flow(id);
    const double left = weight * user.bytes_left;
    flow.kept = flow.queued > left ? left / flow.queued : 1;
    flow.offer = std::clamp(left - flow.queued, 0.0, weight * user.sending * step_.seconds());
  }
}

/// A sender heads for its fair rate, and for the queue that its control keeps at that rate. Pauses keep a
/// queue from growing, and a paused sender then falls only as often as switches mark its packets, which rises
/// with the depth of that queue. The slope was set against packets, on seeds 1 to 160 of
/// tools/bench/congestion.py.
void Congestion::adjust_sender(User& user, double rate) {
  // The share of its rate cuts that a paused sender makes, for each standing queue's worth of excess depth.
  constexpr double marking_slope = 0.2;
  constexpr double lowest_share = 0.5;
  const double step_s = step_.seconds();
  const double risen = std::min(user.sending + user.line_rate * step_s / control_->rise_s(), user.alone);
  if (user.last.delay_s == 0 && rate > user.sending * (1 + settled_change)) {
    user.sending = risen;
    return;
  }
  const double fall_s = std::max(control_->fall_s(), step_s);
  const double standing_s = control_->standing_delay_s(user.alone / rate);
  const double excess_s = user.last.deepest_s - standing_s;
  const double wanted = rate * std::max(1 - excess_s / fall_s, lowest_share);
  if (user.last.paused && excess_s <= 0) {
    user.sending = risen;
  } else if (wanted > user.sending) {
    user.sending = std::min(wanted, risen);
  } else {
    const double marked = user.last.paused ? std::min(marking_slope * excess_s / standing_s, 1.0) : 1;
    user.sending = std::lerp(user.sending, wanted, marked * step_s / fall_s);
  }
}

double Congestion::cap_of_write(User& user, Time now) {
  Step& last = user.last = {};
  for (const auto& [id, weight] : user.strands) {
    const Backlogs::Flow& flow = backlogs_.flow(id);
    last = {last.delivered + flow.delivered, std::max(last.queued, flow.queued / weight),
            std::max(last.delay_s, flow.delay_s), std::max(last.deepest_s, flow.deepest_s),
            last.paused || flow.paused};
  }
  const double rate = last.delivered / step_.seconds();
  if (user.unsent > user.sending * step_.seconds()) {
    user.due.reset();
    return last.paused || last.delay_s > 0 || user.sending < user.alone ? rate : HUGE_VAL;
  }
  // Queues serve in order, so the last byte arrives once it has passed those ahead of it.
  user.due = std::min(user.due.value_or(Time::horizon()), now + step_ + Time::from_seconds(last.delay_s));
  return *user.due > now + step_ ? std::max(rate, user.bytes_left / (*user.due - now).seconds()) : HUGE_VAL;
}

void Congestion::offer_collective(const User& user) {
  const double bytes = std::min(user.transfer.cap.bytes_per_s(), cap_in_queues(user)) * step_.seconds();
  for (const auto& [id, weight] : user.strands) {
    Backlogs::Flow& flow = backlogs_.flow(id);
    flow.offer = std::clamp(user.transfer.credit - flow.queued + flow.delivered, 0.0, weight * bytes);
  }
}

double Congestion::cap_of_collective(const User& user) {
  if (backlogs_.empty()) {
    return HUGE_VAL;
  }
  double cap = cap_in_queues(user);
  for (const auto& [id, weight] : user.strands) {
    const Backlogs::Flow& flow = backlogs_.flow(id);
    cap = std::min(cap, std::max(flow.sent, flow.delivered) / weight / step_.seconds());
  }
  return cap;
}

double Congestion::capacity_for_strands(LinkId link) {
  constexpr double least_share = 0.01;
  const double whole = topology_->capacity(link).bytes_per_s();
  double left = whole;
  rates_->for_each_on(link, [&](FlowId id, double load) { left -= users_[id].strands.empty() ? load : 0; });
  return std::max(left, least_share * whole);
}

void Congestion::propose(FlowId id, double cap) {
  cap = std::max(cap, least_cap);
  double& held = users_[id].cap;
  if (cap > held || cap * cap_margin * cap_margin < held) {
    held = cap * cap_margin;
    review_.capped.push_back(id);
  }
}

} // namespace rackcast::network
