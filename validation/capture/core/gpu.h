#pragma once

#include "core/text.h"

#include <bitset>
#include <cstdint>
#include <optional>

namespace rackcast::capture {

/// The RDMA NICs that are nearest to a GPU. Empty where the host has none.
struct Nics {
  /// With spaces between.
  FixedText<511> names;
  FixedText<31> model;
  FixedText<15> fabric;
  std::optional<int> gbps;
};

/// Empty for a library that the program was built without, or a driver that NVML did not name.
struct Versions {
  FixedText<31> driver;
  FixedText<15> cuda;
  FixedText<15> cublas;
  FixedText<15> cudnn;
  FixedText<15> nccl;
};

/// GPUs of one host, by `device`.
using GpuSet = std::bitset<64>;

struct Gpu {
  FixedText<127> host;
  /// The process that drives it, and its CUDA ordinal there.
  int process = 0;
  int ordinal = 0;
  /// Its index in the host, as nvidia-smi gives it.
  std::optional<int> device;
  /// As the driver names it, and as Rackcast's catalog does.
  FixedText<63> name;
  FixedText<63> catalog_name;
  FixedText<31> pci_bus_id;
  /// Such as 90 for 9.0.
  int capability = 0;
  int sms = 0;
  std::int64_t memory_bytes = 0;
  std::optional<int> power_limit_w;
  std::optional<int> max_sm_mhz;
  /// The highest that both the GPU and its slot offer.
  std::optional<int> pcie_generation;
  std::optional<int> pcie_width;
  std::optional<int> nvlinks;
  /// `nvswitch`, `nvlink` or `pcie`.
  FixedText<15> intra;
  /// Those that it reaches over NVLink.
  std::optional<GpuSet> nvlink_peers;
  /// The NVLink partition that joins it to other hosts, as in an NVL72 rack. Empty if there is none.
  FixedText<47> nvlink_fabric;
  /// Whether its process lets NCCL use that partition.
  bool nccl_allows_mnnvl = true;
  Nics nics;
  Versions versions;
};

/// The catalog's name for a device, if it has one.
std::optional<std::string> find_catalog_name(const std::string& device_name, std::int64_t memory_bytes);
/// A device's name in the catalog's style, for one that the catalog lacks: `a10g`. A variant of a known GPU
/// gets its memory too, so that it cannot pass for that GPU: `h100-64gb`.
std::string plain_gpu_name(const std::string& device_name, std::int64_t memory_bytes);

/// From every process's view of its GPUs, the job's GPUs: each once, shared evenly among the processes that
/// see it, in order of host and PCI address. Where NVML's indices are missing or clash, that order gives
/// `device`.
std::vector<Gpu> assign_gpus(const std::vector<Gpu>& sightings);

} // namespace rackcast::capture
