#pragma once

#include "models/network/packet/nics.h"
#include "models/network/recurrences.h"

namespace rackcast::network::packet {

/// The queue pair that a path names, if it crosses the fabric.
std::optional<Ends> ends_of(const topology::Path& path, const Topology& topology);

/// What some traffic does to the ports that it crosses.
struct Tally {
  struct Entry {
    LinkId link = 0;
    PortCounts counts;
    std::int64_t peak = 0;
  };
  std::vector<Entry> ports;
  /// Without its ports.
  Counts totals;
  /// The most queues that are paused at once.
  std::int64_t paused = 0;
};

/// What a pattern's queue pairs ask of one link, each at its cap.
struct Demand {
  LinkId link = 0;
  int queue_pairs = 0;
  /// As a share of the link's rate.
  double load = 0;
};

/// The load of a link that is just full, allowing for rounding.
inline constexpr double full_load = 1 + 1e-6;

/// Where a pattern of traffic goes, and how it fares on an idle fabric.
struct Footprint {
  /// Where packets may leave their routes or be lost, the only demand is for `whole_fabric()`, and nothing
  /// else is known.
  bool local = false;
  /// Sorted by link.
  std::vector<Demand> demands;
  /// The bytes of the whole pattern, with the queues of its rehearsal. Its first ports are those of
  /// `demands`.
  Tally traffic;
  /// Each queue pair, with the rate on the wire that it needs.
  std::vector<std::pair<QueuePairId, Rate>> senders;
  /// The links that leave its NICs.
  std::vector<LinkId> sending_ports;
  int traffic_class = 0;

  /// Whether its caps add up to no more than any of its links, so that it builds no queue.
  bool paced = false;
  /// Known if it never congests a link by itself.
  std::optional<Recurrences::Timing> idle_time;
  /// Whether it is paced, and its time is set by its caps and not by latency.
  bool fluid = false;
  /// The first port at which its rehearsal had a standing queue, and how long after its start.
  std::optional<std::pair<LinkId, Time>> first_queue;
};

/// Works out footprints.
class Surveyor {
public:
  /// `marks_linger` if the congestion control is slow to recover from a mark.
  Surveyor(Nics& nics, const Topology& topology, const Settings& settings, bool marks_linger);

  [[nodiscard]] Footprint survey(std::span<const Recurrences::Messages> messages,
                                 const Recurrences::Rehearse& rehearse) const;
  /// Stands for all links.
  [[nodiscard]] LinkId whole_fabric() const { return topology_.graph().physical_links(); }
  /// Whether a packet from each of so many paced queue pairs can wait at a port with no mark or pause.
  [[nodiscard]] bool absorbs(LinkId link, int queue_pairs) const;

private:
  struct Flow;

  [[nodiscard]] std::vector<Flow> flows_of(std::span<const Recurrences::Messages> messages) const;
  void add_up(std::span<const Flow> flows, Footprint& footprint) const;
  void time_bursts(const Recurrences::Rehearse& rehearse, Footprint& footprint) const;
  /// The deepest that a port's queue may be without stopping a sender, if its switch holds `held` in all.
  [[nodiscard]] std::int64_t room(LinkId link, std::int64_t held) const;

  Nics& nics_;
  const Topology& topology_;
  const Settings& settings_;
  bool marks_linger_;
  bool local_;
  /// By vertex, under PFC.
  std::vector<SharedBuffer> buffers_;
};

} // namespace rackcast::network::packet
