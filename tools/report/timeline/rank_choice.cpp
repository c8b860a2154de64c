#include "tools/report/timeline/rank_choice.h"

#include "rackcast/errors.h"
#include "sim/io/format.h"
#include "sim/memory_budget.h"
#include "sim/settings/index_range.h"
#include "tools/report/recording/outline.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace rackcast::report {
namespace {

/// A job of up to this many ranks is held whole, unless told otherwise.
constexpr std::size_t few_ranks = 32;
/// An operation takes about 250 bytes of the file.
constexpr std::int64_t usual_operations = 400'000;
constexpr std::int64_t most_operations = 4'000'000;

std::vector<std::int64_t> operations_by_program(const workload::Script& script) {
  std::vector<std::int64_t> counts;
  for (const workload::Program& program : script.programs) {
    std::int64_t& count = counts.emplace_back(0);
    for (std::int64_t step = 0; step < program.steps; ++step) {
      const int block = program.block_at(step);
      count += block == workload::Program::skip ? 0 : std::ssize(script.blocks[block]);
    }
  }
  return counts;
}

} // namespace

RankChoice::RankChoice(std::string_view text)
    : text_(printable(text.substr(0, 80))), all_(same_name(trim(text), "all")) {
  for (const std::string_view part : split(all_ ? "" : text, ',')) {
    const std::optional<IndexRange> range = to_index_range(part);
    if (!range) {
      throw InputError(fmt::format("--ranks {}: write ranks and rising ranges like 0,8-15, or all", text_));
    }
    ranges_.emplace_back(range->first, range->last);
  }
}

void RankChoice::check(std::int64_t ranks) const {
  for (const auto& [first, last] : ranges_) {
    if (last >= static_cast<std::size_t>(ranks)) {
      throw InputError(fmt::format("--ranks {}: no job has a rank {}{}", text_, last,
                                   ranks > 0 ? fmt::format("; choose from 0 to {}", ranks - 1) : ""));
    }
  }
}

std::vector<workload::RankId> RankChoice::among(std::span<const workload::RankId> present) const {
  constexpr std::size_t usual_ranks = 8;
  std::vector<workload::RankId> ranks{present.begin(), present.end()};
  if (!ranges_.empty()) {
    std::erase_if(ranks, [this](std::size_t rank) {
      return std::ranges::none_of(ranges_,
                                  [rank](auto range) { return range.first <= rank && rank <= range.second; });
    });
  } else if (!all_ && ranks.size() > few_ranks) {
    ranks.resize(usual_ranks);
  }
  return ranks;
}

std::vector<workload::RankId> RankChoice::among(const workload::Script& script,
                                                const workload::RankMap& rank_map, std::size_t jobs) {
  const std::vector<std::int64_t> by_program = operations_by_program(script);
  const auto operations = [&](const std::vector<workload::RankId>& ranks) {
    std::int64_t sum = 0;
    for (const workload::RankId rank : ranks) {
      sum += by_program[rank_map.ranks()[rank].program];
    }
    return sum;
  };
  std::vector<workload::RankId> ranks(rank_map.ranks().size());
  std::iota(ranks.begin(), ranks.end(), 0);
  const std::int64_t budget = usual_operations / static_cast<std::int64_t>(jobs);
  if (all_ || !ranges_.empty()) {
    ranks = among(ranks);
  } else if (ranks.size() > few_ranks || operations(ranks) > budget) {
    // Neighbouring stages, so that the transfers between them have both their ends.
    ranks = first_rank_of_each_role(script, rank_map);
    ranks.resize(std::min(ranks.size(), few_ranks));
    while (ranks.size() > 1 && operations(ranks) > budget) {
      ranks.pop_back();
    }
  }
  operations_ += operations(ranks);
  if (operations_ > most_operations) {
    throw InputError(fmt::format("--timeline: it would hold {}, and the most is {}; {}",
                                 counted(operations_, "operation"), format_count(most_operations),
                                 ranks.size() > 1 ? "choose fewer ranks with --ranks"
                                                  : "lower the number of micro-batches, or use --report"));
  }
  // Not every operation is written.
  constexpr double least_bytes = 100;
  MemoryBudget::of_process().add({least_bytes * static_cast<double>(operations(ranks)), "the timeline",
                                  "choose fewer ranks with --ranks"});
  return ranks;
}

} // namespace rackcast::report
