#include "models/topology/clos.h"

#include "sim/arithmetic.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rackcast::topology {

namespace {

/// A tier falls into blocks, whose switches all have the same NICs below them: a leaf is a block, and so are
/// the spines of a pod. Switch j of a block is cabled to `parents` switches of the block above.
struct Level {
  int blocks = 1;
  int width = 1;
  /// Blocks of the tier below in a full block, and cables from a switch to each. A leaf's are its NICs.
  int children = 0;
  int parallel = 1;
  int up_ports = 0;
  int parents = 0;
  int leaves_per_block = 1;

  VertexId first = 0;
  Rate rate;
  /// By switch, child and cable; and by switch and port.
  std::vector<LinkId> down;
  std::vector<LinkId> up;
  /// By block. The pool of the other direction follows each.
  std::vector<LinkId> up_pools;

  [[nodiscard]] int switches() const { return blocks * width; }
};

void split_ports(Level& level, const catalog::FabricSpec& fabric, std::size_t tier) {
  const int ports = fabric.radix();
  const double ratio = tier < fabric.oversubscription.size() ? fabric.oversubscription[tier] : 1;
  level.up_ports = std::max(1, static_cast<int>(ports / (ratio + 1) + 1e-9));
  level.children = std::min(ports - level.up_ports, static_cast<int>(std::lround(level.up_ports * ratio)));
}

/// The top tier has the fewest switches that take an equal number of cables from each switch below.
Level top_level(Level& below, int ports) {
  below.parents = 1;
  while (below.up_ports % below.parents != 0 || below.blocks * (below.up_ports / below.parents) > ports) {
    ++below.parents;
  }
  return {.width = below.width * below.parents,
          .children = below.blocks,
          .parallel = below.up_ports / below.parents,
          .leaves_per_block = below.leaves_per_block * below.blocks};
}

/// Each pool has leaves of its own, which come in sets of one for each rail. A pool that one leaf can hold
/// has just that, as it would have one switch alone.
int rails_of(const catalog::NodePool& pool, const catalog::FabricSpec& fabric, int nics_per_leaf) {
  const bool by_rail =
      fabric.topology == catalog::FabricTopology::rail && pool.count * *pool.node.nics > nics_per_leaf;
  return by_rail ? *pool.node.nics : 1;
}

int leaves_of(const catalog::NodePool& pool, const catalog::FabricSpec& fabric, int nics_per_leaf) {
  const int rails = rails_of(pool, fabric, nics_per_leaf);
  return ceil_div(pool.count * *pool.node.nics / rails, nics_per_leaf) * rails;
}

std::vector<Level> plan_levels(const catalog::ClusterSpec& cluster) {
  constexpr std::size_t max_tiers = 8;
  const catalog::FabricSpec& fabric = cluster.fabric;
  const int ports = fabric.radix();
  const int nics = cluster.nic_count();
  if (nics <= ports) {
    return {Level{.children = nics}};
  }
  if (fabric.topology == catalog::FabricTopology::single_switch) {
    throw BadSetting("fabric.switch_ports",
                     fmt::format("one switch of {} ports cannot hold {}; leave switch_ports out, or use the "
                                 "rail or fat-tree topology",
                                 ports, counted(nics, "NIC")));
  }
  std::vector<Level> levels(1);
  split_ports(levels[0], fabric, 0);
  levels[0].blocks = 0;
  for (const catalog::NodePool& pool : cluster.pools) {
    levels[0].blocks += leaves_of(pool, fabric, levels[0].children);
  }
  while (levels.back().blocks > ports) {
    if (levels.size() + 1 == max_tiers) {
      throw BadSetting("fabric.switch_ports",
                       fmt::format("{} would need more than {} tiers of {}-port switches; use more ports",
                                   counted(nics, "NIC"), max_tiers, ports));
    }
    Level& below = levels.back();
    below.parents = below.up_ports;
    Level level{.width = below.width * below.parents};
    split_ports(level, fabric, levels.size());
    level.blocks = ceil_div(below.blocks, level.children);
    level.leaves_per_block = below.leaves_per_block * level.children;
    levels.push_back(level);
  }
  levels.push_back(top_level(levels.back(), ports));
  return levels;
}

std::string tier_name(std::size_t tier) {
  constexpr std::array names{"leaf", "spine", "core"};
  return tier < names.size() ? names[tier] : fmt::format("tier{}-", tier + 1);
}

class Clos final : public ClosWiring {
public:
  Clos(const FabricSite& site, std::span<const NicId> nics)
      : routing_(*site.cluster.fabric.routing), multipath_(site.cluster.fabric.multipath()),
        levels_(plan_levels(site.cluster)) {
    const catalog::FabricSpec& fabric = site.cluster.fabric;
    for (std::size_t tier = 0; tier < levels_.size(); ++tier) {
      Level& level = levels_[tier];
      level.first = site.graph.add_vertices(site.prefix + tier_name(tier), level.switches());
      level.rate = fabric.link_rate[std::min(tier, fabric.link_rate.size() - 1)];
    }

    const int per_leaf = levels_[0].children;
    const auto plug_next_nic = [&](int leaf, int port) {
      const LinkId up =
          site.add_cable(site.first_nic + nics[ports_.size()], levels_[0].first + leaf, levels_[0].rate);
      ports_.push_back({leaf, leaf * per_leaf + port, reverse(up)});
    };
    int first_leaf = 0;
    for (const catalog::NodePool& pool : site.cluster.pools) {
      const int rails = rails_of(pool, fabric, per_leaf);
      for (int nic = 0; nic < pool.count * *pool.node.nics; ++nic) {
        if (levels_.size() == 1) {
          plug_next_nic(0, static_cast<int>(ports_.size()));
        } else {
          const int row = nic / rails;
          plug_next_nic(first_leaf + row / per_leaf * rails + nic % rails, row % per_leaf);
        }
      }
      first_leaf += leaves_of(pool, fabric, per_leaf);
    }
    for (std::size_t tier = 1; tier < levels_.size(); ++tier) {
      join(levels_[tier - 1], levels_[tier], site);
    }
    for (const Level& level : levels_) {
      list_switches(level);
    }
  }

