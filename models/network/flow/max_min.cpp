#include "models/network/flow/max_min.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

namespace rackcast::network {

void MaxMin::add(FlowId id, std::span<const topology::LinkShare> links, Rate cap) {
  if (id >= std::ssize(flows_)) {
    flows_.resize(id + 1);
    rates_.resize(id + 1);
    bookings_.resize(id + 1);
  }
  Flow& flow = flows_[id];
  flow.present = true;
  flow.old_rate = flow.ceiling = 0;
  flow.unit = 1;
  Bookings& bookings = bookings_[id];
  bookings.links.resize(links.size());
  // On a large cluster each link is a cache miss; asking for them all at once overlaps the waits.
  double alone = HUGE_VAL;
  for (std::size_t i = 0; i < links.size(); ++i) {
    const auto [link, weight] = links[i];
    bookings.links[i] = {&links_[link], weight, link, 0};
    __builtin_prefetch(bookings.links[i].entry);
    alone = std::min(alone, capacities_[link].bytes_per_s() / weight);
  }
  const double rate = std::min(alone, cap.bytes_per_s());
  bookings.alone = alone;
  bookings.rate = rate;
  for (std::int32_t index = 0; Booking & booking : bookings.links) {
    Link& entry = *booking.entry;
    // The first vacant one, without a branch.
    const unsigned taken = static_cast<unsigned>(entry.seats[0].flow >= 0) |
                           static_cast<unsigned>(entry.seats[1].flow >= 0) << 1U |
                           static_cast<unsigned>(entry.seats[2].flow >= 0) << 2U;
    booking.seat = std::countr_one(taken);
    entry.booked += booking.weight * rate;
    if (!entry.is_busy() && (booking.seat == std::ssize(entry.seats) || is_overbooked(booking))) {
      make_busy(booking.link, entry);
    }
    if (entry.is_busy()) {
      join(id, entry.busy(), booking.weight);
    } else {
      entry.seats[booking.seat] = {id, index};
    }
    ++index;
  }
}

bool MaxMin::is_overbooked(const Booking& booking) const {
  return booking.entry->booked > capacities_[booking.link].bytes_per_s() * rate_slack;
}

void MaxMin::make_busy(LinkId id, Link& entry) {
  const BusyId busy = busy_.acquire();
  BusyLink& link = busy_[busy];
  link.id = id;
  link.capacity = capacities_[id].bytes_per_s();
  for (const Seat& seat : entry.seats) {
    if (seat.flow >= 0) {
      const Flow& flow = flows_[seat.flow];
      const double weight = bookings_[seat.flow].links[seat.booking].weight / flow.unit;
      link.demand += weight * flow.ceiling;
      link.load += weight * rates_[seat.flow];
      join(seat.flow, busy, weight);
    }
  }
  entry.seats[0] = {Seat::busy, busy};
}

void MaxMin::book_more(FlowId id, double rate) {
  Bookings& bookings = bookings_[id];
  const double more = rate - std::exchange(bookings.rate, rate);
  for (const Booking& booking : bookings.links) {
    booking.entry->booked += booking.weight * more;
    if (!booking.entry->is_busy() && is_overbooked(booking)) {
      make_busy(booking.link, *booking.entry);
    }
  }
}

/// Adds nothing to the link's demand or load.
void MaxMin::join(FlowId id, BusyId busy, double weight) {
  BusyLink& link = busy_[busy];
  std::vector<Edge>& edges = flows_[id].edges;
  link.weight += weight;
  link.members.push_back({id, static_cast<std::int32_t>(edges.size()), weight});
  edges.push_back({busy, static_cast<std::int32_t>(link.members.size() - 1), weight});
}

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

void MaxMin::remove(FlowId id) {
  Flow& flow = flows_[id];
  if (flow.held_by != no_link) {
    --busy_[flow.held_by].flows_held;
  }
  Bookings& bookings = bookings_[id];
  for (const Booking& booking : bookings.links) {
    __builtin_prefetch(booking.entry);
  }
  for (const Booking& booking : bookings.links) {
    if (Link& entry = *booking.entry; !entry.is_busy()) {
      entry.booked -= booking.weight * bookings.rate;
      entry.seats[booking.seat].flow = Seat::vacant;
    }
  }
  // Ids are reused, so every one would in time keep room for the longest ring.
  constexpr std::size_t most_bookings_kept = 256;
  if (bookings.links.size() > most_bookings_kept) {
    bookings.links = std::vector<Booking>{};
  }
  for (const Edge& edge : flow.edges) {
    BusyLink& link = busy_[edge.link];
    if (const Member last = link.members.back(); last.flow != id) {
      link.members[edge.member] = last;
      flows_[last.flow].edges[last.edge].member = edge.member;
    }
    link.members.pop_back();
    if (link.members.empty()) {
      link.weight = link.load = link.demand = 0;
      links_[link.id] = {};
      busy_.release(edge.link);
      continue;
    }
    link.load -= edge.weight * rates_[id];
    link.demand -= edge.weight * flow.ceiling;
    link.weight -= edge.weight;
    if (link.flows_held > 0 || from_scratch_) {
      free_later(edge.link);
    }
  }
  flow.edges.clear();
  rates_[id] = 0;
  flow.held_by = no_link;
  flow.present = false;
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
    const BusyId lowest = shares_.front().link;
    std::ranges::pop_heap(shares_, std::less{});
    shares_.pop_back();
    if (busy_[lowest].overloaded()) {
      const double next = shares_.empty() ? HUGE_VAL : shares_.front().rate * rate_slack;
      const double share = fair_share(busy_[lowest], next);
      if (share <= next) {
        fill(lowest, share);
      } else {
        offer_share(lowest, share);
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
  shares_.push_back({rate, shares_made_++, busy});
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

/// Each flow's edges are a cache miss; asking for them all at once overlaps the waits.
void MaxMin::touch_chosen() {
  for (const FlowId id : chosen_) {
    touch(id);
    if (const std::vector<Edge>& edges = flows_[id].edges; !edges.empty()) {
      __builtin_prefetch(&edges.front());
      __builtin_prefetch(&edges.back());
    }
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
    touch_chosen();
    for (const FlowId id : chosen_) {
      set_rate(id, flows_[id].ceiling, no_link);
      if (from_scratch_) {
        std::ranges::for_each(flows_[id].edges, [this](const Edge& other) { free_later(other.link); });
      }
    }
  }
  for (const BusyId busy : to_free_) {
    busy_[busy].to_free = false;
  }
  to_free_.clear();
}

/// The rate to which the link's faster flows must fall for it to be just full. If that is over `enough`, the
/// result may be anywhere between the two.
double MaxMin::fair_share(BusyLink& link, double enough) {
  for (double share = link.capacity / link.weight / rate_slack;;) {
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
      chosen_.push_back(member.flow);
    }
  }
  touch_chosen();
  for (const FlowId id : chosen_) {
    set_rate(id, share, busy);
  }
  // Filling an incast's link relieves thousands of others, which would be slow to pop one by one.
  if (chosen_.size() >= shares_.size()) {
    std::erase_if(shares_, [this](const Share& other) { return !busy_[other.link].overloaded(); });
    std::ranges::make_heap(shares_, std::less{});
  }
}

} // namespace rackcast::network
