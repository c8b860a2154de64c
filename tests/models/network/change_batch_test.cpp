#include "models/network/back_ends.h"
#include "models/topology/path_builder.h"
#include "tests/support/clusters.h"
#include "tests/support/property.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::network {
namespace {

struct Send {
  GpuId from;
  GpuId to;
  double bytes;
  Time start;
  Rate cap = Rate::unlimited();
};

/// Transfers without latency between hosts of 50 GB/s, on the flow back end.
class CoupledFlows {
public:
  /// From `fault` on, the port of host 0 has half its rate.
  CoupledFlows(const catalog::ClusterSpec& cluster, const std::vector<Send>& sends, bool exact,
               std::optional<Time> fault = {})
      : topology_(cluster, false), sends_(sends), ends_(sends.size()) {
    if (fault) {
      topology_.graph().expect_change(topology_.fabric().uplink(0));
      engine_.at(*fault, Callback::to<&CoupledFlows::on_fault>(this));
    }
    network_ = make_network(BackEnd::flow, engine_, topology_, {.exact = exact});
    topology::PathBuilder builder{topology_};
    for (const Send& send : sends) {
      engine_.at(send.start, Callback::to<&CoupledFlows::on_start>(this, std::ssize(paths_)));
      builder.add({.from = send.from, .to = send.to, .flow = paths_.size()});
      paths_.push_back(builder.take());
    }
    engine_.run();
  }

  [[nodiscard]] double duration_s(std::size_t index) const {
    return (ends_[index] - sends_[index].start).seconds();
  }
  [[nodiscard]] double last_end_s() const { return std::ranges::max(ends_).seconds(); }

  /// The most that any link had delivered by the end of some transfer, over what it could have.
  [[nodiscard]] double highest_use() const {
    std::vector<std::size_t> by_end(sends_.size());
    std::iota(by_end.begin(), by_end.end(), 0);
    std::ranges::sort(by_end, {}, [this](std::size_t index) { return ends_[index]; });
    std::vector<double> bytes(topology_.link_count());
    double highest = 0;
    for (const std::size_t index : by_end) {
      for (const auto& [link, weight] : paths_[index].links) {
        bytes[link] += weight * sends_[index].bytes;
        highest =
            std::max(highest, bytes[link] / topology_.graph().most_bytes(link, last_end_or(link, index)));
      }
    }
    return highest;
  }

private:
  /// The graph knows what a link with a fault could carry only from that fault on.
  [[nodiscard]] Time last_end_or(LinkId link, std::size_t index) const {
    return topology_.will_change(link) ? std::ranges::max(ends_) : ends_[index];
  }
  void on_start(std::int64_t index) {
    network_->start({&paths_[index], sends_[index].bytes, sends_[index].cap},
                    Callback::to<&CoupledFlows::on_end>(this, index));
  }
  void on_end(std::int64_t index) { ends_[index] = engine_.now(); }
  void on_fault() {
    network_->on_links_changed(
        topology_.graph().set_health(topology_.fabric().uplink(0), 0.5, engine_.now()));
  }

