#include "core/errors.h"
#include "cuda/communicator.h"

namespace rackcast::capture {

GroupId make_group_id() {
  throw Unsupported("built without NCCL");
}

std::unique_ptr<Communicator> join_group(const Membership& /*membership*/) {
  throw Unsupported("built without NCCL");
}

int nccl_version() {
  return 0;
}

} // namespace rackcast::capture
