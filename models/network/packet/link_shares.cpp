#include "models/network/packet/link_shares.h"

#include <algorithm>

namespace rackcast::network::packet {

void LinkShares::add(EpisodeId episode, std::span<const Demand> demands, std::vector<EpisodeId>& moved) {
  for (const Demand& demand : demands) {
    std::vector<User>& users = links_[demand.link].users;
    const auto each = [](const User& user) { return user.load / user.queue_pairs; };
    const User user{episode, demand.queue_pairs, demand.load};
    users.insert(std::ranges::upper_bound(users, each(user), {}, each), user);
    divide(links_[demand.link], episode, moved);
  }
}

void LinkShares::remove(EpisodeId episode, std::span<const Demand> demands, std::vector<EpisodeId>& moved) {
  for (const Demand& demand : demands) {
    std::vector<User>& users = links_[demand.link].users;
    users.erase(std::ranges::find(users, episode, &User::episode));
    divide(links_[demand.link], episode, moved);
  }
}

/// The users are in order of what each of their queue pairs asks, and those that ask least are served in
/// full.
void LinkShares::divide(Link& link, EpisodeId cause, std::vector<EpisodeId>& moved) {
  const std::optional<double> before = std::exchange(link.fair_share, std::nullopt);
  int unserved = 0;
  for (const User& user : link.users) {
    unserved += user.queue_pairs;
  }
  double left = full_load;
  for (const User& user : link.users) {
    if (link.users.size() > 1 && user.load * unserved > left * user.queue_pairs) {
      link.fair_share = left / unserved;
      break;
    }
    left -= user.load;
    unserved -= user.queue_pairs;
  }
  for (const User& user : link.users) {
    if (link.fair_share != before && user.episode != cause) {
      moved.push_back(user.episode);
    }
  }
}

int LinkShares::queue_pairs(LinkId link) const {
  int count = 0;
  for (const User& user : users(link)) {
    count += user.queue_pairs;
  }
  return count;
}

std::optional<double> LinkShares::slowdown(std::span<const Demand> demands) const {
  std::optional<double> most;
  for (const Demand& demand : demands) {
    if (const std::optional<double>& share = links_[demand.link].fair_share) {
      most = std::max(most.value_or(1), demand.load / demand.queue_pairs / *share);
    }
  }
  return most;
}

} // namespace rackcast::network::packet