  void add_pools(Graph& graph) override {
    if (multipath_) {
      pool_uplinks(graph, routing_ == catalog::Routing::spray);
    }
  }

  [[nodiscard]] IdRange top() const override { return {levels_.back().first, levels_.back().switches()}; }
  [[nodiscard]] int depth(NicId /*nic*/) const override { return static_cast<int>(levels_.size()); }
  [[nodiscard]] std::span<const LinkId> uplinks(VertexId at) const override {
    return switches_[at - levels_[0].first].up;
  }

  [[nodiscard]] std::vector<Tier> tiers() const override {
    std::vector<Tier> built;
    built.reserve(levels_.size());
    for (std::size_t tier = 0; tier < levels_.size(); ++tier) {
      const Level& level = levels_[tier];
      std::string name = tier_name(tier);
      name.erase(name.find_last_not_of('-') + 1);
      const std::size_t cables = tier == 0 ? ports_.size() : levels_[tier - 1].up.size();
      built.push_back({name, level.switches(), level.children * level.parallel, level.up_ports,
                       static_cast<int>(cables), level.rate});
    }
    return built;
  }

  [[nodiscard]] LinkId uplink(NicId nic) const override { return reverse(ports_[nic].down); }

  [[nodiscard]] std::span<const LinkId> next_hops(VertexId at, NicId to) const override {
    const Switch& here = switches_[at - levels_[0].first];
    const Port& port = ports_[to];
    if (!here.is_above(port)) {
      return here.up;
    }
    if (here.level == levels_.data()) {
      return {&port.down, 1};
    }
    const int child = (port.leaf - here.first_leaf) / (here.level - 1)->leaves_per_block;
    return {here.down + std::ptrdiff_t{child} * here.level->parallel,
            static_cast<std::size_t>(here.level->parallel)};
  }

  /// D-mod-k routing (Zahavi, 2010): the NICs of a leaf get ways of their own, as far as there are enough.
  [[nodiscard]] int static_choice(VertexId at, NicId to) const override {
    const Switch& here = switches_[at - levels_[0].first];
    const Level& level = *here.level;
    const Port& port = ports_[to];
    if (&level == levels_.data() || !here.is_above(port)) {
      return port.address / level.width;
    }
    const Level& below = *(&level - 1);
    return port.address / below.width % below.up_ports / below.parents;
  }

  void spread(NicId from, NicId to, std::vector<LinkId>& links) const override {
    const int source = ports_[from].leaf;
    const int target = ports_[to].leaf;
    const Level* turn = levels_.data();
    while (source / turn->leaves_per_block != target / turn->leaves_per_block) {
      ++turn;
    }
    climb(from, turn, links);
    descend(turn, to, links);
  }

