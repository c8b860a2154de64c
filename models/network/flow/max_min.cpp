#include "models/network/flow/max_min.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace rackcast::network {

void MaxMin::limit(FlowId id, Rate cap, double unit) {
  Flow& flow = flows_[id];
  if (unit != flow.unit) {
    set_unit(id, unit);
  }
  Bookings& bookings = bookings_[id];
  bookings.cap = cap;
  const double most = std::min(cap.bytes_per_s(), bookings.alone);
  if (most > bookings.rate) {
    book_more(id, most);
  }
  const double ceiling = most * unit;
  if (ceiling == flow.ceiling) {
    return;
  }
  for (const Edge& edge : flow.edges) {
    busy_[edge.link].demand += edge.weight * (ceiling - flow.ceiling);
    if (from_scratch_) {
      free_later(edge.link);
    }
  }
  flow.ceiling = ceiling;
  if (flow.held_by == no_link || ceiling < rates_[id] || from_scratch_) {
    touch(id);
    set_rate(id, ceiling, no_link);
  }
}

/// Leaves the flow as if it had just been added.
void MaxMin::set_unit(FlowId id, double unit) {
  Flow& flow = flows_[id];
  touch(id);
  set_rate(id, 0, no_link);
  for (Edge& edge : flow.edges) {
    BusyLink& link = busy_[edge.link];
    const double weight = edge.weight * flow.unit / unit;
    link.demand -= edge.weight * flow.ceiling;
    link.weight += weight - edge.weight;
    link.members[edge.member].weight = edge.weight = weight;
  }
  flow.old_rate = flow.ceiling = 0;
  flow.unit = unit;
}

std::span<const MaxMin::FlowId> MaxMin::solve() {
  while (true) {
    free_flows();
    for (const BusyId id : to_check_) {
      BusyLink& link = busy_[id];
      link.to_check = false;
      if (link.overloaded()) {
        // An even split costs no search, and most such links are relieved before their turn.
        offer_share(id, link.capacity / link.weight);
      }
    }
    to_check_.clear();
    if (shares_.empty()) {
      break;
    }
    const Share lowest = shares_.front();
    std::ranges::pop_heap(shares_, std::less{});
    shares_.pop_back();
    if (counts(lowest)) {
      const double next = shares_.empty() ? HUGE_VAL : shares_.front().rate * rate_slack;
      const double share = fair_share(busy_[lowest.link], lowest.rate, next);
      if (share <= next) {
        fill(lowest.link, share);
      } else {
        offer_share(lowest.link, share);
      }
    }
  }
  // A long list is cheaper to follow in the order of memory.
  constexpr std::size_t most_flows_for_one_touched = 8;
  if (touched_.size() * most_flows_for_one_touched > flows_.size()) {
    touched_.clear();
    for (FlowId id = 0; id < std::ssize(flows_); ++id) {
      if (flows_[id].touched) {
        touched_.push_back(id);
      }
    }
  }
  solved_.clear();
  for (const FlowId id : touched_) {
    flows_[id].touched = false;
    if (flows_[id].present) {
      solved_.push_back(id);
    }
  }
  touched_.clear();
  return solved_;
}

void MaxMin::offer_share(BusyId busy, double rate) {
  busy_[busy].offer = ++shares_made_;
  shares_.push_back({rate, shares_made_, busy});
  std::ranges::push_heap(shares_, std::less{});
}

void MaxMin::touch(FlowId id) {
  Flow& flow = flows_[id];
  if (!flow.touched) {
    flow.touched = true;
    flow.old_rate = rates_[id];
    touched_.push_back(id);
  }
}

void MaxMin::set_rate(FlowId id, double rate, BusyId held_by) {
  Flow& flow = flows_[id];
  if (flow.held_by != no_link) {
    --busy_[flow.held_by].flows_held;
  }
  if (held_by != no_link) {
    ++busy_[held_by].flows_held;
  }
  const double rise = rate - rates_[id];
  const bool slowed = !from_scratch_ && rate * rate_slack < flow.old_rate;
  rates_[id] = rate;
  flow.held_by = held_by;
  for (const Edge& edge : flow.edges) {
    BusyLink& link = busy_[edge.link];
    link.load += edge.weight * rise;
    if (rise > 0 && link.overloaded()) {
      check_later(edge.link);
    }
    if (slowed && link.flows_held > 0 && edge.link != held_by) {
      free_later(edge.link);
    }
  }
}

