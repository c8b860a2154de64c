#include "models/workload/training/gpu_choice.h"

#include "sim/arithmetic.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace rackcast::workload {
namespace {

/// `offered`, less the GPUs at the end of each domain that do not make up a whole block of `size`. It leaves
/// out at most `spare` in all, and a block then runs on into the next domain.
std::vector<GpuId> in_whole_blocks(std::span<const GpuId> offered, std::int64_t size, std::int64_t spare,
                                   const Topology& topology) {
  std::vector<GpuId> kept;
  for (auto first = offered.begin(); first != offered.end();) {
    auto last = first;
    while (last != offered.end() && topology.domain_of(*last) == topology.domain_of(*first)) {
      ++last;
    }
    kept.insert(kept.end(), first, last);
    if (const std::int64_t rest = std::ssize(kept) % size;
        rest <= std::min<std::int64_t>(spare, last - first)) {
      kept.resize(kept.size() - rest);
      spare -= rest;
    }
    first = last;
  }
  return kept;
}

/// The run of consecutive ranks that holds an expert-parallel group with its experts' parts. Other stages'
/// ranks lie among them if `pp` comes early in the rank order.
std::int64_t ranks_around_experts(const Parallelism& parallel, int expert_span) {
  const std::int64_t within_stage = parallel.ranks_inside_pipeline(parallel.dp.value_or(expert_span));
  return within_stage >= expert_span ? expert_span : std::int64_t{expert_span} * parallel.pp;
}

/// The consecutive ranks that are best kept inside an NVLink domain.
struct RankRuns {
  std::int64_t tensor_span = 1;
  int expert_span = 1;
  std::int64_t expert_run = 1;

  RankRuns(const TrainConfig& config, std::int64_t dp) {
    const Parallelism& parallel = config.parallel;
    const bool tp_is_innermost = !parallel.rank_order.empty() && parallel.rank_order[0] == Dimension::tp;
    tensor_span = tp_is_innermost ? parallel.tp : 1;
    if (config.model.experts > 0) {
      expert_span = parallel.ep * parallel.expert_tp_or_default(dp * parallel.tp * parallel.cp);
    }
    expert_run = ranks_around_experts(parallel, expert_span);
  }
  /// The sizes of block to try, best first.
  [[nodiscard]] std::array<std::int64_t, 4> blocks() const {
    return {std::lcm(tensor_span, expert_run), std::lcm(tensor_span, expert_span), tensor_span, 1};
  }
};

/// Warns of expert-parallel groups that would fit inside an NVLink domain, but lie across two.
void warn_of_split_experts(std::span<const GpuId> gpus, int expert_span, std::int64_t run,
                           const Topology& topology, Warnings& warnings) {
  const int domain = topology.node_spec_of(gpus.front()).domain_gpus();
  const std::int64_t runs = std::ssize(gpus) / run;
  std::int64_t split = 0;
  for (std::int64_t i = 0; i < runs && expert_span <= domain; ++i) {
    split += topology.domain_of(gpus[i * run]) != topology.domain_of(gpus[(i + 1) * run - 1]) ? 1 : 0;
  }
  if (split == 0) {
    return;
  }
  const std::string remedy = run > domain
                                 ? "put pp last in parallel.rank_order"
                                 : fmt::format("give the job {} of {} GPUs, or lower dp or ep",
                                               counted(ceil_div(runs, domain / run), "whole domain"), domain);
  warnings.add(
      fmt::format("{} of {} expert-parallel groups straddle NVLink domains, so their exchanges cross the "
                  "fabric and hold up the job; {}",
                  format_count(split * run / expert_span), format_count(runs * run / expert_span), remedy));
}

} // namespace

