#pragma once

#include "models/workload/training/generator.h"
#include "models/workload/training/memory.h"
#include "sim/io/record.h"

#include <map>

namespace rackcast::workload {

class SharedHosts;

/// A training job's use of its hosts, on a cluster.
class TrainingHosts {
public:
  /// All must outlive it. `memory` has that of each of the stages' parts.
  TrainingHosts(const TrainLayout& layout, const Topology& topology, const StageGpus& stages,
                const std::vector<MemoryUse>& memory, Warnings& warnings)
      : config_(stages.kinds.front().config), layout_(layout), topology_(topology), stages_(stages),
        memory_(memory), warnings_(warnings) {}

  /// Plans the step's copies, updates and input, and puts it on its virtual functions. Its collectives have
  /// their plans. Throws BadSetting.
  void plan(TrainingStep& step, SharedHosts& shared);
  /// What is offloaded or paged out on the fullest node, once planned.
  [[nodiscard]] double memory_bytes() const { return memory_bytes_; }
  [[nodiscard]] const catalog::HostSpec& fullest_host() const { return *host_; }
  /// The same for each node that has any.
  [[nodiscard]] const std::vector<std::pair<int, double>>& memory_by_node() const { return memory_by_node_; }
  /// Writes `host`, if the job uses any.
  void report(const Record& record) const;

private:
  void plan_input(TrainingStep& step, SharedHosts& shared);
  void warn_of_idle_keys() const;
  void split_nics(TrainingStep& step) const;

  const TrainConfig& config_;
  const TrainLayout& layout_;
  const Topology& topology_;
  const StageGpus& stages_;
  const std::vector<MemoryUse>& memory_;
  Warnings& warnings_;

  /// The fullest for its size, once planned.
  const catalog::HostSpec* host_ = nullptr;
  /// By node.
  std::map<int, int> ranks_on_;
  std::vector<std::pair<int, double>> memory_by_node_;
  double memory_bytes_ = 0;
  double paged_bytes_ = 0;
  double update_s_ = 0;
  double input_s_ = 0;
  std::string_view input_limit_;
};

} // namespace rackcast::workload