void MaxMin::check_later(BusyId busy) {
  if (!busy_[busy].to_check) {
    busy_[busy].to_check = true;
    to_check_.push_back(busy);
  }
}

void MaxMin::free_later(BusyId busy) {
  if (!busy_[busy].to_free) {
    busy_[busy].to_free = true;
    to_free_.push_back(busy);
  }
}

/// Gives each chosen flow the lower of `level` and its ceiling. A flow and then its edges are a cache miss
/// each, so both are asked for some turns ahead.
void MaxMin::set_chosen(double level, BusyId held_by) {
  constexpr std::ptrdiff_t ahead = 16;
  const std::ptrdiff_t count = std::ssize(chosen_);
  const auto prepare = [this](std::ptrdiff_t turn) {
    // It has at least the one by which it was chosen.
    const std::vector<Edge>& edges = flows_[chosen_[turn]].edges;
    __builtin_prefetch(&edges.front());
    __builtin_prefetch(&edges.back());
    touch(chosen_[turn]);
  };
  for (std::ptrdiff_t turn = 0; turn < std::min(count, ahead); ++turn) {
    prepare(turn);
  }
  for (std::ptrdiff_t turn = 0; turn < count; ++turn) {
    if (turn + 2 * ahead < count) {
      __builtin_prefetch(&flows_[chosen_[turn + 2 * ahead]]);
    }
    if (turn + ahead < count) {
      prepare(turn + ahead);
    }
    const FlowId id = chosen_[turn];
    set_rate(id, std::min(level, flows_[id].ceiling), held_by);
  }
}

void MaxMin::free_flows() {
  // From scratch, the list grows until it holds the whole component.
  for (std::size_t next = 0; next < to_free_.size(); ++next) { // NOLINT(modernize-loop-convert)
    const BusyId busy = to_free_[next];
    chosen_.clear();
    for (const Member& member : busy_[busy].members) {
      if (const Flow& flow = flows_[member.flow]; (flow.held_by == busy || from_scratch_) && !flow.touched) {
        chosen_.push_back(member.flow);
      }
    }
    set_chosen(HUGE_VAL, no_link);
    if (from_scratch_) {
      for (const FlowId id : chosen_) {
        std::ranges::for_each(flows_[id].edges, [this](const Edge& other) { free_later(other.link); });
      }
    }
  }
  for (const BusyId busy : to_free_) {
    busy_[busy].to_free = false;
  }
  to_free_.clear();
}

/// The rate to which the link's faster flows must fall for it to be just full, which is at least `least`. If
/// that is over `enough`, the result may be anywhere between the two.
double MaxMin::fair_share(BusyLink& link, double least, double enough) {
  for (double share = least / rate_slack;;) {
    double slower_load = 0;
    double load = 0;
    double faster_weight = 0;
    double slowest_of_faster = HUGE_VAL;
    for (const Member& member : link.members) {
      const double rate = rates_[member.flow];
      // Multiplies, since a branch here would be mispredicted.
      const auto slower = static_cast<double>(rate <= share);
      load += member.weight * rate;
      slower_load += slower * member.weight * rate;
      faster_weight += (1 - slower) * member.weight;
      slowest_of_faster = std::min(slowest_of_faster, rate + slower * std::numeric_limits<double>::max());
    }
    link.load = load; // Drops the rounding that the running sum has gathered.
    if (faster_weight == 0) {
      return share;
    }
    share = std::max(share, (link.capacity - slower_load) / faster_weight);
    if (share <= slowest_of_faster || share > enough) {
      return share;
    }
  }
}

void MaxMin::fill(BusyId busy, double share) {
  busy_[busy].level = share;
  chosen_.clear();
  for (const Member& member : busy_[busy].members) {
    if (rates_[member.flow] > share) {
      __builtin_prefetch(&flows_[member.flow]);
      chosen_.push_back(member.flow);
    }
  }
  set_chosen(share, busy);
  // Filling an incast's link relieves thousands of others, which would be slow to pop one by one.
  if (chosen_.size() >= shares_.size()) {
    std::erase_if(shares_, [this](const Share& other) { return !counts(other); });
    std::ranges::make_heap(shares_, std::less{});
  }
}

} // namespace rackcast::network
