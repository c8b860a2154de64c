#pragma once

#include "models/network/flow/flow_progress.h"
#include "models/network/flow/max_min.h"

#include <unordered_map>

namespace rackcast::network {

/// Passes the starts and ends of flows on to the solver, and gathers those that are costly to solve one by
/// one. In a large incast or all-to-all, each moves the rate of every other flow a little. Such flows are
/// called coupled here.
///
/// While a batch is open the coupled flows keep their rates, and a new flow among them waits. Closing it
/// solves for the mean rates over that time, with each flow that came or went counted for its part of the
/// time, and owes each flow the difference. So links lose no bytes, and only a flow that ends during a batch
/// is early or late, by about the time for which its link stood idle or overbooked.
class ChangeBatch {
public:
  using FlowId = MaxMin::FlowId;

  /// A batch closes before that time, on any link, is this part of the shortest life of a coupled flow.
  static constexpr double tolerance = 5e-4;
  /// Batches begin once so many solves have each moved at least `fewest_coupled` flows for a few changes.
  static constexpr int wide_solves_before_batches = 16;
  static constexpr std::int64_t fewest_coupled = 128;

  /// Both outlive it. With `exact` it gathers nothing.
  ChangeBatch(MaxMin& rates, Pool<FlowProgress>& flows, bool exact)
      : rates_(&rates), flows_(&flows), exact_(exact) {}

  /// For a flow that has just been added to the solver. Like end(), it returns whether the change has joined
  /// the batch. If it has not, it needs a solve().
  bool start(FlowId id, Rate cap, Time now);
  /// Resets the flow, and releases it to the pool now or when the batch closes.
  bool end(FlowId id, Time now);

  /// Solves for the changes outside the batch. Like close(), it returns the flows whose rates may have
  /// changed, valid until the next call of either.
  std::span<const FlowId> solve(Time now);
  [[nodiscard]] bool is_open() const { return due_ != never; }
  /// When it must close at the latest.
  [[nodiscard]] Time due() const { return due_; }
  /// The flows must be up to date with solve(). It sets what they are owed, and may list one twice.
  std::span<const FlowId> close(Time now);

private:
  /// With its rate in bytes a second: the most that a new flow is likely to get, or the last that an old one
  /// had.
  struct Change {
    FlowId flow;
    Time at;
    double rate;
  };
  /// Those of a flow, to be put back after the solve for mean rates.
  struct Limits {
    FlowId flow;
    Rate cap;
    double unit;
  };

  [[nodiscard]] bool meets_coupled(FlowId id) const;
  void couple(std::span<const FlowId> flows);
  void uncouple_if_wasteful(std::int64_t moved);
  void open(Time now);
  double unsettle(const MaxMin::BusyLink& link, double load);
  void bring_forward(double share, Time now);
  void owe_mean_rates(Time now);

  MaxMin* rates_;
  Pool<FlowProgress>* flows_;
  bool exact_;
  std::int64_t unsolved_changes_ = 0;
  int wide_solves_ = 0;
  /// In a row.
  int wasted_batches_ = 0;
  std::vector<FlowId> coupled_;

  Time opened_;
  Time due_ = never;
  std::vector<Change> starts_;
  std::vector<Change> ends_;
  std::vector<Limits> limits_;
  double shortest_life_s_ = 0;
  /// The share of each link that the batch's changes would move, and the largest of those.
  std::unordered_map<LinkId, double> unsettled_;
  double most_unsettled_ = 0;
  /// The integral of that largest share, up to the last change.
  double unsettled_s_ = 0;
  Time last_change_;
  std::vector<FlowId> changed_;
};

} // namespace rackcast::network
