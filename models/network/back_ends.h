#pragma once

#include "models/network/network.h"

namespace rackcast {

/// Max-min fair rates. `exact` solves every connected component from scratch. `topology` must outlive it.
std::unique_ptr<Network> make_flow_network(Engine& engine, const Topology& topology, bool exact = false);
/// Latency plus bytes over the most loaded link.
std::unique_ptr<Network> make_analytic_network(Engine& engine, const Topology& topology);

} // namespace rackcast
