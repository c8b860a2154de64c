#pragma once

#include "core/cases.h"
#include "cuda/runtime.h"

namespace rackcast::capture {

// Each throws Unsupported if the current device or its libraries do not offer the case.

std::unique_ptr<Operation> make_operation(const Gemm& gemm, cudaStream_t stream);
std::unique_ptr<Operation> make_operation(const Attention& shape, cudaStream_t stream);
std::unique_ptr<Operation> make_operation(const MemoryKernel& kernel, cudaStream_t stream);
std::unique_ptr<Operation> make_operation(const Occupancy& copy, cudaStream_t stream);
std::unique_ptr<Operation> make_operation(const Transfer& transfer, cudaStream_t stream);
/// The ordinal that the current device's peer copies go to: the other of its pair, since bridges join pairs.
int copy_peer();

// A library's version is 10,000 x major + 100 x minor + patch, or 0 if the program was built without it.

int cublas_version();
int cudnn_version();

} // namespace rackcast::capture
