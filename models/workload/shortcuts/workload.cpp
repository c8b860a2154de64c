#include "models/workload/shortcuts/workload.h"

#include "models/network/recurrences.h"
#include "models/workload/graph/deadlock.h"
#include "models/workload/graph/kernel_census.h"
#include "models/workload/graph/op_watcher.h"
#include "models/workload/shortcuts/replicas.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

/// Of the busiest program.
Time compute_time(const Script& script) {
  std::vector<Time> block_times(script.blocks.size());
  std::ranges::transform(script.blocks, block_times.begin(),
                         [&script](const Block& block) { return script.kernel_time(block); });
  Time longest;
  for (const Program& program : script.programs) {
    Time sum;
    for (std::int64_t step = 0; step < program.steps; ++step) {
      const int block = program.block_at(step);
      sum += block == Program::skip ? Time{} : block_times[block];
    }
    longest = std::max(longest, sum);
  }
  return longest;
}

std::optional<FoldedRanks> fold(const Script& script, const RankMap& rank_map,
                                const Environment& environment) {
  std::optional<FoldedRanks> folded = fold_replicas(script, rank_map, environment);
  return folded ? std::move(folded) : fold_alike(rank_map, environment, PairRoutes::kept);
}

} // namespace

Workload::Workload(Script script, RankMap rank_map, const Environment& environment, bool exact)
    : script_(std::move(script)), rank_map_(std::move(rank_map)), environment_(environment),
      folded_(exact ? std::nullopt : fold(script_, rank_map_, environment_)),
      executor_(script_, running_ranks(), environment.engine, environment.devices, environment.runner) {
  if (environment.watcher != nullptr) {
    executor_.watch(
        environment.watcher->watch(script_, rank_map_, folded_ ? &*folded_ : nullptr, environment_));
  }
  if (!exact && dynamic_cast<const OpWatcher*>(executor_.watcher()) == nullptr) {
    executor_.use(reuse_.emplace(script_, running_ranks(), executor_, environment_));
  }
}

void Workload::start(Callback done, int times) {
  done_ = done;
  times_ = times;
  run_times_.clear();
  if (network::Recurrences* memory = environment_.network.recurrences();
      memory != nullptr && environment_.only_job) {
    memory->expect_compute(compute_time(script_) * times);
  }
  begin_run();
}

void Workload::begin_run() {
  run_began_ = environment_.engine.now();
  executor_.start(Callback::to<&Workload::on_run_end>(this));
}

void Workload::on_run_end() {
  run_times_.push_back(environment_.engine.now() - run_began_);
  if (std::ssize(run_times_) == times_) {
    return done_();
  }
  environment_.engine.after({}, Callback::to<&Workload::begin_run>(this));
}

double Workload::progress() const {
  return std::min(1.0, (static_cast<double>(run_times_.size()) + executor_.progress()) / times_);
}

std::string Workload::waiting_for() const {
  std::vector<std::vector<RankId>> stands_for(running_ranks().ranks().size());
  for (RankId rank = 0; rank < std::ssize(rank_map_.ranks()); ++rank) {
    stands_for[folded_ ? folded_->rank_of[rank] : rank].push_back(rank);
  }
  return describe_deadlock(script_, running_ranks(), executor_, stands_for);
}

const ByAccount<Time>& Workload::accounts(RankId rank) const {
  return executor_.accounts(folded_ ? folded_->rank_of[rank] : rank);
}

ByAccount<double> Workload::mean_seconds() const {
  ByAccount<double> mean{};
  for (RankId rank = 0; rank < std::ssize(rank_map_.ranks()); ++rank) {
    for (std::size_t account = 0; account < mean.size(); ++account) {
      mean[account] +=
          accounts(rank)[account].seconds() / times_ / static_cast<double>(rank_map_.ranks().size());
    }
  }
  return mean;
}

void Workload::enter_traffic(network::TrafficLedger& ledger) {
  if (ledger.kernels != nullptr) {
    const std::size_t first = ledger.kernels->size();
    count_kernel_runs(script_, rank_map_, *ledger.kernels);
    for (network::KernelRuns& kernel : std::span{*ledger.kernels}.subspan(first)) {
      kernel.runs *= times_;
    }
  }
  if (reuse_) {
    reuse_->count_runs();
  }
  for (GroupId id = 0; id < std::ssize(rank_map_.groups()); ++id) {
    const RankGroup& group = rank_map_.groups()[id];
    const GroupId ran = folded_ ? folded_->group_of[id] : id;
    for (std::size_t i = 0; i < group.plans.size(); ++i) {
      const auto runs =
          static_cast<double>(executor_.runs(ran)[running_ranks().groups()[ran].position_of(group.calls[i])]);
      ledger.delivered_bytes += runs * group.plans[i].delivered_bytes;
      for (const collective::Lane& lane : group.plans[i].lanes) {
        ledger.add(*lane.path, runs * lane.bytes);
      }
    }
  }
}

} // namespace rackcast::workload