  void spread_up(NicId from, std::vector<LinkId>& links) const override {
    climb(from, &levels_.back(), links);
  }
  void spread_down(NicId to, std::vector<LinkId>& links) const override {
    descend(&levels_.back(), to, links);
  }

private:
  /// Where a NIC is plugged in. Addresses count ports leaf by leaf.
  struct Port {
    int leaf;
    int address;
    LinkId down;
  };

  /// What a hop needs of a switch, worked out once.
  struct Switch {
    const Level* level;
    int first_leaf;
    int end_leaf;
    std::span<const LinkId> up;
    const LinkId* down;

    [[nodiscard]] bool is_above(const Port& port) const {
      return port.leaf >= first_leaf && port.leaf < end_leaf;
    }
  };

  void climb(NicId from, const Level* turn, std::vector<LinkId>& links) const {
    links.push_back(uplink(from));
    for (const Level* level = levels_.data(); level != turn; ++level) {
      links.push_back(level->up_pools[ports_[from].leaf / level->leaves_per_block]);
    }
  }

  void descend(const Level* level, NicId to, std::vector<LinkId>& links) const {
    while (level != levels_.data()) {
      --level;
      links.push_back(level->up_pools[ports_[to].leaf / level->leaves_per_block] + 1);
    }
    links.push_back(ports_[to].down);
  }

  static void join(Level& below, Level& above, const FabricSite& site) {
    above.down.resize(static_cast<std::size_t>(above.switches()) * above.children * above.parallel);
    for (int index = 0; index < below.switches(); ++index) {
      const int block = index / below.width;
      for (int port = 0; port < below.up_ports; ++port) {
        const int parent =
            block / above.children * above.width + port % below.parents * below.width + index % below.width;
        below.up.push_back(site.add_cable(below.first + index, above.first + parent, above.rate));
        const int child = parent * above.children + block % above.children;
        above.down[child * above.parallel + port / below.parents] = reverse(below.up.back());
      }
    }
  }

  void pool_uplinks(Graph& graph, bool even) {
    for (std::size_t tier = 0; tier + 1 < levels_.size(); ++tier) {
      Level& level = levels_[tier];
      const std::ptrdiff_t count = std::ptrdiff_t{level.width} * level.up_ports;
      for (int block = 0; block < level.blocks; ++block) {
        const VertexId first = level.first + block * level.width;
        std::string name = graph.vertex_name(first);
        if (level.width > 1) {
          name += " to " + graph.vertex_name(first + level.width - 1);
        }
        std::vector<LinkId> members(level.up.begin() + block * count, level.up.begin() + (block + 1) * count);
        level.up_pools.push_back(graph.add_pool(name + ", uplinks out", members, even));
        std::ranges::transform(members, members.begin(), reverse);
        graph.add_pool(name + ", uplinks in", std::move(members), even);
      }
    }
  }

  void list_switches(const Level& level) {
    for (int index = 0; index < level.switches(); ++index) {
      const std::size_t place = index;
      const int first_leaf = index / level.width * level.leaves_per_block;
      switches_.push_back({&level, first_leaf, first_leaf + level.leaves_per_block,
                           std::span{level.up}.subspan(place * level.up_ports, level.up_ports),
                           level.down.data() + place * (level.down.size() / level.switches())});
    }
  }

  catalog::Routing routing_;
  bool multipath_;
  std::vector<Level> levels_;
  std::vector<Switch> switches_;
  std::vector<Port> ports_;
};

} // namespace

std::unique_ptr<ClosWiring> make_open_clos(const FabricSite& site, std::span<const NicId> nics) {
  return std::make_unique<Clos>(site, nics);
}

std::int64_t count_clos_cables(const catalog::ClusterSpec& cluster) {
  std::int64_t cables = cluster.nic_count();
  for (const Level& level : plan_levels(cluster)) {
    cables += std::int64_t{level.blocks} * level.width * level.up_ports;
  }
  return cables;
}

std::unique_ptr<Wiring> make_clos(const FabricSite& site) {
  std::vector<NicId> nics(site.cluster.nic_count());
  std::iota(nics.begin(), nics.end(), 0);
  return make_open_clos(site, nics);
}

} // namespace rackcast::topology
