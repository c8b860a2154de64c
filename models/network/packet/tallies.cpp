#include "models/network/packet/tallies.h"

namespace rackcast::network::packet {

Tally Tallies::read(const Footprint& footprint) const {
  Statistics& statistics = fabric_.statistics;
  Tally tally{.paused = statistics.episode_peak(statistics.all_ports())};
  const auto read_port = [&](LinkId link) {
    PortCounts counts = fabric_.counts_of(link, wheel_.now());
    counts.add(statistics.inferred.ports[link], 1);
    tally.ports.push_back({link, counts, statistics.episode_peak(link)});
  };
  if (footprint.local) {
    std::ranges::for_each(footprint.demands, read_port, &Demand::link);
    return tally;
  }
  for (LinkId link = 0; link < statistics.all_ports(); ++link) {
    read_port(link);
  }
  tally.totals.add_totals(statistics.counts, 1);
  tally.totals.add_totals(statistics.inferred, 1);
  return tally;
}

Tally Tallies::since(const Tally& before, const Footprint& footprint, double share) const {
  Tally tally = read(footprint);
  tally.totals.add_totals(before.totals, -1);
  for (std::size_t index = 0; index < tally.ports.size(); ++index) {
    PortCounts& counts = tally.ports[index].counts;
    counts.add(before.ports[index].counts, -1);
    if (footprint.local) {
      const double own = share * footprint.traffic.ports[index].counts.bytes;
      PortCounts signals;
      signals.add(counts, own < counts.bytes ? own / counts.bytes : 1);
      signals.bytes = signals.payload = 0;
      counts = signals;
    }
  }
  return tally;
}

void Tallies::enter(const Tally& tally, double factor, Time from, Time to) const {
  for (const Tally::Entry& port : tally.ports) {
    fabric_.statistics.infer(port.link, port.counts, factor, port.peak, from, to);
  }
  fabric_.statistics.infer_totals(tally.totals, factor, tally.paused, from, to);
}

} // namespace rackcast::network::packet
