#pragma once

#include "models/network/packet/settings.h"

namespace rackcast::network::packet {

/// How long the congestion control remembers marks: the time that a sender of `line_rate` takes to get back
/// near that rate after a spell of them. Rates may drift for that long, so a shorter sample says nothing of
/// what follows. It is Time::horizon() if the time is over a second.
Time recovery_time(const Settings& settings, Rate line_rate);

} // namespace rackcast::network::packet
