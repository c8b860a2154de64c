#include "models/scenario/job_import.h"

#include "models/scenario/read/read_scenario.h"
#include "models/workload/training/advice/advice.h"
#include "models/workload/training/memory.h"
#include "models/workload/training/model_units.h"
#include "models/workload/training/rack_fit.h"
#include "models/workload/training/train_job.h"
#include "sim/arithmetic.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace rackcast::scenario {
namespace {

constexpr int most_imported_gpus = 1 << 20;

/// Without the keys whose absence gives the same values as `usual` has, and the mappings that this empties.
Node without_usual(const Node& written, const Node& usual) {
  std::vector<Node::Entry> kept;
  for (Node::Entry entry : written.entries()) {
    const Node* other = usual.find(entry.key);
    if (other != nullptr && other->is_mapping() && entry.value.is_mapping()) {
      entry.value = without_usual(entry.value, *other);
    }
    const bool is_usual = entry.value.is_scalar()
                              ? other != nullptr && other->is_scalar() && other->text() == entry.value.text()
                              : entry.value.is_mapping() && entry.value.entries().empty();
    kept.insert(kept.end(), is_usual ? 0 : 1, entry);
  }
  return kept.size() == 1 && kept.front().key == "base" ? kept.front().value
                                                        : Node::mapping(std::move(kept), written.position());
}

template <class Spec>
Node values_of_keys(Spec spec, const Catalog& catalog) {
  Keys keys;
  spec.declare(keys, catalog);
  return keys.write();
}

/// The job without what goes without saying.
Node tidied_job(const Node& train, const Catalog& catalog) {
  Node usual = values_of_keys(workload::TrainConfig{}, catalog)
                   .without("framework")
                   .without("precision")
                   .without("micro_batch");
  if (const Node* base = train.find("framework.base")) {
    usual = usual.with("framework", values_of_keys(catalog.get<catalog::FrameworkSpec>(*base), catalog));
  }
  if (train.find("model.base") == nullptr) {
    usual = usual.with("model", values_of_keys(catalog::ModelShape{}, catalog).without("top_k"));
  }
  return without_usual(train, usual);
}

class JobPlacer {
public:
  JobPlacer(const formats::TrainingJob& job, const ImportHardware& hardware, const Catalog& catalog)
      : job_(job), catalog_(catalog), train_(tidied_job(job.train, catalog)), assumptions_(job.assumptions) {
    config_ = read(train_).config;
    choose_node(hardware);
    per_node_ = std::min(job.gpus_per_node.value_or(node_.gpus), node_.gpus);
    const workload::Parallelism& parallel = config_.parallel;
    replica_ = std::int64_t{parallel.tp} * parallel.cp * parallel.pp;
    const std::int64_t experts =
        config_.model.experts > 0 ? parallel.ep * parallel.expert_tp_or_default() : 1;
    const std::int64_t stage = std::int64_t{parallel.tp} * parallel.cp;
    least_ = std::min<std::int64_t>(std::lcm(stage, experts), most_imported_gpus + 1) * parallel.pp;
    if (least_ > most_imported_gpus) {
      train_.nearest("parallel")
          .fail(fmt::format("this layout needs over {} GPUs; correct its sizes",
                            format_count(most_imported_gpus)));
    }
  }

