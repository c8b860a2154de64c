#include "models/collective/expert_exchange.h"

#include "models/collective/chunks/channels.h"
#include "sim/random.h"
#include "tests/models/collective/planning.h"
#include "tests/support/property.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace rackcast::collective {
namespace {

using Direction = ExpertExchange::Direction;

ExpertExchange exchange_by(std::string_view dispatcher, int experts, int top_k) {
  return {.dispatcher = Catalog{}.get<catalog::DispatcherSpec>(dispatcher),
          .tokens = 1000,
          .token_bytes = 10'000,
          .experts = experts,
          .top_k = top_k};
}

std::shared_ptr<const std::vector<double>> shares_of(std::vector<double> loads) {
  const double mean = std::reduce(loads.begin(), loads.end()) / std::ssize(loads);
  std::ranges::for_each(loads, [mean](double& load) { load /= mean; });
  return std::make_shared<const std::vector<double>>(std::move(loads));
}

/// A router with random scores: the best groups by their best experts, and then the best experts in those.
std::vector<int> route_a_token(const ExpertExchange& exchange, Random& random) {
  std::vector<int> by_score(exchange.experts);
  std::iota(by_score.begin(), by_score.end(), 0);
  random.shuffle(by_score);
  const auto group_of = [&](int expert) { return expert * exchange.router_groups / exchange.experts; };
  std::set<int> groups;
  for (std::size_t i = 0; std::ssize(groups) < exchange.router_group_top_k; ++i) {
    groups.insert(group_of(by_score[i]));
  }
  std::erase_if(by_score, [&](int expert) { return !groups.contains(group_of(expert)); });
  by_score.resize(exchange.top_k);
  return by_score;
}

double plan_seconds(const CollectivePlan& plan) {
  return (plan.launch + std::max(plan.floor, plan.chunking.least_drain + plan.tail)).seconds();
}

TEST_CASE("a token in FP8 has a four-byte scale for every 128 elements") {
  CHECK(token_bytes(7168, false) == 2 * 7168);
  CHECK(token_bytes(7168, true) == 7168 + 56 * 4);
  CHECK(token_bytes(2880, true) == 2880 + 23 * 4);
}

TEST_CASE("without a limit on groups, the ranks that a token needs follow from counting") {
  // Of the 28 pairs of 8 experts, 15 avoid a rank's two, and 6 avoid the four of two ranks.
  const ExpertExchange exchange = exchange_by("deepep", 8, 2);
  CHECK(chance_to_reach(exchange, 4, std::array{2}) == near(13.0 / 28));
  CHECK(chance_to_reach(exchange, 4, std::array{0, 3}) == near(22.0 / 28));
  CHECK(chance_to_reach(exchange, 4, std::array{0, 1, 2, 3}) == 1);
  CHECK(distinct_tokens_received(exchange, 4) == near(4 * 1000 * 13.0 / 28));
  // With one pick no token is a duplicate, whatever the load.
  for (const double share : {0.0, 0.5, 1.0, 3.0}) {
    CHECK(distinct_tokens_received(exchange_by("deepep", 8, 1), 4, share) == doctest::Approx(1000 * share));
  }
}

TEST_CASE("a token that may use one group needs one node") {
  ExpertExchange exchange = exchange_by("deepep", 16, 2);
  exchange.router_groups = 4;
  exchange.router_group_top_k = 1;
  CHECK(chance_to_reach(exchange, 8, std::array{2, 3}) == near(1.0 / 4));
  // In its group, 5 of the 6 pairs touch a given half.
  CHECK(chance_to_reach(exchange, 8, std::array{5}) == near(1.0 / 4 * 5 / 6));
}

TEST_CASE("the chance to reach some ranks is that of a router with random scores") {
  struct Case {
    int experts, top_k, groups, group_top_k, ranks;
    std::vector<int> some;
  };
  for (const Case& each :
       {Case{64, 8, 8, 4, 8, {3}}, Case{64, 8, 8, 4, 32, {4, 5, 9}}, Case{64, 8, 8, 7, 4, {1}},
        Case{48, 4, 4, 2, 6, {1, 4}}, Case{32, 2, 8, 3, 16, {0, 2, 4, 6, 7}}}) {
    ExpertExchange exchange = exchange_by("deepep", each.experts, each.top_k);
    exchange.router_groups = each.groups;
    exchange.router_group_top_k = each.group_top_k;
    constexpr int tokens = 10'000;
    Random random{1, "router"};
    int reached = 0;
    for (int token = 0; token < tokens; ++token) {
      reached += std::ranges::any_of(route_a_token(exchange, random), [&](int expert) {
        return std::ranges::count(each.some, expert * each.ranks / each.experts) > 0;
      });
    }
    // Three standard errors are at most 0.015.
    CHECK(std::abs(chance_to_reach(exchange, each.ranks, each.some) - 1.0 * reached / tokens) < 0.015);
  }
}

TEST_CASE("NCCL's dispatcher makes a plain all-to-all, whose senders are uneven in a combine") {
  ExpertExchange exchange = exchange_by("alltoall", 8, 2);
  CHECK(call_of(exchange) == CollectiveCall{CollectiveOp::all_to_all, 20_MB});
  exchange.shares = shares_of({3, 1});
  exchange.direction = Direction::combine;
  CHECK(call_of(exchange) == CollectiveCall{CollectiveOp::all_to_all, 20_MB, exchange.shares, true});
}

TEST_CASE("calls of the same size are equal only if their exchanges are") {
  ExpertExchange exchange = exchange_by("deepep", 8, 2);
  const CollectiveCall dispatch = call_of(exchange);
  CHECK(dispatch == call_of(exchange));
  CHECK(dispatch.hash() == call_of(exchange).hash());
  exchange.direction = Direction::combine;
  CHECK(dispatch != call_of(exchange));
  CHECK(dispatch.hash() != call_of(exchange).hash());
}

/// The bytes on each link, by following every rank's tokens to every other rank.
std::vector<double> plain_link_bytes(const Topology& topology, const std::vector<GpuId>& gpus,
                                     const ExpertExchange& exchange) {
  const int ranks = static_cast<int>(gpus.size());
  std::map<int, std::vector<int>> domains;
  for (int rank = 0; rank < ranks; ++rank) {
    domains[topology.domain_of(gpus[rank])].push_back(rank);
  }
  std::vector<double> bytes(topology.link_count());
  const auto send = [&](int from, int to, double copies) {
    const bool back = exchange.direction == Direction::combine;
    for (const auto& [link, weight] :
         path_of(topology, {gpus[back ? to : from], gpus[back ? from : to]}).links) {
      bytes[link] += weight * copies * exchange.tokens * exchange.token_bytes;
    }
  };
  const auto copies_for = [&](const std::vector<int>& some) {
    double share = 0;
    for (const int rank : some) {
      share += (*exchange.shares)[rank] / std::ssize(some);
    }
    return chance_to_reach(exchange, ranks, some, share);
  };
  for (auto& [domain, members] : domains) {
    std::ranges::sort(members, {}, [&gpus](int rank) { return gpus[rank]; });
  }
  for (int from = 0; from < ranks; ++from) {
    const std::vector<int>& home = domains[topology.domain_of(gpus[from])];
    const auto position = std::ranges::find(home, from) - home.begin();
    for (const auto& [domain, members] : domains) {
      const bool direct = exchange.dispatcher.route == catalog::DispatchRoute::direct;
      const int via = direct ? from : members[position % std::ssize(members)];
      double fanned_out = 0;
      for (const int to : members) {
        fanned_out += copies_for({to});
        send(via, to, direct ? (*exchange.shares)[to] * exchange.top_k / ranks : copies_for({to}));
      }
      send(from, via, std::min(copies_for(members), fanned_out));
    }
  }
  return bytes;
}

TEST_CASE("an exchange loads the links as following every pair of ranks does, on any GPUs") {
  for_all(30, [](Dice& dice) {
    const Planning on{
        fmt::format("{{node: {}, nodes: 3}}",
                    dice.one_of("dgx-h100|dgx-1|pcie-l40s|{base: gb200-nvl72, nvlink_domain: 8}")),
        "{}", false};
    const std::vector<GpuId> gpus = dice.distinct(dice.between(2, 12), on.topology.gpu_count());
    ExpertExchange exchange = exchange_by(dice.one_of("deepep|deepep-low-latency|hybridep"),
                                          4 * static_cast<int>(gpus.size()), dice.between(1, 4));
    exchange.direction = dice.one_in(2) ? Direction::combine : Direction::dispatch;
    exchange.router_groups = 4;
    exchange.router_group_top_k = dice.between(2, 4);
    std::vector<double> loads(gpus.size(), 1);
    std::generate(loads.begin() + 1, loads.end(), [&dice] { return dice.between(0, 3); });
    exchange.shares = shares_of(loads);

    const CollectivePlan plan = on.plan(call_of(exchange), gpus);
    const std::vector<double> planned = on.link_bytes(plan);
    const std::vector<double> plain = plain_link_bytes(on.topology, gpus, exchange);
    // A back end that moves packets gets the same bytes on the fabric.
    std::vector<double> chunked(plain.size());
    for (const Channel& channel : channels_of(plan)) {
      for (std::size_t edge = 0; edge < channel.connections.size(); ++edge) {
        for (const auto& [link, weight] : path_of(on.topology, channel.connections[edge]).links) {
          chunked[link] += weight * channel.block_bytes[edge];
        }
      }
    }
    double worst = 0;
    for (LinkId link = 0; link < on.topology.link_count(); ++link) {
      worst = std::max({worst, std::abs(planned[link] - plain[link]),
                        on.topology.on_fabric(link) ? std::abs(chunked[link] - plain[link]) : 0});
    }
    CHECK(worst < 1);
  });
}

TEST_CASE("an imbalance of a thousandth costs every dispatcher about a thousandth") {
  const Planning on{"{node: dgx-h100, nodes: 4}"};
  std::vector<double> loads(32, 1 - 0.001 / 31);
  loads[11] = 1.001;
  for (const char* const dispatcher : {"all_to_all", "deepep", "deepep-low-latency", "hybridep"}) {
    for (const Direction direction : {Direction::dispatch, Direction::combine}) {
      CAPTURE(dispatcher);
      ExpertExchange exchange = exchange_by(dispatcher, 256, 8);
      exchange.router_groups = 8;
      exchange.router_group_top_k = 4;
      exchange.direction = direction;
      const double even = plan_seconds(on.plan(call_of(exchange)));
      exchange.shares = shares_of(loads);
      const double growth = plan_seconds(on.plan(call_of(exchange))) / even - 1;
      CHECK(growth > 0);
      CHECK(growth < 0.0011);
    }
  }
}

TEST_CASE("an exchange holds the SMs that it is given, or else its dispatcher's") {
  const Planning on{"{node: dgx-h100, nodes: 2}"};
  const auto held = [&on](const ExpertExchange& exchange, std::vector<GpuId> gpus = {}) {
    return on.plan(call_of(exchange), std::move(gpus)).load.sms;
  };
  CHECK(held(exchange_by("deepep", 64, 8)) == 20);
  CHECK(held(exchange_by("deepep-low-latency", 64, 8)) == 132);
  ExpertExchange hybrid = exchange_by("hybridep", 64, 8);
  CHECK(held(hybrid) == 8);
  CHECK(held(hybrid, {0, 1, 2, 3}) == 24);
  hybrid.sms = 32;
  CHECK(held(hybrid) == 32);
}

} // namespace
} // namespace rackcast::collective
