#pragma once

#include "models/network/packet/footprint.h"

namespace rackcast::network::packet {

/// Which episodes use each link, and what an overloaded link leaves to each of their queue pairs.
class LinkShares {
public:
  using EpisodeId = Recurrences::EpisodeId;
  struct User {
    EpisodeId episode = 0;
    int queue_pairs = 0;
    double load = 0;
  };

  explicit LinkShares(std::size_t links) : links_(links) {}

  /// Both append to `moved` the other episodes whose shares may have changed, perhaps several times each.
  void add(EpisodeId episode, std::span<const Demand> demands, std::vector<EpisodeId>& moved);
  void remove(EpisodeId episode, std::span<const Demand> demands, std::vector<EpisodeId>& moved);

  [[nodiscard]] std::span<const User> users(LinkId link) const { return links_[link].users; }
  [[nodiscard]] int queue_pairs(LinkId link) const;
  /// How many times longer the slowest of these queue pairs takes than at its cap. Nothing if no link that
  /// they share with others is overloaded.
  [[nodiscard]] std::optional<double> slowdown(std::span<const Demand> demands) const;

private:
  struct Link {
    std::vector<User> users;
    /// The most of its rate that one queue pair gets, if several episodes overload it.
    std::optional<double> fair_share;
  };

  static void divide(Link& link, EpisodeId cause, std::vector<EpisodeId>& moved);

  std::vector<Link> links_;
};

} // namespace rackcast::network::packet
