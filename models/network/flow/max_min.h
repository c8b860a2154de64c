#pragma once

#include "models/topology/path.h"
#include "sim/paged_table.h"
#include "sim/pool.h"

#include <array>
#include <span>

namespace rackcast::network {

/// Max-min fair rates for flows over weighted links, kept up to date as flows come and go.
///
/// A flow runs at its ceiling, the rate that it would have alone, unless a full link holds it lower. solve()
/// lifts the flows whose link has lost load back to their ceilings, and then fills the overloaded links in
/// the order of their fair shares, as progressive filling does. A flow that ends up slower than before frees
/// those that its other links held, which are all faster and so still to come. Every other flow keeps its
/// rate, and is never looked at. Nor is a link that could carry its few flows at their ceilings.
class MaxMin {
public:
  /// The caller's own small numbers.
  using FlowId = std::int32_t;

  /// A flow in a link's list.
  struct Member {
    FlowId flow;
    /// Its place among the flow's edges.
    std::int32_t edge;
    double weight;
  };
  /// A link that has been contested or has had many flows, until it has none. Its rates are multiplied by the
  /// flows' units, and its weights divided.
  struct BusyLink {
    double capacity = 0;
    /// The sums, over its flows, of weight times ceiling, of weight, and of weight times rate.
    double demand = 0;
    double weight = 0;
    double load = 0;
    /// The rate of the flows that it holds back, if there are any.
    double level = 0;
    /// Its last entry in the heap of shares. Earlier ones are out of date.
    std::uint64_t offer = 0;
    LinkId id = 0;
    std::int32_t flows_held = 0;
    bool to_check = false;
    bool to_free = false;
    std::vector<Member> members;

    /// Whether it could not carry all its flows at their ceilings.
    [[nodiscard]] bool contested() const { return demand > capacity * rate_slack; }
    [[nodiscard]] bool overloaded() const { return load > capacity * rate_slack; }
  };

  /// The capacities of the links in use are above zero, and never change. `from_scratch` lifts every flow of
  /// a connected component that has changed.
  MaxMin(std::span<const Rate> capacities, bool from_scratch)
      : capacities_(capacities), from_scratch_(from_scratch) {}

  /// The flow stands still, and disturbs no other, until limit() is called. `cap` is its likely cap then.
  void add(FlowId id, std::span<const topology::LinkShare> links, Rate cap);
  /// Flows that one link holds back get rates in inverse proportion to their `unit`, which is 1 at first.
  void limit(FlowId id, Rate cap, double unit);
  void remove(FlowId id);
  /// Returns the flows whose rates may have changed, valid until the next solve().
  std::span<const FlowId> solve();

  /// In bytes per second.
  [[nodiscard]] double rate(FlowId id) const { return rates_[id] / flows_[id].unit; }
  /// The same, if it had its links to itself and no cap.
  [[nodiscard]] double alone(FlowId id) const { return bookings_[id].alone; }
  [[nodiscard]] Rate cap(FlowId id) const { return bookings_[id].cap; }
  [[nodiscard]] double unit(FlowId id) const { return flows_[id].unit; }

  /// Calls `visit(flow, load)` for each flow on the link.
  template <class Visit>
  void for_each_on(LinkId link, const Visit& visit) {
    vacate_seats();
    const Link& entry = links_[link];
    if (entry.is_busy()) {
      for (const Member& member : busy_[entry.busy()].members) {
        visit(member.flow, member.weight * rates_[member.flow]);
      }
      return;
    }
    for (const Seat& seat : entry.seats) {
      if (seat.flow >= 0) {
        visit(seat.flow, bookings_[seat.flow].links[seat.booking].weight * rate(seat.flow));
      }
    }
  }
  /// Calls `visit(link, load, held)` for each busy link of the flow. `load` is what each byte a second of
  /// the flow puts on the link, and `held` is whether that link holds the flow back.
  template <class Visit>
  void for_each_busy(FlowId id, const Visit& visit) const {
    const Flow& flow = flows_[id];
    for (const Edge& edge : flow.edges) {
      visit(busy_[edge.link], edge.weight * flow.unit, edge.link == flow.held_by);
    }
  }

private:
  /// Rates this close count as equal, so that rounding sets off no chain of changes.
  static constexpr double rate_slack = 1 + 1e-10;
  /// A place in busy_.
  using BusyId = std::int32_t;
  static constexpr BusyId no_link = -1;

