#include "tools/report/recording/activity_row.h"

#include <algorithm>
#include <utility>

namespace rackcast::report {

void ActivityRow::begin_step(std::int64_t step) {
  step_ = step;
  const std::string name = program_->step_name ? program_->step_name(step) : "";
  compute_shade_ = name.starts_with("forward") ? forward : name.starts_with("backward") ? backward : compute;
}

ActivityRow::Shade ActivityRow::shade_of(workload::Account account) const {
  switch (general(account)) {
  case workload::Account::compute:
    return compute_shade_;
  case workload::Account::bubble:
    return bubble;
  case workload::Account::other:
    return other;
  default:
    return communication;
  }
}

void ActivityRow::add(workload::Account account, Time until) {
  if (until > clock_) {
    Slice slice{.length = until - clock_, .step = step_};
    slice.times[shade_of(account)] = slice.length;
    append(slice);
  }
}

void ActivityRow::add(const workload::ByAccount<Time>& times) {
  Slice slice{.step = step_};
  for (std::size_t account = 0; account < times.size(); ++account) {
    slice.times[shade_of(static_cast<workload::Account>(account))] += times[account];
    slice.length += times[account];
  }
  if (slice.length > Time{}) {
    append(slice);
  }
}

void ActivityRow::append(const Slice& slice) {
  clock_ += slice.length;
  push(slice);
  if (slices_.size() <= most_) {
    return;
  }
  // Once any two neighbours outlast this grain, at most half the slices are left.
  grain_ = (clock_ - start_) * (4.0 / static_cast<double>(most_));
  merge();
  if (slices_.size() > most_ * 3 / 4) {
    across_steps_ = true;
    merge();
  }
}

void ActivityRow::merge() {
  for (const Slice& slice : std::exchange(slices_, {})) {
    push(slice);
  }
}

void ActivityRow::push(const Slice& slice) {
  if (slices_.empty() || slices_.back().length + slice.length > grain_ ||
      (slices_.back().step != slice.step && !across_steps_)) {
    slices_.push_back(slice);
    return;
  }
  Slice& last = slices_.back();
  last.step = last.step == slice.step ? last.step : no_step;
  last.length += slice.length;
  std::ranges::transform(last.times, slice.times, last.times.begin(), std::plus{});
}

} // namespace rackcast::report
