#include "models/network/flow/change_batch.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rackcast::network {

bool ChangeBatch::start(FlowId id, Rate cap, Time now) {
  if (!meets_coupled(id)) {
    rates_->limit(id, cap, 1);
    ++unsolved_changes_;
    return false;
  }
  open(now);
  double rate = std::min(cap.bytes_per_s(), rates_->alone(id));
  rates_->for_each_busy(id, [&rate](const MaxMin::BusyLink& link, double /*load*/, bool /*held*/) {
    rate = link.flows_held > 0 ? std::min(rate, link.level) : rate;
  });
  double share = rate / rates_->alone(id);
  rates_->for_each_busy(id, [&](const MaxMin::BusyLink& link, double load, bool /*held*/) {
    share = std::max(share, unsettle(link, load * rate));
  });
  starts_.push_back({id, now, rate});
  limits_.push_back({id, cap, 1});
  shortest_life_s_ = std::min(shortest_life_s_, (*flows_)[id].bytes / rate);
  bring_forward(share, now);
  // A mean over the whole batch would hide that the newcomers alone overfill a link.
  constexpr double most_for_newcomers = 0.5;
  due_ = share > most_for_newcomers ? now : due_;
  return true;
}

bool ChangeBatch::end(FlowId id, Time now) {
  FlowProgress& flow = (*flows_)[id];
  const bool coupled = flow.coupled;
  const double rate = flow.fair_rate;
  flow = {.coupled = coupled};
  if (!coupled && !meets_coupled(id)) {
    rates_->remove(id);
    flows_->release(id);
    ++unsolved_changes_;
    return false;
  }
  open(now);
  double share = 0;
  rates_->for_each_busy(id, [&](const MaxMin::BusyLink& link, double load, bool held) {
    if (link.flows_held > (held ? 1 : 0)) {
      share = std::max(share, unsettle(link, load * rate));
    }
  });
  ends_.push_back({id, now, rate});
  bring_forward(share, now);
  // The flows that wait for an uncoupled one may be of any length.
  due_ = coupled || share == 0 ? due_ : now;
  return true;
}

/// Where flows are coupled, nearly all on a link are. So a few stand for the rest.
bool ChangeBatch::meets_coupled(FlowId id) const {
  constexpr std::size_t members_asked = 4;
  bool meets = false;
  if (!coupled_.empty()) {
    rates_->for_each_busy(id, [&](const MaxMin::BusyLink& link, double /*load*/, bool /*held*/) {
      for (std::size_t i = 0; !meets && i < std::min(link.members.size(), members_asked); ++i) {
        meets = (*flows_)[link.members[i].flow].coupled;
      }
    });
  }
  return meets;
}

void ChangeBatch::couple(std::span<const FlowId> flows) {
  for (const FlowId id : flows) {
    if (FlowProgress& flow = (*flows_)[id]; flow.done && !std::exchange(flow.coupled, true)) {
      coupled_.push_back(id);
    }
  }
}

void ChangeBatch::open(Time now) {
  if (is_open()) {
    return;
  }
  opened_ = last_change_ = now;
  due_ = Time::horizon();
  most_unsettled_ = unsettled_s_ = 0;
  Time shortest = Time::horizon();
  for (const FlowId id : coupled_) {
    const FlowProgress& flow = (*flows_)[id];
    shortest = std::min(shortest, flow.end - flow.start);
  }
  shortest_life_s_ = shortest.seconds();
}

double ChangeBatch::unsettle(const MaxMin::BusyLink& link, double load) {
  return unsettled_[link.id] += load / link.capacity;
}

void ChangeBatch::bring_forward(double share, Time now) {
  // It keeps a batch short beside the life of a flow that waits in it.
  constexpr double longest_part_of_a_life = 0.05;
  unsettled_s_ += most_unsettled_ * (now - std::exchange(last_change_, now)).seconds();
  most_unsettled_ = std::max(most_unsettled_, share);
  double left_s = longest_part_of_a_life * shortest_life_s_ - (now - opened_).seconds();
  if (most_unsettled_ > 0) {
    left_s = std::min(left_s, (tolerance * shortest_life_s_ - unsettled_s_) / most_unsettled_);
  }
  due_ = std::min(due_, now + Time::from_seconds(std::max(left_s, 0.0)));
}

