#include "validation/tables/log_layout.h"

#include "models/collective/plan.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "validation/grouping.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <map>

namespace rackcast::validation {
namespace {

using formats::NcclTestsRun;
using workload::RankSplit;

/// Reads a run's layout from its banner, its variables and the ratios between its figures.
class LayoutReading {
public:
  LayoutReading(const NcclTestsRun& run, const Position& position, const Site* site)
      : run_(run), position_(position), site_(site),
        fastest_(*std::ranges::max_element(run.timings, {}, &NcclTestsRun::Timing::bus_gb_per_s)),
        largest_(*std::ranges::max_element(run.timings, {}, &NcclTestsRun::Timing::bytes)) {}

  LogLayout read() {
    name_op();
    if (!banner_is_whole() || !read_banner()) {
      read_excerpt();
    }
    return std::move(layout_);
  }

private:
  void name_op() {
    const std::string& program = run_.program;
    if (program == "alltoallv") {
      layout_.op = "all_to_all";
      const bool even = to_real(variable("NCCL_TESTS_ALLTOALLV_SPREAD")) == 0 &&
                        variable("NCCL_TESTS_ALLTOALLV_MATRIX_FILE").empty();
      layout_.doubt =
          even ? "" : "alltoallv_perf sends each peer another amount, which the log does not show";
    } else if (program == "hypercube") {
      layout_.op = "all_gather";
      layout_.doubt = "hypercube_perf gathers by its own sends, not by NCCL's all-gather";
    } else if (program == "alltoall" || program == "sendrecv") {
      layout_.op = program == "alltoall" ? "all_to_all" : "send_recv";
    } else if (const auto known = names_of(collective::CollectiveOp{});
               std::ranges::count(known, program) > 0) {
      layout_.op = program;
    } else {
      layout_.op = op_by_figures();
      layout_.doubt = !program.empty() ? fmt::format("{}_perf is not one of nccl-tests' programs", program)
                      : layout_.op == "gather"
                          ? "the log does not tell a gather from a scatter; keep the command line above it"
                          : "";
    }
  }

  [[nodiscard]] std::string op_by_figures() const {
    if (largest_.rooted) {
      return shares() > 1 ? "gather" : largest_.reduces ? "reduce" : "broadcast";
    }
    if (largest_.checked_out_of_place_only) {
      return shares() > 1 ? "all_to_all" : "send_recv";
    }
    if (shares() > 1) {
      return largest_.reduces ? "reduce_scatter" : "all_gather";
    }
    return bus_factor_fits(1) && first_group_ranks() > 2 ? "send_recv" : "all_reduce";
  }

  /// False if the figures are those of more ranks, as where an excerpt keeps the banner's first lines.
  bool read_banner() {
    // Two ranks never share a device, so a device that comes again is on another host of the same name.
    std::map<std::pair<std::string, int>, std::map<std::string, int>> seen;
    const auto nodes = group_by(ranks_in_order(), [&seen](const NcclTestsRun::Rank& rank) {
      return fmt::format("{} {}", rank.host, seen[{rank.host, rank.device}][rank.bus_id]++);
    });
    std::vector<int> colors;
    for (const auto& [name, ranks] : nodes) {
      std::ranges::transform(ranks, std::back_inserter(colors), &NcclTestsRun::Rank::group);
    }
    const bool is_split = std::ranges::count(colors, colors.front()) < std::ssize(colors);
    if (!figures_fit(first_group_ranks()) && !is_split) {
      return false;
    }
    layout_.ranks = first_group_ranks();
    layout_.nodes = static_cast<int>(nodes.size());
    layout_.gpus_per_node = static_cast<int>(nodes.front().items.size());
    for (const auto& [name, ranks] : nodes) {
      if (std::ssize(ranks) != layout_.gpus_per_node) {
        position_.fail(fmt::format("this run has {} on {} but {} on {}; use as many GPUs in each node",
                                   counted(layout_.gpus_per_node, "rank"), printable(layout_.hosts.front()),
                                   ranks.size(), printable(ranks.front().host)));
      }
      layout_.hosts.push_back(ranks.front().host);
    }
    if (is_split) {
      const std::optional<RankSplit> rule = RankSplit::matching(colors);
      if (!rule) {
        position_.fail(
            "no rule such as MOD 8 gives this run's groups when its GPUs are counted node by node; "
            "start one process for each GPU, and fill each node before the next");
      }
      split_by(*rule);
    }
    // CUDA_VISIBLE_DEVICES makes any GPU device 0, so a lone device 0 shows no rail.
    if (is_split || run_.ranks.front().device > 0 || !variable("NCCL_TESTS_DEVICE").empty()) {
      find_rails();
    }
    return true;
  }

