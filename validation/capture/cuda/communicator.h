#pragma once

#include "core/rig.h"
#include "cuda/runtime.h"

namespace rackcast::capture {

/// The current device's rank in a group. Destroying it ends any collective that still waits for a peer.
class Communicator {
public:
  virtual ~Communicator() = default;
  virtual std::unique_ptr<Operation> make_operation(const Collective& call, cudaStream_t stream) = 0;
  /// Throws if a peer or the network has failed under a queued collective.
  virtual void check_health() = 0;
};

GroupId make_group_id();
/// Returns once every rank has called it.
std::unique_ptr<Communicator> join_group(const Membership& membership);
/// 10,000 x major + 100 x minor + patch, or 0 if the program was built without NCCL.
int nccl_version();

} // namespace rackcast::capture
