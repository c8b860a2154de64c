#include "models/workload/graph/host_thread.h"

namespace rackcast::workload {
namespace {

constexpr Time long_ago = Time::from_picoseconds(-Time::horizon().picoseconds() / 2);

} // namespace

LaunchSequence::LaunchSequence(Time launch_time)
    : from_gpu_{Time{}, {launch_time, long_ago}}, from_host_{long_ago, {launch_time, Time{}}} {}

void LaunchSequence::launch(std::int64_t count) {
  for (Trial* trial : {&from_gpu_, &from_host_}) {
    const Time first = trial->host.launch(trial->gpu);
    trial->host.launch(trial->gpu, count - 1);
    trial->gpu = std::max(trial->gpu, first);
  }
}

void LaunchSequence::run(Time duration) {
  from_gpu_.gpu += duration;
  from_host_.gpu += duration;
}

void LaunchSequence::synchronise() {
  from_gpu_.host.wait_until(from_gpu_.gpu);
  from_host_.host.wait_until(from_host_.gpu);
}

void LaunchSequence::append(const LaunchSequence& next) {
  for (Trial* trial : {&from_gpu_, &from_host_}) {
    trial->gpu = next.follow(trial->gpu, trial->host);
  }
}

Time LaunchSequence::follow(Time gpu_ready, HostThread& host) const {
  const Time host_ready = host.clock();
  host.wait_until(std::max(gpu_ready + from_gpu_.host.clock(), host_ready + from_host_.host.clock()));
  return std::max(gpu_ready + from_gpu_.gpu, host_ready + from_host_.gpu);
}

} // namespace rackcast::workload
