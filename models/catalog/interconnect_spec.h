#pragma once

#include "models/catalog/catalog.h"

namespace rackcast {

/// What NCCL achieves over one kind of link. The links' own rates and latencies belong to nodes and fabrics.
struct InterconnectSpec {
  static constexpr std::string_view section = "interconnects";
  std::string name;
  int channels = 4;
  int switch_channels = 16;
  Time launch;
  Time hop;
  Time post;
  Time switch_hop;
  Time message;
  Time skew;
  Rate channel_rate = Rate::unlimited();
  Rate peer_channel_rate = Rate::unlimited();
  double efficiency = 1;
  double tree_efficiency = 1;
  double switch_efficiency = 1;
  double last_step = 0;

  void declare(Keys& keys, const Catalog& catalog);
};

/// One of NCCL's ways of signalling that data has arrived.
struct ProtocolSpec {
  static constexpr std::string_view section = "protocols";
  std::string name;
  double payload_share = 1;
  Bytes step{1};
  int ring_chunk_steps = 1;
  Bytes channel_threshold{1};
  bool cut_through = false;
  Time setup;
  double hop_factor = 1;
  double fabric_hop_factor = 1;
  double rate_factor = 1;
  double fabric_rate_factor = 1;
  double serial_share = 0;

  void declare(Keys& keys, const Catalog& catalog);
};

} // namespace rackcast
