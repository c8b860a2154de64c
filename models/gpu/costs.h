#pragma once

#include "models/gpu/kernel.h"

namespace rackcast {

/// The cases of kernel_cost(), for kernels that are made of others.
KernelCost cost_of(const GpuSpec& gpu, const Gemm& gemm, GpuOffer offer);
KernelCost cost_of(const GpuSpec& gpu, const Attention& attention, GpuOffer offer);
KernelCost cost_of(const GpuSpec& gpu, const MemoryBound& kernel, GpuOffer offer);
KernelCost cost_of(const GpuSpec& gpu, const EngineCopy& copy, GpuOffer offer);
KernelCost cost_of(const GpuSpec& gpu, const CustomKernel& kernel, GpuOffer offer);

KernelCost unfused_attention_cost(const GpuSpec& gpu, const Attention& attention, GpuOffer offer);

/// Adds a kernel that runs before or after the main one, whose grid and clock `total` keeps.
void add_step(KernelCost& total, const KernelCost& step);

} // namespace rackcast
