#include "models/topology/graph.h"

#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::topology {

void Graph::reserve_cables(std::size_t count) {
  cables_.reserve(count);
  capacity_.reserve(2 * count);
}

VertexId Graph::add_vertices(std::string prefix, int count) {
  const VertexId first = vertex_count_;
  if (count > 0) {
    families_.push_back({std::move(prefix), first, count});
  }
  vertex_count_ += count;
  return first;
}

VertexId Graph::add_vertices(std::vector<std::string> names) {
  const VertexId first = add_vertices("", static_cast<int>(names.size()));
  families_.back().names = std::move(names);
  return first;
}

void Graph::derate(LinkId physical, double fraction, Time more_latency) {
  Link& cable = cables_[physical / 2];
  cable.rate = cable.rate * fraction;
  cable.latency += more_latency;
  for (const LinkId link : {physical, reverse(physical)}) {
    capacity_[link] = capacity_[link] * fraction;
  }
}

LinkId Graph::add_cable(const Link& link, double efficiency) {
  cables_.push_back(link);
  capacity_.push_back(link.rate * efficiency);
  capacity_.push_back(link.rate * efficiency);
  return physical_links() - 2;
}

LinkId Graph::add_pool(std::string name, std::vector<LinkId> members, bool even) {
  pools_.push_back({std::move(name), std::move(members), even});
  capacity_.push_back(pooled_capacity(pools_.back()));
  return link_count() - 1;
}

Rate Graph::pooled_capacity(const Pool& pool) const {
  Rate sum;
  Rate slowest = Rate::unlimited();
  int live = 0;
  for (const LinkId member : pool.members) {
    if (alive(member)) {
      sum = sum + capacity(member);
      slowest = std::min(slowest, capacity(member));
      ++live;
    }
  }
  return pool.even && live > 0 ? slowest * live : sum;
}

Rate Graph::healthy_capacity(LinkId link) const {
  const auto found = impaired_.find(link);
  return found == impaired_.end() ? capacity(link) : found->second.healthy;
}

double Graph::most_bytes(LinkId link, Time end) const {
  const auto found = impaired_.find(link);
  const Impairment past = found == impaired_.end() ? Impairment{} : found->second;
  return past.earlier_bytes + capacity(link).bytes_per_s() * (end - past.since).seconds();
}

std::string Graph::vertex_name(VertexId vertex) const {
  const Family& family = *std::prev(std::ranges::upper_bound(families_, vertex, {}, &Family::first));
  const int index = vertex - family.first;
  return family.names.empty() ? fmt::format("{}{}", family.prefix, index) : family.names[index];
}

std::string Graph::link_name(LinkId link) const {
  if (link >= physical_links()) {
    return pools_[link - physical_links()].name;
  }
  const Link named = typical(link);
  const std::string ends = fmt::format("{} > {}", vertex_name(named.from), vertex_name(named.to));
  // A cable to a switch is looked for at its other end, which has few.
  const bool backwards = named.to < named.from;
  const LinkId own = backwards ? reverse(link) : link;
  std::vector<LinkId> parallel = links_from(typical(own).from);
  std::erase_if(parallel, [&](LinkId other) { return typical(other).to != typical(own).to; });
  return parallel.size() > 1
             ? fmt::format("{}, cable {}", ends, std::ranges::find(parallel, own) - parallel.begin())
             : ends;
}

std::optional<VertexId> Graph::find_vertex(std::string_view name) const {
  const std::string wanted = lower_case(trim(name));
  for (const Family& family : families_) {
    if (const auto named = std::ranges::find(family.names, wanted, lower_case); named != family.names.end()) {
      return family.first + static_cast<VertexId>(named - family.names.begin());
    }
    if (family.names.empty() && wanted.starts_with(family.prefix)) {
      const auto index = to_index(std::string_view{wanted}.substr(family.prefix.size()));
      if (index && *index < static_cast<std::size_t>(family.count)) {
        return family.first + static_cast<VertexId>(*index);
      }
    }
  }
  return std::nullopt;
}

std::string Graph::describe_vertices() const {
  std::vector<std::string> ranges;
  ranges.reserve(families_.size());
  for (const Family& family : families_) {
    const std::string first = vertex_name(family.first);
    ranges.push_back(family.count == 1
                         ? first
                         : fmt::format("{} to {}", first, vertex_name(family.first + family.count - 1)));
  }
  // Each plane and rail has families of its own.
  constexpr std::ptrdiff_t first_named = 12;
  constexpr std::ptrdiff_t last_named = 3;
  if (std::ssize(ranges) > first_named + last_named + 1) {
    ranges.erase(ranges.begin() + first_named + 1, ranges.end() - last_named);
    ranges[first_named] = "...";
  }
  return join_words(ranges, "and");
}

std::vector<LinkId> Graph::links_from(VertexId vertex) const {
  constexpr LinkId none = -1;
  if (std::ssize(next_from_) != physical_links() || std::ssize(first_from_) != vertex_count_) {
    first_from_.assign(vertex_count_, none);
    next_from_.resize(physical_links());
    for (LinkId id = physical_links(); id-- > 0;) {
      next_from_[id] = std::exchange(first_from_[link(id).from], id);
    }
  }
  std::vector<LinkId> found;
  for (LinkId id = first_from_[vertex]; id != none; id = next_from_[id]) {
    found.push_back(id);
  }
  return found;
}

bool Graph::cuts(const Path& path) const {
  return any_dead() &&
         std::ranges::any_of(path.links, [this](const LinkShare& share) { return !alive(share.link); });
}

std::vector<LinkId> Graph::affected_by(LinkId physical) const {
  std::vector<LinkId> affected{physical, reverse(physical)};
  for (LinkId pool = physical_links(); pool < link_count(); ++pool) {
    const std::vector<LinkId>& members = pools_[pool - physical_links()].members;
    if (std::ranges::binary_search(members, physical) ||
        std::ranges::binary_search(members, reverse(physical))) {
      affected.push_back(pool);
    }
  }
  return affected;
}

std::vector<LinkId> Graph::set_health(LinkId physical, double fraction, Time at) {
  dead_cables_ += (fraction > 0 ? 0 : 1) - (alive(physical) ? 0 : 1);
  ++version_;
  std::vector<LinkId> affected = affected_by(physical);
  for (const LinkId link : affected) {
    const Rate healthy = healthy_capacity(link);
    impaired_.insert_or_assign(link, Impairment{healthy, at, most_bytes(link, at)});
    capacity_[link] =
        link < physical_links() ? healthy * fraction : pooled_capacity(pools_[link - physical_links()]);
  }
  return affected;
}

void Graph::expect_change(LinkId physical) {
  final_version_ = std::max(final_version_, version_) + 1;
  changing_.resize(link_count());
  for (const LinkId link : affected_by(physical)) {
    changing_[link] = true;
  }
}

} // namespace rackcast::topology
