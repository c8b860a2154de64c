#include "core/program.h"

#include "core/errors.h"
#include "core/recorder.h"
#include "core/rows.h"

#include <algorithm>
#include <ctime>
#include <iterator>
#include <ostream>
#include <set>

namespace rackcast::capture {
namespace {

struct Job {
  std::vector<Gpu> gpus;
  std::int64_t free_bytes;
  /// By process.
  std::map<int, NcclEnvironment> nccl;
};

/// If `action` throws in any process, throws CannotStart in all of them.
void in_all_or_none(Team& team, const std::function<void()>& action) {
  std::vector<FixedText<511>> own;
  try {
    action();
  } catch (const std::exception& error) {
    own.emplace_back() = error.what();
  }
  if (const auto errors = team.gather(own); !errors.empty()) {
    throw CannotStart(errors.front().str());
  }
}

/// Of the GPUs that answer. One that does not is reported case by case.
std::int64_t least_free_bytes(const std::vector<Gpu>& gpus, Rig& rig, Team& team) {
  std::vector<std::int64_t> own;
  for (const auto& gpu : gpus) {
    try {
      if (gpu.process == team.process()) {
        own.push_back(rig.free_bytes(gpu));
      }
    } catch (const std::exception&) {
      own.push_back(gpu.memory_bytes);
    }
  }
  const auto all = team.gather(own);
  return *std::min_element(all.begin(), all.end());
}

std::map<int, NcclEnvironment> gather_environments(const NcclEnvironment& nccl, Team& team) {
  struct Variable {
    int process;
    FixedText<127> name;
    FixedText<1023> value;
  };
  std::vector<Variable> own;
  for (const auto& [name, value] : nccl) {
    own.push_back({team.process()});
    own.back().name = name;
    own.back().value = value;
  }
  std::map<int, NcclEnvironment> all;
  for (const auto& variable : team.gather(own)) {
    all[variable.process][variable.name.str()] = variable.value.str();
  }
  return all;
}

Job find_job(const Invocation& invocation, Rig& rig, Team& team) {
  const auto nccl = read_nccl_environment(invocation.environment, invocation.nccl_system_file);
  std::vector<Gpu> visible;
  in_all_or_none(team, [&] { visible = rig.visible_gpus(nccl); });
  for (auto& gpu : visible) {
    gpu.process = team.process();
    gpu.nccl_allows_mnnvl = allows_mnnvl(nccl);
  }
  Job job{assign_gpus(team.gather(visible)), 0, gather_environments(nccl, team)};
  job.free_bytes = least_free_bytes(job.gpus, rig, team);
  for (const auto& gpu : job.gpus) {
    job.nccl.try_emplace(gpu.process);
  }
  return job;
}

void forbid_mnnvl(Job& job, Rig& rig) {
  rig.set_nccl_variable(mnnvl_variable, "0");
  for (auto& gpu : job.gpus) {
    gpu.nccl_allows_mnnvl = false;
    job.nccl[gpu.process][mnnvl_variable] = "0";
  }
}

/// A row of several GPUs states these for its first rank alone. Returns warnings.
std::set<std::string> compare_ranks(const Job& job) {
  const auto facts_of = [&job](const Gpu& gpu) {
    auto facts = job.nccl.at(gpu.process);
    facts.insert({{"the GPU's model", gpu.catalog_name.str()}, {"NCCL's version", gpu.versions.nccl.str()}});
    return facts;
  };
  const auto first = facts_of(job.gpus.front());
  std::map<std::string, std::string> first_host_to_differ;
  for (const auto& gpu : job.gpus) {
    const auto own = facts_of(gpu);
    std::vector<std::pair<std::string, std::string>> unlike;
    std::set_symmetric_difference(first.begin(), first.end(), own.begin(), own.end(),
                                  std::back_inserter(unlike));
    for (const auto& fact : unlike) {
      first_host_to_differ.emplace(fact.first, gpu.host.str());
    }
  }
  std::set<std::string> warnings;
  for (const auto& [name, host] : first_host_to_differ) {
    warnings.insert(
        join({name, "differs between ranks on", job.gpus.front().host.str(), "and on", host}, " ") +
        ", and a row states only its first rank's");
  }
  return warnings;
}

/// What --plan assumes where there is no GPU.
Job example_job() {
  Gpu gpu;
  gpu.capability = 90;
  gpu.sms = 132;
  gpu.versions.cudnn = "9";
  return {{gpu}, 80 * gib};
}

/// Returns warnings.
std::set<std::string> name_gpus(std::vector<Gpu>& gpus, const std::string& chosen_name) {
  std::set<std::string> warnings;
  for (auto& gpu : gpus) {
    const auto known =
        chosen_name.empty() ? find_catalog_name(gpu.name.str(), gpu.memory_bytes) : chosen_name;
    gpu.catalog_name = known.value_or(plain_gpu_name(gpu.name.str(), gpu.memory_bytes));
    if (!known) {
      warnings.insert(gpu.name.str() + " is not in the catalog, so the tables call it " +
                      gpu.catalog_name.str() + "; --gpu gives another name");
    }
    if (gpu.versions.driver.empty()) {
      warnings.insert("NVML (libnvidia-ml.so.1, part of the driver) is missing or did not start on " +
                      gpu.host.str() + ", so links, clocks, power and throttle reasons stay empty");
    }
  }
  return warnings;
}

void print_summary(std::ostream& out, const Plan& plan, std::size_t gpus) {
  for (const auto& [table, what, reason] : plan.left_out) {
    out << "left out: " << name_of(table) << ", " << what << ": " << reason << '\n';
  }
  if (plan.forbids_mnnvl) {
    out << "NVLink joins these hosts, so the rails run with " << mnnvl_variable << "=0.\n";
  }
  out << "About " << fixed(estimated_seconds(plan), 0) << " s on " << gpus
      << (gpus == 1 ? " GPU.\n" : " GPUs.\n") << std::flush;
}

std::string dated_folder() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 64> name{};
  std::strftime(name.data(), name.size(), "capture-%Y%m%d-%H%M%S", std::localtime(&now));
  return name.data();
}

class Program {
public:
  Program(const Invocation& invocation, Rig& rig, Team& team)
      : invocation_{invocation}, rig_{rig}, team_{team}, out_{team.leads() ? invocation.out : nowhere_},
        errors_{team.leads() ? invocation.errors : nowhere_} {}

