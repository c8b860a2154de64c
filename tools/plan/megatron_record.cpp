#include "tools/plan/megatron_record.h"

#include "models/formats/jobs/megatron/launch_command.h"
#include "sim/io/format.h"
#include "sim/io/shell_word.h"

#include <fmt/format.h>

#include <algorithm>

namespace rackcast::plan {
namespace {

/// torchrun gives every node as many ranks, so other sizes are left to the site's launcher.
std::string launcher_of(int gpus, int gpus_per_node) {
  const int each = std::min(gpus, gpus_per_node);
  return gpus % each == 0 ? fmt::format("torchrun --nnodes {} --nproc-per-node {}", gpus / each, each)
                          : fmt::format("WORLD_SIZE={} python", gpus);
}

} // namespace

void report_megatron(const Record& record, const ClusterOption& cluster, const PlanCandidate& candidate) {
  constexpr std::size_t line_width = 96;
  const scenario::ScenarioSpec spec = cluster.with_nodes(candidate.hardware.nodes).with(candidate.choice);
  const GpuSpec& gpu = spec.cluster.only_pool("a plan").node.gpu;
  const workload::TrainConfig config =
      spec.jobs[cluster.job.index].as<workload::TrainSpec>().config_for(gpu, spec.catalog);
  const formats::megatron::LaunchCommand launch = formats::megatron::launch_command(
      config, candidate.step.layout, gpu.generation.attention, spec.catalog);
  if (!launch.objections.empty()) {
    record.set("reason", fmt::format("The winner cannot be written for Megatron-LM: {}.",
                                     fmt::join(launch.objections, "; ")));
    return;
  }
  const int gpus_per_node =
      spec.jobs[cluster.job.index].placement.gpus_per_node.value_or(cluster.gpus_per_node);
  std::string command = launcher_of(candidate.choice.gpus(), gpus_per_node) + " pretrain_gpt.py";
  std::size_t column = line_width;
  for (const std::vector<std::string>& words : launch.arguments) {
    std::string text;
    for (const std::string& word : words) {
      record.list("arguments").append(word);
      text += " " + shell_word(word);
    }
    const bool breaks = column + text.size() > line_width;
    command += (breaks ? " \\\n " : "") + text;
    column = (breaks ? 1 : column) + text.size();
  }
  record.set("command", command);
  if (config.framework.name != "megatron-core") {
    record.set("note", fmt::format("The plan's times are those of {}, and Megatron-LM's may differ.",
                                   config.framework.name));
  } else if (!launch.framework_differences.empty()) {
    record.set("note", fmt::format("No argument gives the plan's {}, so Megatron-LM's time may differ.",
                                   join_words(launch.framework_differences)));
  }
}

} // namespace rackcast::plan
