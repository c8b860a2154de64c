#pragma once

#include "models/topology/path_builder.h"

#include <map>
#include <string>

namespace rackcast::network {

/// One kernel, and how often it ran over all GPUs.
struct KernelRuns {
  double seconds = 0;
  /// At the datasheet's clock; zero if unknown.
  double joules = 0;
  double runs = 0;
  /// The name of the kind that runs it.
  std::string gpu;
};

/// The bytes that jobs have moved. Jobs enter them, because shortcuts keep much of it from the back end. Only
/// the back end knows where the bytes went that a fault may have moved, so it enters those.
struct TrafficLedger {
  /// By LinkId. Empty in the ledger of one job, which keeps only `bytes_by_user`.
  std::vector<double> link_bytes;
  /// Payload, counted once.
  double delivered_bytes = 0;
  /// Where jobs also enter their kernels, if their power is wanted.
  std::vector<KernelRuns>* kernels = nullptr;
  /// The position of the job that is being prepared, or is reporting.
  int job = 0;
  /// Only where it matters which jobs share links: the bytes by link and job.
  std::optional<std::map<std::pair<LinkId, int>, double>> bytes_by_user;

  void add(const topology::Path& path, double bytes) { add(path, bytes, job); }
  void add(const topology::Path& path, double bytes, int user);
};

} // namespace rackcast::network
