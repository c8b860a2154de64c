#include "models/scenario/placement.h"

#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace rackcast::scenario {
namespace {

/// Such as `[0, 2, 8-15]`.
std::vector<Placement::Range> read_ranges(const Node& node) {
  std::vector<Placement::Range> ranges;
  for (const Node& item : node.is_list() ? node.items() : std::span{&node, 1}) {
    const std::optional<IndexRange> range = to_index_range(item.text());
    if (!range) {
      item.fail(fmt::format("'{}' is not a number or a range; write a list like [0, 2, 8-15]",
                            printable(item.text())));
    }
    ranges.push_back({*range, item.position()});
  }
  return ranges;
}

/// Each must be below `count` and given once.
std::vector<int> numbers_in(std::span<const Placement::Range> ranges, int count, std::string_view noun) {
  std::vector<int> numbers;
  // The first number of each earlier range, by its last.
  std::map<std::size_t, std::size_t> earlier;
  for (const auto& [range, position] : ranges) {
    if (std::cmp_greater_equal(range.last, count)) {
      position.fail(
          fmt::format("there is no {} {}; the cluster's are numbered 0 to {}", noun, range.last, count - 1));
    }
    if (const auto next = earlier.lower_bound(range.first);
        next != earlier.end() && next->second <= range.last) {
      position.fail(
          fmt::format("{} {} is listed twice; list it once", noun, std::max(range.first, next->second)));
    }
    earlier.emplace(range.last, range.first);
    for (std::size_t number = range.first; number <= range.last; ++number) {
      numbers.push_back(static_cast<int>(number));
    }
  }
  return numbers;
}

} // namespace

void Placement::declare(Keys& keys) {
  constexpr std::string_view numbers = "list of numbers and ranges, like `[0, 2, 8-15]`";
  keys.add("policy", policy,
           "Whether nodes are taken in order (packed), in an order drawn from the seed (scattered), or rack "
           "by rack and leaf by leaf (topology-aware).");
  keys.add("pool", pool, "The one of `cluster.pools` to take nodes from.").otherwise("all");
  keys.custom("nodes", numbers, "The nodes to take free GPUs from.",
              [this](const Node& node) { nodes = read_ranges(node); })
      .otherwise("all");
  keys.add("gpus_per_node", gpus_per_node, "The most GPUs to take from one node.").range(1).otherwise("all");
  keys.custom("gpus", numbers, "The GPUs in rank order, even if another job has them.",
              [this](const Node& node) { gpus = read_ranges(node); });
}

void Placement::read(const Node& node) {
  source = node;
  if (node.is_scalar()) {
    policy = Value<topology::PlacementPolicy>::read(node, {});
    return;
  }
  Keys keys;
  declare(keys);
  keys.read(node);
  if (gpus && node.entries().size() > 1) {
    node.nearest("gpus").fail("'gpus' fixes the whole placement; remove the keys beside it");
  }
}

void Placement::check(const Topology& topology) const {
  const topology::NumberedPool* only =
      pool ? located(source, [&] { return &topology.pool_named(*pool, "pool"); }) : nullptr;
  int widest = 0;
  for (const topology::NumberedPool& each : only != nullptr ? std::span{only, 1} : topology.pools()) {
    widest = std::max(widest, each.node->gpus);
  }
  if (gpus_per_node > widest) {
    source.nearest("gpus_per_node")
        .fail(fmt::format("a node has only {}; give at most that", counted(widest, "GPU")));
  }
}

std::vector<GpuId> Placement::named_gpus(const Topology& topology) const {
  return numbers_in(*gpus, topology.gpu_count(), "GPU");
}

std::vector<int> Placement::node_order(const Topology& topology, const topology::FindGroups& groups,
                                       Random random) const {
  const topology::IdRange held =
      pool ? topology.pool_named(*pool, "pool").nodes : topology::IdRange{0, topology.node_count()};
  std::vector<int> order;
  if (nodes) {
    order = numbers_in(*nodes, topology.node_count(), "node");
    const auto stray = std::ranges::find_if(order, [held](int node) { return !held.contains(node); });
    if (stray != order.end()) {
      source.nearest("nodes").fail(fmt::format(
          "node {} is not in the pool '{}'; nodes are numbered across the cluster, so give some of "
          "{} to {}",
          *stray, printable(*pool), held.first, held.end() - 1));
    }
  } else {
    order.resize(held.count);
    std::iota(order.begin(), order.end(), held.first);
  }
  policy.order(topology, groups, order, random);
  return order;
}

} // namespace rackcast::scenario
