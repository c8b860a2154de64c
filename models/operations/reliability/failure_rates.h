#pragma once

#include "models/catalog/hardware/failure_spec.h"
#include "sim/warnings.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rackcast::operations {

/// One spell of a node out of service.
struct TracedFault {
  std::string node;
  /// Such as "Hardware Failure" and "GPU". Either may be empty.
  std::string level;
  std::string kind;
  /// From the start of the trace.
  double start_s = 0;
  /// Nothing if the trace ends first.
  std::optional<double> end_s;
};

struct FaultTrace {
  /// In order of their starts.
  std::vector<TracedFault> faults;
  /// The file's rows.
  std::int64_t events = 0;
  /// Ends that match no open fault of their node and type.
  std::int64_t stray_ends = 0;
  /// To the last event: from time zero, or from the first event where the times are dates.
  double span_s = 0;
  /// Of lines and units that could have been taken another way.
  std::vector<std::string> notes;
};

/// The lines of one node that follow each other within ten minutes, named after the gravest of them.
struct XidIncident {
  /// Such as "xid-79", "nvswitch" or "gpu-lost".
  std::string name;
  catalog::FailureEffect effect;
  /// Where the gravest line is, and the node and PCI address that it names, if it does.
  int line = 0;
  std::string host;
  std::string device;
};

struct XidLog {
  /// Lines, by Xid.
  std::map<int, std::int64_t> xids;
  std::int64_t xid_lines = 0;
  std::int64_t gpus_with_xid = 0;
  std::int64_t sxid_lines = 0;
  std::int64_t fallen_off_bus_lines = 0;
  /// Of those that report an error; without times, incidents can be told apart only by their GPU.
  std::int64_t lines_without_time = 0;
  std::vector<XidIncident> incidents;
};

/// What the files that a FailureSpec names hold.
struct FailureRecords {
  std::optional<FaultTrace> trace;
  std::vector<XidLog> logs;
};

/// One class of failure on the cluster's own nodes.
struct FailureRate {
  std::string name;
  catalog::FailureEffect effect;
  double per_node_s = 0;
  /// How long its repairs took, if it comes from a trace.
  std::vector<double> repairs_s;

  [[nodiscard]] bool interrupts() const { return effect.recovery != catalog::FailureRecovery::none; }
};

/// What one failure a node each second is in failures per 1,000 node-days.
inline constexpr double seconds_per_1000_days = 1000 * seconds_per_day;

/// The classes of `spec` whose rate is above zero, with those in its `records`, for nodes of
/// `gpus_per_node`. Throws BadSetting with a key of the spec.
std::vector<FailureRate> failure_rates(const catalog::FailureSpec& spec, const FailureRecords& records,
                                       int gpus_per_node, Warnings& warnings);

} // namespace rackcast::operations
