#pragma once

#include "models/workload/serving/config.h"
#include "sim/io/record.h"

namespace rackcast::plan {

/// How one replica is divided among GPUs.
struct ReplicaLayout {
  int tp = 1;
  int pp = 1;
  int ep = 1;
  int attention_dp = 1;
  /// Empty unless the search chose it.
  std::string mig;

  auto operator<=>(const ReplicaLayout&) const = default;
  /// Whole GPUs, or shares of them.
  [[nodiscard]] int devices() const { return tp * attention_dp * pp; }
  /// "tp 2, attention_dp 4, ep 8". `sliced` says that a replica has shares of GPUs.
  [[nodiscard]] std::string describe(bool sliced) const;
  void report(const Record& record) const;
};

/// Replicas that are alike.
struct ReplicaPool {
  ReplicaLayout layout;
  int replicas = 1;

  [[nodiscard]] int devices() const { return replicas * layout.devices(); }
};

/// One value for each setting that a service's plan searches.
struct ServiceDesign {
  /// With `prefill`, these only decode.
  ReplicaPool pool;
  std::optional<ReplicaPool> prefill;

  [[nodiscard]] int devices() const { return pool.devices() + (prefill ? prefill->devices() : 0); }
  /// "3 replicas of tp 4", or "2 prefill replicas of tp 2 and 1 decode replica of tp 4".
  [[nodiscard]] std::string describe(bool sliced) const;
  /// All but the MIG profile, which belongs to the job's entry.
  void apply_to(workload::ServeConfig& config) const;
  void report(const Record& record, bool sliced) const;
};

} // namespace rackcast::plan