  void find_rails() {
    if (layout_.nodes == 1 || layout_.groups != layout_.gpus_per_node) {
      return;
    }
    std::vector<int> rails;
    for (const auto& [name, ranks] : group_by(
             ranks_in_order(), [](const NcclTestsRun::Rank& rank) { return std::to_string(rank.group); })) {
      const int device = ranks.front().device;
      if (std::ranges::count(ranks, device, &NcclTestsRun::Rank::device) != layout_.nodes ||
          std::ssize(ranks) != layout_.nodes || std::ranges::count(rails, device) > 0) {
        return;
      }
      rails.push_back(device);
    }
    layout_.rails = std::move(rails);
  }

  void read_excerpt() {
    const std::optional<RankSplit> rule = stated_split();
    if (!rule && std::ranges::any_of(run_.ranks, [](const auto& rank) { return rank.group != 0; })) {
      position_.fail("this run was split into groups, but the log does not show how; keep all of its 'Using "
                     "devices' lines, or the line that sets NCCL_TESTS_SPLIT");
    }
    const int all = all_ranks(rule);
    layout_.ranks = all;
    layout_.gpus_per_node = std::min(
        all, site_ != nullptr     ? site_->node().gpus
             : run_.ranks.empty() ? all
                                  : std::ranges::max(run_.ranks, {}, &NcclTestsRun::Rank::device).device + 1);
    if (all % layout_.gpus_per_node != 0) {
      position_.fail(
          fmt::format("this run's {} ranks do not divide among nodes of {} GPUs; give the real node "
                      "with --cluster, and use as many GPUs in each",
                      all, layout_.gpus_per_node));
    }
    layout_.nodes = all / layout_.gpus_per_node;
    if (rule) {
      split_by(*rule);
    }
  }

  /// The ranks of all groups: the first count, of those that the log or the site suggest, that fits the rows.
  [[nodiscard]] int all_ranks(const std::optional<RankSplit>& split) const {
    const RankSplit rule = split.value_or(RankSplit{});
    const int site_ranks = site_ != nullptr ? site_->pool().count * site_->node().gpus : 0;
    const int in_group = shares() > 1 ? shares() : ranks_by_bus_factor();
    // Under DIV and OR a group's size says nothing of how many there are.
    const double groups = rule.operation == RankSplit::Operation::modulo ? rule.operand
                          : rule.operation == RankSplit::Operation::bit_and
                              ? std::exp2(std::popcount(static_cast<unsigned>(rule.operand)))
                              : 0;
    const int by_figures = in_group * groups < most_ranks ? static_cast<int>(in_group * groups) : 0;
    for (const int count : {banner_ranks(), by_figures, site_ranks}) {
      if (count > 1 && figures_fit(split ? static_cast<int>(rule.groups(count).front().size()) : count)) {
        return count;
      }
    }
    position_.fail(
        "this run does not show how many ranks it had; keep the log's 'Using devices' lines, or give "
        "--cluster a file with the nodes that it ran on");
  }

  /// nccl-tests colors processes, not ranks, so the rule is of use only where they are the same.
  [[nodiscard]] std::optional<RankSplit> stated_split() const {
    const std::string mask = lower_case(variable("NCCL_TESTS_SPLIT_MASK"));
    const std::string text = mask.empty() ? std::string{variable("NCCL_TESTS_SPLIT")}
                                          : fmt::format("AND {}{}", mask.starts_with("0x") ? "" : "0x", mask);
    const std::optional<RankSplit> rule = RankSplit::parse(text);
    if (rule && rule->operand != 0 && run_.options.gpus_per_thread > 1) {
      position_.fail("this run was split into groups of processes with several GPUs each; keep all of its "
                     "'Using devices' lines");
    }
    return rule;
  }

