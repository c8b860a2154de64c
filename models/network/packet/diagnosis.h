#pragma once

#include "models/network/packet/forwarding.h"

namespace rackcast::packet {

/// Why a queue pair has used up its retries: a dead link, a deadlock, a pause that never ends, or loss.
std::string explain_failure(QueuePairId id, const Forwarding& fabric, const Topology& topology,
                            const Settings& settings);

} // namespace rackcast::packet
