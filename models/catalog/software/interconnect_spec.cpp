#include "models/catalog/software/interconnect_spec.h"

namespace rackcast::catalog {
namespace {

constexpr ByProtocol<Bounds> channel_rates{{0.5e9, 40e9}, {5e9, 100e9}, {5e9, 100e9}};
constexpr Bounds skews{0.1e-6, 300e-6};

template <class Type>
void add_by_protocol(Keys& keys, std::string_view name, ByProtocol<Type>& values, ByProtocol<Bounds> bounds,
                     std::string_view help) {
  keys.section(name, help, [&values, bounds](Keys& inner) {
    inner.add("ll", values.ll, "Under LL.").fitted(bounds.ll.low, bounds.ll.high);
    inner.add("ll128", values.ll128, "Under LL128.").fitted(bounds.ll128.low, bounds.ll128.high);
    inner.add("simple", values.simple, "Under Simple.").fitted(bounds.simple.low, bounds.simple.high);
  });
}

template <class Spec>
void check_channel_rates(const Spec& spec) {
  if (spec.channel_rate.ll == Rate{} || spec.channel_rate.ll128 == Rate{} ||
      spec.channel_rate.simple == Rate{}) {
    throw BadSetting("channel_rate",
                     "each protocol needs a channel rate; give all three, or start from a 'base'");
  }
}

} // namespace

void InterconnectSpec::declare(Keys& keys, const Catalog& catalog) {
  catalog.add_name(keys, "tuner", tuner, "tuners", "What NCCL assumes of the GPUs that have this NVLink.");
  keys.add("channels", channels, "The channels of a ring or tree that stays off the fabric.")
      .range(1, 64)
      .otherwise("as NCCL's search finds them");
  keys.add("nvls_channels", nvls_channels, "The channels of an NVLS collective.").range(1, 64);
  keys.add("nvls_tree_channels", nvls_tree_channels, "The same across the fabric.")
      .range(1, 64)
      .otherwise("nvls_channels");
  keys.add("launch", launch, "What every collective costs before data moves.").fitted(1e-6, 60e-6);
  add_by_protocol(keys, "setup", setup, {{0, 20e-6}, {0, 20e-6}, {0, 20e-6}},
                  "What a protocol adds to the launch.");
  add_by_protocol(keys, "hop", hop, {{0.2e-6, 10e-6}, {0.5e-6, 10e-6}, {1e-6, 20e-6}},
                  "The time that a GPU takes to pass a message on.");
  add_by_protocol(keys, "channel_rate", channel_rate, channel_rates, "The most that one channel's SM moves.");
  keys.add("peer_share", peer_share,
           "The rate of Simple in sends and receives, against that. A copy within the GPU is twice as fast.")
      .fitted(0.2, 2);
  keys.add("message", message, "What each further peer adds to an all-to-all.").fitted(0.02e-6, 10e-6);
  keys.add("efficiency", efficiency, "The part of the links' payload rate that a collective reaches.")
      .fitted(0.4, 1);
  keys.add("serial_share", serial_share, "The part of a ring step's transfer that does not hide its latency.")
      .fitted(0.1, 1);
  keys.add("skew", skew, "Channels drift apart, so that a long transfer of time t ends sqrt(t x skew) late.")
      .fitted(skews.low, skews.high);
  keys.add("nvls_hop", nvls_hop, "The time of a step to or from the NVSwitches.").fitted(0.5e-6, 10e-6);
  keys.add("nvls_message", nvls_message, "What each GPU that takes a part of the reduction adds to a chunk.")
      .fitted(0.05e-6, 5e-6);
  keys.add("nvls_efficiency", nvls_efficiency, "The rate of NVLS on a link, against a ring's.")
      .fitted(0.5, 1);
  keys.add("nvls_rack_share", nvls_rack_share, "The part of that which is left among more than eight GPUs.")
      .fitted(0.5, 1);
  keys.add("nvls_skew", nvls_skew, "The skew among the channels of NVLS.").fitted(skews.low, skews.high);
}

void InterconnectSpec::check() const {
  check_channel_rates(*this);
}

void NetTransportSpec::declare(Keys& keys, const Catalog& /*catalog*/) {
  keys.add("launch", launch, "What waking the proxy thread adds to the launch.").fitted(1e-6, 100e-6);
  add_by_protocol(keys, "hop", hop, {{1e-6, 80e-6}, {1e-6, 80e-6}, {1e-6, 80e-6}},
                  "The time that the proxies and NICs take over a message.");
  keys.add("post_share", post_share,
           "The least time of any step of a ring on two nodes, as a part of that hop.")
      .fitted(0.02, 0.5);
  add_by_protocol(keys, "channel_rate", channel_rate, channel_rates, "The most that one connection moves.");
  keys.add("peer_channel_rate", peer_channel_rate, "The most that it moves in sends and receives of 128 KiB.")
      .fitted(5e9, 60e9)
      .required();
  keys.add("message", message, "What each further peer adds to an all-to-all.").fitted(0.2e-6, 30e-6);
  keys.add("efficiency", efficiency, "The part of a NIC's payload rate that a collective reaches.")
      .fitted(0.4, 1);
  keys.add("tree_efficiency", tree_efficiency,
           "The rate of a tree on a NIC beyond two nodes, against a ring's.")
      .fitted(0.5, 1);
  keys.add("last_step", last_step, "A ring's last step, which only receives, against its others.")
      .fitted(0, 1);
  keys.add("skew", skew, "The skew among channels that cross the fabric.").fitted(skews.low, skews.high);
  keys.add("sharp_hop", sharp_hop, "The time of a step to or from the reducing switches.")
      .fitted(2e-6, 30e-6);
  keys.add("sharp_efficiency", sharp_efficiency, "The rate of SHARP on a NIC, against a ring's.")
      .fitted(0.5, 1);
}

void NetTransportSpec::check() const {
  check_channel_rates(*this);
}

} // namespace rackcast::catalog
