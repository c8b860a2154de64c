#include "tools/plan/cluster_options.h"

#include "sim/arithmetic.h"
#include "sim/io/format.h"
#include "sim/settings/yaml.h"
#include "tools/plan/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

namespace rackcast::plan {
namespace {

constexpr std::string_view usual_nodes = "[dgx-h100, dgx-h200, dgx-b200, gb200-nvl72]";
constexpr std::string_view usual_fabrics = "[{kind: infiniband}, {kind: infiniband, oversubscription: 3}, "
                                           "{kind: roce}, {kind: roce, oversubscription: 3}]";
constexpr int usual_most_gpus = 32768;
constexpr std::size_t most_cluster_options = 256;
constexpr Bounds node_counts{1, 1 << 20};

/// The alternative's value for a key of the cluster, or else the scenario's, or else an empty node.
Node value_for(const Node& own, const Node& scenario, std::string_view key) {
  const Node* written = scenario.find(fmt::format("cluster.{}", key));
  return !own.is_empty() || written == nullptr ? own : *written;
}

std::vector<Node> choices_in(const Node& value, std::string_view usual) {
  const Node list = says_auto(&value) ? parse_yaml_value(usual, {"auto", {}}) : value;
  if (!list.is_list()) {
    return {list};
  }
  if (list.items().empty()) {
    list.fail("this lists nothing to choose from; add a value, or write auto");
  }
  return {list.items().begin(), list.items().end()};
}

/// GPUs in fours, fives, sixes and sevens times a power of two, rounded up to whole NVLink domains.
void list_open_sizes(ClusterOption& option, const catalog::NodeSpec& node, const NodeCounts& range) {
  const int first = range.least.value_or(1);
  const int last = range.most.value_or(std::max(usual_most_gpus / node.gpus, first));
  std::set<int> sizes;
  for (unsigned gpus = 1; ceil_div(gpus, node.gpus) <= static_cast<unsigned>(last);
       gpus += std::max(1U, std::bit_floor(gpus) / 4)) {
    sizes.insert(static_cast<int>(round_up(gpus, node.domain_gpus()) / node.gpus));
  }
  if (range.most || sizes.lower_bound(first) == sizes.upper_bound(last)) {
    sizes.insert(last);
  }
  option.sizes.assign(sizes.lower_bound(first), sizes.upper_bound(last));
  option.open = true;
}

void read_sizes(ClusterOption& option, const WrittenCluster& written) {
  const catalog::ClusterSpec cluster = option.job.spec.built_cluster();
  const catalog::NodePool& pool = cluster.only_pool("a plan");
  const NodeCounts counts = read_node_counts(written.nodes);
  option.gpus_per_node = pool.node.gpus;
  if (!counts.listed.empty()) {
    option.sizes = counts.listed;
  } else if (written.nodes.is_empty() && (!written.open_if_absent || cluster.fabric.cabling)) {
    option.sizes = {pool.count};
  } else {
    list_open_sizes(option, pool.node, counts);
  }
}

void choose_for(WrittenCluster& cluster, std::string_view path, const Node& value, bool tells_apart) {
  if (!value.is_empty()) {
    cluster.document = cluster.document.with(path, value);
    cluster.name += tells_apart ? (cluster.name.empty() ? "" : ", ") + on_one_line(value) : "";
  }
}

void add_options(std::vector<WrittenCluster>& options, Node scenario,
                 const scenario::PlanAlternative& alternative, const scenario::PlanGoals& goals) {
  for (const Node::Entry& change : alternative.changes.entries()) {
    scenario = scenario.with(change.key, change.value);
  }
  const Node* cluster = scenario.find("cluster");
  const bool from_file = cluster != nullptr && (cluster->is_scalar() || cluster->find("base") != nullptr);
  // With a limit to meet, what is not said is open.
  const bool open_if_absent = goals.has_limits() && !from_file;
  const Node node = value_for(alternative.node, scenario, "node");
  const Node nodes = value_for(alternative.nodes, scenario, "nodes");
  const auto kinds = choices_in(node.is_empty() && open_if_absent ? Node::scalar("auto") : node, usual_nodes);
  const auto fabrics = choices_in(value_for(alternative.fabric, scenario, "fabric"), usual_fabrics);
  for (const Node& kind : kinds) {
    for (const Node& fabric : fabrics) {
      if (options.size() == most_cluster_options) {
        scenario.fail(fmt::format("a plan compares at most {} clusters; list fewer", most_cluster_options));
      }
      WrittenCluster written{alternative.name, without_path(scenario, "cluster.nodes"), nodes,
                             !alternative.nodes.is_empty(), open_if_absent};
      choose_for(written, "cluster.node", kind, alternative.name.empty() || kinds.size() > 1);
      choose_for(written, "cluster.fabric", fabric,
                 (alternative.name.empty() && !alternative.fabric.is_empty()) || fabrics.size() > 1);
      if (written.document.find("cluster") == nullptr) {
        written.document.fail("'cluster' is missing; add it, like cluster: {node: dgx-h100, nodes: 64}");
      }
      written.name = written.name.empty() ? "the cluster" : written.name;
      if (std::ranges::count(options, written.name, &WrittenCluster::name) > 0) {
        kind.fail(
            fmt::format("two clusters are called '{}'; give each its own name", printable(written.name)));
      }
      options.push_back(std::move(written));
    }
  }
}

} // namespace

OpenJob ClusterOption::with_nodes(int nodes) const {
  OpenJob sized = job;
  sized.spec.cluster.only_pool("a plan").count = nodes;
  return sized;
}

std::vector<WrittenCluster> list_written_clusters(const Node& scenario, const scenario::PlanGoals& goals) {
  std::vector<WrittenCluster> clusters;
  for (const scenario::PlanAlternative& alternative :
       goals.clusters.empty() ? std::vector<scenario::PlanAlternative>(1) : goals.clusters) {
    add_options(clusters, without_path(scenario, "plan"), alternative, goals);
  }
  return clusters;
}

NodeCounts read_node_counts(const Node& nodes) {
  NodeCounts counts;
  if (nodes.is_mapping()) {
    Keys keys;
    keys.add("min", counts.least, "").range(node_counts.low, node_counts.high);
    keys.add("max", counts.most, "").range(node_counts.low, node_counts.high);
    keys.read(nodes);
    if (counts.least && counts.most && *counts.least > *counts.most) {
      nodes.fail(fmt::format("min {} is above max {}; swap them", *counts.least, *counts.most));
    }
  } else if (!nodes.is_empty() && !says_auto(&nodes)) {
    std::set<int> sizes;
    for (const Node& size : choices_in(nodes, "")) {
      sizes.insert(Value<int>::read(size, node_counts));
    }
    counts.listed.assign(sizes.begin(), sizes.end());
  }
  return counts;
}

std::vector<ClusterOption> read_cluster_options(const Node& scenario, const scenario::PlanGoals& goals) {
  std::vector<ClusterOption> options;
  for (const WrittenCluster& written : list_written_clusters(scenario, goals)) {
    options.push_back({written.name, OpenJob{written.document, goals.keep_layout}});
    read_sizes(options.back(), written);
  }
  return options;
}

} // namespace rackcast::plan