  ImportedScenario place(std::optional<int> nodes) {
    std::int64_t gpus = nodes ? std::int64_t{*nodes} * per_node_
                        : job_.gpus
                            ? *job_.gpus
                            : std::int64_t{job_.nodes.value_or(0)} * job_.gpus_per_node.value_or(node_.gpus);
    if (!nodes && gpus < least_) {
      const std::string reason =
          gpus == 0 ? "the file gives no size"
                    : fmt::format("the file's {} cannot hold its layout", counted(gpus, "GPU"));
      gpus = smallest_size();
      assumptions_.push_back(fmt::format("the job has {}, since {}; give your own with --nodes",
                                         counted(ceil_div(gpus, per_node_), "node"), reason));
    }
    ImportedScenario scenario = located(train_, [&] { return on_gpus(gpus); });
    if (!fits(scenario)) {
      scenario.document = scenario.document.with("jobs.0.train.check_memory", Node::scalar("false"));
      assumptions_.push_back(fmt::format("the job runs, though it seems to need {} on a GPU that has {}; "
                                         "check the GPU and the size, and remove check_memory before a plan",
                                         format_bytes(peak_bytes(scenario)),
                                         format_bytes(usable_memory(node_.gpu))));
    }
    if (scenario.nodes > ceil_div(gpus, per_node_)) {
      assumptions_.push_back(
          fmt::format("the job uses {} of each NVLink domain's {} GPUs, so that its groups stay inside them",
                      workload::gpus_used_per_domain(node_), node_.domain_gpus()));
    }
    static_cast<void>(read_scenario(scenario.document, catalog_).built_cluster());
    scenario.assumptions = std::move(assumptions_);
    return scenario;
  }

private:
  [[nodiscard]] workload::TrainSpec read(const Node& train) const {
    workload::TrainSpec spec;
    Keys keys;
    spec.declare(keys, catalog_);
    keys.read(train);
    return spec;
  }

  void choose_node(const ImportHardware& hardware) {
    const bool needs_blackwell =
        config_.precision == Precision::fp4 || config_.scaling == workload::Scaling::mxfp8;
    std::string name = !hardware.node.empty() ? hardware.node : needs_blackwell ? "dgx-b200" : "dgx-h100";
    const std::string gpu = hardware.gpu.is_empty() ? "" : catalog_.get<GpuSpec>(hardware.gpu).name;
    const auto has_gpu = [&](const std::string& node) {
      return hardware.gpu.is_scalar() && catalog_.get<catalog::NodeSpec>(node).gpu.name == gpu;
    };
    if (hardware.node.empty()) {
      const std::vector<std::string> names = catalog_.names(catalog::NodeSpec::section);
      const auto found = std::ranges::find_if(names, has_gpu);
      name = found != names.end() ? *found : name;
      assumptions_.push_back(fmt::format("the nodes are {}{}; give your own with --node{}",
                                         gpu.empty() || found != names.end() ? "" : "built like ", name,
                                         gpu.empty() ? " or --gpu" : ""));
    }
    written_node_ = Node::scalar(name);
    if (!gpu.empty() && !has_gpu(name)) {
      written_node_ = written_node_.with("gpu", hardware.gpu);
    }
    node_ = catalog::read_cluster(Node::mapping({{"node", written_node_}}), catalog_).pools.front().node;
  }

  [[nodiscard]] double peak_bytes(const ImportedScenario& scenario) const {
    return located(train_, [&] { return peak_memory(scenario.config, scenario.layout, node_.gpu).total(); });
  }
  [[nodiscard]] bool fits(const ImportedScenario& scenario) const {
    return peak_bytes(scenario) <= usable_memory(node_.gpu);
  }

  /// Doubles whole nodes until the job fits in memory. If it never does, until that no longer helps much.
  [[nodiscard]] std::int64_t smallest_size() const {
    constexpr int most_tried = 16384;
    const std::int64_t first = std::lcm(std::lcm(least_, replica_ * job_.shard_groups), per_node_);
    constexpr double worth_doubling = 0.9;
    std::optional<std::int64_t> valid;
    double bytes_before = std::numeric_limits<double>::infinity();
    for (std::int64_t gpus = first; gpus <= most_tried; gpus *= 2) {
      try {
        const double bytes = peak_bytes(on_gpus(gpus));
        if (bytes <= usable_memory(node_.gpu)) {
          return gpus;
        }
        valid = bytes < worth_doubling * std::exchange(bytes_before, bytes) ? gpus : valid;
      } catch (const BadSetting&) {
        break;
      }
    }
    // A batch may be too small for a whole node.
    return valid.value_or(least_);
  }

