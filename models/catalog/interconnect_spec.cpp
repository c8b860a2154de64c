#include "models/catalog/interconnect_spec.h"

namespace rackcast {

void InterconnectSpec::declare(Keys& keys, const Catalog& /*catalog*/) {
  keys.add("channels", channels, "Channels of a ring or tree inside one NVLink domain or node.").range(1, 64);
  keys.add("switch_channels", switch_channels, "Channels of an NVLS collective.").range(1, 64);
  keys.add("launch", launch, "What every collective that uses it costs before data moves.").fitted(0, 200e-6);
  keys.add("hop", hop, "The time that a GPU or its proxy takes to pass on an LL message.")
      .fitted(0.1e-6, 100e-6);
  keys.add("post", post, "The least time of any step of a ring that crosses this fabric.")
      .fitted(0.1e-6, 50e-6);
  keys.add("switch_hop", switch_hop, "The time of a step to or from a switch that reduces.").fitted(0, 50e-6);
  keys.add("message", message, "What each further peer adds to an all-to-all.").fitted(0, 50e-6);
  keys.add("skew", skew, "Channels drift apart, so that a transfer of time t ends sqrt(t x skew) late.")
      .fitted(0.01e-6, 200e-6);
  keys.add("channel_rate", channel_rate, "The most that one channel moves under the Simple protocol.")
      .fitted(1e9, 150e9);
  keys.add("peer_channel_rate", peer_channel_rate, "The most that one channel moves from point to point.")
      .fitted(1e9, 150e9);
  keys.add("efficiency", efficiency, "The part of the links' payload rate that a ring reaches.")
      .fitted(0.3, 1);
  keys.add("tree_efficiency", tree_efficiency, "The part of that which a tree reaches.").fitted(0.3, 1);
  keys.add("switch_efficiency", switch_efficiency, "The part of it that reduction in the switches reaches.")
      .fitted(0.3, 1);
  keys.add("last_step", last_step,
           "The length of a ring's last step, which only receives, against the others.")
      .fitted(0, 1);
}

void ProtocolSpec::declare(Keys& keys, const Catalog& /*catalog*/) {
  keys.add("payload_share", payload_share, "Data over the bytes sent, the rest being flags.").range(0.1, 1);
  keys.add("step", step, "The payload of one slot of a connection's buffer.").range(1024, 1e9);
  keys.add("ring_chunk_steps", ring_chunk_steps, "The slots in a ring's chunk.").range(1, 8);
  keys.add("channel_threshold", channel_threshold, "The bytes that are worth another channel.").range(1, 1e9);
  keys.add("cut_through", cut_through, "Whether a GPU passes a chunk on while it is still arriving.");
  keys.add("setup", setup, "What it adds to the launch.").fitted(0, 40e-6);
  keys.add("hop_factor", hop_factor, "A hop inside a node, against LL's.").fitted(1, 10);
  keys.add("fabric_hop_factor", fabric_hop_factor, "A hop across the fabric, against LL's.").fitted(1, 10);
  keys.add("rate_factor", rate_factor, "A channel's rate inside a node, against Simple's.").fitted(0.03, 1);
  keys.add("fabric_rate_factor", fabric_rate_factor, "A channel's rate across the fabric, against Simple's.")
      .fitted(0.03, 1);
  keys.add("serial_share", serial_share, "The part of a ring step's transfer that cannot hide its latency.")
      .fitted(0.1, 1);
}

} // namespace rackcast
