#include "tests/support/property.h"
#include "tests/support/training.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

/// Random training scenarios of up to 256 GPUs, with what makes ranks differ: small switches, ECMP, scattered
/// placement, stragglers, dead links and second jobs.
class ScenarioDraw {
public:
  explicit ScenarioDraw(Dice& dice) : dice_(dice), settings_{{"seed", std::to_string(dice.seed())}} {}

  Settings draw(int most_nodes) {
    nodes_ = dice_.power_of_two(most_nodes);
    draw_cluster();
    draw_job();
    draw_disturbances();
    return settings_;
  }

private:
  template <class Choice>
  Choice one_of(std::initializer_list<Choice> choices) {
    return choices.begin()[dice_.below(std::ssize(choices))];
  }
  template <class Setting>
  void set(const std::string& path, const Setting& value) {
    settings_.emplace_back(path, fmt::format("{}", value));
  }

  void draw_cluster() {
    set("cluster.node", one_of({"dgx-h100", "dgx-h100", "dgx-h100", "dgx-a100", "dgx-1", "pcie-l40s"}));
    set("cluster.nodes", nodes_ + 2);
    set("cluster.fabric.kind", one_of({"infiniband", "roce"}));
    set("cluster.fabric.topology", one_of({"rail", "fat-tree"}));
    set("cluster.fabric.routing", one_of({"ecmp", "ecmp", "adaptive", "static", "spray"}));
    set("cluster.fabric.switch_ports", one_of({8, 16}));
    set("cluster.fabric.link_rate", one_of({"100Gb/s", "400Gb/s"}));
    set("jobs.0.placement", one_of({"packed", "scattered"}));
  }

  void draw_job() {
    const int tp = one_of({1, 2, 4, 8});
    const int pp = std::min(one_of({1, 2, 4}), nodes_ * 8 / tp);
    const int cp = std::min(one_of({1, 1, 2}), nodes_ * 8 / tp / pp);
    const int dp = nodes_ * 8 / tp / pp / cp;
    const int chunks = pp > 1 ? one_of({1, 2}) : 1;
    const bool experts = dice_.one_in(3);
    const std::string schedule = pp == 1       ? "1f1b"
                                 : chunks == 1 ? dice_.one_of("1f1b|zero_bubble|zero_bubble_2p|dualpipe")
                                               : dice_.one_of("1f1b|1f1b|1f1b|zb_v|v_half|v_min");
    set(".model",
        fmt::format("{{base: {}, layers: {}, vocab: 32000}}", experts ? "mixtral-8x7b" : "llama3-8b",
                    std::int64_t{pp} * chunks + dice_.below(3)));
    set(".framework", one_of({"megatron-core", "nemo", "megatron-lm", "pytorch-fsdp"}));
    set(".precision", "fp16");
    set(".check_memory", false);
    set(".seq_len", one_of({2048, 8192}));
    set(".recompute", one_of({"none", "selective", "full"}));
    set(".global_batch", dp * pp * (schedule == "dualpipe" ? 2 : one_of({1, 2})));
    set(".parallel", fmt::format("{{tp: {}, pp: {}, cp: {}, dp: {}, virtual_stages: {}, zero_stage: {}}}", tp,
                                 pp, cp, dp, chunks, dice_.below(4)));
    set(".parallel.schedule", schedule);
    set(".steps", dice_.one_in(8) ? 2 : 1);
    if (experts) {
      set(".parallel.ep", std::min(8, tp * cp * dp));
      set(".experts.overlap", schedule == "1f1b" && tp * cp * dp > 1 && dice_.one_in(2));
      set(".expert_imbalance", one_of({1.0, 1.4}));
    }
  }

  void draw_disturbances() {
    const auto when = [this] { return one_of({"0s", "0s", "40ms"}); };
    std::string faults;
    if (dice_.one_in(3)) {
      faults += fmt::format("{{at: {}, gpu: {}, slowdown: {}}}, ", when(), dice_.below(nodes_ * 8L),
                            one_of({1.1, 1.5}));
    }
    if (nodes_ >= 8 && dice_.one_in(3)) {
      faults += fmt::format("{{at: {}, link: [leaf0, spine0], capacity: {}}}", when(), one_of({0.0, 0.25}));
    }
    set("faults", "[" + faults + "]");
    if (dice_.one_in(4)) {
      set("jobs.1", "{start: 20ms, collective: {op: all_to_all, size: 1GB, ranks: 16}}");
    } else if (dice_.one_in(6)) {
      set("jobs.1", fmt::format("{{flows: [{{from: 0, to: {}, size: 2GB, start: 15ms}}]}}",
                                1 + dice_.below(nodes_ * 8L)));
    }
  }

  Dice& dice_;
  Settings settings_;
  int nodes_ = 1;
};

double breakdown_sum(const Result& result) {
  double sum = 0;
  for (const std::string part : {"compute", "exposed_communication", "pipeline_bubble", "other"}) {
    sum += result.number("jobs.0.breakdown_s." + part);
  }
  return sum;
}

