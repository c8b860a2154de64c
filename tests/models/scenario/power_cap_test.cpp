#include "models/operations/energy/power.h"

#include "sim/io/table.h"
#include "sim/io/text_file.h"
#include "tests/support/scenarios.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

namespace rackcast::scenario {
namespace {

/// One step in FP32 on a 250 W V100. `model` holds keys of the job, and `power` those of operations.power.
Result capped_v100(const std::string& model, int batch, const std::string& power) {
  return run(
      fmt::format("cluster: {{node: {{base: dgx-1, gpu: v100-pcie, gpus: 1, nics: 1, interior: pcie}}}}\n"
                  "jobs: [{{train: {{{0}, global_batch: {1}, micro_batch: {1}, precision: fp32, framework: "
                  "pytorch-ddp, check_memory: false}}}}]\n"
                  "operations: {{replications: 0, power: {{{2}}}}}\n",
                  model, batch, power));
}

double capped_step_s(const std::string& model, int batch, int cap_w, operations::VoltageCurve curve = {}) {
  return capped_v100(
             model, batch,
             fmt::format("cap: {}W, voltage: {{slope: {}, floor: {}}}", cap_w, curve.slope, curve.floor))
      .number("jobs.0.step_time_s");
}

TEST_CASE("a cap slows a power-bound kernel by the voltage curve") {
  const auto clock = [](const std::string& power) {
    return run("cluster: {node: dgx-h100}\njobs: [{kernel: {gemm: {m: 16384, n: 16384, k: 16384, sustained: "
               "true}}}]\n"
               "operations: {power: {gpu_idle: 100W, " +
               power + "}}\n")
        .number("jobs.0.time_s");
  };
  const double rated = clock("cap: 700W");
  // At 0.9 of the clock the voltage is 0.9 too, which takes 0.9 x 0.9^2 = 0.729 of the 600 W above idle. At
  // half the clock, on the floor of 0.82, it takes 0.336.
  CHECK(rated / clock("cap: 537.4W") == near(0.9, 0.01));
  CHECK(rated / clock("cap: 301.7W") == near(0.5, 0.01));
  CHECK(clock("cap: 50%") == clock("cap: 350W"));
  // 28.5 of the rated 57 degrees above the inlet, or half the cooling, carry away half the power.
  CHECK(clock("thermal: {inlet_c: 58.5}") == clock("cap: 350W"));
  CHECK(clock("thermal: {cooling: 0.5}") == clock("cap: 350W"));
  CHECK(clock("thermal: {inlet_c: 20}") == rated);
}

/// One setting of Zeus's: its epoch's time and its mean power at each limit.
struct CapSweep {
  std::string dataset;
  int batch = 0;
  std::map<int, double> seconds;
  std::map<int, double> watts;
};

std::vector<CapSweep> zeus_sweeps(std::string_view network) {
  static const Table table =
      parse_table(read_text_file(shared_path("samples/power_cap/zeus_v100.csv"), 1), "zeus");
  std::map<std::string, CapSweep> by_setting;
  for (const Row& row : table.rows) {
    if (row.text("network") == network) {
      CapSweep& sweep = by_setting[fmt::format("{} {} {}", row.text("dataset"), row.text("batch_size"),
                                               row.text("optimizer"))];
      sweep.dataset = row.text("dataset");
      sweep.batch = row.get<int>("batch_size");
      sweep.seconds[row.get<int>("power_limit")] = row.get<double>("time_per_epoch");
      sweep.watts[row.get<int>("power_limit")] = row.get<double>("average_power");
    }
  }
  std::vector<CapSweep> sweeps;
  sweeps.reserve(by_setting.size());
  for (const auto& [setting, sweep] : by_setting) {
    sweeps.push_back(sweep);
  }
  return sweeps;
}

/// For the networks that the catalog has. The sequence lengths are the usual ones for these data sets.
std::string zeus_model(const CapSweep& sweep) {
  return sweep.dataset == "imagenet"
             ? "model: resnet-50"
             : fmt::format("model: bert-base, seq_len: {}", sweep.dataset == "squad" ? 384 : 128);
}

struct CapErrors {
  double mean = 0;
  double mean_square_log = 0;
  double worst = 0;
  int within_a_tenth = 0;
  int rows = 0;
};

/// Of the slowdown at each limit below 250 W. `time` gives a sweep's predicted time at a limit, in any unit.
template <class Predict>
CapErrors cap_errors(std::string_view network, const Predict& time) {
  CapErrors errors;
  for (const CapSweep& sweep : zeus_sweeps(network)) {
    const double uncapped = time(sweep, 250);
    for (int cap = 100; cap < 250; cap += 25) {
      const double ratio = time(sweep, cap) / uncapped / (sweep.seconds.at(cap) / sweep.seconds.at(250));
      errors.mean += std::abs(ratio - 1);
      errors.mean_square_log += std::log(ratio) * std::log(ratio);
      errors.worst = std::max(errors.worst, std::abs(ratio - 1));
      errors.within_a_tenth += std::abs(ratio - 1) <= 0.1 ? 1 : 0;
      ++errors.rows;
    }
  }
  REQUIRE(errors.rows > 0);
  errors.mean /= errors.rows;
  errors.mean_square_log /= errors.rows;
  return errors;
}

void check_cap_errors(const std::string& network, const CapErrors& errors) {
  INFO(fmt::format("{}: mean {:.1f}%, worst {:.0f}%, {} of {} within 10%", network, 100 * errors.mean,
                   100 * errors.worst, errors.within_a_tenth, errors.rows));
  CHECK(errors.mean < 0.1);
}

TEST_CASE("the voltage curve is the one that fits ResNet-50" * needs_shared()) {
  const auto errors = [](operations::VoltageCurve curve) {
    return cap_errors("resnet50", [curve](const CapSweep& sweep, int cap) {
      return capped_step_s("model: resnet-50", sweep.batch, cap, curve);
    });
  };
  const operations::VoltageCurve usual;
  const CapErrors fitted = errors(usual);
  check_cap_errors("resnet50", fitted);
  for (const auto& [slope, floor] : {std::pair{0.4, 0.0}, {-0.3, 0.0}, {0.0, 0.03}, {0.0, -0.03}}) {
    CHECK(errors({usual.slope + slope, usual.floor + floor}).mean_square_log > fitted.mean_square_log);
  }
}

TEST_CASE("it predicts the slowdown of four other networks within 10%" * needs_shared()) {
  check_cap_errors("bert", cap_errors("bert_base_uncased", [](const CapSweep& sweep, int cap) {
                     return capped_step_s(zeus_model(sweep), sweep.batch, cap);
                   }));
  // The catalog lacks the rest. Each keeps the GPU as busy with ResNet's kernels as its uncapped power
  // implies, and waits for its host for the remaining time, which a slower GPU uses up first.
  std::map<int, double> resnet_s;
  for (int cap = 100; cap <= 250; cap += 25) {
    resnet_s[cap] = capped_step_s("model: resnet-50", 128, cap);
  }
  const double busy_w = capped_v100("model: resnet-50", 128, "").number("operations.power.gpu_w");
  const double idle_w = 0.155 * 250;
  for (const char* network : {"deepspeech2", "shufflenetv2", "ncf"}) {
    check_cap_errors(network, cap_errors(network, [&](const CapSweep& sweep, int cap) {
                       const double busy = std::min((sweep.watts.at(250) - idle_w) / (busy_w - idle_w), 1.0);
                       return std::max(1.0, busy * resnet_s[cap] / resnet_s[250]);
                     }));
  }
}

TEST_CASE("a GPU's power follows from its kernels, within 10% of Zeus's on average" * needs_shared()) {
  double error = 0;
  double bias = 0;
  int rows = 0;
  for (const char* network : {"resnet50", "bert_base_uncased"}) {
    for (const CapSweep& sweep : zeus_sweeps(network)) {
      for (const int cap : {150, 200, 250}) {
        const Result result = capped_v100(zeus_model(sweep), sweep.batch, fmt::format("cap: {}W", cap));
        const double relative = result.number("operations.power.gpu_w") / sweep.watts.at(cap) - 1;
        error += std::abs(relative);
        bias += relative;
        ++rows;
      }
    }
  }
  INFO(fmt::format("power: mean error {:.1f}%, bias {:.1f}%, {} rows", 100 * error / rows, 100 * bias / rows,
                   rows));
  CHECK(error / rows < 0.1);
}

} // namespace
} // namespace rackcast::scenario
