#pragma once

#include "tests/sampling/mapping.h"

namespace rackcast {

/// A random `cluster` of up to 160 GPUs, and usually under 20.
class ClusterDraw {
public:
  ClusterDraw(Dice& dice, bool packets) : dice_(dice), packets_(packets) {}

  Mapping draw() {
    Mapping cluster{dice_};
    cluster.set("node", node());
    nodes_ = dice_.between(1, dice_.one_in(4) ? 96 / std::max(gpus_, 4) : std::max(2, 16 / gpus_));
    nodes_ = !packets_ && gpus_ == 8 && dice_.one_in(12) ? dice_.between(17, 20) : nodes_;
    cluster.set("nodes", nodes_).set("fabric", fabric());
    if (dice_.one_in(8)) {
      Mapping defect{dice_};
      if (topology_ == "imported" && dice_.one_in(2)) {
        defect.pick("link", "[east, north]|[north]").pick("capacity", "0|0.25");
      } else if (dice_.one_in(3)) {
        defect.set("hosts", dice_.between(0, nodes_ - 1));
        defect.set("slot", dice_.between(0, gpus_ - 1)).pick("capacity", "0.25|0.5");
      } else {
        defect.set("hosts", dice_.between(0, nodes_ - 1));
        defect.set("nic", dice_.between(0, nics_ - 1)).pick("capacity", "0|0.25|0.5");
      }
      cluster.set("defects", "[" + defect.text() + "]").maybe("repair", "true", 5);
    }
    return cluster;
  }

  /// As the result names it.
  [[nodiscard]] const std::string& topology() const { return topology_; }

private:
  Mapping node() {
    const std::string base = dice_.one_of(
        "dgx-h100|dgx-h100|dgx-h100|dgx-a100|dgx-a100|dgx-h200|dgx-b200|gb200-nvl72|dgx-1|pcie-l40s");
    const bool nvswitch = base != "dgx-1" && base != "pcie-l40s";
    gpus_ = dice_.item_of<int>({1, 1, 2, 3, 4, 4, 6, 8, 8, 8});
    nics_ = dice_.one_in(2) ? gpus_ : dice_.between(1, 8);
    Mapping node{dice_};
    node.set("base", base).set("gpus", gpus_).set("nics", nics_);
    if (base == "gb200-nvl72" || (nvswitch && dice_.one_in(10))) {
      node.set("nvlink_domain", std::int64_t{gpus_} * dice_.between(1, 4));
    } else if (base != "pcie-l40s") {
      node.maybe("interior", "nvswitch|mesh|pairs|pcie", 5);
    }
    forwards_ = gpus_ == 1 || nics_ == 1 || (nvswitch && node.text().find("interior") == std::string::npos);
    return node.maybe("gpudirect_rdma", "false", 8)
        .maybe("cpus", "1|2|4", 8)
        .maybe("pcie_switches", "0|1|2|4", 8)
        .maybe("pcie_generation", "3|4|5|6", 10)
        .maybe("nic_efficiency", "0.6|0.9", 12)
        .maybe("nic_latency", "0s|2us", 12);
  }

  Mapping fabric() {
    Mapping fabric{dice_};
    const bool roce = dice_.one_in(2);
    fabric.set("kind", roce ? "roce" : "infiniband");
    wire(fabric);
    fabric.maybe("routing", "static|ecmp|adaptive|spray", 2)
        .maybe("link_rate", "25Gb/s|100Gb/s|400Gb/s|800Gb/s|[100Gb/s, 400Gb/s]|[400Gb/s, 100Gb/s]")
        .maybe("link_latency", "0s|100ns|2us", 4)
        .maybe("mtu", "1024B|2048B", 6)
        .set("traffic_classes", 2);
    if (packets_) {
      add_packet_settings(fabric, roce);
    }
    return fabric;
  }

  void wire(Mapping& fabric) {
    topology_ = dice_.one_of("rail|rail|fat-tree|fat-tree|single-switch|dragonfly|torus|imported");
    topology_ = topology_ == "rail" && forwards_ && dice_.one_in(2) ? "rail-only" : topology_;
    fabric.set("topology", topology_ == "imported" ? cabling().text() : topology_);
    if (topology_ != "imported") {
      fabric.maybe("planes", "2|3|4", 6);
    }
    if (topology_ == "rail" || topology_ == "rail-only" || topology_ == "fat-tree") {
      fabric.pick("switch_ports", nodes_ * nics_ > 32 ? "8|10|16|64" : "4|6|8|16|64")
          .maybe("oversubscription", "1.5|2|3|[2, 2]");
    } else if (topology_ == "dragonfly" && (nodes_ * nics_ < 6 || dice_.one_in(2))) {
      fabric.pick("switch_ports", "12|16|32").maybe("oversubscription", "2|3");
    } else if (topology_ == "dragonfly") {
      fabric.pick("shape", "[2, 2]|[3, 2]|[4, 3]|[1, 4]|[5, 1]").set("switch_ports", 128);
    } else if (topology_ == "torus" && nodes_ * nics_ >= 6) {
      fabric.maybe("shape", "[2]|[5]|[4, 2]|[3, 3]|[2, 2, 3]", 2).set("switch_ports", 128);
    }
  }

  /// Two leaves, which each host's NICs reach at random, under one or two spines.
  Mapping cabling() {
    std::vector<std::string> hosts;
    for (int host = 0; host < nodes_; ++host) {
      std::vector<std::string> leaves;
      leaves.reserve(nics_);
      for (int nic = 0; nic < nics_; ++nic) {
        leaves.push_back(dice_.one_of("east|west"));
      }
      hosts.push_back(Mapping{dice_}
                          .set("names", "host" + std::to_string(host))
                          .set("switches", yaml_list(leaves))
                          .text());
    }
    const Mapping cables =
        Mapping{dice_}.set("from", "[east, west]").pick("to", "north|[north, south]").pick("count", "1|2|3");
    return Mapping{dice_}.set("hosts", yaml_list(hosts)).set("cables", "[" + cables.text() + "]");
  }

  void add_packet_settings(Mapping& fabric, bool roce) {
    fabric.maybe("congestion_control", "none|dcqcn|dcqcn-paper|hpcc|delay", 2)
        .maybe("loss_rate", "0.0001|0.001|0.02", 6)
        .maybe("ecn", "{kmin: 5kB, kmax: 200kB, pmax: 0.01}|{kmin: 20kB, kmax: 20kB}", 4)
        .set("transport", Mapping{dice_}
                              .maybe("recovery", "go-back-n|selective-repeat", 5)
                              .maybe("ack_every", "1|4|64", 5)
                              .maybe("ack_timeout", "200us|5ms")
                              .maybe("message_rate", "1e5", 10));
    if (roce) {
      fabric.maybe("pfc", "false", 4)
          .set("buffer", Mapping{dice_}
                             .maybe("alpha", "0.01|1|8", 5)
                             .maybe("xoff", "20kB|200kB", 5)
                             .maybe("headroom", "10kB", 12)
                             .maybe("watchdog", "100us|2ms", 6));
    } else {
      fabric.maybe("lane_buffer", "16kB|1MB", 4);
    }
  }

  Dice& dice_;
  bool packets_;
  int gpus_ = 1;
  int nics_ = 1;
  int nodes_ = 1;
  /// Whether a node can carry traffic between its rails.
  bool forwards_ = false;
  std::string topology_;
};

} // namespace rackcast
