#pragma once

#include "models/gpu/device.h"
#include "models/network/network.h"
#include "sim/warnings.h"

namespace rackcast {

/// A scenario's `faults`: slow GPUs, pause storms, and cables that are degraded, dead, flapping or restored.
class Faults {
public:
  /// Adds `faults` to the scenario's top level.
  void declare(Keys& keys);

  /// Slows the GPUs, applies the cable faults of time zero and announces the rest to the graph. `list` is the
  /// node that was read.
  void apply(const Node& list, Topology& topology, Devices& devices);
  /// Schedules the later cable faults, of which `network` is told.
  void schedule(Engine& engine, Network& network);
  /// Warns of any fault that was due after `end`, or that the back end cannot feel.
  void warn_of_idle(Time end, Warnings& warnings) const;

private:
  struct Fault {
    Time at;
    std::optional<int> gpu;
    std::optional<double> slowdown;
    std::vector<std::string> link;
    std::optional<int> cable;
    std::optional<double> capacity;
    std::optional<NicId> pause_storm;
    std::optional<Time> duration;
    std::optional<Time> period;
    int repeats = 1;
  };
  struct StormChange {
    Time at;
    NicId nic;
    bool raging;
  };
  struct CableChange {
    Time at;
    LinkId link;
    double capacity;
  };

  static void check(const Fault& fault, const Topology& topology);
  static void check_timing(const Fault& fault);
  /// Begins or ends one repeat of it.
  void change(const Fault& fault, Time at, bool begins, Devices& devices);
  static LinkId find_cable(const Fault& fault, const Graph& graph);
  void on_change();
  void on_storm(std::int64_t index);

  std::vector<Fault> faults_;
  /// In order of time.
  std::vector<CableChange> changes_;
  std::vector<StormChange> storms_;
  std::size_t next_change_ = 0;
  bool has_pfc_ = false;
  Graph* graph_ = nullptr;
  Engine* engine_ = nullptr;
  Network* network_ = nullptr;
};

} // namespace rackcast
