#include "models/formats/site/infiniband/scanned_fabric.h"
#include "models/formats/site/scan_text.h"
#include "models/topology/wiring.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rackcast::formats {
namespace {

/// Compares each switch's uplinks with those of its peers: the switches of its tier that it is joined to
/// through the tier above.
class UplinkReview {
public:
  UplinkReview(ClusterDraft& draft, std::vector<bool> judged)
      : draft_(draft), cabling_(draft.cabling), judged_(std::move(judged)), up_(cabling_.switches.size()),
        below_(up_.size()), down_(up_.size()) {
    for (const catalog::Cabling::Host& host : cabling_.hosts) {
      for (const int leaf : host.switches) {
        ++down_[leaf];
      }
    }
    const std::vector<int> levels = topology::switch_levels(cabling_);
    for (std::size_t index = 0; index < cabling_.bundles.size(); ++index) {
      const catalog::Cabling::Bundle& bundle = cabling_.bundles[index];
      if (levels[bundle.from] < levels[bundle.to]) {
        up_[bundle.from][bundle.to] = index;
        below_[bundle.to].push_back(bundle.from);
        down_[bundle.to] += bundle.cables;
      }
    }
  }

  void review() {
    std::vector<bool> done(up_.size());
    for (int first = 0; first < std::ssize(up_); ++first) {
      if (!done[first] && !up_[first].empty()) {
        review_peers(peers_of(first, done));
      }
    }
  }

  /// Gives a switch that is not there the uplinks of one that is.
  void copy(int model, int absent) {
    for (const auto& [upper, index] : up_[model]) {
      const catalog::Cabling::Bundle like = cabling_.bundles[index];
      cabling_.bundles.push_back({absent, upper, like.cables, like.rate});
    }
    draft_.defects.push_back({.link = {cabling_.switches[absent]}});
  }

private:
  std::vector<int> peers_of(int first, std::vector<bool>& done) const {
    std::vector<int> peers{first};
    std::set<int> uppers;
    done[first] = true;
    for (std::size_t next = 0; next < peers.size();) {
      for (const auto& [upper, index] : up_[peers[next++]]) {
        for (const int lower : uppers.insert(upper).second ? below_[upper] : std::vector<int>{}) {
          peers.insert(peers.end(), done[lower] ? 0 : 1, lower);
          done[lower] = true;
        }
      }
    }
    std::erase_if(peers, [this](int peer) { return !judged_[peer]; });
    std::ranges::sort(peers);
    return peers;
  }

  [[nodiscard]] int cables(int lower, int upper) const {
    return up_[lower].contains(upper) ? cabling_.bundles[up_[lower].at(upper)].cables : 0;
  }
  [[nodiscard]] int uplinks(int lower) const {
    int total = 0;
    for (const auto& [upper, index] : up_[lower]) {
      total += cabling_.bundles[index].cables;
    }
    return total;
  }

  void review_peers(const std::vector<int>& peers) {
    std::map<int, std::vector<int>> counts;
    std::vector<int> totals;
    for (const int peer : peers) {
      totals.push_back(uplinks(peer));
      for (const auto& [upper, index] : up_[peer]) {
        counts[upper].push_back(cabling_.bundles[index].cables);
      }
    }
    std::map<int, int> usual;
    int usual_total = 0;
    for (auto& [upper, each] : counts) {
      each.resize(peers.size());
      usual_total += usual[upper] = scan::commonest(each);
    }
    if (peers.empty()) {
      return;
    }
    const int full = std::min(std::max(usual_total, scan::commonest(totals)), std::ranges::max(totals));
    const int fullest = peers[std::ranges::max_element(totals) - totals.begin()];
    for (const int peer : peers) {
      // A switch with far less below it may have as much less above.
      const int has = uplinks(peer);
      const bool smaller =
          4 * down_[peer] <= 3 * down_[fullest] && has * down_[fullest] >= full * down_[peer];
      if (has < full && !smaller) {
        complete(peer, usual, full, fullest);
      }
    }
  }

