#pragma once

#include "models/topology/graph.h"
#include "sim/paged_table.h"
#include "sim/pool.h"

#include <cmath>
#include <functional>
#include <map>
#include <unordered_map>

namespace rackcast::network {

/// The queues of a lossless Ethernet fabric, as fluids that move in steps of some hundreds of packets.
///
/// A switch's port sends from its queue in proportion to what each flow has there. A link is paused while the
/// next switch holds its threshold of that link's bytes, which holds up every flow on the link, and so on
/// back to the NICs. A NIC has no queue, and serves its flows in turn.
class Backlogs {
public:
  using FlowId = std::int32_t;
  /// The bytes from one link at which a switch that holds so many in all pauses that link.
  using Threshold = std::function<double(topology::VertexId, double)>;

  /// The bytes a second that other traffic leaves of a link. Empty if there is none.
  using Capacity = std::function<double(LinkId)>;

  struct Flow {
    /// Set before a step: the most that its sender sends, and the part of its queued bytes to keep.
    double offer = 0;
    double kept = 1;
    /// What left its NIC in the step, and what reached the other.
    double sent = 0;
    double delivered = 0;
    /// Its bytes in queues, and how long the queues on its way take to pass.
    double queued = 0;
    double delay_s = 0;
    /// The deepest of those queues, at its link's full rate. It is what switches mark packets by.
    double deepest_s = 0;
    bool paused = false;
  };

  Backlogs(const topology::Graph& graph, Time step, Threshold threshold)
      : graph_(&graph), step_s_(step.seconds()), threshold_(std::move(threshold)) {}

  /// `route` leads from a NIC to a NIC. It is refused unless it takes its links in the
  /// order that other routes do, as all that go up and then down do. So pauses cannot deadlock.
  std::optional<FlowId> add(std::span<const LinkId> route);
  void remove(FlowId id);
  Flow& flow(FlowId id) { return flows_[id]; }

  /// How long the link's queue takes to pass.
  [[nodiscard]] double delay_s(LinkId link) { return ports_[link].delay_s; }
  /// Returns whether any queue changed by much.
  bool step(const Capacity& capacity_of = {});
  /// Whether the last step left every queue empty.
  [[nodiscard]] bool empty() const { return queued_ < 1; }

private:
  struct FlowState : Flow {
    /// Tells its hops from those of an earlier flow with the same id.
    std::uint32_t generation = 0;
    int hops = 0;
  };
  /// The sending end of a link.
  struct Port {
    LinkId link = 0;
    /// Its place along routes, which rises from hop to hop; negative until a route has taken it.
    int rank = -1;
    int flows = 0;
    /// Of a pool.
    int members = 1;
    double capacity = 0;
    /// In this step: the bytes that want to leave, those that do, and their ratio.
    double offered = 0;
    double sent = 0;
    double passing = 1;
    double delay_s = 0;
    double depth_s = 0;
    bool paused = false;
    /// Its bytes at the far switch: those that the last step left, those with this step's added, and those
    /// that this step leaves.
    double held = 0;
    double arrived = 0;
    double now_held = 0;
    topology::VertexId far_switch = 0;
    double* far_switch_holds = nullptr;
    /// What the far switch will take in the next step.
    double room = HUGE_VAL;
    /// At a NIC: the most that one flow sent, the sum of the offers under that, and the number of the others.
    double turn = HUGE_VAL;
    double short_offers = 0;
    int long_offers = 0;
    double longest_offer = 0;

    void hold(double bytes);
    void clear();
  };
  struct Hop {
    FlowId flow;
    std::uint32_t generation;
    Port* port;
    /// Null at a NIC.
    Port* ingress;
    double queued = 0;
  };
  struct Stage {
    std::vector<Hop> hops;
    std::vector<Port*> ports;
  };

  void prune();
  void open_ports(const Stage& stage, const Capacity& capacity_of) const;
  void send_from_nics(Stage& stage, const Capacity& capacity_of);
  void forward(Stage& stage, const Capacity& capacity_of);
  bool set_pauses();

  const topology::Graph* graph_;
  double step_s_;
  Threshold threshold_;
  Pool<FlowState> flows_;
  PagedTable<Port> ports_;
  /// By rank.
  std::map<int, Stage> stages_;
  std::unordered_map<topology::VertexId, double> switch_holds_;
  double queued_ = 0;
  /// The hops in stages_, and those of them whose flows have ended.
  std::int64_t listed_hops_ = 0;
  std::int64_t stale_hops_ = 0;
};

} // namespace rackcast::network
