#pragma once

#include "models/scenario/scenario_spec.h"
#include "validation/diagnosis/commands.h"

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace rackcast::validation::diagnosis {

/// What a measurement exercises. No defect is simulated on an `other`.
enum class Load { collective_in_host, collective_across_hosts, math, memory, host_copy, peer_copy, other };

/// Where a defect is put in one run's cluster.
struct Spot {
  bool on_every_host = false;
  /// Absent for all the GPUs of a host.
  std::optional<int> gpu;

  auto operator<=>(const Spot&) const = default;
};

/// The chance, before any measurement, that a defect of some kind has each extent.
struct Extents {
  double one_gpu = 0;
  double one_host = 0;
  double one_rail = 0;
  double all_hosts = 0;
};

/// A kind of defect that the simulator can plant.
struct Defect {
  /// A fixed word for scripts. Variants of one cause share it.
  std::string_view cause;
  /// Changes a row's scenario. `slowdown` is the part's healthy rate over its present one.
  void (*plant)(scenario::ScenarioSpec& spec, Spot spot, double slowdown);
  std::vector<Load> loads;
  Extents extents;
  /// Zero for a defect that has a severity. For one that is either there or not, the standard deviation of
  /// the logarithm of its real effect over its simulated one.
  double effect_spread = 0;
  /// Whether it lies in a NIC, which some GPUs may share, or in the switches.
  enum class Place { host, nic, fabric } place = Place::host;
  /// Phrases for the defect on one part, and on all such parts of a host. `{}` is the percentage that is
  /// left.
  std::string_view on_one;
  std::string_view on_all;
  std::string (*check)(const Scene& scene);

  [[nodiscard]] bool has_severity() const { return effect_spread == 0; }
  [[nodiscard]] bool can_slow(Load load) const;
};

std::span<const Defect> defects();

} // namespace rackcast::validation::diagnosis
