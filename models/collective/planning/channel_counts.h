#pragma once

#include "models/collective/planning/graph_search.h"

namespace rackcast::collective {

/// As NCCL's ncclTopoPostset and ncclTopoComputeP2pChannels make them of the layout's graphs and the
/// settings. `nvlinks` are the fewest between two ranks of a domain.
ChannelCounts count_channels(const Layout& layout, const DomainLinks& links, int nvlinks,
                             const catalog::NodeSpec& node, const Library& library);

} // namespace rackcast::collective
