#pragma once

#include "models/network/packet/footprint.h"

namespace rackcast::network::packet {

/// What the packets have shown of one family of rounds.
struct History {
  struct Samples {
    std::vector<double> values;
    /// Summed over runs whose weights add up to `weight`.
    Tally tally;
    double weight = 0;

    void add(const Tally& run, double run_weight);
  };

  /// With its links to itself: the seconds for each unit of size. Runs weigh as their sizes.
  Samples alone;
  /// While other episodes overloaded its links: how many times longer it took than fair shares would have it.
  /// Runs weigh as the seconds that they spent so.
  Samples crowded;
  /// The seconds that it has spent so without packets.
  double crowded_unseen_s = 0;
  /// The seconds of those runs of `alone` in which packets were marked.
  double marked_s = 0;

  void add_alone(double seconds, double size, const Tally& run);
  /// The mean of `alone`, once that is certain enough. `recovery` is the congestion control's
  /// recovery_time().
  [[nodiscard]] std::optional<double> seconds_for_each_unit(Time recovery) const;
  /// The mean of `crowded`, and its likely error as a share of the time.
  [[nodiscard]] double crowding_cost() const;
  [[nodiscard]] double crowding_error() const;
};

} // namespace rackcast::network::packet