  void split_by(const RankSplit& rule) {
    const std::vector<std::vector<int>> groups = rule.groups(layout_.nodes * layout_.gpus_per_node);
    layout_.groups = static_cast<int>(groups.size());
    layout_.ranks = static_cast<int>(groups.front().size());
    layout_.split = groups.size() > 1 ? std::optional{rule} : std::nullopt;
    layout_.groups_are_equal =
        std::ranges::all_of(groups, [this](const auto& group) { return std::ssize(group) == layout_.ranks; });
  }

  [[nodiscard]] std::string_view variable(std::string_view name) const {
    const auto found = run_.environment.find(name);
    return found == run_.environment.end() ? std::string_view{} : found->second;
  }

  /// Each rank once, though a launcher may have copied its line.
  [[nodiscard]] std::vector<NcclTestsRun::Rank> ranks_in_order() const {
    std::vector<NcclTestsRun::Rank> ranks = run_.ranks;
    std::ranges::stable_sort(ranks, {}, &NcclTestsRun::Rank::rank);
    ranks.erase(std::ranges::unique(ranks, {}, &NcclTestsRun::Rank::rank).begin(), ranks.end());
    return ranks;
  }
  [[nodiscard]] int banner_ranks() const {
    return run_.ranks.empty() ? 0 : std::ranges::max(run_.ranks, {}, &NcclTestsRun::Rank::rank).rank + 1;
  }
  [[nodiscard]] bool banner_is_whole() const {
    return !run_.ranks.empty() && std::ssize(ranks_in_order()) == banner_ranks();
  }
  [[nodiscard]] int first_group_ranks() const {
    const std::vector<NcclTestsRun::Rank> ranks = ranks_in_order();
    return banner_is_whole()
               ? static_cast<int>(std::ranges::count(ranks, ranks.front().group, &NcclTestsRun::Rank::group))
               : banner_ranks();
  }

  /// Where each rank has a share of the buffer, `count` is that share's elements, which gives the ranks.
  [[nodiscard]] int shares() const {
    const double share = largest_.elements * formats::element_bytes(largest_.type);
    return share > 0 && run_.program != "alltoallv"
               ? static_cast<int>(std::min(std::round(largest_.bytes / share), most_ranks))
               : 1;
  }

  /// Both bandwidths are printed to two decimals, or to one where they are long or were retyped.
  [[nodiscard]] bool bus_factor_fits(double factor) const {
    const auto is_in_tenths = [](double figure) { return std::abs(std::remainder(figure, 0.1)) < 1e-6; };
    const bool is_coarse = is_in_tenths(fastest_.bus_gb_per_s) &&
                           (fastest_.bus_gb_per_s >= 1000 || is_in_tenths(fastest_.algorithm_gb_per_s));
    const double rounding = is_coarse ? 0.051 : 0.0051;
    return std::abs(fastest_.bus_gb_per_s - factor * fastest_.algorithm_gb_per_s) <= rounding * (1 + factor);
  }
  [[nodiscard]] bool figures_fit(int ranks) const {
    return shares() > 1 ? ranks == shares()
                        : ranks > 0 && (layout_.op != "all_reduce" || bus_factor_fits(2 - 2.0 / ranks));
  }

  /// Zero unless exactly one count fits an all-reduce's bus bandwidth of 2(n-1)/n times its algorithm's.
  [[nodiscard]] int ranks_by_bus_factor() const {
    const double estimate = 2 / (2 - fastest_.bus_gb_per_s / fastest_.algorithm_gb_per_s);
    const int count = estimate > 1 && estimate < most_ranks ? static_cast<int>(std::lround(estimate)) : 0;
    return layout_.op == "all_reduce" && !figures_fit(count - 1) && !figures_fit(count + 1) ? count : 0;
  }

  static constexpr double most_ranks = 1e6;

  const NcclTestsRun& run_;
  const Position& position_;
  const Site* site_;
  const NcclTestsRun::Timing& fastest_;
  const NcclTestsRun::Timing& largest_;
  LogLayout layout_;
};

} // namespace

LogLayout layout_of(const NcclTestsRun& run, const Position& position, const Site* site) {
  return LayoutReading{run, position, site}.read();
}

} // namespace rackcast::validation
