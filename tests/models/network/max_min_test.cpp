#include "models/network/flow/max_min.h"
#include "tests/support/checks.h"
#include "tests/support/property.h"

#include <algorithm>
#include <map>

namespace rackcast::network {
namespace {

struct Demand {
  std::vector<topology::LinkShare> links;
  Rate cap;
  double unit = 1;
};

/// Progressive filling as the textbooks have it: all rates rise together, and each stops at its first limit.
std::map<int, double> textbook_rates(const std::map<int, Demand>& flows, std::span<const Rate> capacities) {
  std::map<int, double> rates;
  while (rates.size() < flows.size()) {
    std::vector<double> used(capacities.size());
    std::vector<double> rising(capacities.size());
    for (const auto& [id, flow] : flows) {
      for (const auto& [link, weight] : flow.links) {
        (rates.contains(id) ? used : rising)[link] +=
            weight * (rates.contains(id) ? rates[id] : 1 / flow.unit);
      }
    }
    std::vector<std::pair<double, int>> limits;
    for (const auto& [id, flow] : flows) {
      if (!rates.contains(id)) {
        limits.emplace_back(flow.cap.bytes_per_s() * flow.unit, id);
        for (const topology::LinkShare& share : flow.links) {
          limits.emplace_back((capacities[share.link].bytes_per_s() - used[share.link]) / rising[share.link],
                              id);
        }
      }
    }
    const auto [level, id] = std::ranges::min(limits);
    rates[id] = level / flows.at(id).unit;
  }
  return rates;
}

void start(MaxMin& solver, int id, const std::vector<topology::LinkShare>& links,
           Rate cap = Rate::unlimited()) {
  solver.add(id, links, cap);
  solver.limit(id, cap, 1);
}

/// Round numbers make ties, which are where an incremental solver goes wrong.
double draw_size(Dice& dice, bool round) {
  return round ? static_cast<double>(1 + dice.below(2)) : dice.uniform(0.1, 3);
}

Rate draw_cap(Dice& dice, bool round) {
  return dice.one_in(2) ? Rate::from_bytes_per_s(draw_size(dice, round) / 4) : Rate::unlimited();
}

Demand draw_demand(Dice& dice, int links, bool round) {
  Demand demand{{}, draw_cap(dice, round)};
  for (LinkId link = 0; link < links; ++link) {
    if (dice.below(links) < 2 || (link + 1 == links && demand.links.empty())) {
      demand.links.push_back({link, draw_size(dice, round)});
    }
  }
  return demand;
}

TEST_CASE("a flow held back on one link leaves the rest of another to its neighbour") {
  // A and B halve link 0's 10, so C gets 30 - 5 of link 1. Without A, B takes 10 and leaves C 20.
  const std::vector capacities{10_GBps, 30_GBps};
  MaxMin solver{capacities, false};
  start(solver, 0, {{0, 1}});
  start(solver, 1, {{0, 1}, {1, 1}});
  start(solver, 2, {{1, 1}});
  solver.solve();
  CHECK(solver.rate(2) == near(25e9));
  solver.remove(0);
  solver.solve();
  CHECK(solver.rate(1) == near(10e9));
  CHECK(solver.rate(2) == near(20e9));
}

TEST_CASE("a flow that fits in beside others disturbs none") {
  const std::vector capacities{10_GBps, 30_GBps};
  MaxMin solver{capacities, false};
  start(solver, 0, {{0, 1}, {1, 1}});
  start(solver, 1, {{0, 1}});
  solver.solve();
  start(solver, 2, {{1, 1}}, 20_GBps);
  CHECK(solver.solve().size() == 1);
}

TEST_CASE("both solvers report the textbook's rates as random flows come, go and change their limits") {
  for_all(100, [&](Dice& dice) {
    const bool round = dice.turn() % 2 == 0;
    std::vector<Rate> capacities(2 + dice.below(14));
    std::ranges::generate(capacities, [&] { return Rate::from_bytes_per_s(draw_size(dice, round)); });
    std::array solvers{MaxMin{capacities, false}, MaxMin{capacities, true}};
    std::array<std::map<int, double>, 2> reported;
    std::map<int, Demand> flows;
    for (int instant = 0; instant < 40; ++instant) {
      for (auto changes = 1 + dice.below(3); changes > 0; --changes) {
        const auto id = static_cast<int>(dice.below(24));
        if (flows.contains(id) && dice.one_in(2)) {
          Demand& flow = flows[id];
          flow.cap = draw_cap(dice, round);
          flow.unit = dice.one_in(2) ? draw_size(dice, round) : flow.unit;
          std::ranges::for_each(solvers, [&](MaxMin& solver) { solver.limit(id, flow.cap, flow.unit); });
        } else if (flows.erase(id) > 0) {
          std::ranges::for_each(solvers, [id](MaxMin& solver) { solver.remove(id); });
        } else {
          const Demand& flow = flows[id] = draw_demand(dice, static_cast<int>(capacities.size()), round);
          std::ranges::for_each(solvers, [&](MaxMin& solver) { start(solver, id, flow.links, flow.cap); });
        }
      }
      const std::map<int, double> expected = textbook_rates(flows, capacities);
      for (std::size_t which = 0; which < solvers.size(); ++which) {
        for (const int id : solvers[which].solve()) {
          reported[which][id] = solvers[which].rate(id);
        }
        for (const auto& [id, rate] : expected) {
          REQUIRE(reported[which][id] == near(rate, 1e-8));
        }
      }
    }
  });
}

} // namespace
} // namespace rackcast::network
