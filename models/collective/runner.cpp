#include "models/collective/runner.h"

#include <algorithm>

namespace rackcast {

void CollectiveRunner::run(const CollectivePlan& plan, Callback done) {
  const Time start = engine_->now() + plan.launch;
  if (plan.lanes.empty()) {
    engine_->at(start + std::max(plan.floor, plan.tail), done);
    return;
  }
  const std::int32_t index = runs_.acquire();
  runs_[index] = {&plan, done, start + plan.floor, plan.lanes.size()};
  engine_->at(start, Callback::to<&CollectiveRunner::start_lanes>(this, index));
}

void CollectiveRunner::start_lanes(std::int64_t index) {
  for (const Lane& lane : runs_[index].plan->lanes) {
    network_->start({lane.path.get(), lane.bytes, lane.cap, Time{}},
                    Callback::to<&CollectiveRunner::on_lane_done>(this, index));
  }
}

void CollectiveRunner::on_lane_done(std::int64_t index) {
  Run& run = runs_[index];
  if (--run.lanes_left == 0) {
    engine_->at(std::max(run.earliest_end, engine_->now() + run.plan->tail), run.done);
    runs_.release(static_cast<std::int32_t>(index));
  }
}

} // namespace rackcast
