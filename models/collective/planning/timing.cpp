#include "models/collective/planning/timing.h"

#include "models/collective/planning/layout.h"

#include <algorithm>
#include <cmath>

namespace rackcast::collective {
namespace {

/// A protocol's constants, from NCCL's src/include/device.h and src/enqueue.cc.
struct WireFormat {
  /// Data over the bytes sent, the rest being flags.
  double payload_share;
  /// The payload in one of the eight slots of a connection's buffer.
  double slot_bytes;
  double ring_chunk_bytes;
  double bytes_worth_a_channel;
};
constexpr catalog::ByProtocol<WireFormat> formats{.ll = {0.5, 32 << 10, 32 << 10, 4 << 10},
                                                  .ll128 = {120.0 / 128, 576'000, 576'000, 8 << 10},
                                                  .simple = {1, 512 << 10, 2 << 20, 32 << 10}};

/// Adds the wait for the slowest channel, which grows like a random walk. LL's chunks are too small to drift.
double with_skew(double seconds, Time skew, catalog::Protocol protocol) {
  const double step = protocol == catalog::Protocol::ll ? 0 : skew.seconds();
  return seconds + std::sqrt(step * (step + seconds)) - step;
}

/// The last step, which only receives, against all those that send.
double last_step_share(const CallDemand& demand) {
  return demand.steps > 0 ? 1.0 / demand.steps : 0;
}

/// A ring's chunks are as large as its buffers allow. A tree's are cut smaller, so that it fills sooner.
double chunk_bytes(const CallDemand& demand, catalog::Protocol protocol) {
  constexpr double least_tree_chunk = 32 << 10;
  constexpr double chunks_per_hop = 4;
  const double tree_chunk =
      std::max(least_tree_chunk, demand.block_bytes / chunks_per_hop / demand.hops.total());
  return std::min(demand.block_bytes, demand.lockstep ? formats[protocol].ring_chunk_bytes
                                                      : std::min(formats[protocol].slot_bytes, tree_chunk));
}

Bytes whole_bytes(double bytes) {
  return Bytes{std::llround(std::ceil(bytes))};
}

} // namespace

double in_tandem(double first, double second) {
  const auto [fast, slow] = std::minmax(first, second);
  constexpr double sharpness = 12;
  return fast <= 0 ? slow : slow * std::pow(1 + std::pow(fast / slow, sharpness), 1 / sharpness);
}

int CostModel::channels_worth(double bytes, catalog::Protocol protocol, int most) const {
  const double worth = overheads_ ? bytes / formats[protocol].bytes_worth_a_channel : most;
  return static_cast<int>(std::clamp<double>(worth, 1, most));
}

double CostModel::local_drain(const CallDemand& demand, catalog::Protocol protocol) const {
  const bool nvls = demand.hops.nvswitch > 0;
  const double efficiency = local_.efficiency * (nvls ? local_.nvls_efficiency : 1);
  const double links = demand.ports.local / formats[protocol].payload_share / efficiency;
  const double share = demand.point_to_point && protocol == catalog::Protocol::simple ? local_.peer_share : 1;
  const double sms = demand.channel_bytes * (1 + last_step_share(demand)) /
                     (local_.channel_rate[protocol].bytes_per_s() * share);
  return with_skew(std::max(in_tandem(links, sms), demand.hbm_bytes / hbm_rate_),
                   nvls ? local_.nvls_skew : local_.skew, protocol);
}

double CostModel::fabric_drain(const CallDemand& demand, catalog::Protocol protocol) const {
  const double against_ring = demand.hops.sharp > 0 ? fabric_.sharp_efficiency
                              : demand.tree         ? fabric_.tree_efficiency
                                                    : 1;
  const double nics =
      demand.ports.nic / formats[protocol].payload_share / (fabric_.efficiency * against_ring);
  const Rate rate = std::min(fabric_.channel_rate[protocol],
                             demand.point_to_point ? fabric_.peer_channel_rate : Rate::unlimited());
  const double seconds = in_tandem(nics, demand.fabric_channel_bytes / rate.bytes_per_s());
  return with_skew(seconds * (1 + fabric_.last_step * last_step_share(demand)), fabric_.skew, protocol);
}

CallTiming CostModel::time_with_overheads(const CallDemand& demand, catalog::Protocol protocol) const {
  const Hops& hops = demand.hops;
  const bool remote = hops.fabric + hops.sharp > 0;
  const Time fabric_hop = fabric_.hop[protocol];
  // A plain send is never passed on, so it waits for no fence but the one in its set-up.
  const Time local_hop = std::max(local_.hop[demand.point_to_point ? catalog::Protocol::ll : protocol],
                                  fabric_hop * (remote && demand.lockstep ? fabric_.post_share : 0));
  const double latency = demand.wire.seconds() + hops.local * local_hop.seconds() +
                         hops.fabric * fabric_hop.seconds() + hops.nvswitch * local_.nvls_hop.seconds() +
                         hops.sharp * fabric_.sharp_hop.seconds();
  const double chunk = chunk_bytes(demand, protocol);

  CallTiming timing;
  timing.launch = (local_.launch + local_.setup[protocol] + (remote ? fabric_.launch : Time{})).seconds() +
                  demand.more_local_peers * local_.message.seconds() +
                  demand.more_remote_peers * fabric_.message.seconds();
  timing.drain = in_tandem(local_drain(demand, protocol), fabric_drain(demand, protocol));
  if (demand.lockstep) {
    const double serial_share = protocol == catalog::Protocol::ll ? 1 : local_.serial_share;
    timing.floor = demand.block_bytes / chunk * latency + serial_share * timing.drain;
    timing.tail = latency / hops.total();
  } else {
    const int stored_and_forwarded = std::max(hops.fabric + hops.sharp - 1, 0);
    timing.tail = latency + stored_and_forwarded * chunk / fabric_.channel_rate[protocol].bytes_per_s();
  }
  timing.chunking = {whole_bytes(chunk), formats[protocol].payload_share, local_hop, fabric_hop,
                     Time::from_seconds(timing.drain)};
  return timing;
}

CallTiming CostModel::time(const CallDemand& demand, catalog::Protocol protocol) const {
  if (overheads_) {
    return time_with_overheads(demand, protocol);
  }
  const double wire = demand.wire.seconds();
  return {.floor = wire,
          .drain = std::max(demand.ports.local, demand.ports.nic),
          .tail = demand.lockstep ? wire / demand.hops.total() : wire,
          .chunking = {whole_bytes(chunk_bytes(demand, protocol))}};
}

} // namespace rackcast::collective
