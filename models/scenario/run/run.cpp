#include "models/scenario/run/run.h"

#include "models/scenario/run/deployment.h"
#include "models/scenario/run/gpu_notes.h"
#include "models/scenario/run/operations_section.h"
#include "models/scenario/run/platform.h"
#include "models/scenario/run/run_memory.h"
#include "models/scenario/run/scheduler_section.h"
#include "sim/io/format.h"
#include "sim/memory_budget.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

/// Runs each job of a scenario once, from its start to its end, and reports on them.
class Run {
public:
  Run(const ScenarioSpec& spec, const RunOptions& options, RunWatcher* watcher)
      : spec_(spec), options_(options), watcher_(watcher), ends_(spec.jobs.size()),
        unfinished_(spec.jobs.size()) {
    engine_.observe([this] {
      memory_.check();
      report_progress();
    });
    deployment_.emplace(spec, engine_, options.exact, watcher);
    if (spec.plan) {
      deployment_->world().warnings.add(
          "'plan' is for rackcast plan; this run takes the scenario as it is written");
    }
  }

  PortSamples sample(std::span<const Time> moments) {
    for (const Time moment : moments) {
      engine_.at(moment, Callback::to<&Run::on_sample>(this, std::ssize(moments)));
    }
    run_jobs();
    const Topology& topology = deployment_->world().topology;
    const topology::Graph& graph = topology.graph();
    for (LinkId link = 0; link < graph.physical_links(); ++link) {
      samples_.names.push_back(topology.on_fabric(link) ? graph.link_name(link) : "");
    }
    const catalog::FabricSpec& fabric = topology.cluster().fabric;
    samples_.payload_share =
        topology.overheads() ? fabric.mtu.real() / (fabric.mtu + fabric.packet_overhead()).real() : 1;
    return std::move(samples_);
  }

  void finish() {
    run_jobs();
    if (unfinished_ > 0) {
      std::string message =
          fmt::format("the run cannot go on after {}:", format_seconds(engine_.now().seconds()));
      for (std::size_t job = 0; job < ends_.size(); ++job) {
        const JobEntry& entry = spec_.jobs[job];
        message += ends_[job] ? ""
                              : fmt::format("\n  job '{}': {}", printable(entry.name),
                                            deployment_->job(job).waiting_for());
      }
      throw CannotFinish(message);
    }
  }

  Outcome report() {
    workload::World& world = deployment_->world();
    Outcome outcome{.seconds = engine_.now().seconds(), .cluster = describe_cluster(world.topology)};
    const Record& result = outcome.record;
    result.set("version", format_version);
    result.set("time_s", outcome.seconds);
    const Record list = result.list("jobs");
    std::vector<Record> records;
    std::vector<OperatedJob> operated;
    for (std::size_t job = 0; job < ends_.size(); ++job) {
      outcome.jobs.push_back(report_job(job, records.emplace_back(list.append())));
      operated.push_back(meter_job(*deployment_, job, outcome.jobs.back()));
    }
    world.network.enter_traffic(world.ledger);
    deployment_->platform().report(result, world.ledger, engine_.now(), world.warnings);
    if (spec_.scheduler) {
      outcome.scheduler = run_scheduler(spec_, world, options_, result.child("scheduler"));
      outcome.seconds = std::max(outcome.seconds, outcome.scheduler->totals.back().time_s);
      result.set("time_s", outcome.seconds);
    }
    operate_jobs(*deployment_, operated, options_, outcome, records);
    warn_of_late_faults(spec_.faults,
                        std::max(outcome.seconds, outcome.operations ? outcome.operations->longest_s : 0),
                        world.warnings);
    warn_of_unfitted_gpus(spec_, world.topology.cluster(), world.warnings);

    outcome.warnings = world.warnings.messages();
    use_makers_terms(world.topology.cluster(), outcome.warnings, result);
    outcome.events = engine_.events();
    const Record warnings = result.list("warnings");
    for (const std::string& warning : outcome.warnings) {
      warnings.append(warning);
    }
    result.child("engine").set("events", outcome.events);
    if (watcher_ != nullptr) {
      watcher_->on_result(outcome, world);
    }
    return outcome;
  }

private:
  void run_jobs() {
    for (std::int64_t job = 0; job < std::ssize(spec_.jobs); ++job) {
      engine_.at(spec_.jobs[job].start, Callback::to<&Run::on_start>(this, job));
    }
    engine_.run();
  }

