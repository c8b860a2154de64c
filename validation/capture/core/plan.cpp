#include "core/plan.h"

#include "core/rows.h"
#include "core/wiring.h"

#include <algorithm>

namespace rackcast::capture {
namespace {

/// For the libraries' kernels, workspaces and NCCL's buffers.
constexpr std::int64_t reserved_bytes = 2 * gib;
constexpr double start_up_s = 5;
constexpr double connect_s = 5;
constexpr int least_attention_capability = 80;

bool any_pair_on_nvlink(const std::vector<Wave>& waves, const std::vector<Gpu>& gpus) {
  return std::any_of(waves.begin(), waves.end(), [&](const Wave& wave) {
    return std::any_of(wave.begin(), wave.end(), [&](const Group& pair) {
      return share_nvlink_fabric(gpus[pair.front()], gpus[pair.back()]);
    });
  });
}

class Planner {
public:
  Planner(const Options& options, std::int64_t free_bytes) : options_{options}, free_bytes_{free_bytes} {}

  void add(Table table, const std::vector<Wave>& waves, const Cases& cases) {
    if (!wanted(table) || waves.empty()) {
      return;
    }
    const auto fitting = those_that_fit(table, cases);
    if (fitting.empty()) {
      return;
    }
    if (plan_.stages.empty() || plan_.stages.back().table != table) {
      plan_.stages.push_back({table, {}});
    }
    for (const auto& wave : waves) {
      plan_.stages.back().rounds.push_back({wave, fitting});
    }
  }

  /// NCCL joins the trays of a rack by NVLink unless a whole process forbids it, so one run can measure
  /// either their NVLinks or their rails.
  void add_rails(const std::vector<Gpu>& gpus) {
    const auto waves = each_rail(gpus);
    const bool on_nvlink = wanted(Table::rails) && any_pair_on_nvlink(waves, gpus);
    if (require(!on_nvlink || !(wanted(Table::collectives) || wanted(Table::overlap)), Table::rails,
                "all cases",
                "NVLink joins these hosts; measure the rails in a second run with --full --only rails")) {
      plan_.forbids_mnnvl = on_nvlink;
      add(Table::rails, waves, rail_cases());
    }
  }

  /// Returns `met`, and notes what is lost if it is false.
  bool require(bool met, Table table, const std::string& what, const std::string& reason) {
    if (!met && wanted(table)) {
      plan_.left_out.push_back({table, what, reason});
    }
    return met;
  }

  [[nodiscard]] const Plan& plan() const { return plan_; }

private:
  [[nodiscard]] bool wanted(Table table) const {
    return options_.only.empty() || std::count(options_.only.begin(), options_.only.end(), table) > 0;
  }

  Cases those_that_fit(Table table, const Cases& cases) {
    Cases fitting;
    for (const auto& test : cases) {
      const auto needed = device_bytes(test) + reserved_bytes;
      if (require(needed <= free_bytes_, table, describe(test),
                  "needs " + std::to_string(needed / mib) + " MiB, and a GPU has only " +
                      std::to_string(free_bytes_ / mib) + " MiB free")) {
        fitting.push_back(test);
      }
    }
    return fitting;
  }

  const Options& options_;
  std::int64_t free_bytes_;
  Plan plan_;
};

double stage_seconds(const Stage& stage) {
  double seconds = 0;
  for (const auto& round : stage.rounds) {
    seconds += round.wave.front().size() > 1 ? connect_s : 0;
    for (const auto& test : round.cases) {
      seconds += estimated_seconds(test);
    }
  }
  return seconds;
}

} // namespace

Plan make_plan(const Options& options, const std::vector<Gpu>& gpus, std::int64_t free_bytes) {
  const Suite suite = options.suite;
  const auto& versions = gpus.front().versions;
  const auto alone = each_gpu(gpus);
  const auto hosts = each_host(gpus);
  auto groups = all_hosts(gpus);
  groups.insert(groups.begin(), hosts.begin(), hosts.end());

  Planner planner{options, free_bytes};
  const auto can_exchange = [&](Table table, const std::string& what) {
    return planner.require(!groups.empty(), table, what, "needs two GPUs") &&
           planner.require(!versions.nccl.empty(), table, what, "built without NCCL");
  };
  planner.add(Table::memory, alone, memory_cases(suite));
  planner.add(Table::memory, each_gpu_in_turn(gpus), transfer_cases(suite, Route::h2d_pinned));
  planner.add(Table::memory, each_gpu_in_turn(gpus), transfer_cases(suite, Route::d2h_pinned));
  if (planner.require(!hosts.empty(), Table::memory, "peer copies", "needs two GPUs in a host")) {
    planner.add(Table::memory, each_gpu_in_turn(gpus), transfer_cases(suite, Route::p2p));
  }
  planner.add(Table::gemm, alone, gemm_cases(suite));
  planner.add(Table::occupancy, alone, occupancy_cases(suite, gpus.front().sms));
  if (can_exchange(Table::collectives, "all cases")) {
    planner.add(Table::collectives, groups, collective_cases(suite));
  }
  planner.add(Table::overlap, alone, overlap_cases(suite));
  if (can_exchange(Table::overlap, "with all_reduce")) {
    planner.add(Table::overlap, groups, overlap_cases(suite));
  }
  if (suite == Suite::full &&
      planner.require(!each_rail(gpus).empty(), Table::rails, "all cases", "needs two hosts, under MPI") &&
      can_exchange(Table::rails, "all cases")) {
    planner.add_rails(gpus);
  }
  if (planner.require(!versions.cudnn.empty(), Table::attention, "all cases", "built without cuDNN 9") &&
      planner.require(gpus.front().capability >= least_attention_capability, Table::attention, "all cases",
                      "needs compute capability 8.0")) {
    planner.add(Table::attention, alone, attention_cases(suite));
  }
  if (suite == Suite::full) {
    planner.add(Table::sustained, alone, sustained_cases());
  }
  return planner.plan();
}

double estimated_seconds(const Plan& plan) {
  double seconds = start_up_s;
  for (const auto& stage : plan.stages) {
    seconds += stage_seconds(stage);
  }
  return seconds;
}

std::string describe(const Plan& plan) {
  std::string text;
  for (const auto& stage : plan.stages) {
    text += name_of(stage.table) + ".csv: about " + fixed(stage_seconds(stage), 0) + " s\n";
    std::vector<std::string> listed;
    for (const auto& round : stage.rounds) {
      for (const auto& test : round.cases) {
        if (const auto line = describe(test); std::find(listed.begin(), listed.end(), line) == listed.end()) {
          listed.push_back(line);
        }
      }
    }
    text += "  " + join(listed, "\n  ") + '\n';
  }
  return text;
}

} // namespace rackcast::capture
