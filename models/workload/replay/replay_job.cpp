#include "models/workload/replay/replay_job.h"

#include "models/workload/job/footprint.h"
#include "models/workload/replay/replay_meter.h"
#include "models/workload/replay/replay_script.h"
#include "models/workload/shortcuts/workload.h"
#include "sim/hash.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace rackcast::workload {

namespace {

class ReplayJob final : public Job {
public:
  explicit ReplayJob(const ReplaySpec& spec)
      : spec_(spec), trace_(*spec.trace), collectives_(spec.collectives) {}

  std::vector<GpuId> choose_gpus(GpuOffer& offered, World& world) override {
    // One rank's trace that does not give the size of its job cannot be widened, but it can be told the size.
    const bool lone = !trace_.world_size && trace_.width() == 1;
    const bool talks = !trace_.ranks[0].calls.empty();
    if (lone && talks && ranks() == 1) {
      collectives_ = CollectiveTimes::traced;
      world.warnings.add(
          "the trace does not say how many ranks its job had, so its collectives keep their traced "
          "times; set the job's 'ranks' to simulate them");
    }
    const int width = lone && talks ? ranks() : trace_.width();
    layout_ = lay_out_trace(trace_, width, world.warnings);
    if (ranks() != width) {
      layout_ = change_width(trace_, layout_, ranks(), world.warnings);
      if (collectives_ == CollectiveTimes::traced) {
        world.warnings.add("collectives that keep their traced times do not feel the change of width; remove "
                           "'collectives' to simulate them");
      }
    }
    GpuOffer alike = offer_in_one_pool(offered, ranks(), world.topology, "a replay", "ranks");
    return gpus_ = take_gpus(alike, ranks(), "ranks");
  }

  void prepare(const std::string& name, World& world) override {
    world_ = &world;
    const GpuSpec& gpu = world.devices.spec_of(gpus_.front());
    warn_of_trace(world, gpu);
    KernelScaling scaling{spec_.traced_gpu, gpu, world.catalog, world.warnings};
    const ReplayChoices choices{
        &gpu, spec_.traced_gpu.name.empty() ? nullptr : &scaling, collectives_ == CollectiveTimes::traced,
        std::ranges::any_of(gpus_,
                            [&](GpuId id) { return world.jobs_on_node[world.topology.node_of(id)] > 1; }),
        hash_of(world.seed, name)};
    ReplayScript replay = under_key("nccl", [&] {
      return write_replay(trace_, layout_, gpus_, choices, world.topology,
                          library_.emplace(world.nccl(spec_.nccl, gpu)), world.engine, world.warnings);
    });
    library_->warn_of_idle_settings(world.warnings);
    offsets_ = std::move(replay.offsets);
    simulated_ = std::move(replay.simulated);
    kept_ = replay.kept;
    if (replay.copies) {
      world.network.expect_host_traffic();
    }
    meter_.emplace(world.watcher, std::move(replay.marks));
    workload_.emplace(std::move(replay.script), std::move(replay.rank_map), world.environment(&*meter_),
                      world.exact);
  }

  void start(Callback done) override { workload_->start(done); }
  [[nodiscard]] double progress() const override { return meter_->progress(); }
  [[nodiscard]] std::string waiting_for() const override { return workload_->waiting_for(); }

  void report(JobOutcome& outcome, const Record& record) override {
    const ReplayOutcome& step =
        outcome.figures.emplace<ReplayOutcome>(measure_step(outcome.start, outcome.end));
    outcome.work.step_s = step.step_s;
    record.set("step_time_s", step.step_s);
    if (trace_.measured_step_s) {
      record.set("measured_step_time_s", *trace_.measured_step_s);
    }
    const Record breakdown = record.child("breakdown_s");
    breakdown.set("compute", step.compute_s);
    breakdown.set("exposed_communication", step.communication_s);
    breakdown.set("pipeline_bubble", step.bubble_s);
    breakdown.set("other", step.other_s);
    record.set("gpus", ranks());
    record.set("steps", std::max(trace_.steps, 1));
    report_collectives(record);
    const Record trace = record.child("trace");
    trace.set("format", name_of(trace_.format));
    trace.set("traced_ranks", trace_.ranks.size());
    if (trace_.world_size || trace_.width() > 1) {
      trace.set("ranks", trace_.width());
    }
    if (!spec_.traced_gpu.name.empty()) {
      trace.set("gpu", spec_.traced_gpu.name);
    }
    trace.set("gpu_kernels", trace_.kernels);
    trace.set("nccl_kernels", trace_.nccl_kernels);
    workload_->enter_traffic(world_->ledger);
  }

private:
  [[nodiscard]] int ranks() const { return spec_.width(); }

  void warn_of_trace(World& world, const GpuSpec& gpu) const {
    for (const std::string& message : trace_.warnings.messages()) {
      world.warnings.add(message);
    }
    if (spec_.traced_gpu.name.empty()) {
      world.warnings.add(
          "the trace does not name its GPU, so its kernels keep their times on any GPU; set the "
          "job's 'traced_gpu' to rescale them");
    }
    for (const TracedRank& rank : trace_.ranks) {
      if (trace_.timed_by_rank && rank.unexplained_s > rank.host_span.seconds() * 0.02) {
        world.warnings.add(
            fmt::format("streams of rank {} stood still for {} in all, for no reason that the trace shows; "
                        "those gaps are kept on any hardware",
                        rank.rank, format_seconds(rank.unexplained_s)));
        break;
      }
    }
    const int spare = world.topology.gpu_count() - ranks();
    if (world.job_count == 1 && !spec_.ranks && spare >= world.topology.node_spec_of(gpus_.front()).gpus &&
        std::ranges::count(world.jobs_on_node, 0) > 0) {
      world.warnings.add(
          fmt::format("the replay uses the traced {} of the cluster's {}; set the job's 'ranks' to widen it",
                      counted(ranks(), "GPU"), format_count(world.topology.gpu_count())));
    }
    if (trace_.device.memory_bytes > 1.1 * gpu.memory.real()) {
      world.warnings.add(fmt::format(
          "the traced GPU had {} and this one has {}; a trace does not show whether the job would fit",
          format_bytes(trace_.device.memory_bytes), format_bytes(gpu.memory.real())));
    }
  }

