#include "models/workload/training/host/host_path.h"

#include "models/workload/graph/host_work.h"
#include "models/workload/training/host/host_ops.h"
#include "models/workload/training/roles.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast::workload {

void TrainingHosts::plan(TrainingStep& step, SharedHosts& shared) {
  host_ = &topology_.node_spec_of(step.rank_map.ranks().front().gpu).host;
  split_nics(step);
  if (config_.host.copies()) {
    std::map<int, double> bytes_on;
    for (std::size_t id = 0; const Rank& rank : step.rank_map.ranks()) {
      const int part = stages_.part_of_rank[id++];
      const MemoryUse& use = memory_[part];
      const double paged = paged_bytes(config_, use, *stages_.kind_of(stages_.parts[part]).gpu);
      ++ranks_on_[topology_.node_of(rank.gpu)];
      bytes_on[topology_.node_of(rank.gpu)] += use.on_host + paged;
      paged_bytes_ = std::max(paged_bytes_, paged);
    }
    for (const auto& [node, bytes] : bytes_on) {
      if (bytes > 0) {
        memory_by_node_.emplace_back(node, bytes);
      }
      if (const catalog::HostSpec& host = topology_.node_spec(node).host;
          bytes / host.memory.real() > memory_bytes_ / host_->memory.real()) {
        memory_bytes_ = bytes;
        host_ = &host;
      }
    }

    const CopyMemory memory = config_.host.pinned ? CopyMemory::pinned : CopyMemory::pageable;
    for (const auto& [slot, route] : {std::pair{role::to_host, HostRoute{CopyDirection::to_host, memory}},
                                      {role::to_gpu, {CopyDirection::to_gpu, memory}},
                                      {role::page_out, {CopyDirection::to_host, CopyMemory::unified}},
                                      {role::page_in, {CopyDirection::to_gpu, CopyMemory::unified}}}) {
      add_host_copies(step.rank_map, step.script, slot, route, topology_, shared);
    }
    add_host_work(
        step.rank_map, step.script, role::host_update, topology_, [&](GpuId gpu, Bytes traffic, int sharers) {
          const catalog::HostSpec& host = topology_.node_spec_of(gpu).host;
          const Time time = traffic / (host.memory_bandwidth * (host.memory_efficiency / sharers));
          update_s_ = std::max(update_s_, time.seconds() * host_update_pieces);
          collective::CollectivePlan plan{.floor = time, .algorithm = "update"};
          shared.charge(plan, topology_.node_of(gpu), SharedHosts::Part::update, time.seconds() / sharers);
          return plan;
        });
    plan_input(step, shared);
  }
  warn_of_idle_keys();
}

void TrainingHosts::plan_input(TrainingStep& step, SharedHosts& shared) {
  if (!config_.host.input) {
    return;
  }
  const InputPipeline& input = *config_.host.input;
  const HostRoute route{CopyDirection::to_gpu,
                        config_.host.pinned ? CopyMemory::pinned : CopyMemory::pageable,
                        input.gpudirect_storage};
  const double growth = input.decoded_size.value_or(input.sample_size).real() / input.sample_size.real();
  add_host_work(
      step.rank_map, step.script, role::input, topology_, [&](GpuId gpu, Bytes stored, int readers) {
        const catalog::HostSpec& host = topology_.node_spec_of(gpu).host;
        const double core_s_a_byte =
            input.decode.seconds() / input.sample_size.real() +
            (host.dpu || input.gpudirect_storage ? 0 : 1 / host.io_rate_per_core.bytes_per_s());
        // Each rank keeps a core busy launching kernels.
        const int ranks = ranks_on_[topology_.node_of(gpu)];
        if (core_s_a_byte > 0 && host.cores <= ranks) {
          throw BadSetting("input", fmt::format("the {} of a node leave none of its {} to load input; raise "
                                                "cluster.node.host.cores",
                                                counted(ranks, "rank"), counted(host.cores, "core")));
        }
        const Bytes copied{std::llround(std::clamp(stored.real() * growth, 1.0, 0x1p53))};
        collective::CollectivePlan plan = plan_host_copy(topology_, gpu, copied, readers, route);
        const double reading = stored.real() / host.storage_rate.bytes_per_s();
        const double decoding = stored.real() * core_s_a_byte / std::max(host.cores - ranks, 1);
        shared.charge(plan, topology_.node_of(gpu), SharedHosts::Part::storage, reading);
        shared.charge(plan, topology_.node_of(gpu), SharedHosts::Part::cores, decoding);
        shared.charge_copy(plan, topology_, gpu, route);
        const auto [seconds, limit] = std::max<std::pair<double, std::string_view>>(
            {{reading * readers, "storage"},
             {decoding * readers, "cores"},
             {copied.real() / static_cast<double>(plan.load.hbm_bytes_per_s), "copy"}});
        plan.floor = Time::from_seconds(seconds);
        plan.load.hbm_bytes_per_s = std::llround(copied.real() / seconds);
        for (collective::Lane& lane : plan.lanes) {
          lane.cap = Rate::from_bytes_per_s(lane.bytes / seconds);
        }
        if (const double a_step = seconds * (input.prefetch ? 1 : layout_.micro_batches_per_chunk());
            a_step > input_s_) {
          input_s_ = a_step;
          input_limit_ = limit;
        }
        return plan;
      });
}

