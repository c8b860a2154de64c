#include "core/errors.h"
#include "cuda/operations.h"

namespace rackcast::capture {

std::unique_ptr<Operation> make_operation(const Attention& /*shape*/, cudaStream_t /*stream*/) {
  throw Unsupported("built without cuDNN 9");
}

int cudnn_version() {
  return 0;
}

} // namespace rackcast::capture
