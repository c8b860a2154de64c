#pragma once

#include "models/collective/expert_exchange.h"
#include "models/collective/planning/timing.h"

namespace rackcast::collective {

/// The SMs that an exchange holds on each GPU of a group.
int dispatcher_sms(const ExpertExchange& exchange, const Group& group);

/// The loads that a dispatcher other than NCCL puts on one group's links, and the time that it then takes.
/// docs/collectives.md has the formulas.
class TokenTraffic {
public:
  TokenTraffic(const Group& group, const ExpertExchange& exchange, int sms);

  /// Whether that exchange has the same loads for each byte.
  [[nodiscard]] bool serves(const ExpertExchange& exchange, int sms) const;
  /// Completes a plan whose call it serves.
  void fill(CollectivePlan& plan, const CostModel& costs) const;

private:
  void add_overheads(CollectivePlan& plan, const CostModel& costs, double copy_bytes) const;

  ExpertExchange exchange_;
  int sms_;
  /// With the dispatcher's queue pairs in place of NCCL's.
  std::shared_ptr<const Group> group_;
  /// These count copies for each token of one rank.
  std::shared_ptr<const topology::Path> path_;
  PortSeconds ports_;
  double delivered_ = 0;
  double most_received_ = 0;
  double most_copied_ = 0;
};

} // namespace rackcast::collective