void TrainingHosts::split_nics(TrainingStep& step) const {
  const int functions = config_.host.virtual_functions;
  if (functions == 1) {
    return;
  }
  const auto domain_of = [this](const Rank& rank) { return topology_.domain_of(rank.gpu); };
  const auto [first, last] = std::ranges::minmax(step.rank_map.ranks(), {}, domain_of);
  if (domain_of(first) == domain_of(last)) {
    warnings_.add("virtual_functions has no effect: the job does not cross the fabric");
    return;
  }
  step.rank_map = on_virtual_functions(step.rank_map, topology_, functions);
}

void TrainingHosts::warn_of_idle_keys() const {
  const HostUse& use = config_.host;
  const auto warn_if = [this](bool idle, std::string_view key, std::string_view reason) {
    if (idle) {
      warnings_.add(fmt::format("{} has no effect: {}", key, reason));
    }
  };
  int most_layers = 0;
  for (int chunk = 0; chunk < layout_.chunks(); ++chunk) {
    most_layers = std::max(most_layers, layout_.chunk_bounds[chunk + 1] - layout_.chunk_bounds[chunk]);
  }
  const bool staged = use.offloads() || (use.input && !use.input->gpudirect_storage);
  const bool all_on_host = offloads_parameters(config_, layout_);
  warn_if(use.parameters && !all_on_host, "offload.parameters", "it needs parallel.zero_stage 3");
  warn_if(all_on_host && use.optimizer > 0 && use.optimizer < 1, "offload.optimizer",
          "offload.parameters keeps all of the optimizer's state on the host");
  warn_if(use.update == UpdatePlace::gpu && (all_on_host || use.optimizer == 0), "offload.update",
          all_on_host ? "the CPUs update offloaded parameters" : "the optimizer is not offloaded");
  warn_if(!use.pinned && !staged, "pinned_memory",
          "neither offload nor input copies through the host's memory");
  warn_if(use.offloads_activations() && offloaded_layers(use, most_layers) == 0, "offload.activations",
          "it comes to no whole layer, and the last of each chunk always stays on the GPU");
  warn_if(use.unified_memory && paged_bytes_ == 0, "unified_memory", "the job fits on its GPUs");
  warn_if(use.input && host_->dpu && use.input->gpudirect_storage, "the DPU",
          "GPUDirect Storage already leaves the host's cores alone");
  if (paged_bytes_ > 0) {
    warnings_.add(
        fmt::format("unified memory pages {} of a GPU's data to the host, and is taken to evict the "
                    "best pages; a real driver may thrash, and be slower still",
                    format_bytes(paged_bytes_)));
  }
}

void TrainingHosts::report(const Record& record) const {
  if (!config_.host.copies()) {
    return;
  }
  const Record host = record.child("host");
  host.set("memory_bytes", std::llround(std::min(memory_bytes_, 0x1p62)));
  host.set("capacity_bytes", host_->memory.count());
  if (config_.host.unified_memory) {
    host.set("paged_bytes", std::llround(std::min(paged_bytes_, 0x1p62)));
  }
  if (update_s_ > 0) {
    host.set("update_s", update_s_);
  }
  if (config_.host.input) {
    host.set("input_s", input_s_);
    host.set("input_limit", input_limit_);
  }
}

} // namespace rackcast::workload
