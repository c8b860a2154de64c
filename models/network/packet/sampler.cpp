#include "models/network/packet/sampler.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace rackcast::network::packet {

Sampler::Sampler(Nics& nics, const Topology& topology, const Settings& settings)
    : nics_(nics), mtu_(settings.mtu), planes_(topology.cluster().fabric.planes) {
  for (LinkId link = 0; link < topology.graph().physical_links(); ++link) {
    if (topology.on_fabric(link)) {
      ports_.push_back({link});
    }
  }
}

void Sampler::sample(Time now) {
  if (now >= ports_due_) {
    read_ports(now);
  }
  if (now >= flows_due_) {
    read_flows(now);
  }
  due_ = std::min(ports_due_, flows_due_);
}

/// Nothing has happened since the reading fell due, but a port that is paused has stayed so.
void Sampler::read_ports(Time now) {
  Forwarding& fabric = nics_.fabric;
  const Time behind = fabric.statistics.skipped;
  const Time quiet = std::max(now - (behind - behind_) - ports_due_, Time{});
  for (PortReading& last : ports_) {
    const Port& port = fabric.ports()[last.link];
    if (static_cast<double>(port.sent) == last.bytes && port.blocked == 0 && !last.blocked) {
      continue;
    }
    const PortCounts counts = fabric.counts_of(last.link, now - behind);
    const double stayed = std::popcount(port.blocked) * quiet.seconds();
    PortHistory& history = fabric.statistics.port_history(last.link);
    const PortCounts since{.bytes = counts.bytes - last.bytes,
                           .blocked_s = counts.blocked_s - last.blocked_s - stayed,
                           .marks = counts.marks - last.marks};
    last = {last.link, port.blocked != 0, counts.bytes, counts.blocked_s, counts.marks};
    history.add(ports_read_, std::min(now, ports_due_), since);
    history.blocked_s.add(now - quiet, now, stayed);
  }
  ports_read_ = now;
  behind_ = behind;
  ports_due_ = RateHistory{}.boundary_after(now);
}

void Sampler::follow(std::int32_t id, QueuePairId queue_pair, std::int64_t bytes, RateHistory& history,
                     Time now) {
  flows_[id] = {queue_pair, &history, bytes, now};
  flows_due_ = std::min(flows_due_, history.boundary_after(now));
  due_ = std::min(due_, flows_due_);
}

void Sampler::finish(std::int32_t id, Time now) {
  if (const auto found = flows_.extract(id)) {
    const Flow& flow = found.mapped();
    flow.history->add(flow.since, now, static_cast<double>(flow.left));
  }
}

std::int64_t Sampler::packets_to_come(const Flow& flow) const {
  std::int64_t packets = 0;
  Ends ends = nics_.fabric.router.ends(flow.queue_pair);
  for (ends.plane = 0; ends.plane < planes_; ++ends.plane) {
    if (const QueuePairId id = planes_ > 1 ? nics_.find(ends) : flow.queue_pair; id != none) {
      const QueuePair& pair = nics_.queue_pairs()[id];
      packets += pair.messages.end() - pair.receiver.arrivals.expected();
    }
  }
  return packets;
}

void Sampler::read_flows(Time now, bool after_skip) {
  const Time until = after_skip ? now : std::min(now, flows_due_);
  flows_due_ = Time::horizon();
  const RateHistory* asked = nullptr;
  for (auto& [id, flow] : flows_) {
    // A short last packet counts as a full one until it has arrived.
    const std::int64_t arrived = std::max<std::int64_t>(flow.left - packets_to_come(flow) * mtu_, 0);
    flow.history->add(flow.since, until, static_cast<double>(arrived));
    flow.left -= arrived;
    flow.since = now;
    if (std::exchange(asked, flow.history) != flow.history) {
      flows_due_ = std::min(flows_due_, flow.history->boundary_after(now));
    }
  }
  due_ = std::min(ports_due_, flows_due_);
}

} // namespace rackcast::network::packet
