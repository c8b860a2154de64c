#include "models/network/flow/control_response.h"

#include "sim/literals.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

namespace rackcast::network {
namespace {

/// Stands for a queue that only pauses limit.
constexpr double endless_delay_s = 5e-3;

/// Hosts on one switch. Two of its links take as long as four of the real ones. Its buffer lets the queue
/// reach twice the depth at which every packet is marked, so pauses that last mean that the control has
/// failed.
catalog::ClusterSpec trial_cluster(const catalog::ClusterSpec& real, int senders) {
  catalog::ClusterSpec cluster;
  catalog::NodeSpec& node = cluster.pools.front().node = real.pools.front().node;
  node.gpus = 1;
  node.nics = node.pcie_switches = node.nvlink_domain = 1;
  node.nic_gpus.clear();
  cluster.pools.front().count = senders + 1;

  catalog::FabricSpec& fabric = cluster.fabric = real.fabric;
  fabric.topology = catalog::FabricTopology::single_switch;
  fabric.cabling = nullptr;
  fabric.planes = 1;
  fabric.link_rate = {real.fabric.link_rate.front() * (1.0 / real.fabric.planes)};
  fabric.rate_from_nics = false;
  fabric.link_latency = *real.fabric.link_latency * 2.0;
  fabric.switch_ports = senders + 1;
  fabric.oversubscription.clear();
  fabric.loss_rate = 0;

  constexpr double least_queue_s = 200e-6;
  const double queue = std::max(2 * fabric.packet.ecn.thresholds(fabric.link_rate.front()).kmax.real(),
                                least_queue_s * fabric.link_rate.front().bytes_per_s());
  catalog::BufferSpec& buffer = fabric.packet.buffer;
  buffer.size = 100_GB;
  buffer.xoff = Bytes{std::llround(queue / senders)};
  buffer.headroom.reset();
  buffer.watchdog.reset();
  // A sender that is cut off must not give up before the trial ends.
  fabric.packet.transport.ack_timeout = std::max(fabric.packet.transport.ack_timeout, 1_s);
  fabric.packet.transport.retry_limit = std::numeric_limits<int>::max();
  return cluster;
}

/// Endless flows to one receiver, whose port is looked at now and then.
class Incast {
public:
  struct Look {
    /// Over the time since the last: the share of it for which the port sent, and whether a sender was
    /// paused.
    double busy = 0;
    bool paused = false;
    double delay_s = 0;
  };

  Incast(const catalog::ClusterSpec& real, int senders, const NetworkOptions& options)
      : topology_(trial_cluster(real, senders)), packets_(make_packet_network(engine_, topology_, options)),
        paths_(senders), port_(topology::reverse(topology_.fabric().uplink(0))),
        rate_(topology_.graph().link(port_).rate) {
    for (int sender = 1; sender <= senders; ++sender) {
      topology::Path& path = paths_[sender - 1];
      path.connection = {.from = sender, .to = 0, .from_nic = sender, .to_nic = 0};
      packets_->start({.path = &path, .bytes = 1e12}, Callback::to<&Engine::stop>(&engine_));
    }
  }

  [[nodiscard]] Time interval() const {
    constexpr double packets_between_looks = 500;
    return topology_.cluster().fabric.mtu / rate_ * packets_between_looks;
  }

  std::vector<Look> watch(int looks) {
    std::vector<Look> seen(looks);
    for (Look& look : seen) {
      engine_.after(interval(), Callback::to<&Engine::stop>(&engine_));
      engine_.run();
      const std::vector<PortTotals> ports = packets_->port_totals();
      const double paused_s = ports[topology_.fabric().uplink(1)].paused_s;
      look = {(ports[port_].bytes - sent_) / rate_.bytes_per_s() / interval().seconds(), paused_s > paused_s_,
              (ports[port_].queued / rate_).seconds()};
      sent_ = ports[port_].bytes;
      paused_s_ = paused_s;
    }
    return seen;
  }

