#include "models/network/network.h"

#include "rackcast/errors.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast {

bool passable(std::span<const LinkShare> links, const Graph& graph) {
  if (!graph.any_dead()) {
    return true;
  }
  const auto dead =
      std::ranges::find_if(links, [&graph](const LinkShare& share) { return !graph.alive(share.link); });
  if (dead != links.end() && !graph.changes_pending()) {
    throw CannotFinish(
        fmt::format("a transfer is cut off: the link {} is dead, and there is no way round it; "
                    "restore it with a later fault of capacity 1, or place the job elsewhere",
                    graph.link_name(dead->link)));
  }
  return dead == links.end();
}

} // namespace rackcast
