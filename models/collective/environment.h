#pragma once

#include "models/collective/call.h"
#include "sim/settings/node.h"

#include <map>
#include <optional>
#include <string>

namespace rackcast::catalog {
struct ClusterSpec;
} // namespace rackcast::catalog

namespace rackcast::collective {

struct NcclSettings;

/// The sizes of NCCL's buffers and chunks, in bytes.
struct Buffers {
  /// Of a connection under Simple.
  double simple = 4 << 20;
  /// Of sends and receives: where any cross the fabric, over PCIe, and over NVLink.
  double fabric_chunk = 128 << 10;
  double pcie_chunk = 128 << 10;
  double nvlink_chunk = 512 << 10;
  double nvls_chunk = 128 << 10;
  std::optional<double> nvls_tree_chunk;
};

/// NCCL applies the upper limit first.
struct ChannelLimits {
  std::optional<int> least;
  std::optional<int> most;

  [[nodiscard]] int apply(int channels) const {
    return std::max(std::min(channels, most.value_or(channels)), least.value_or(1));
  }
};

/// What NCCL's variables set, beyond the other keys of NcclSettings.
struct NcclEnvironment {
  /// For each collective that NCCL_ALGO or NCCL_PROTO speaks of, whether it may use each entry of
  /// algorithms(), or each Protocol.
  using Permits = std::map<CollectiveOp, std::vector<bool>>;
  Permits algorithms;
  Permits protocols;
  /// On rings and trees, on every algorithm, and on sends and receives.
  ChannelLimits channels;
  ChannelLimits ctas;
  ChannelLimits peer_channels;
  std::optional<int> nvls_channels;
  std::optional<int> channels_per_fabric_peer;
  Buffers buffers;
  std::optional<bool> pat;

  /// These take a part of the hardware out of use. See strip_unused_hardware().
  bool multi_node_nvlink = true;
  bool peer_access = true;
  bool gpudirect_rdma = true;

  /// The variables that may change a real call's time, but change nothing here.
  std::vector<std::string> unmodelled;
  Node written;
};

/// Reads a mapping of NCCL's variables. Fails at a value that NCCL would refuse, or that contradicts another
/// key of the settings.
void read_environment(const Node& variables, NcclSettings& settings);

/// That mapping for a text such as "NCCL_ALGO=ring;allreduce:tree;NCCL_PROTO=Simple". It leaves out other
/// programs' variables.
Node variables_in(std::string_view text, const Position& position);

/// Takes out of the cluster what the variables tell NCCL not to use.
void strip_unused_hardware(catalog::ClusterSpec& cluster, const NcclEnvironment& env);
/// Throws BadSetting, with the key `env`, if that would change the cluster.
void require_stripped_hardware(const catalog::ClusterSpec& cluster, const NcclEnvironment& env);

} // namespace rackcast::collective