GpuChoice choose_training_gpus(const TrainConfig& config, std::span<const GpuId> offered,
                               const Topology& topology, Warnings& warnings) {
  const Parallelism& parallel = config.parallel;
  const std::int64_t replica = std::int64_t{parallel.tp} * parallel.pp * parallel.cp;
  const RankRuns runs{config, parallel.dp ? *parallel.dp : std::ssize(offered) / replica};
  const auto [tensor_span, expert_span, expert_run] = runs;
  const std::int64_t least = replica * parallel.dp.value_or(1);
  if (least > std::ssize(offered)) {
    throw BadSetting("parallel",
                     fmt::format("tp {} x pp {} x cp {} x dp {} needs {}, but the job has {} to choose from; "
                                 "raise cluster.nodes or lower one of them",
                                 parallel.tp, parallel.pp, parallel.cp, parallel.dp.value_or(1),
                                 counted(least, "GPU"), format_count(std::ssize(offered))));
  }
  // An open dp grows in steps that the experts divide, if there is room for one.
  const std::int64_t with_experts =
      std::lcm(std::int64_t{parallel.tp} * parallel.cp, expert_span) * parallel.pp;
  const std::int64_t step = parallel.dp || with_experts > std::ssize(offered) ? least : with_experts;

  std::vector<GpuId> usable;
  for (const std::int64_t block : runs.blocks()) {
    usable = in_whole_blocks(offered, block, std::ssize(offered), topology);
    if (std::ssize(usable) >= step) {
      if (block < tensor_span) {
        warnings.add(fmt::format(
            "tensor-parallel groups of {} do not all fit inside NVLink domains, so some cross the fabric",
            parallel.tp));
      }
      break;
    }
  }
  const std::int64_t taken = parallel.dp ? least : std::ssize(usable) / step * step;
  // Where not all expert groups can stay inside domains, the GPUs to spare keep as many there as they can.
  if (const std::int64_t block = std::lcm(tensor_span, expert_run);
      expert_span > 1 && block <= topology.node_spec_of(usable.front()).domain_gpus()) {
    usable = in_whole_blocks(usable, block, std::ssize(usable) - taken, topology);
  }
  usable.resize(taken);
  warn_of_split_experts(usable, expert_span, expert_run, topology, warnings);

  // With dp given, the GPUs after the last one taken are merely free.
  const auto passed =
      parallel.dp ? std::ranges::find(offered, usable.back()) - offered.begin() + 1 : std::ssize(offered);
  const auto stranded = static_cast<int>(passed - std::ssize(usable));
  if (stranded > 0) {
    warnings.add(fmt::format(
        "{} stranded: the job takes {}, in whole replicas of {} whose tensor- and expert-parallel "
        "groups stay inside NVLink domains",
        stranded == 1 ? "1 GPU is" : counted(stranded, "GPU") + " are", format_count(std::ssize(usable)),
        format_count(replica)));
  }
  return {std::move(usable), stranded};
}

GpuChoice choose_training_gpus(const TrainConfig& config, GpuOffer& offered, const Topology& topology,
                               Warnings& warnings) {
  const Parallelism& parallel = config.parallel;
  if (!parallel.dp) {
    return choose_training_gpus(config, offered.all(), topology, warnings);
  }
  // Later GPUs change nothing once there are enough in blocks of the best size that a domain can hold.
  const int widest = std::ranges::max(topology.pools(), {}, &topology::NumberedPool::domain_gpus).domain_gpus;
  const std::array blocks = RankRuns{config, *parallel.dp}.blocks();
  const std::int64_t block = *std::ranges::find_if(blocks, [widest](auto size) { return size <= widest; });
  const std::int64_t needed = std::int64_t{parallel.tp} * parallel.pp * parallel.cp * *parallel.dp;
  for (std::int64_t count = needed;; count *= 2) {
    const std::span<const GpuId> part = offered.first(count);
    if (std::ssize(part) < count || std::ssize(in_whole_blocks(part, block, count, topology)) >= needed) {
      return choose_training_gpus(config, part, topology, warnings);
    }
  }
}

} // namespace rackcast::workload