  /// A flow on a link that is not busy.
  struct Seat {
    static constexpr FlowId vacant = -1;
    static constexpr FlowId busy = -2;
    FlowId flow = vacant;
    /// Its place among the flow's bookings.
    std::int32_t booking = 0;
  };
  /// All that is kept for most links of a large cluster.
  struct alignas(32) Link {
    /// The sum, over its flows, of weight times booked rate.
    double booked = 0;
    std::array<Seat, 3> seats;

    /// The first seat then names the BusyLink.
    [[nodiscard]] bool is_busy() const { return seats[0].flow == Seat::busy; }
    [[nodiscard]] BusyId busy() const { return seats[0].booking; }
  };
  /// Any link in a flow's list.
  struct Booking {
    Link* entry;
    double weight;
    LinkId link;
    /// If that seat names another flow, the link is or was busy.
    std::int32_t seat;
  };
  struct Bookings {
    /// In bytes a second, and no less than the flow's ceiling.
    double rate = 0;
    double alone = 0;
    Rate cap;
    std::vector<Booking> links;
  };
  /// A busy link in a flow's list.
  struct Edge {
    BusyId link;
    /// Its place among the link's members.
    std::int32_t member;
    double weight;
  };
  /// Its rates are multiplied by its unit.
  struct alignas(64) Flow {
    double ceiling = 0;
    /// Its rate before this round, once it is in touched_.
    double old_rate = 0;
    double unit = 1;
    BusyId held_by = no_link;
    bool touched = false;
    bool present = false;
    std::vector<Edge> edges;
  };
  /// No more than the fair share of an overloaded link.
  struct Share {
    double rate;
    /// Breaks ties.
    std::uint64_t order;
    BusyId link;
    bool operator<(const Share& other) const {
      return rate != other.rate ? rate > other.rate : order > other.order;
    }
  };

  [[nodiscard]] bool is_overbooked(const Booking& booking) const;
  void make_busy(LinkId id, Link& entry);
  void book_more(FlowId id, double rate);
  void vacate_seats();
  void vacate_seats_of(FlowId id);
  void join(FlowId id, BusyId busy, double weight);
  void set_unit(FlowId id, double unit);
  void touch(FlowId id);
  void set_rate(FlowId id, double rate, BusyId held_by);
  void check_later(BusyId busy);
  void free_later(BusyId busy);
  [[nodiscard]] bool counts(const Share& share) const {
    return busy_[share.link].offer == share.order && busy_[share.link].overloaded();
  }
  void offer_share(BusyId busy, double rate);
  void set_chosen(double level, BusyId held_by);
  void free_flows();
  double fair_share(BusyLink& link, double least, double enough);
  void fill(BusyId busy, double share);

  std::span<const Rate> capacities_;
  bool from_scratch_;
  PagedTable<Link> links_;
  Pool<BusyLink> busy_;
  std::vector<Flow> flows_;
  /// Times their units. They are apart from the flows, since most searches read nothing else.
  std::vector<double> rates_;
  std::vector<Bookings> bookings_;
  /// Those that have ended and still have their seats.
  std::vector<FlowId> leaving_;
  std::vector<FlowId> touched_;
  std::vector<FlowId> solved_;
  /// Those whose rates are about to be set.
  std::vector<FlowId> chosen_;
  std::vector<BusyId> to_check_;
  std::vector<BusyId> to_free_;
  /// A heap.
  std::vector<Share> shares_;
  std::uint64_t shares_made_ = 0;
};

} // namespace rackcast::network
