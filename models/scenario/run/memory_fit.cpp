#include "models/scenario/run/memory_fit.h"

#include "models/gpu/contention.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rackcast::scenario {

MemoryFit::MemoryFit(Of kind, std::span<const JobEntry> entries,
                     std::span<const std::unique_ptr<workload::Job>> jobs, const Topology& topology,
                     Warnings& warnings)
    : kind_(kind), topology_(&topology), warnings_(&warnings) {
  for (const JobEntry& entry : entries) {
    const std::size_t job = jobs_.size();
    workload::JobMemory& memory = jobs_.emplace_back(Holder{&entry, jobs[job].get()}).memory;
    if (kind == Of::hosts) {
      memory = jobs[job]->host_memory();
    } else if (jobs.size() > 1 && !entry.gpu_share) {
      memory = jobs[job]->memory();
    }
    starts_[entry.start].push_back(job);
    for (std::size_t position = 0; position < memory.bytes.size(); ++position) {
      holdings_[memory.bytes[position].first].emplace(entry.start, Holding{job, position});
    }
  }
  std::erase_if(holdings_, [](const auto& held) { return held.second.size() == 1; });
}

double MemoryFit::capacity_of(int place) const {
  return (kind_ == Of::gpus ? topology_->gpu_spec(place).memory : topology_->node_spec(place).host.memory)
      .real();
}

double MemoryFit::bytes_of(Holding holding) const {
  return jobs_[holding.job].memory.bytes[holding.position].second;
}

double MemoryFit::can_yield(Holding holding) const {
  return jobs_[holding.job].started ? 0 : jobs_[holding.job].memory.can_yield;
}

std::vector<MemoryFit::Holding> MemoryFit::present(int place, Time now, Time time) const {
  std::vector<Holding> together;
  for (const auto& [start, holding] : holdings_.at(place)) {
    if (start > time) {
      break;
    }
    if (time == now || time - start <= jobs_[holding.job].memory.least_duration) {
      together.push_back(holding);
    }
  }
  std::ranges::sort(together, {}, [](Holding holding) { return std::pair{holding.job, holding.position}; });
  return together;
}

std::string MemoryFit::describe_misfit(int place, Time time, std::span<const Holding> together) const {
  constexpr std::size_t most_named = 12;
  double total = 0;
  std::string lines;
  for (std::size_t i = 0; i < together.size(); ++i) {
    const double least = bytes_of(together[i]) - can_yield(together[i]);
    total += least;
    if (const Holder& holder = jobs_[together[i].job]; i < most_named) {
      lines += fmt::format("\n  job '{}' {} {}; {}", printable(holder.entry->name),
                           holder.started               ? "holds"
                           : can_yield(together[i]) > 0 ? "needs at least"
                                                        : "needs",
                           format_bytes(least), holder.memory.remedy);
    } else if (i == most_named) {
      lines += fmt::format("\n  and {} more", together.size() - most_named);
    }
  }
  return fmt::format(
      "the {0} on {1} {2}{3} do not fit in its memory together: they need {4}, and it has {5}. Place "
      "some on other {1}s, start them after others have ended, or make them smaller:{6}",
      counted(std::ssize(together), "job"), noun(), place,
      time > Time{} ? " at " + format_seconds(time.seconds()) : "", format_bytes(total),
      format_bytes(capacity_of(place)), lines);
}

std::optional<double> MemoryFit::room_for(std::size_t job, int place, Time time,
                                          std::vector<Holding> together) const {
  const auto spare_beside = [this, place](std::span<const Holding> holdings) {
    double spare = capacity_of(place);
    for (const Holding holding : holdings) {
      spare -= bytes_of(holding) - can_yield(holding);
    }
    return spare;
  };
  if (together.size() > 1 && spare_beside(together) < 0 &&
      std::erase_if(together, [this](Holding holding) { return !jobs_[holding.job].memory.checked; }) > 0) {
    warnings_->add(fmt::format(
        "jobs on one {} do not fit in its memory together, and run only because of check_memory: false",
        noun()));
  }
  const auto own = std::ranges::find(together, job, &Holding::job);
  if (together.size() < 2 || own == together.end()) {
    return std::nullopt;
  }
  const double spare = spare_beside(together);
  if (spare < 0) {
    throw CannotFinish(describe_misfit(place, time, together));
  }
  std::vector<double> wanted(together.size());
  std::ranges::transform(together, wanted.begin(), [this](Holding holding) { return can_yield(holding); });
  const double yielded = can_yield(*own) - gpu::fair_limits(wanted, spare)[own - together.begin()];
  return yielded > 0 ? std::optional{bytes_of(*own) - yielded} : std::nullopt;
}

std::optional<double> MemoryFit::limit_of(std::size_t job) const {
  const Holder& holder = jobs_[job];
  const Time now = holder.entry->start;
  std::optional<double> limit;
  for (const auto& [place, bytes] : holder.memory.bytes) {
    if (!holdings_.contains(place)) {
      continue;
    }
    std::set<Time> times{now};
    const std::multimap<Time, Holding>& held = holdings_.at(place);
    for (auto other = held.upper_bound(now);
         other != held.end() && other->first - now <= holder.memory.least_duration; ++other) {
      times.insert(other->first);
    }
    for (const Time time : times) {
      if (const std::optional<double> room = room_for(job, place, time, present(place, now, time))) {
        limit = std::min(*room, limit.value_or(*room));
      }
    }
  }
  return limit;
}

void MemoryFit::admit(Time now) {
  const auto starting = starts_.extract(now);
  if (!starting) {
    return;
  }
  std::vector<std::optional<double>> limits;
  limits.reserve(starting.mapped().size());
  for (const std::size_t job : starting.mapped()) {
    limits.push_back(limit_of(job));
  }
  for (std::size_t i = 0; i < limits.size(); ++i) {
    Holder& holder = jobs_[starting.mapped()[i]];
    if (limits[i]) {
      holder.job->limit_memory(*limits[i]);
      holder.memory = holder.job->memory();
    }
    holder.started = true;
  }
}

void MemoryFit::release(std::size_t job) {
  for (const auto& [place, bytes] : jobs_[job].memory.bytes) {
    if (const auto held = holdings_.find(place); held != holdings_.end()) {
      const auto [first, last] = held->second.equal_range(jobs_[job].entry->start);
      held->second.erase(
          std::find_if(first, last, [job](const auto& each) { return each.second.job == job; }));
    }
  }
}

} // namespace rackcast::scenario