  void complete(int lower, const std::map<int, int>& usual, int full, int model) {
    const int has = uplinks(lower);
    int wanted = full - has;
    std::vector<std::string> lacks;
    for (const auto& [upper, count] : usual) {
      const int missing = std::min(count - cables(lower, upper), wanted);
      if (missing <= 0) {
        continue;
      }
      if (up_[lower].try_emplace(upper, cabling_.bundles.size()).second) {
        cabling_.bundles.push_back({lower, upper, 0, cabling_.bundles[up_[model].begin()->second].rate});
      }
      cabling_.bundles[up_[lower][upper]].cables += missing;
      wanted -= missing;
      draft_.defects.push_back(
          {.link = {cabling_.switches[lower], cabling_.switches[upper]}, .cables = missing});
      lacks.push_back(fmt::format("{} to {}", missing, cabling_.switches[upper]));
    }
    draft_.findings.push_back(
        {"uneven_uplinks",
         fmt::format("{} has {} where its peers have {}{}", cabling_.switches[lower], counted(has, "uplink"),
                     full, lacks.empty() ? "" : "; it lacks " + scan::some_of(lacks)),
         {},
         cabling_.switches[lower]});
  }

  ClusterDraft& draft_;
  catalog::Cabling& cabling_;
  std::vector<bool> judged_;
  /// By switch and upper neighbour, the place of their bundle.
  std::vector<std::map<int, std::size_t>> up_;
  std::vector<std::vector<int>> below_;
  std::vector<std::int64_t> down_;
};

/// Lower switches first, and without those that no host reaches.
void orient_bundles(catalog::Cabling& cabling) {
  const std::vector<int> levels = topology::switch_levels(cabling);
  std::erase_if(cabling.bundles,
                [&levels](const catalog::Cabling::Bundle& bundle) { return levels[bundle.from] < 0; });
  for (catalog::Cabling::Bundle& bundle : cabling.bundles) {
    if (levels[bundle.from] > levels[bundle.to]) {
      std::swap(bundle.from, bundle.to);
    }
  }
}

} // namespace

void draft_scanned_cables(const ScannedFabric& fabric, const std::map<int, int>& made_up,
                          ClusterDraft& draft) {
  std::map<std::pair<int, int>, std::vector<std::size_t>> by_ends;
  std::vector<Rate> rates;
  for (std::size_t index = 0; index < fabric.seen.cables.size(); ++index) {
    const int near = fabric.switch_of[fabric.seen.cables[index].near.first];
    const int far = fabric.switch_of[fabric.seen.cables[index].far.first];
    if (near >= 0 && far >= 0 && near != far) {
      by_ends[std::minmax(near, far)].push_back(index);
      rates.push_back(fabric.design_rates[index]);
    }
  }
  if (!rates.empty() && scan::commonest(rates) != draft.link_rate[0]) {
    draft.link_rate.push_back(scan::commonest(rates));
  }
  catalog::Cabling& cabling = draft.cabling;
  for (const auto& [ends, cables] : by_ends) {
    const Rate rate = fabric.design_rates[cables.front()];
    cabling.bundles.push_back({ends.first, ends.second, static_cast<int>(cables.size()),
                               rate == draft.link_rate.back() ? std::nullopt : std::optional{rate}});
  }
  orient_bundles(cabling);
  for (const catalog::Cabling::Bundle& bundle : cabling.bundles) {
    std::map<double, int> counts;
    for (const std::size_t cable : by_ends[std::minmax(bundle.from, bundle.to)]) {
      ++counts[fabric.capacity(cable, fabric.design_rates[cable])];
    }
    for (const auto& [capacity, count] : counts) {
      if (capacity < 1) {
        draft.defects.push_back({.link = {cabling.switches[bundle.from], cabling.switches[bundle.to]},
                                 .cables = count,
                                 .capacity = capacity});
      }
    }
  }
  std::vector<bool> listed(cabling.switches.size());
  for (std::size_t device = 0; device < fabric.switch_of.size(); ++device) {
    if (fabric.switch_of[device] >= 0) {
      listed[fabric.switch_of[device]] = fabric.seen.devices[device].listed;
    }
  }
  UplinkReview review{draft, std::move(listed)};
  review.review();
  for (const auto& [absent, model] : made_up) {
    review.copy(model, absent);
  }
}

} // namespace rackcast::formats
