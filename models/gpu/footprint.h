#pragma once

#include "models/gpu/kernel.h"

namespace rackcast {

/// The least memory that a kernel's operands and results take; zero for one that does not say.
double footprint_bytes(const Kernel& kernel);

/// Of an element. Narrow formats are written in 16 bits.
double result_bytes(Precision precision);
/// Of an element of the (k x n) operand.
double weight_bytes(const Gemm& gemm);
/// The queries, keys, values and outputs, and in a backward pass their gradients.
double operand_bytes(const Attention& attention);

} // namespace rackcast
