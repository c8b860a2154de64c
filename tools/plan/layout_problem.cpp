#include "tools/plan/layout_problem.h"

#include "models/scenario/read/read_scenario.h"
#include "sim/io/format.h"
#include "tools/plan/documents.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::plan {
namespace {

std::size_t find_train_job(const Node& scenario) {
  const std::span<const Node> jobs =
      scenario.find("jobs") != nullptr ? scenario.find("jobs")->items() : std::span<const Node>{};
  const auto trains = [](const Node& job) { return job.find("train") != nullptr; };
  if (std::ranges::count_if(jobs, trains) != 1) {
    scenario.nearest("jobs").fail("a plan is for one 'train' or 'serve' job; give the scenario exactly one");
  }
  return std::ranges::find_if(jobs, trains) - jobs.begin();
}

/// The `{parts: [...]}` that `recompute` is or lists, or else an empty node.
Node named_parts(const Node* recompute) {
  if (recompute == nullptr || !recompute->is_list()) {
    return recompute != nullptr && recompute->is_mapping() ? *recompute : Node{};
  }
  const auto is_selective = [](const Node& choice) {
    return choice.is_mapping() ||
           Value<workload::Recompute>::read(choice, {}) == workload::Recompute::selective;
  };
  const auto found = std::ranges::find_if(recompute->items(), &Node::is_mapping);
  if (found == recompute->items().end()) {
    return {};
  }
  if (std::ranges::count_if(recompute->items(), is_selective) > 1) {
    found->fail(
        "a plan compares one set of parts at a time; list one, without 'selective', or sweep over them");
  }
  return *found;
}

} // namespace

std::string LayoutChoice::describe() const {
  std::string text;
  for (const auto& [name, size] : {std::pair{"tp", tp}, {"cp", cp}, {"pp", pp}}) {
    text += size > 1 ? fmt::format("{} {} x ", name, size) : "";
  }
  text += fmt::format("dp {}", dp);
  text += ep > 1 ? fmt::format(", ep {}", ep) : "";
  text += virtual_stages > 1 ? ", " + counted(virtual_stages, "virtual stage") : "";
  text += fmt::format(", ZeRO-{}, micro-batch {}", zero_stage, micro_batch);
  return text + (recompute == workload::Recompute::none
                     ? ""
                     : fmt::format(", {} recomputation", name_of(recompute)));
}

void LayoutChoice::apply_to(workload::TrainConfig& config) const {
  config.parallel.tp = tp;
  config.parallel.cp = cp;
  config.parallel.ep = ep;
  config.parallel.pp = pp;
  config.parallel.dp = dp;
  config.parallel.virtual_stages = virtual_stages;
  config.parallel.zero_stage = zero_stage;
  config.micro_batch = micro_batch;
  config.recompute = recompute;
}

OpenJob::OpenJob(const Node& scenario, bool keep_layout) : index(find_train_job(scenario)) {
  const std::string path = fmt::format("jobs.{}.train", index);
  Node document = scenario;
  const auto take = [&]<class Type>(std::string_view key, std::vector<Type>& values, Bounds bounds) {
    const Node* written = document.find(path)->find(key);
    if (written != nullptr && !says_auto(written) && keep_layout) {
      values = Value<std::vector<Type>>::read(*written, bounds);
      if (values.empty()) {
        written->fail("this lists nothing to choose from; add a value, or write auto");
      }
    }
    document = without_path(document, fmt::format("{}.{}", path, key));
  };
  if (says_auto(document.find(path)->find("parallel"))) {
    document = without_path(document, path + ".parallel");
  }
  constexpr Bounds widths{1, 4096};
  take("parallel.tp", options.tp, widths);
  take("parallel.cp", options.cp, widths);
  take("parallel.ep", options.ep, widths);
  take("parallel.pp", options.pp, widths);
  take("parallel.dp", options.dp, {1, 1 << 22});
  take("parallel.virtual_stages", options.virtual_stages, widths);
  take("parallel.zero_stage", options.zero_stage, {0, 3});
  take("micro_batch", options.micro_batch, {1, 1 << 20});
  // A mapping of parts stays in the job, and says what `selective` means in each candidate.
  const Node parts = named_parts(document.find(path)->find("recompute"));
  if (const Node* written = document.find(path)->find("recompute"); !parts.is_empty()) {
    std::vector<Node> choices;
    for (const Node& choice : written->is_list() ? written->items() : std::span{written, 1}) {
      choices.push_back(choice.is_mapping() ? Node::scalar("selective", choice.position()) : choice);
    }
    document = document.with(path + ".recompute", Node::list(std::move(choices), written->position()));
  }
  take("recompute", options.recompute, {});
  if (!parts.is_empty()) {
    document = document.with(path + ".recompute", parts);
  }
  if (!keep_layout) {
    document = without_path(document, path + ".parallel");
  }
  spec = scenario::read_scenario(document);
  if (!parts.is_empty() && train().config.recomputed_parts.empty()) {
    parts.fail("this lists no part; name some, or write none");
  }
}

scenario::ScenarioSpec OpenJob::with(const LayoutChoice& choice) const {
  scenario::ScenarioSpec changed = spec;
  choice.apply_to(changed.jobs[index].as<workload::TrainSpec>().config);
  return changed;
}

Node OpenJob::written_with(const LayoutChoice& choice) const {
  const std::string path = fmt::format("jobs.{}.train", index);
  Node changed = spec.source;
  for (const auto& [key, value] : {std::pair{"micro_batch", choice.micro_batch},
                                   {"parallel.tp", choice.tp},
                                   {"parallel.cp", choice.cp},
                                   {"parallel.pp", choice.pp},
                                   {"parallel.dp", choice.dp},
                                   {"parallel.ep", choice.ep},
                                   {"parallel.virtual_stages", choice.virtual_stages},
                                   {"parallel.zero_stage", choice.zero_stage}}) {
    changed = changed.with(fmt::format("{}.{}", path, key),
                           Node::scalar(std::to_string(value), train().source.position()));
  }
  if (choice.recompute == workload::Recompute::selective && changed.find(path + ".recompute") != nullptr) {
    return changed;
  }
  return changed.with(path + ".recompute",
                      Node::scalar(std::string{name_of(choice.recompute)}, train().source.position()));
}

LayoutProblem::LayoutProblem(OpenJob job) : job_(std::move(job)) {
  const scenario::ScenarioSpec& spec = job_.spec;
  for (const scenario::JobEntry& other : spec.jobs) {
    if (other.gpu_share) {
      other.source.nearest("gpu_share").fail("a plan for training uses whole GPUs; remove 'gpu_share'");
    }
    if (&other != &spec.jobs[job_.index] && other.holds_gpus()) {
      other.source.fail("a plan gives the whole cluster to its 'train' job; remove this job, or write its "
                        "traffic as 'flows'");
    }
  }
  const auto seed = static_cast<std::uint64_t>(spec.seed);
  platform_.emplace(spec, engine_, warnings_);

  const workload::TrainSpec& train = job_.train();
  config_ = train.config_for(gpu(), spec.catalog);
  if (!config_.global_batch) {
    train.source.fail("layouts can only be compared on the same batch; add 'global_batch', in sequences");
  }
  located(train.source.nearest("nccl"),
          [&] { nccl_.emplace(topology(), spec.catalog, train.nccl, spec.overheads); });
  const scenario::JobEntry& entry = spec.jobs[job_.index];
  offered_ = entry.placement.offer(topology(), std::vector<bool>(topology().gpu_count()),
                                   {seed, entry.name + "/placement"});
}

} // namespace rackcast::plan