  int run() {
    try {
      const auto options = parse_options(invocation_.arguments);
      if (options.help) {
        out_ << usage();
        return exit_done;
      }
      return options.plan ? print_plan(options) : measure(options);
    } catch (const CannotStart& error) {
      errors_ << "rackcast-capture: " << printable(error.what()) << '\n';
      return exit_cannot_start;
    } catch (const std::system_error& error) {
      end_run(error.what(), exit_failed);
    } catch (const std::exception& error) {
      end_run(std::string{"internal error: "} + error.what(), exit_bug);
    }
  }

private:
  int print_plan(const Options& options) {
    Job job = example_job();
    try {
      job = find_job(invocation_, rig_, team_);
    } catch (const CannotStart& error) {
      errors_ << printable(error.what()) << "\nThis is the plan for one GPU with 80 GiB.\n";
    }
    const auto plan = make_plan(options, job.gpus, job.free_bytes);
    out_ << describe(plan);
    print_summary(out_, plan, job.gpus.size());
    return exit_done;
  }

  int measure(const Options& options) {
    Job job = find_job(invocation_, rig_, team_);
    auto warnings = name_gpus(job.gpus, options.gpu);
    warnings.merge(compare_ranks(job));
    for (const auto& warning : warnings) {
      errors_ << "warning: " << printable(warning) << '\n';
    }
    const auto plan = make_plan(options, job.gpus, job.free_bytes);
    print_summary(out_, plan, job.gpus.size());
    if (plan.stages.empty()) {
      throw CannotStart("every case is left out, so there is nothing to measure");
    }
    if (plan.forbids_mnnvl) {
      forbid_mnnvl(job, rig_);
    }
    const auto folder = options.output.empty() ? dated_folder() : options.output;
    Recorder recorder{{folder, job.nccl, team_.leads()}, job.gpus, out_};
    in_all_or_none(team_, [&] { recorder.start(plan); });
    for (const auto& stage : plan.stages) {
      for (const auto& round : stage.rounds) {
        run_round(stage.table, round, job.gpus, recorder);
      }
      recorder.finish(stage.table);
    }
    return recorder.exit_status();
  }

  void run_round(Table table, const Round& round, const std::vector<Gpu>& gpus, Recorder& recorder) {
    const Case* current = &round.cases.front();
    const auto give_up = [&](const Group& group) {
      end_run(name_of(table) + ' ' + describe(*current) + " hangs on " + describe(table, group, gpus),
              exit_failed);
    };
    CaseRunner runner{rig_, team_, gpus, round.wave, {invocation_.patience, give_up}};
    for (const auto& test : round.cases) {
      current = &test;
      const auto outcomes = runner.run(test);
      for (std::size_t group = 0; group < outcomes.size(); ++group) {
        recorder.record(table, round.wave[group], test, outcomes[group]);
      }
    }
    runner.close();
  }

  /// For trouble that the other processes do not know of.
  [[noreturn]] void end_run(const std::string& why, int status) {
    invocation_.errors << "rackcast-capture: " << printable(why) << "; the finished tables are kept\n"
                       << std::flush;
    team_.abort(status);
    std::terminate(); // Compilers ignore [[noreturn]] on a virtual call.
  }

  const Invocation& invocation_;
  Rig& rig_;
  Team& team_;
  std::ostream nowhere_{nullptr};
  std::ostream& out_;
  std::ostream& errors_;
};

} // namespace

int run_program(const Invocation& invocation, Rig& rig, Team& team) {
  return Program{invocation, rig, team}.run();
}

} // namespace rackcast::capture
