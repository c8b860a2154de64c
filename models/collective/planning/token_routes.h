#pragma once

#include "models/collective/expert_exchange.h"
#include "models/collective/planning/group.h"

#include <functional>
#include <vector>

namespace rackcast::collective {

/// Where a dispatcher other than NCCL takes the copies of tokens. Amounts are the copies to expect for each
/// token of one rank. A combine takes the ways of a dispatch backwards.
class TokenRoutes {
public:
  /// `group` must outlive it.
  TokenRoutes(const Group& group, const ExpertExchange& exchange);

  /// The NICs over which each rank spreads its traffic.
  [[nodiscard]] int nics() const { return nics_; }
  /// The messages across the fabric. An edge's `rail` is below nics().
  void for_each_remote(const std::function<void(const Edge&, double)>& visit) const;
  /// The traffic inside the domains. With NVSwitches, only each GPU's sum to them and from them is given.
  void for_each_local(const std::function<void(const topology::Connection&, double)>& visit) const;

  /// What the busiest rank gets for its experts, its own tokens included.
  [[nodiscard]] double most_received() const;
  /// What the busiest rank's SMs copy. They send and receive at once, so the larger of the two counts.
  [[nodiscard]] double most_copied() const;

private:
  const Group* group_;
  bool forwarded_;
  bool backwards_;
  int nics_ = 1;
  /// By rank, the copies for it. By domain, those for all its ranks that cross the fabric.
  std::vector<double> to_rank_;
  std::vector<double> to_domain_;
  /// By rank: the ranks whose tokens it hands out in its domain, itself included.
  std::vector<int> sources_;
};

} // namespace rackcast::collective
