// Which flows are on which links. max_min.cpp works out their rates.
#include "models/network/flow/max_min.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace rackcast::network {

void MaxMin::add(FlowId id, std::span<const topology::LinkShare> links, Rate cap) {
  if (id >= std::ssize(flows_)) {
    flows_.resize(id + 1);
    rates_.resize(id + 1);
    bookings_.resize(id + 1);
  }
  vacate_seats();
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
  for (std::int32_t index = 0; index < std::ssize(links); ++index) {
    Booking& booking = bookings.links[index];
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
      booking.seat = 0;
      join(id, entry.busy(), booking.weight);
    } else {
      entry.seats[booking.seat] = {id, index};
    }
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
  vacate_seats();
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

void MaxMin::remove(FlowId id) {
  Flow& flow = flows_[id];
  if (flow.held_by != no_link) {
    --busy_[flow.held_by].flows_held;
  }
  leaving_.push_back(id);
  for (const Booking& booking : bookings_[id].links) {
    __builtin_prefetch(&booking);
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

/// Flows often end together, and the cache misses of one's links then overlap the work on another's.
void MaxMin::vacate_seats() {
  for (std::size_t turn = 0; turn <= leaving_.size(); ++turn) {
    if (turn < leaving_.size()) {
      for (const Booking& booking : bookings_[leaving_[turn]].links) {
        __builtin_prefetch(booking.entry);
      }
    }
    if (turn > 0) {
      vacate_seats_of(leaving_[turn - 1]);
    }
  }
  leaving_.clear();
}

void MaxMin::vacate_seats_of(FlowId id) {
  Bookings& bookings = bookings_[id];
  for (const Booking& booking : bookings.links) {
    if (Seat& seat = booking.entry->seats[booking.seat]; seat.flow == id) {
      booking.entry->booked -= booking.weight * bookings.rate;
      seat.flow = Seat::vacant;
    }
  }
  // Ids are reused, so every one would in time keep room for the longest ring.
  constexpr std::size_t most_bookings_kept = 256;
  if (bookings.links.size() > most_bookings_kept) {
    bookings.links = std::vector<Booking>{};
  }
}

} // namespace rackcast::network
