#pragma once

#include "models/catalog/packet_spec.h"
#include "models/network/packet/congestion_control.h"

namespace rackcast {

/// The congestion control that a fabric names, with the parameters that it sets.
std::unique_ptr<ControlScheme> read_control_scheme(const ControlChoice& choice);

} // namespace rackcast