  /// The keys that follow from the number of replicas. Throws BadSetting.
  [[nodiscard]] Node with_replicas(std::int64_t dp) const {
    Node train = train_;
    const auto set = [&](std::string_view key, std::int64_t value) {
      train = train.with(key, Node::scalar(std::to_string(value), train_.nearest(key).position()));
    };
    const auto share = [](const char* key, std::int64_t whole, std::int64_t parts, std::string_view what) {
      if (whole % parts != 0) {
        throw BadSetting(key, fmt::format("{} {} do not divide by {}; give the job's own size with --nodes",
                                          format_count(whole), what, format_count(parts)));
      }
      return whole / parts;
    };
    if (job_.shard_groups > 1) {
      set("parallel.shard_group",
          share("parallel", dp * config_.parallel.cp, job_.shard_groups, "data-parallel ranks"));
    }
    if (job_.replica_batch && !config_.global_batch) {
      set("global_batch", dp * *job_.replica_batch);
    } else if (job_.replica_batch) {
      const std::int64_t rounds =
          share("global_batch", *config_.global_batch, dp * *job_.replica_batch, "sequences in a step");
      if (rounds > 1 && config_.parallel.pp > 1) {
        set("parallel.pipeline_rounds", rounds);
      }
    } else if (job_.micro_batches) {
      set("micro_batch", share("global_batch", config_.global_batch.value_or(0), dp * *job_.micro_batches,
                               "sequences in a step"));
    }
    return train;
  }

  /// Throws BadSetting.
  [[nodiscard]] ImportedScenario on_gpus(std::int64_t gpus) const {
    if (gpus > most_imported_gpus || gpus % replica_ != 0) {
      throw BadSetting("parallel",
                       fmt::format("{} are not whole replicas of {} (tp x cp x pp), up to {} in all; give "
                                   "the job's own size with --nodes",
                                   counted(gpus, "GPU"), replica_, format_count(most_imported_gpus)));
    }
    Node train = with_replicas(gpus / replica_);
    const std::int64_t nodes =
        per_node_ == node_.gpus ? workload::nodes_for_job(node_, gpus) : ceil_div(gpus, per_node_);
    if (nodes * per_node_ != gpus) {
      train = train.with("parallel.dp", Node::scalar(std::to_string(gpus / replica_)));
    }
    ImportedScenario scenario{.config = read(train).config_for(node_.gpu, catalog_),
                              .node = node_.name,
                              .gpu = node_.gpu.name,
                              .nodes = static_cast<int>(nodes)};
    Warnings ignored;
    scenario.layout = resolve_layout(scenario.config, static_cast<int>(gpus), ignored);
    check_recipe(scenario.config, scenario.layout, node_.gpu,
                 model_totals(scenario.config, scenario.layout.seq_len, node_.gpu).modules, ignored);
    if (!scenario.config.parallel.layers_per_stage.empty()) {
      workload::TrainConfig open = scenario.config;
      open.parallel.layers_per_stage.clear();
      if (resolve_layout(open, static_cast<int>(gpus), ignored).chunk_bounds ==
          scenario.layout.chunk_bounds) {
        train = train.with("parallel", train.find("parallel")->without("layers_per_stage"));
      }
    }
    scenario.document = Node::mapping({{"version", Node::scalar(std::to_string(format_version))}})
                            .with("cluster.node", written_node_)
                            .with("cluster.nodes", Node::scalar(std::to_string(nodes)))
                            .with("jobs.0.train", train);
    if (per_node_ < node_.gpus) {
      scenario.document =
          scenario.document.with("jobs.0.placement.gpus_per_node", Node::scalar(std::to_string(per_node_)));
    }
    return scenario;
  }

  const formats::TrainingJob& job_;
  const Catalog& catalog_;
  Node train_;
  std::vector<std::string> assumptions_;
  workload::TrainConfig config_;
  Node written_node_;
  catalog::NodeSpec node_;
  std::int64_t per_node_ = 1;
  /// The GPUs of one replica, and the fewest over which the experts divide too.
  std::int64_t replica_ = 1;
  std::int64_t least_ = 1;
};

} // namespace

ImportedScenario scenario_of_job(const formats::TrainingJob& job, const ImportHardware& hardware,
                                 std::optional<int> nodes, const Catalog& catalog) {
  return JobPlacer{job, hardware, catalog}.place(nodes);
}

} // namespace rackcast::scenario
