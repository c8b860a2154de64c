#pragma once

// All that the run asks of CUDA, so that the rest builds and is tested without it.

#include "core/cases.h"
#include "core/gpu.h"
#include "core/nccl_environment.h"

#include <memory>

namespace rackcast::capture {

/// A GPU's state while it ran a case. Empty where NVML did not say.
struct Telemetry {
  std::optional<int> sm_mhz;
  std::optional<int> memory_mhz;
  std::optional<int> power_w;
  std::optional<int> temperature_c;
  /// NVML's mask of clock event reasons.
  std::optional<std::uint64_t> throttle;
};

struct Reading {
  /// Of one call; for an overlap, of both parts together.
  double time_us = 0;
  double spread = 0;
  bool from_graph = false;
  Telemetry telemetry;
  /// Elements of a collective's result that differ from what was expected.
  std::int64_t wrong = 0;
  double gemm_alone_us = 0;
  double partner_alone_us = 0;
  /// Whether the samples followed, without a gap, a warm-up in which the clock settled.
  bool sustained = false;
  /// Of a peer copy's target.
  FixedText<31> peer_pci_bus_id;
};

/// What a group's ranks find each other by: NCCL's unique id.
using GroupId = std::array<char, 128>;

struct Membership {
  int rank = 0;
  int ranks = 1;
  GroupId id{};
};

/// One GPU as a member of a group. The members' calls are made at the same time, each on a new thread.
class Worker {
public:
  virtual ~Worker() = default;
  /// Returns once every member has called it. Does nothing if the group is connected, or has one member.
  virtual void connect(const Membership& membership) = 0;
  /// Allocates and fills. No member runs until all have prepared, so a refusal here strands nobody.
  virtual void prepare(const Case& test) = 0;
  /// Times the case that was last prepared.
  virtual Reading run() = 0;
};

class Rig {
public:
  virtual ~Rig() = default;
  /// The GPUs that this process sees, without `process` and `catalog_name`. Throws CannotStart if there are
  /// none.
  virtual std::vector<Gpu> visible_gpus(const NcclEnvironment& nccl) = 0;
  virtual std::int64_t free_bytes(const Gpu& gpu) = 0;
  /// For the whole process, before its first group.
  virtual void set_nccl_variable(const std::string& name, const std::string& value) = 0;
  virtual GroupId new_group_id() = 0;
  virtual std::unique_ptr<Worker> open(const Gpu& gpu) = 0;
};

} // namespace rackcast::capture