  /// The last sender falls silent.
  void cut_one_off() {
    const LinkId cable = topology_.fabric().uplink(static_cast<NicId>(paths_.size()));
    packets_->on_links_changed(topology_.graph().set_health(cable, 0, engine_.now()));
  }

private:
  Engine engine_;
  Topology topology_;
  std::unique_ptr<Network> packets_;
  std::vector<topology::Path> paths_;
  LinkId port_;
  Rate rate_;
  double sent_ = 0;
  double paused_s_ = 0;
};

template <class Figure>
double mean_over(std::span<const Incast::Look> looks, Figure Incast::Look::* figure) {
  double sum = 0;
  for (const Incast::Look& look : looks) {
    sum += look.*figure;
  }
  return sum / static_cast<double>(looks.size());
}

/// Each half of a trial has the fewest looks if its queue is level by then, and otherwise the most.
constexpr int fewest_looks = 8;
constexpr int most_looks = 32;

bool is_level(std::span<const Incast::Look> looks) {
  constexpr double noise_s = 5e-6;
  constexpr double noise_share = 0.1;
  constexpr double busy_noise = 0.02;
  const auto [shortest, longest] = std::ranges::minmax(looks, {}, &Incast::Look::delay_s);
  const auto [idlest, busiest] = std::ranges::minmax(looks, {}, &Incast::Look::busy);
  return longest.delay_s - shortest.delay_s < noise_s + noise_share * longest.delay_s &&
         busiest.busy - idlest.busy < busy_noise;
}

} // namespace

ControlResponse::ControlResponse(const Topology& topology, const NetworkOptions& options)
    : topology_(&topology), options_(options) {
  options_.seed = 1;
  options_.exact = true;
  if (*topology.cluster().fabric.pfc) {
    buffers_ = packet::shared_buffers(topology, packet::Settings{topology, *options.control});
    buffers_ = {buffers_.begin() + topology.fabric().first_switch(), buffers_.end()};
  }
}

bool ControlResponse::drops_freely() const {
  const catalog::FabricSpec& fabric = topology_->cluster().fabric;
  const ControlNeeds needs = options_.control->needs();
  return !*fabric.pfc && !fabric.trimming && !needs.selective_acks && needs.telemetry == Bytes{};
}

bool ControlResponse::swings() const {
  constexpr double least_share_of_a_lone_flow = 0.9;
  return trials_[0] && std::ranges::any_of(trials_, [this](const std::optional<Trial>& trial) {
           return trial && trial->efficiency < least_share_of_a_lone_flow * trials_[0]->efficiency;
         });
}

double ControlResponse::pause_threshold(topology::VertexId at, double held) const {
  return buffers_.empty()
             ? HUGE_VAL
             : static_cast<double>(
                   buffers_[at - topology_->fabric().first_switch()].pause_threshold(std::llround(held)));
}

ControlResponse::Trial ControlResponse::run_trial(int senders) const {
  constexpr double nearly_full = 0.995;
  Incast incast{topology_->cluster(), senders, options_};
  int looks = senders == 1 ? 1 : fewest_looks;
  std::vector<Incast::Look> onset = incast.watch(looks);
  std::vector<Incast::Look> steady = incast.watch(looks);
  // Many senders may be paused for a while before their control takes hold.
  const bool done =
      senders == 1 || (is_level(steady) && (senders == 2 || mean_over(steady, &Incast::Look::paused) == 0));
  if (!done) {
    looks = most_looks;
    std::ranges::copy(steady, std::back_inserter(onset));
    std::ranges::copy(incast.watch(looks - 2 * fewest_looks), std::back_inserter(onset));
    steady = incast.watch(looks);
  }

  const catalog::FabricSpec& fabric = topology_->cluster().fabric;
  const double packet = (fabric.mtu + fabric.packet_overhead()).real();
  const double busy = mean_over(steady, &Incast::Look::busy);
  Trial trial{.efficiency = (busy > nearly_full ? 1 : busy) * packet /
                            (packet + options_.control->needs().telemetry.real()),
              .longest_delay_s = std::ranges::max(onset, {}, &Incast::Look::delay_s).delay_s,
              .overrun = busy > nearly_full && mean_over(steady, &Incast::Look::paused) > 0.5};
  trial.delay_s = trial.overrun ? endless_delay_s : mean_over(steady, &Incast::Look::delay_s);

  if (senders == 2 && !trial.overrun) {
    // Rising evenly from half its rate, the sender that is left loses an eighth of its time to rise.
    incast.cut_one_off();
    const double shortfall = std::max(1 - mean_over(incast.watch(looks), &Incast::Look::busy) / busy, 0.0);
    const double watched_s = incast.interval().seconds() * looks;
    const double lost_s = shortfall * watched_s + trial.delay_s;
    // One that is still rising at the end has lost between a quarter and a half of the time.
    constexpr double nearly_half = 0.49;
    const double part = std::min(lost_s / watched_s, nearly_half);
    trial.rise_s = 4 * part < 1 ? 8 * lost_s : watched_s / (1 - 2 * part);
  }
  return trial;
}

const ControlResponse::Trial& ControlResponse::trial(int doublings) {
  std::optional<Trial>& known = trials_[doublings];
  if (!known) {
    // More senders overrun a control that fewer do.
    const auto overran = std::ranges::find_if(trials_.begin(), trials_.begin() + doublings,
                                              [](const auto& fewer) { return fewer && fewer->overrun; });
    known = overran != trials_.begin() + doublings ? **overran : run_trial(1 << doublings);
  }
  return *known;
}

double ControlResponse::interpolate(double overload, double Trial::* figure) {
  constexpr double rounding = 1e-6;
  const double doublings = std::clamp<double>(std::log2(overload), 0, most_doublings);
  const auto below = static_cast<int>(doublings + rounding);
  const double low = trial(below).*figure;
  return doublings - below < rounding ? low : std::lerp(low, trial(below + 1).*figure, doublings - below);
}

double ControlResponse::efficiency(double overload) {
  // A control that loses nothing more with two senders than with one is taken to keep the queue of any number
  // from emptying.
  constexpr double noise = 0.005;
  constexpr double no_overload = 1 + 1e-6;
  if (overload < no_overload || std::abs(trial(1).efficiency - trial(0).efficiency) < noise) {
    return trial(0).efficiency;
  }
  return interpolate(overload, &Trial::efficiency);
}

double ControlResponse::standing_delay_s(double overload) {
  // A control keeps its queue however slight the overload.
  return interpolate(std::max(overload, 2.0), &Trial::delay_s);
}

bool ControlResponse::absent() {
  return trial(1).overrun;
}

double ControlResponse::fall_s() {
  // Two senders that fall from the whole rate to a half send too much by one time constant's worth.
  return trial(1).longest_delay_s;
}

double ControlResponse::rise_s() {
  return trial(1).rise_s;
}

} // namespace rackcast::network
