#include "models/collective/planning/graph_search.h"

#include <algorithm>
#include <cmath>

namespace rackcast::collective {
namespace {

struct Rings {
  int count = 0;
  double rate = 0;

  [[nodiscard]] double total() const { return count * rate; }
};

/// A link whose rate is a multiple of the speed must not lose a ring to rounding.
int room_for(double speed, double link) {
  return static_cast<int>(std::min<double>(link / speed + 1e-6, max_rails));
}

/// `fitting` counts the rings of a speed. NCCL gives up at half the speed of the best rings so far.
template <class Count>
Rings best_rings(std::span<const Rate> speeds, int most, const Count& fitting) {
  Rings best;
  for (const Rate speed : speeds) {
    if (speed.bytes_per_s() <= 0.49 * best.rate) {
      break;
    }
    const Rings found{std::min(fitting(speed.bytes_per_s()), most), speed.bytes_per_s()};
    best = found.total() > best.total() ? found : best;
  }
  return best;
}

/// Fast rings are split in two, since one SM cannot drive them.
Rings split_if_fast(Rings rings, int most, bool recent) {
  constexpr double fast = 25e9;
  constexpr double fast_for_many = 50e9;
  constexpr int many = 5;
  if (rings.rate < fast || (recent && rings.rate < fast_for_many && rings.count >= many)) {
    return rings;
  }
  const int count = std::min(2 * rings.count, most);
  return {count, count > rings.count ? rings.rate / 2 : rings.rate};
}

double fastest_within(std::span<const Rate> speeds, double limit) {
  const auto found =
      std::ranges::find_if(speeds, [limit](Rate speed) { return room_for(speed.bytes_per_s(), limit) > 0; });
  return (found != speeds.end() ? *found : speeds.back()).bytes_per_s();
}

std::vector<std::vector<int>> mesh_rings_at(double speed, const DomainLinks& links) {
  LinkCounts counts;
  for (const std::vector<double>& rates : links.mesh) {
    std::ranges::transform(rates, std::back_inserter(counts.emplace_back()),
                           [speed](double rate) { return room_for(speed, rate); });
  }
  return disjoint_rings(std::move(counts));
}

Rings best_mesh_rings(const DomainLinks& links, const catalog::TunerSpec& tuner) {
  return best_rings(tuner.local_speeds, max_rails,
                    [&links](double speed) { return static_cast<int>(mesh_rings_at(speed, links).size()); });
}

} // namespace

std::vector<std::vector<int>> search_mesh(const DomainLinks& links, const catalog::TunerSpec& tuner) {
  const Rings best = best_mesh_rings(links, tuner);
  return best.count > 0 ? mesh_rings_at(best.rate, links) : std::vector<std::vector<int>>{};
}

Graphs search_graphs(const DomainLinks& links, const Layout& layout, bool recent) {
  const catalog::TunerSpec& tuner = *layout.tuner;
  const bool crosses = links.heads > 0;
  const std::span<const Rate> speeds = crosses ? tuner.fabric_speeds : tuner.local_speeds;
  const int most = layout.release.since(25) ? max_rails : max_rails / 2;
  const Rings on_mesh = links.mesh.empty() ? Rings{} : best_mesh_rings(links, tuner);
  const double way = on_mesh.count > 0 ? on_mesh.total() : links.local;

  Rings rings = on_mesh;
  if (crosses || rings.count == 0) {
    rings = best_rings(speeds, most, [&](double speed) {
      const int local = links.gpus > 1 ? links.ways * room_for(speed, way) : most;
      return crosses ? std::min(local, links.heads * room_for(speed, links.fabric)) : local;
    });
  }
  rings = split_if_fast(rings.count > 0 ? rings : Rings{1, speeds.back().bytes_per_s()}, most, recent);

  // A chain, unlike a ring, leaves one link of each lap free.
  const double chains = links.gpus > 1 ? links.ways * way * links.gpus / (links.gpus - 1) : HUGE_VAL;
  const double nics = crosses ? links.heads * links.fabric : HUGE_VAL;
  Graphs graphs{.rings = rings.count,
                .ring_rate = rings.rate,
                .balanced_trees = links.gpus > 1 && !(recent && crosses)};
  graphs.tree_fabric_rate =
      std::max(rings.rate, fastest_within(speeds, std::min(chains, nics) / rings.count));
  graphs.tree_local_rate = std::max(
      rings.rate, fastest_within(speeds, std::min(chains / rings.count, 2 * graphs.tree_fabric_rate)));

  // Each GPU's links carry one part for every head, and a head's carry its own part twice.
  graphs.heads = std::min(crosses ? links.heads : links.gpus, max_rails);
  const double port = crosses ? links.fabric : HUGE_VAL;
  graphs.head_local_rate = fastest_within(speeds, std::min(way / (graphs.heads + 1), port));
  graphs.head_fabric_rate = fastest_within(speeds, std::min(2 * graphs.head_local_rate, port));
  return graphs;
}

} // namespace rackcast::collective
