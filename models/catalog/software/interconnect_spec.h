#pragma once

#include "models/catalog/catalog.h"
#include "models/catalog/software/protocol.h"

namespace rackcast::catalog {

/// What NCCL achieves between the GPUs of one node or NVLink domain. The links' own rates and latencies
/// belong to the node.
struct InterconnectSpec {
  static constexpr std::string_view section = "interconnects";
  std::string name;
  std::string tuner = "nccl-hopper";
  std::optional<int> channels;
  int nvls_channels = 16;
  std::optional<int> nvls_tree_channels;
  Time launch;
  ByProtocol<Time> setup;
  ByProtocol<Time> hop;
  ByProtocol<Rate> channel_rate;
  double peer_share = 1;
  Time message;
  double efficiency = 1;
  double serial_share = 1;
  Time skew;
  Time nvls_hop = Time::from_picoseconds(5'000'000);
  Time nvls_message = Time::from_picoseconds(500'000);
  double nvls_efficiency = 1;
  double nvls_rack_share = 1;
  Time nvls_skew = Time::from_picoseconds(30'000'000);

  void declare(Keys& keys, const Catalog& catalog);
  void check() const;
};

/// What NCCL achieves across the fabric, through one kind of NIC and its plug-in.
struct NetTransportSpec {
  static constexpr std::string_view section = "transports";
  std::string name;
  Time launch;
  ByProtocol<Time> hop;
  double post_share = 0;
  ByProtocol<Rate> channel_rate;
  Rate peer_channel_rate;
  Time message;
  double efficiency = 1;
  double tree_efficiency = 1;
  double last_step = 0;
  Time skew;
  Time sharp_hop;
  double sharp_efficiency = 1;

  void declare(Keys& keys, const Catalog& catalog);
  void check() const;
};

} // namespace rackcast::catalog