TEST_CASE("on random scenarios the shortcuts stay within 0.5% of --exact") {
  // RACKCAST_SEEDS=1000 runs more of them, on larger clusters.
  double worst = 0;
  for_all(40, [&](Dice& dice) {
    const Scenario scenario = small_training(ScenarioDraw{dice}.draw(cases_were_asked_for() ? 32 : 8));
    INFO(scenario.yaml());
    const Result quick = simulate(scenario);
    const Result exact = simulate(scenario, {.exact = true});
    const double step = exact.number("jobs.0.step_time_s");
    worst = std::max(worst, std::abs(quick.number("jobs.0.step_time_s") / step - 1));
    CHECK(quick.number("jobs.0.step_time_s") == near(step, 0.005));
    CHECK(quick.number("time_s") == near(exact.number("time_s"), 0.005));
    // The most loaded rank of a segment sets the pace, which shows where compute is a sliver of the step.
    const double compute = exact.number("jobs.0.breakdown_s.compute");
    CHECK(quick.number("jobs.0.breakdown_s.compute") ==
          near(compute, std::max(0.01, 0.0005 * step / compute)));
    CHECK(quick.number("network.delivered_bytes") == near(exact.number("network.delivered_bytes"), 1e-9));
    CHECK(breakdown_sum(quick) == near(quick.number("jobs.0.step_time_s"), 1e-9));
    CHECK(breakdown_sum(exact) == near(step, 1e-9));
  });
  MESSAGE("the largest difference in step time is ", 100 * worst, "%");
}

/// 1,024 GPUs under ECMP, in 64 or more replicas of a short pipeline.
Settings hashed_replicas(Dice& dice) {
  const int tp = dice.item_of(std::vector{1, 4, 8});
  const int chunks = dice.between(1, 2);
  const std::string faults =
      dice.one_of("[]|[]|[{gpu: 9, slowdown: 1.05}]|[{link: [leaf0, spine0], capacity: 0}]|"
                  "[{link: [leaf0, spine0], capacity: 0.02}]");
  return {{"seed", std::to_string(dice.seed())},
          {"cluster.nodes", "128"},
          {"cluster.fabric",
           fmt::format("{{routing: ecmp, kind: {}, topology: {}, switch_ports: {}}}",
                       dice.one_of("infiniband|roce"), dice.one_of("rail|fat-tree"), dice.one_of("64|32"))},
          {"faults", faults},
          {".model", fmt::format("{{base: llama3-405b, layers: {}}}", 2 * chunks)},
          {".check_memory", "false"},
          {".seq_len", "262144"},
          {".recompute", "full"},
          {".global_batch", std::to_string(1024 / tp)},
          {".parallel",
           fmt::format("{{tp: {}, pp: 2, virtual_stages: {}, zero_stage: {}}}", tp, chunks, dice.below(4))}};
}

TEST_CASE("replicas that differ only in their routes are folded, within 1% of --exact") {
  int folded = 0;
  const int cases = for_all(4, [&](Dice& dice) {
    const Scenario scenario = small_training(hashed_replicas(dice));
    INFO(scenario.yaml());
    const Result quick = simulate(scenario);
    const Result exact = simulate(scenario, {.exact = true});
    CHECK(quick.number("jobs.0.step_time_s") == near(exact.number("jobs.0.step_time_s"), 0.01));
    CHECK(breakdown_sum(quick) == near(quick.number("jobs.0.step_time_s"), 1e-9));
    for (const std::string bytes : {"network.delivered_bytes", "network.busiest_links.0.bytes"}) {
      CHECK(quick.number(bytes) == near(exact.number(bytes), 1e-9));
    }
    // With so few layers, the other shortcuts save little.
    folded += quick.number("engine.events") < exact.number("engine.events") / 10 ? 1 : 0;
  });
  CHECK(2 * folded >= cases);
}

TEST_CASE("replicas whose messages would collide for much of the step are all simulated") {
  const Scenario scenario = small_training(
      {{"cluster.nodes", "128"},
       {"cluster.fabric", "{routing: ecmp, topology: fat-tree, switch_ports: 32, oversubscription: 15}"},
       {".model.layers", "2"},
       {".global_batch", "2048"},
       {".parallel", "{tp: 1, pp: 2}"}});
  CHECK(simulate(scenario).number("jobs.0.step_time_s") ==
        near(simulate(scenario, {.exact = true}).number("jobs.0.step_time_s"), 0.002));
}

TEST_CASE("the shortcuts save events, and a slow GPU or ECMP does not undo that") {
  const Settings job{{"cluster.nodes", "8"}, {".parallel", "{tp: 8, pp: 2}"}, {".global_batch", "128"}};
  const auto events = [&](const Settings& more, bool exact) {
    return simulate(small_training(job + more), {.exact = exact}).number("engine.events");
  };
  const double in_full = events({}, true);
  CHECK(events({}, false) < in_full / 20);
  CHECK(
      events({{"cluster.fabric", "{routing: ecmp, switch_ports: 8}"}, {"faults", "[{gpu: 0, slowdown: 2}]"}},
             false) < in_full / 3);
}

} // namespace
} // namespace rackcast::scenario
