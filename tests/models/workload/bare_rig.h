#pragma once

#include "models/network/back_ends.h"
#include "models/workload/shortcuts/workload.h"
#include "models/workload/training/process_groups.h"
#include "models/workload/training/roles.h"
#include "models/workload/training/stage_program.h"
#include "tests/support/clusters.h"

#include <numeric>

namespace rackcast::workload {

/// Runs scripts on bare wires: one switch, and one GPU and NIC a node.
struct BareRig {
  explicit BareRig(int ranks, const std::string& rate = "50GB/s")
      : topology(hosts_on(ranks, "topology: single-switch, link_latency: 0s, link_rate: " + rate), false),
        devices(engine, topology.gpu_spec(0)), jobs_on_node(ranks, 1) {}

  Op busy(Time duration) { return script.kernel({topology.gpu_spec(0), gpu::FixedKernel{duration}, 0}); }
  void on_done() { end = engine.now(); }

  void run(RankMap rank_map, bool exact) {
    rank_map.plan_groups(script, nccl, 0, engine);
    workload.emplace(std::move(script), std::move(rank_map),
                     Environment{engine, topology, *network, devices, runner, jobs_on_node}, exact);
    workload->start(Callback::to<&BareRig::on_done>(this));
    engine.run();
  }

  /// A forward pass takes `forward` through each chunk, and so does each half of a backward pass.
  void run_pipeline(const TrainLayout& layout, Time forward, Bytes message, bool exact) {
    script.slot_names.assign(role::slot_names.begin(), role::slot_names.end());
    const Block there{busy(forward * 0.5), busy(forward * 0.5)};
    const Block back{busy(forward), busy(forward)};
    for (int stage = 0; stage < layout.pp; ++stage) {
      StageWork work{.message = message, .receive_ahead = layout.micro_batches % 2 == 1};
      work.chunks.assign(layout.virtual_stages, {there, back, there, back, there, there, there});
      script.programs.push_back(write_stage_program(script, layout, stage, work));
    }
    std::vector<GpuId> gpus(layout.pp);
    std::iota(gpus.begin(), gpus.end(), 0);
    run(map_training_ranks({}, layout, gpus, 1), exact);
  }

  Catalog catalog;
  Engine engine;
  Topology topology;
  gpu::Devices devices;
  std::vector<int> jobs_on_node;
  std::unique_ptr<network::Network> network = network::make_flow_network(engine, topology);
  collective::CollectiveRunner runner{engine, *network};
  collective::NcclSettings settings;
  collective::Nccl nccl{topology, catalog, settings, false};
  Script script;
  std::optional<Workload> workload;
  std::optional<Time> end;
};

inline PipelineSchedule schedule_named(const char* name) {
  return Value<PipelineSchedule>::read(Node::scalar(name), {});
}

} // namespace rackcast::workload
