#include "models/workload/serving/resource_users.h"

#include <algorithm>
#include <utility>

namespace rackcast::workload {

ResourceUsers::ResourceUsers(const Topology& topology, std::vector<Time> fault_times)
    : topology_(&topology), fault_times_(std::move(fault_times)) {
  std::ranges::sort(fault_times_, std::greater{});
}

void ResourceUsers::add_job(const std::string& name, Time start, std::span<const GpuId> gpus) {
  numbers_.emplace(name, jobs_.size());
  jobs_.push_back({start, {gpus.begin(), gpus.end()}});
}

int ResourceUsers::will_list_uses(const std::string& name) {
  const int job = numbers_.at(name);
  jobs_[job].listed = true;
  return job;
}

void ResourceUsers::complete() {
  using enum Resource::Kind;
  for (int job = 0; job < std::ssize(jobs_); ++job) {
    if (jobs_[job].listed) {
      continue;
    }
    const std::vector<GpuId>& gpus = jobs_[job].gpus;
    int last_node = -1;
    for (const GpuId used : gpus) {
      add({gpu, used}, {job});
      if (const int node = topology_->node_of(used); node != std::exchange(last_node, node)) {
        add({all_of_node, node}, {job});
        add({some_of_node, node}, {job});
      }
    }
    if (topology_->spans_domains(gpus)) {
      add({fabric}, {job});
    }
  }
  std::ranges::sort(uses_, {},
                    [this](const auto& use) { return std::pair{use.first, turn_of(use.second.job)}; });
}

ResourceUsers::Rivals ResourceUsers::rivals_for(std::span<const Resource> resources, User user) {
  if (!std::exchange(complete_, true)) {
    complete();
  }
  Rivals rivals{.of_job = user.job};
  for (const Resource resource : resources) {
    const auto all = std::ranges::equal_range(uses_, resource, {}, &std::pair<Resource, User>::first);
    const auto own = std::ranges::equal_range(all, turn_of(user.job), {},
                                              [this](const auto& use) { return turn_of(use.second.job); });
    if (std::ranges::any_of(
            own, [user](const auto& use) { return !use.second.allowed_for && use.second != user; })) {
      return {.first = user.job}; // It is there for as long as the user is.
    }
    if (own.size() < all.size()) {
      rivals.shared.push_back(all.begin() - uses_.begin());
    }
  }
  find_first(rivals);
  return rivals;
}

void ResourceUsers::find_first(Rivals& rivals) {
  rivals.first.reset();
  for (const std::size_t begin : rivals.shared) {
    std::size_t& ended = ended_uses_[begin];
    for (std::size_t use = begin + ended; use < uses_.size() && uses_[use].first == uses_[begin].first;
         ++use) {
      const int job = uses_[use].second.job;
      if (jobs_[job].ended) {
        ended += use == begin + ended ? 1 : 0;
      } else if (job != rivals.of_job) {
        rivals.first = std::min(turn_of(job), turn_of(rivals.first.value_or(job))).second;
        break;
      }
    }
  }
}

Time ResourceUsers::first_start(Rivals& rivals) {
  if (rivals.first && jobs_[*rivals.first].ended) {
    find_first(rivals);
  }
  return rivals.first ? jobs_[*rivals.first].start : Time::horizon();
}

Time ResourceUsers::next_fault(Time now) {
  while (!fault_times_.empty() && fault_times_.back() < now) {
    fault_times_.pop_back();
  }
  return fault_times_.empty() ? Time::horizon() : fault_times_.back();
}

} // namespace rackcast::workload
