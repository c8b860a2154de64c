#include "tools/report/recording/outline.h"

#include "sim/names.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace rackcast::report {
namespace {

/// Programs with one name are one role, as when uneven experts give a stage several.
std::string role_of(const workload::Script& script, int program) {
  const std::string& name = script.programs[program].name;
  return name.empty() ? std::to_string(program) : name;
}

/// At most `count` of `ranks`, evenly spaced from the first to the last.
std::vector<workload::RankId> spread_over(const std::vector<workload::RankId>& ranks, std::size_t count) {
  count = std::min(count, ranks.size());
  std::vector<workload::RankId> chosen;
  chosen.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    chosen.push_back(ranks[i == 0 ? 0 : i * (ranks.size() - 1) / (count - 1)]);
  }
  return chosen;
}

struct OutlineClock {
  Time start;
  Time length;

  [[nodiscard]] std::int64_t operator()(Time time) const {
    return length > Time{} ? std::llround(1e6 * (time - start).seconds() / length.seconds()) : 0;
  }
};

void write_rank(const Record& record, const WorkloadRecorder& recorder, workload::RankId rank) {
  record.set("rank", rank);
  record.set("gpu", recorder.rank_map().ranks()[rank].gpu);
  record.set("role", recorder.program(rank).name);
  record.set("alike", recorder.ranks_alike(rank));
}

/// Each slice is its length in each shade, then its step's place in `names`.
void write_slices(const Record& list, const WorkloadRecorder& recorder, workload::RankId rank,
                  OutlineClock clock, std::map<std::string, std::int64_t>& names) {
  const workload::Program& program = recorder.program(rank);
  Time at = clock.start;
  for (const ActivityRow::Slice& slice : recorder.activity(rank).slices()) {
    for (const Time time : slice.times) {
      list.append(clock(at + time) - clock(at));
      at += time;
    }
    const bool named = program.step_name && slice.step != ActivityRow::no_step;
    list.append(names.try_emplace(named ? program.step_name(slice.step) : "", names.size()).first->second);
  }
}

void write_busiest_ranks(const Record& list, const WorkloadRecorder& recorder,
                         std::span<const CriticalPath::Leg> legs) {
  constexpr std::size_t most_listed = 5;
  std::map<workload::RankId, Time> by_rank;
  for (const CriticalPath::Leg& leg : legs) {
    by_rank[leg.rank] += leg.to - leg.from;
  }
  std::vector<std::pair<workload::RankId, Time>> ranks{by_rank.begin(), by_rank.end()};
  std::ranges::stable_sort(ranks, std::greater{}, &std::pair<workload::RankId, Time>::second);
  for (const auto& [rank, time] : std::span{ranks}.first(std::min(most_listed, ranks.size()))) {
    const Record entry = list.append();
    write_rank(entry, recorder, rank);
    entry.set("time_s", time.seconds());
  }
}

/// Pairs of a row, or -1 for a role without one, and when the path leaves it.
void write_legs(const Record& list, const WorkloadRecorder& recorder, std::span<const CriticalPath::Leg> legs,
                std::span<const workload::RankId> rows, OutlineClock clock) {
  constexpr std::size_t most_legs = 4000;
  const auto role = [&](workload::RankId rank) {
    return role_of(recorder.script(), recorder.rank_map().ranks()[rank].program);
  };
  std::map<workload::RankId, std::int64_t> row_of_rank;
  std::map<std::string, std::int64_t> row_of_role;
  for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
    row_of_rank.emplace(rows[row], row);
    row_of_role.emplace(role(rows[row]), row);
  }
  std::vector<std::pair<std::int64_t, std::int64_t>> visits;
  for (const CriticalPath::Leg& leg : legs) {
    const auto own = row_of_rank.find(leg.rank);
    const std::int64_t row =
        own != row_of_rank.end() ? own->second : row_of_role.try_emplace(role(leg.rank), -1).first->second;
    if (visits.empty() || visits.back().first != row) {
      visits.emplace_back(row, 0);
    }
    visits.back().second = clock(leg.to);
  }
  const std::int64_t grain = visits.size() > most_legs ? 1'000'000 / most_legs : 0;
  std::int64_t written = 0;
  for (const auto& visit : visits) {
    if (visit.second - written >= grain || &visit == &visits.back()) {
      list.append(visit.first);
      list.append(written = visit.second);
    }
  }
}

} // namespace

std::vector<workload::RankId> first_rank_of_each_role(const workload::Script& script,
                                                      const workload::RankMap& rank_map) {
  std::map<int, workload::RankId> by_program;
  for (workload::RankId rank = 0; rank < std::ssize(rank_map.ranks()); ++rank) {
    by_program.try_emplace(rank_map.ranks()[rank].program, rank);
  }
  std::set<std::string> roles;
  std::vector<workload::RankId> ranks;
  for (const auto& [program, rank] : by_program) {
    if (roles.insert(role_of(script, program)).second) {
      ranks.push_back(rank);
    }
  }
  return ranks;
}

std::vector<workload::RankId> keep_outline(WorkloadRecorder& recorder, gpu::Devices& devices,
                                           std::size_t slices) {
  constexpr std::size_t most_roles = 64;
  constexpr std::size_t most_slowed = 4;
  constexpr std::size_t fewest_slices = 64;
  constexpr std::size_t most_slices = 6000;
  const std::vector<workload::Rank>& ranks = recorder.rank_map().ranks();
  std::vector<workload::RankId> rows =
      spread_over(first_rank_of_each_role(recorder.script(), recorder.rank_map()), most_roles);
  const std::size_t most_rows = rows.size() + most_slowed;
  for (workload::RankId rank = 0; rank < std::ssize(ranks) && rows.size() < most_rows; ++rank) {
    const gpu::Device& device = devices[ranks[rank].gpu];
    if ((device.slowdown() != 1 || !device.steady()) && std::ranges::count(rows, rank) == 0) {
      rows.push_back(rank);
    }
  }
  std::ranges::stable_sort(rows, {}, [&ranks](workload::RankId rank) { return ranks[rank].program; });
  for (const workload::RankId rank : rows) {
    recorder.keep_activity(rank, std::clamp(slices / rows.size(), fewest_slices, most_slices));
  }
  recorder.keep_critical_path();
  return rows;
}

void write_outline(const Record& view, const WorkloadRecorder& recorder,
                   std::span<const workload::RankId> rows) {
  const std::vector<CriticalPath::Leg> legs = recorder.critical_legs();
  const OutlineClock clock{legs.front().from, legs.back().to - legs.front().from};
  view.set("length_s", clock.length.seconds());
  view.set("roles", first_rank_of_each_role(recorder.script(), recorder.rank_map()).size());
  std::map<std::string, std::int64_t> numbers;
  for (const workload::RankId rank : rows) {
    const Record row = view.list("rows").append();
    write_rank(row, recorder, rank);
    write_slices(row.list("slices"), recorder, rank, clock, numbers);
  }
  std::vector<std::string_view> names(numbers.size());
  for (const auto& [name, number] : numbers) {
    names[number] = name;
  }
  const Record steps = view.list("steps");
  for (const std::string_view name : names) {
    steps.append(name);
  }

  const Record path = view.child("critical_path");
  for (std::size_t each = 0; each < recorder.critical_times().size(); ++each) {
    const workload::Account account = general(static_cast<workload::Account>(each));
    path.child("time_s").set(name_of(account), recorder.critical_times().total_of(account).seconds());
  }
  write_busiest_ranks(path.list("ranks"), recorder, legs);
  write_legs(path.list("legs"), recorder, legs, rows, clock);
}

} // namespace rackcast::report
