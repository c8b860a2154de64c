#pragma once

#include "core/rig.h"

namespace rackcast::capture {

std::unique_ptr<Worker> make_worker(const Gpu& gpu);

} // namespace rackcast::capture
