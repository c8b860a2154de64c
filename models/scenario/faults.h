#pragma once

#include "models/gpu/device.h"
#include "models/network/network.h"
#include "sim/warnings.h"

namespace rackcast {

/// A scenario's `faults`: slow GPUs, and cables that are degraded, dead or restored.
class Faults {
public:
  /// Adds `faults` to the scenario's top level.
  void declare(Keys& keys);

  /// Slows the GPUs, applies the cable faults of time zero and announces the rest to the graph. `list` is the
  /// node that was read.
  void apply(const Node& list, Topology& topology, Devices& devices);
  /// Schedules the later cable faults, of which `network` is told.
  void schedule(Engine& engine, Network& network);
  /// Warns of any fault that was due after `end`.
  void warn_of_late(Time end, Warnings& warnings) const;

private:
  struct Fault {
    Time at;
    std::optional<int> gpu;
    std::optional<double> slowdown;
    std::vector<std::string> link;
    std::optional<int> cable;
    std::optional<double> capacity;
  };
  struct CableChange {
    Time at;
    LinkId link;
    double capacity;
  };

  static void check(const Fault& fault, int gpu_count);
  static LinkId find_cable(const Fault& fault, const Graph& graph);
  void on_change();

  std::vector<Fault> faults_;
  /// In order of time.
  std::vector<CableChange> changes_;
  std::size_t next_change_ = 0;
  Graph* graph_ = nullptr;
  Engine* engine_ = nullptr;
  Network* network_ = nullptr;
};

} // namespace rackcast
