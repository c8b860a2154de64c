#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace rackcast::validation::diagnosis {

/// A piece of a cluster that can be at fault.
struct Part {
  /// Empty for every host.
  std::string host;
  /// A GPU with its links and its rail, by its place in the host. Absent for all of them.
  std::optional<int> gpu;

  auto operator<=>(const Part&) const = default;
};

/// One run over some hosts, which was either slow or clearly healthy.
struct Trial {
  /// Trials of the same work load the same links. A healthy trial clears its parts only of that work, because
  /// a host with a bad NIC still runs well alone.
  std::string work;
  /// At least one.
  std::vector<std::string> hosts;
  /// The places of the GPUs or rails that it used in each host. Empty for all.
  std::vector<int> gpus;
  bool is_slow = false;

  [[nodiscard]] bool uses(const Part& part) const;
};

/// One fault, and where it may be.
struct Suspicion {
  /// Several, if the trials cannot tell them apart. None, if every part of its trials ran well with other
  /// partners, which leaves the fabric between them.
  std::vector<Part> suspects;
  /// Positions of the slow trials that only this fault accounts for. At least one.
  std::vector<std::size_t> own_trials;
  /// And of those that another fault accounts for too.
  std::vector<std::size_t> shared_trials;
};

/// The fewest parts that lie in every slow trial and in no healthy one of the same work, with the part that
/// accounts for most trials first. Among very many faults the set may not be the smallest.
std::vector<Suspicion> find_suspects(std::span<const Trial> trials);

} // namespace rackcast::validation::diagnosis
