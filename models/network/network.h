#pragma once

#include "models/topology/topology.h"
#include "sim/engine.h"
#include "sim/io/record.h"

#include <memory>
#include <optional>
#include <vector>

namespace rackcast::network {

class RateHistory;
class Recurrences;
struct TrafficLedger;

/// Bytes that move at one rate over all the links of a path.
struct Transfer {
  /// Outlives the transfer.
  const topology::Path* path = nullptr;
  double bytes = 0;
  Rate cap = Rate::unlimited();
  /// From the last byte leaving to `done`.
  Time latency;
  /// Whether it belongs to traffic that Recurrences::begin() has been told of.
  bool announced = false;
  /// For how long its senders go on without an acknowledgement, if they have that much to send.
  Time window = Time::horizon();
  /// While more than these bytes are left, what a NIC sends leads to further sends to it.
  double echoes_above = std::numeric_limits<double>::infinity();
  /// Where a back end that knows when its bytes move enters them. It outlives the transfer.
  RateHistory* history = nullptr;
  /// The most that its receiver lets its queue pair have in flight. A transfer with such a limit is taken
  /// to fill no switch's buffer on the flow back end.
  double credit = std::numeric_limits<double>::infinity();
  /// How many times its bytes cross the fabric one after another, and what that takes if they meet no queue.
  double crossings = 1;
  Time unqueued;
};

/// What the sending end of a link has done so far.
struct PortTotals {
  /// On the wire.
  double bytes = 0;
  double paused_s = 0;
  /// Those that told it to stop.
  double pause_frames = 0;
  /// At this moment.
  Bytes queued;
};

/// What a back end has left out of a congested RoCE fabric.
enum class Blindness { none, to_swings, to_pauses, to_drops, to_congestion };

/// What every back end offers to the layers above. A transfer with no live route waits for a repair. It ends
/// the run with CannotFinish if none is to come, or when its queue pair has used up its retries.
class Network {
public:
  virtual ~Network() = default;
  /// Calls `done` from a later event, even for no bytes.
  virtual void start(const Transfer& transfer, Callback done) = 0;
  /// The least time that the transfer could take as packets, alone on healthy links. Zero without packets.
  [[nodiscard]] virtual Time least_packet_time(const Transfer& /*transfer*/) { return {}; }
  /// A fault has just changed these links and pools, in the topology. Transfers under way take their new
  /// rates and routes.
  virtual void on_links_changed(std::span<const LinkId> /*links*/) {}
  /// A faulty NIC begins or ceases to send pause frames without end. Only packets feel it.
  virtual void set_pause_storm(NicId /*nic*/, bool /*raging*/) {}
  /// From now on a NIC takes data at this share of its rate, and pauses its switch for the rest. Only packets
  /// feel it.
  virtual void set_receive_share(NicId /*nic*/, double /*share*/) {}
  /// Before the run: PCIe will also carry copies between GPUs and their hosts.
  virtual void expect_host_traffic() {}
  /// Null unless recurring traffic may be reused.
  [[nodiscard]] virtual Recurrences* recurrences() { return nullptr; }
  /// Adds its own counters to the result's `network`.
  virtual void report(const Record& /*network*/) const {}
  /// By LinkId, of the packets that were simulated. Empty on a fluid back end.
  [[nodiscard]] virtual std::vector<PortTotals> port_totals() const { return {}; }
  [[nodiscard]] virtual Blindness blindness() const {
    return fluid() ? Blindness::to_congestion : Blindness::none;
  }
  /// How many times a sender has waited out its ACK timeout.
  [[nodiscard]] virtual std::int64_t timeouts() const { return 0; }
  /// After the jobs have entered their traffic: enters the bytes whose routes faults may have moved.
  virtual void enter_traffic(TrafficLedger& /*ledger*/) const {}
  /// Whether a transfer's time follows only from the capacities of its path's links and from the other
  /// transfers on them, so that a workload may rename links and merge ranks that are alike.
  [[nodiscard]] virtual bool fluid() const { return true; }
  /// An idle back end with the same model of links off the fabric, on another clock: for timing something
  /// alone. Making one costs little, however large the cluster.
  [[nodiscard]] virtual std::unique_ptr<Network> idle_copy(Engine& engine) const = 0;
};

} // namespace rackcast::network