std::span<const ChangeBatch::FlowId> ChangeBatch::solve(Time now) {
  constexpr std::int64_t fewest_moved_by_a_change = 8;
  const std::span<const FlowId> changed = rates_->solve();
  const std::int64_t changes = std::exchange(unsolved_changes_, 0);
  if (!exact_ && changes > 0 &&
      std::ssize(changed) >= std::max(fewest_coupled, fewest_moved_by_a_change * changes)) {
    if (wide_solves_ < wide_solves_before_batches) {
      ++wide_solves_;
    } else {
      couple(changed);
      due_ = is_open() ? now : never;
    }
  }
  return changed;
}

void ChangeBatch::owe_mean_rates(Time now) {
  const double span_s = (now - opened_).seconds();
  for (const auto& [id, at, rate] : starts_) {
    if (const double part = (now - at).seconds() / span_s; part > 0) {
      rates_->limit(id, Rate::from_bytes_per_s(rate * part), 1 / part);
    }
  }
  // The bytes of a flow that has ended cannot be taken back, so it goes before the others.
  constexpr double precedence = 4;
  for (const auto& [id, at, rate] : ends_) {
    const double part = (at - opened_).seconds() / span_s;
    rates_->limit(id, Rate::from_bytes_per_s(rate * part), rates_->unit(id) / precedence);
  }
  // A flow near its end leaves to the others what it cannot use.
  for (const FlowId id : coupled_) {
    if (const FlowProgress& flow = (*flows_)[id]; flow.end - now < now - opened_) {
      const Limits& own = limits_.emplace_back(Limits{id, rates_->cap(id), rates_->unit(id)});
      const Rate enough = Rate::from_bytes_per_s(flow.fair_rate * (flow.end - opened_).seconds() / span_s);
      rates_->limit(id, std::min(own.cap, enough), own.unit);
    }
  }
  for (const FlowId id : rates_->solve()) {
    if (FlowProgress& flow = (*flows_)[id]; flow.done) {
      const bool waited = flow.fair_rate == 0;
      const double for_s = waited || flow.start <= opened_ ? span_s : (now - flow.start).seconds();
      flow.owed = (rates_->rate(id) - flow.fair_rate) * for_s;
      changed_.push_back(id);
    }
  }
}

/// A batch looks at every coupled flow, which pays only while most batches move a good part of them.
void ChangeBatch::uncouple_if_wasteful(std::int64_t moved) {
  constexpr std::int64_t most_coupled_for_one_moved = 32;
  constexpr int most_wasted_batches = 16;
  const std::int64_t coupled = std::ssize(coupled_);
  wasted_batches_ =
      moved < std::max(fewest_coupled, coupled / most_coupled_for_one_moved) ? wasted_batches_ + 1 : 0;
  if (coupled < fewest_coupled || wasted_batches_ > most_wasted_batches) {
    for (const FlowId id : coupled_) {
      (*flows_)[id].coupled = false;
    }
    coupled_.clear();
    wasted_batches_ = wide_solves_ = 0;
  }
}

std::span<const ChangeBatch::FlowId> ChangeBatch::close(Time now) {
  changed_.clear();
  if (now > opened_) {
    owe_mean_rates(now);
  }
  for (const auto& [id, cap, unit] : limits_) {
    rates_->limit(id, cap, unit);
  }
  std::erase_if(coupled_, [this](FlowId id) { return !(*flows_)[id].done; });
  for (const Change& change : ends_) {
    rates_->remove(change.flow);
    (*flows_)[change.flow].coupled = false;
    flows_->release(change.flow);
  }
  const std::span<const FlowId> moved = rates_->solve();
  changed_.insert(changed_.end(), moved.begin(), moved.end());

  couple(moved);
  uncouple_if_wasteful(std::ssize(moved));
  starts_.clear();
  ends_.clear();
  limits_.clear();
  unsettled_.clear();
  due_ = never;
  return changed_;
}

} // namespace rackcast::network
