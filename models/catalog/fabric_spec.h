#pragma once

#include "models/catalog/catalog.h"

#include <array>

namespace rackcast {

enum class FabricKind { infiniband, roce };
constexpr auto names_of(FabricKind /*tag*/) {
  return std::array{"infiniband", "roce"};
}

enum class FabricTopology { rail, fat_tree, single_switch };
constexpr auto names_of(FabricTopology /*tag*/) {
  return std::array{"rail", "fat-tree", "single-switch"};
}

enum class Routing { by_destination, ecmp, adaptive, spray };
constexpr auto names_of(Routing /*tag*/) {
  return std::array{"static", "ecmp", "adaptive", "spray"};
}

enum class CongestionControlKind { none, dcqcn, hpcc };
constexpr auto names_of(CongestionControlKind /*tag*/) {
  return std::array{"none", "dcqcn", "hpcc"};
}

/// The network between nodes. In a ClusterSpec that has been checked, every optional has its value.
struct FabricSpec {
  static constexpr std::string_view section = "fabrics";
  std::string name;
  std::optional<FabricKind> kind;
  FabricTopology topology = FabricTopology::rail;
  /// By tier, from the NICs' cables up. The last stands for the tiers above it.
  std::vector<Rate> link_rate;
  std::optional<Time> link_latency;
  std::optional<int> switch_ports;
  /// By tier, from the leaves up. Tiers past its end have none.
  std::vector<double> oversubscription;
  std::optional<Routing> routing;
  Bytes mtu{4096};
  std::optional<bool> pfc;
  std::optional<CongestionControlKind> congestion_control;
  double loss_rate = 0;

  /// What each packet adds on the wire to its payload.
  [[nodiscard]] Bytes packet_overhead() const;

  void declare(Keys& keys, const Catalog& catalog);
  void check() const;
};

} // namespace rackcast
