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
  std::ranges::sort(uses_, {}, [](const auto& use) { return std::pair{use.first, use.second.job}; });
}

ResourceUsers::Rivals ResourceUsers::rivals_for(std::span<const Resource> resources, User user) {
  if (!std::exchange(complete_, true)) {
    complete();
  }
  Rivals rivals;
  for (const Resource resource : resources) {
    for (const auto& [used, other] :
         std::ranges::equal_range(uses_, resource, {}, &std::pair<Resource, User>::first)) {
      if (other.job == user.job && other.allowed_for) {
        continue;
      }
      if (other.job == user.job && other != user) {
        return {user.job}; // It is there for as long as the user is.
      }
      if (other != user) {
        rivals.push_back(other.job);
      }
    }
  }
  std::ranges::sort(rivals, std::greater{}, [this](int job) { return std::pair{jobs_[job].start, job}; });
  rivals.erase(std::ranges::unique(rivals).begin(), rivals.end());
  return rivals;
}

Time ResourceUsers::first_start(Rivals& rivals) const {
  while (!rivals.empty() && jobs_[rivals.back()].ended) {
    rivals.pop_back();
  }
  return rivals.empty() ? Time::horizon() : jobs_[rivals.back()].start;
}

Time ResourceUsers::next_fault(Time now) {
  while (!fault_times_.empty() && fault_times_.back() < now) {
    fault_times_.pop_back();
  }
  return fault_times_.empty() ? Time::horizon() : fault_times_.back();
}

} // namespace rackcast::workload