  /// A step is timed on the host, as the profiler does. But a host that runs ahead must wait in the end, so
  /// the steps last at least as long as they hold the GPU, and as the GPU's span less the share by which it
  /// trailed the host in the trace. The ranks of a job keep pace, so none is quicker than the busiest GPU's
  /// work.
  [[nodiscard]] ReplayOutcome measure_step(Time start, Time end) const {
    ByAccount<double> busy{};
    double total = 0;
    Time most_work;
    std::map<int, int> copies;
    for (const int source : layout_.sources) {
      ++copies[source];
    }
    for (RankId rank = 0; rank < ranks(); ++rank) {
      const int source = layout_.sources[rank];
      const TracedRank& traced = trace_.ranks[source];
      const ReplayMeter::RankTimes& times = meter_->times(rank);
      const Time began = start + offsets_[source];
      const double share = trace_.timed_by_rank && traced.device_span > traced.host_span
                               ? traced.host_span.seconds() / traced.device_span.seconds()
                               : 1;
      const double span = std::max({(times.host_end - began).seconds(), times.device_held.seconds(),
                                    (times.device_end - began).seconds() * share});
      most_work = std::max(most_work, times.device_work);
      // Each traced rank weighs the same, however many it stands for.
      total += (trace_.timed_by_rank ? span : (end - start).seconds()) / copies[source];
      for (const Account account : {Account::compute, Account::data, Account::bubble}) {
        busy.of(account) += times.accounts.of(account).seconds() / copies[source];
      }
    }
    total = std::max(total, most_work.seconds() * static_cast<double>(copies.size()));
    const double steps = static_cast<double>(copies.size()) * std::max(trace_.steps, 1);
    return {.step_s = total / steps,
            .compute_s = busy.of(Account::compute) / steps,
            .communication_s = busy.of(Account::data) / steps,
            .bubble_s = busy.of(Account::bubble) / steps,
            .other_s = std::max(total - std::accumulate(busy.begin(), busy.end(), 0.0), 0.0) / steps};
  }

  void report_collectives(const Record& record) const {
    struct Sums {
      std::int64_t calls = 0;
      double bytes = 0;
      double simulated = 0;
      double traced = 0;
      std::vector<double> errors;
    };
    std::map<collective::CollectiveOp, Sums> by_op;
    for (const ReplayedCall& each : simulated_) {
      const double seconds = meter_->transfer_time(each.block, each.position).seconds();
      Sums& sums = by_op[each.call.op];
      ++sums.calls;
      sums.bytes += each.call.size.real();
      sums.simulated += seconds;
      sums.traced += each.own_time.seconds();
      if (each.own_time > Time{}) {
        sums.errors.push_back(std::abs(seconds / each.own_time.seconds() - 1));
      }
    }
    const Record list = record.list("collectives");
    for (auto& [op, sums] : by_op) {
      const Record row = list.append();
      row.set("op", name_of(op));
      row.set("calls", sums.calls);
      row.set("mean_bytes", sums.bytes / sums.calls);
      row.set("simulated_s", sums.simulated / sums.calls);
      row.set("traced_s", sums.traced / sums.calls);
      if (const std::size_t count = sums.errors.size(); count > 0) {
        std::ranges::sort(sums.errors);
        row.set("median_difference_fraction", (sums.errors[(count - 1) / 2] + sums.errors[count / 2]) / 2);
      }
    }
    record.set("collectives_kept", kept_);
  }

  const ReplaySpec& spec_;
  const JobTrace& trace_;
  CollectiveTimes collectives_;
  World* world_ = nullptr;
  std::vector<GpuId> gpus_;
  ReplayLayout layout_;
  std::vector<Time> offsets_;
  std::vector<ReplayedCall> simulated_;
  std::int64_t kept_ = 0;
  std::optional<collective::Nccl> library_;
  std::optional<ReplayMeter> meter_;
  std::optional<Workload> workload_;
};

} // namespace

JobKind ReplaySpec::kind() const {
  return {.name = key, .help = "A recorded job, from profiler or Chakra traces.", .order = 3};
}

JobFootprint ReplaySpec::footprint(const RunScale& /*scale*/) const {
  // Measured: a rank's state, with its part of one group.
  constexpr double for_rank = 1000;
  double operations = 0;
  for (const TracedRank& rank : trace->ranks) {
    operations += static_cast<double>(rank.ops.size());
  }
  return {width(),
          {{for_rank * width(), "the ranks of the replay", "lower ranks"},
           {operations * sizeof(Op), "the trace's operations", "replay fewer steps or traced ranks"}}};
}

std::unique_ptr<Job> ReplaySpec::make_job() const {
  return std::make_unique<ReplayJob>(*this);
}

AnyJobSpec replay_job_prototype() {
  return ReplaySpec{};
}

} // namespace rackcast::workload
