#include "validation/diagnosis/effects.h"

#include "models/scenario/run/run.h"
#include "sim/io/strings.h"

#include <algorithm>
#include <cmath>

namespace rackcast::validation::diagnosis {
namespace {

double time_of(const Case& typical, const scenario::ScenarioSpec& spec) {
  const Output& output = typical.outputs.front();
  return output.figure(run(spec).jobs.front()) * output.scale;
}

/// A collective keeps the pace of its slowest rank wherever that is, so one spot stands for all. Two things
/// differ: a shift leaves a host through its last GPU alone, and groups that run side by side report a mean.
Spot spot_for(const Benchmark& benchmark, const Part& part) {
  const Row& row = benchmark.typical->row;
  if (row.has("groups") && row.text("groups") != "1") {
    return {part.host.empty(), part.gpu ? std::optional{0} : std::nullopt};
  }
  const bool is_shift = benchmark.load == Load::collective_across_hosts &&
                        same_name(row.text("op"), "send_recv") && row.text("gpus_per_node") != "1";
  return {false, is_shift ? part.gpu.value_or(0) : 0};
}

int hosts_in_all(const Case& typical, const Evidence& evidence) {
  constexpr int most_worth_building = 1024;
  const int stated = typical.site ? typical.site->pool().count : 1;
  return std::min(stated > 1 ? stated : static_cast<int>(evidence.hosts.size()), most_worth_building);
}

/// A row's scenario has only the hosts that it ran on, side by side, but the real ones may lie under
/// different switches. This puts them as far apart as the cluster allows. Returns whether anything changed.
bool spread_out(scenario::ScenarioSpec& spec, int hosts) {
  catalog::NodePool& pool = spec.cluster.pools.front();
  if (hosts <= pool.count || pool.node.domain_gpus() > pool.node.gpus) {
    return false;
  }
  auto& nodes = spec.jobs.front().placement.nodes.emplace();
  for (int index = 0; index < pool.count; ++index) {
    const auto node = static_cast<std::size_t>(index * (hosts - 1) / std::max(pool.count - 1, 1));
    nodes.push_back({{node, node}, {}});
  }
  pool.count = hosts;
  return true;
}

/// A copy's scenario has no GPU to copy to, unless its row describes the node. Returns whether this one
/// lacked it.
bool add_peers(scenario::ScenarioSpec& spec) {
  catalog::NodeSpec& node = spec.cluster.pools.front().node;
  if (node.gpus > 1) {
    return false;
  }
  const GpuSpec gpu = node.gpu;
  node = spec.catalog.get<catalog::NodeSpec>(gpu.standard_node());
  node.gpu = gpu;
  return true;
}

} // namespace

Effect::Effect(const Benchmark& benchmark, const Defect& defect, Spot spot, const Evidence& evidence,
               const Catalog& catalog) {
  constexpr double least_time_ratio = 1.005;
  const Case& typical = *benchmark.typical;
  try {
    scenario::ScenarioSpec healthy = scenario_of_case(typical, catalog).spec;
    const bool has_changed = defect.place == Defect::Place::fabric
                                 ? spread_out(healthy, hosts_in_all(typical, evidence))
                                 : benchmark.load == Load::peer_copy && add_peers(healthy);
    const double healthy_time = has_changed ? time_of(typical, healthy) : typical.predicted[0];
    for (const double slowdown : {worst_slowdown, 5.0, 2.0}) {
      scenario::ScenarioSpec faulty = healthy;
      defect.plant(faulty, spot, slowdown);
      const double ratio = time_of(typical, faulty) / healthy_time;
      if (ratio < least_time_ratio) {
        harmless_ = slowdown;
        break;
      }
      knots_.insert(knots_.begin(), {slowdown, ratio});
      if (!defect.has_severity()) {
        knots_.front().slowdown = 0;
        break;
      }
    }
  } catch (const Error&) {
    knots_.clear();
  }
}

/// Time is flat until the part becomes the bottleneck, and then linear in its slowdown.
double Effect::at(double slowdown) const {
  if (knots_.empty() || knots_.front().slowdown == 0) {
    return knots_.empty() ? 0 : std::log(knots_.front().time_ratio);
  }
  const auto on_line = [slowdown](Knot from, Knot to) {
    return std::lerp(from.time_ratio, to.time_ratio,
                     (slowdown - from.slowdown) / (to.slowdown - from.slowdown));
  };
  double ratio = on_line({harmless_, 1}, knots_.front());
  if (knots_.size() > 1) {
    const std::size_t low = knots_.size() > 2 && slowdown > knots_[1].slowdown ? 1 : 0;
    const double between = on_line(knots_[low], knots_[low + 1]);
    ratio = slowdown < knots_.front().slowdown ? std::min(ratio, between) : between;
  }
  return std::log(std::max(ratio, 1.0));
}

const Effect& Effects::of(std::size_t benchmark, const Defect& defect, const Part& part) {
  const Benchmark& asked = evidence_.benchmarks[benchmark];
  if (!defect.can_slow(asked.load)) {
    return none_;
  }
  const Defect* alike = &*std::ranges::find(defects(), defect.plant, &Defect::plant);
  const Spot spot = spot_for(asked, part);
  return known_.try_emplace({benchmark, alike, spot}, asked, defect, spot, evidence_, catalog_).first->second;
}

} // namespace rackcast::validation::diagnosis