  Topology topology_;
  Engine engine_;
  std::unique_ptr<Network> network_;
  std::vector<Send> sends_;
  std::vector<topology::Path> paths_;
  std::vector<Time> ends_;
};

/// To host 0, in rising order of size: 1 MB, and `step` more for each of `sizes`.
std::vector<Send> incast_of(int flows, int sizes, double step) {
  std::vector<Send> sends(flows);
  for (int flow = 0; flow < flows; ++flow) {
    const int size = flow * sizes / flows;
    sends[flow] = {1 + flow % 7, 0, 1e6 + step * size};
  }
  return sends;
}

/// When a flow ends, the link has carried all the smaller ones, and as much as itself of each of the others.
std::vector<double> ends_on_one_link(const std::vector<Send>& sends) {
  std::vector<double> ends;
  for (double smaller = 0; const Send& send : sends) {
    ends.push_back((smaller + send.bytes * static_cast<double>(sends.size() - ends.size())) / 50e9);
    smaller += send.bytes;
  }
  return ends;
}

TEST_CASE("flows of a few sizes end as arithmetic has it, however many they are") {
  const std::vector<Send> sends = incast_of(2000, 16, 100);
  const CoupledFlows run{hosts_on(8, ""), sends, false};
  for (std::size_t index = 0; const double end_s : ends_on_one_link(sends)) {
    REQUIRE(run.duration_s(index++) == near(end_s, 1e-9));
  }
}

TEST_CASE("batches delay no flow of an incast by more than their bound, and lose none of its link's bytes") {
  const std::vector<Send> sends = incast_of(2000, 2000, 5e3);
  const std::vector<double> ends = ends_on_one_link(sends);
  const CoupledFlows batched{hosts_on(8, ""), sends, false};
  const CoupledFlows exact{hosts_on(8, ""), sends, true};
  double latest = 0;
  for (std::size_t index = 0; index < sends.size(); ++index) {
    REQUIRE(exact.duration_s(index) == near(ends[index], 1e-9));
    REQUIRE(batched.duration_s(index) == near(ends[index], 5e-4));
    latest = std::max(latest, batched.duration_s(index) / ends[index] - 1);
  }
  CHECK(latest > 1e-4); // So the shortcut was taken.
  CHECK(batched.last_end_s() == near(ends.back(), 1e-8));
}

TEST_CASE("a short flow that joins a batched incast gets its fair share at once") {
  std::vector<Send> sends = incast_of(1000, 1000, 1e4);
  const std::vector<double> ends = ends_on_one_link(sends);
  // It comes halfway between the 300th end and the next, and is one of 701 until it ends.
  sends.push_back({1, 0, 1e3, Time::from_seconds((ends[299] + ends[300]) / 2)});
  const CoupledFlows run{hosts_on(8, ""), sends, false};
  CHECK(run.duration_s(1000) == near(1e3 * 701 / 50e9, 0.003));
}

/// Some start later, some have caps, and a few are tiny.
std::vector<Send> draw_sends(Dice& dice, int hosts, int receivers) {
  const double spread_s = dice.one_in(2) ? dice.uniform(0, 0.04) : 0;
  const bool mixed = dice.one_in(2);
  std::vector<Send> sends(dice.between(400, 600));
  for (Send& send : sends) {
    send.to = dice.between(0, receivers - 1);
    send.from = (send.to + dice.between(1, hosts - 1)) % hosts;
    send.bytes = mixed && dice.one_in(50) ? dice.uniform(1e3, 1e5) : dice.uniform(1e6, 2e7) * receivers;
    send.start = Time::from_seconds(dice.one_in(2) ? dice.uniform(0, spread_s) : 0);
    send.cap = mixed && dice.one_in(10) ? 1_GBps * dice.uniform(0.1, 2) : Rate::unlimited();
  }
  return sends;
}

TEST_CASE("batched flows end as they do with --exact, and no link beats its rate") {
  int batched_cases = 0;
  const int cases = for_all(12, [&](Dice& dice) {
    const int hosts = dice.between(8, 24);
    const catalog::ClusterSpec cluster =
        hosts_on(hosts, fmt::format("topology: fat-tree, switch_ports: 8, routing: {}, oversubscription: {}",
                                    dice.one_of("adaptive|ecmp"), dice.one_of("1|3")));
    const std::vector<Send> sends = draw_sends(dice, hosts, dice.item_of<int>({1, 3, hosts}));
    const std::optional<Time> fault =
        dice.one_in(3) ? std::optional{Time::from_seconds(dice.uniform(0.02, 0.06))} : std::nullopt;
    const CoupledFlows batched{cluster, sends, false, fault};
    const CoupledFlows exact{cluster, sends, true, fault};
    double errors = 0;
    for (std::size_t index = 0; index < sends.size(); ++index) {
      CAPTURE(index);
      REQUIRE(batched.duration_s(index) == near(exact.duration_s(index), 0.02));
      errors += std::abs(batched.duration_s(index) / exact.duration_s(index) - 1);
    }
    const double mean_error = errors / static_cast<double>(sends.size());
    CHECK(mean_error < 5e-4);
    CHECK(batched.last_end_s() == near(exact.last_end_s(), 5e-4));
    CHECK(batched.highest_use() < 1 + 1e-9);
    batched_cases += mean_error > 1e-7 ? 1 : 0;
  });
  CHECK(2 * batched_cases > cases);
}

} // namespace
} // namespace rackcast::network