  void on_sample(std::int64_t wanted) {
    samples_.totals.push_back(deployment_->world().network.port_totals());
    if (std::ssize(samples_.totals) == wanted) {
      engine_.stop();
    }
  }

  workload::JobOutcome report_job(std::size_t job, const Record& record) {
    const JobEntry& entry = spec_.jobs[job];
    workload::JobOutcome outcome{entry.name, entry.start, *ends_[job]};
    record.set("name", outcome.name);
    record.set("kind", entry.spec->kind().name);
    record.set("start_s", outcome.start.seconds());
    record.set("end_s", outcome.end.seconds());
    record.set("time_s", outcome.seconds());
    deployment_->world().ledger.job = static_cast<int>(job);
    deployment_->job(job).report(outcome, record);
    if (const Tenant* tenant = deployment_->tenant(job)) {
      tenant->report(record.child("gpu_share"), outcome.end);
    }
    return outcome;
  }

  void on_start(std::int64_t job) {
    deployment_->admit_starting_jobs();
    deployment_->job(job).start(Callback::to<&Run::on_end>(this, job));
  }

  void on_end(std::int64_t job) {
    ends_[job] = engine_.now();
    deployment_->release(job);
    if (--unfinished_ == 0) {
      engine_.stop();
    }
  }

  /// Many jobs are asked less often, so that a call costs the same for any number of them.
  double fraction_done() {
    constexpr std::size_t jobs_a_call = 64;
    if (deployment_ && ++calls_since_asking_ * jobs_a_call >= ends_.size()) {
      calls_since_asking_ = 0;
      double sum = 0;
      for (std::size_t job = 0; job < ends_.size(); ++job) {
        sum += ends_[job] ? 1 : deployment_->job(job).progress();
      }
      fraction_done_ = sum / static_cast<double>(ends_.size());
    }
    return fraction_done_;
  }

  void report_progress() {
    if (!options_.on_progress || ends_.empty()) {
      return;
    }
    const Progress progress{engine_.now(), fraction_done()};
    if (!options_.on_progress(progress)) {
      throw CannotFinish(fmt::format("stopped at {} of simulated time, about {:.0f}% of the way through",
                                     format_seconds(engine_.now().seconds()), 100 * progress.fraction));
    }
  }

  const ScenarioSpec& spec_;
  const RunOptions& options_;
  RunWatcher* watcher_;
  MemoryWatch memory_;
  Engine engine_;
  std::optional<Deployment> deployment_;
  std::vector<std::optional<Time>> ends_;
  std::size_t unfinished_;
  double fraction_done_ = 0;
  std::size_t calls_since_asking_ = 0;
  PortSamples samples_;
};

/// Does `work`, which runs the scenario, once this process has the memory for it.
void within_memory(const ScenarioSpec& spec, const RunOptions& options, bool repeatable,
                   const std::function<void()>& work) {
  const auto while_waiting = [&options] {
    if (options.on_progress && !options.on_progress({})) {
      throw CannotFinish("stopped while waiting for other runs to free their memory");
    }
  };
  MemoryBudget::of_process().spend(estimate_memory(spec, options.exact), {work, while_waiting, repeatable});
}

} // namespace

Outcome run(const ScenarioSpec& spec, const RunOptions& options, RunWatcher* watcher) {
  Outcome outcome;
  within_memory(spec, options, watcher == nullptr, [&] {
    Run once{spec, options, watcher};
    once.finish();
    outcome = once.report();
  });
  return outcome;
}

PortSamples sample_ports(const ScenarioSpec& spec, std::span<const Time> moments, RunOptions options) {
  options.exact = true;
  PortSamples samples;
  within_memory(spec, options, true, [&] { samples = Run{spec, options, nullptr}.sample(moments); });
  return samples;
}

} // namespace rackcast::scenario
