#include "models/network/packet/link_shares.h"
#include "tests/support/checks.h"

namespace rackcast::network::packet {
namespace {

TEST_CASE("an overloaded link serves its modest queue pairs in full, and divides the rest") {
  const std::vector<Demand> ring{{.link = 0, .queue_pairs = 8, .load = 0.4}};
  const std::vector<Demand> send{{.link = 0, .queue_pairs = 2, .load = 0.9},
                                 {.link = 1, .queue_pairs = 2, .load = 0.9}};
  LinkShares shares{2};
  std::vector<LinkShares::EpisodeId> moved;
  shares.add(0, ring, moved);
  CHECK_FALSE(shares.slowdown(ring));

  shares.add(1, send, moved);
  CHECK(moved == std::vector<LinkShares::EpisodeId>{0});
  CHECK(shares.queue_pairs(0) == 10);
  // The ring's queue pairs ask 0.05 each, under a tenth. The send gets the other 0.6.
  CHECK(shares.slowdown(ring).value() == near(1));
  CHECK(shares.slowdown(send).value() == near(0.9 / 0.6, 1e-5));

  moved.clear();
  shares.remove(0, ring, moved);
  CHECK(moved == std::vector<LinkShares::EpisodeId>{1});
  CHECK_FALSE(shares.slowdown(send));
}

} // namespace
} // namespace rackcast::network::packet
