#pragma once

#include "models/catalog/hardware/fabric_spec.h"
#include "models/catalog/hardware/gpu_names.h"
#include "sim/io/record.h"

#include <map>

namespace rackcast::formats {

/// The devices and cables of an InfiniBand subnet, as ibnetdiscover or iblinkinfo saw them.
struct FabricScan {
  struct Device {
    bool is_switch = false;
    /// Zero where the file does not give them.
    std::uint64_t guid = 0;
    int lid = 0;
    std::string description;
    /// Whether its own ports are listed, and it is not merely seen at the far end of a cable.
    bool listed = false;
  };
  /// A device, and one of its ports.
  using End = std::pair<int, int>;
  struct Cable {
    End near;
    End far;
    /// Such as "4xNDR". The rates are zero where unknown.
    std::string speed;
    Rate rate;
    Rate could_be;
    /// Such as "Initialize/LinkUp", if it carries no data.
    std::string state;
  };

  std::vector<Device> devices;
  /// Each once, with a switch at the near end if it has one.
  std::vector<Cable> cables;
  /// The ports without a link, and their states.
  std::map<End, std::string> idle_ports;
  /// Of those that came by merge().
  int switches = 0;

  /// Of two listings of one cable, the worse stands.
  void add(Cable cable);
  /// Lays another scan over this one. It may be of the same subnet.
  void merge(const FabricScan& other);

private:
  std::map<End, std::size_t> cable_at_;
  /// The devices that came by merge().
  std::map<std::uint64_t, int> by_guid_;
  std::map<std::pair<int, std::string>, int> by_lid_;
};

/// One host's ibstat.
struct PortScan {
  struct Port {
    std::string adapter;
    std::string model;
    int number = 1;
    std::string state;
    std::string physical_state;
    Rate rate;
    catalog::FabricKind kind = catalog::FabricKind::infiniband;

    [[nodiscard]] bool works() const;
  };
  std::string file;
  std::string host;
  std::vector<Port> ports;
};

/// What one file says of the inside of a host. Whatever it leaves unsaid is empty or zero.
struct NodeScan {
  /// How far apart two PCIe devices are.
  enum class Reach { same_switch, same_cpu, other_cpu };
  struct Nic {
    std::string name;
    /// By GPU.
    std::vector<Reach> reach;
    Rate rate;
    std::optional<catalog::FabricKind> kind;
  };
  std::string file;
  std::string host;
  catalog::ReportedGpu gpu;
  int gpus = 0;
  int cpus = 0;
  /// Whether the file would list NICs if there were any.
  bool shows_nics = false;
  std::vector<Nic> nics;
  /// The NVLinks between each two GPUs.
  std::vector<std::vector<int>> nvlinks;
  /// The GPUs under one PCIe switch, where the file shows that apart from the NICs.
  int gpus_per_switch = 0;
  int pcie_generation = 0;
  /// By GPU, the fraction of a whole x16 slot of that generation.
  std::vector<double> slot_shares;
  /// By GPU, in watts: as set, and as the board would have it.
  std::vector<std::pair<double, double>> power_limits;
  bool gpudirect_rdma = true;
  /// A GPU, and words such as "is slowed by heat".
  std::vector<std::pair<int, std::string>> complaints;
};

/// Slurm's topology.conf or topology.yaml.
struct SlurmScan {
  struct Group {
    std::string name;
    std::vector<std::string> hosts;
    std::vector<int> children;
  };
  /// Each after its children.
  std::vector<Group> switches;
  std::vector<Group> blocks;
  /// The file's other topologies, which do not agree with these.
  std::vector<std::string> left_out;

  [[nodiscard]] bool empty() const { return switches.empty() && blocks.empty(); }
};

/// All that an operator's files say of a cluster.
struct ClusterSurvey {
  std::vector<std::string> files;
  FabricScan fabric;
  std::vector<SlurmScan> slurm;
  std::vector<PortScan> ports;
  std::vector<NodeScan> nodes;
  /// From perftest.
  std::optional<catalog::FabricKind> kind;
  std::optional<Rate> link_rate;
  std::optional<Bytes> mtu;
};

/// A file's text, and where its reader writes.
struct SurveyFile {
  const std::string& name;
  std::string_view text;
  Record facts;
  ClusterSurvey& survey;
};

/// Each returns false, having written nothing, for a file of another kind, and throws InputError with the
/// line for a broken one of its own.
bool read_ibstat(const SurveyFile& file);
bool read_ibnetdiscover(const SurveyFile& file);
bool read_iblinkinfo(const SurveyFile& file);
bool read_smi_topology(const SurveyFile& file);
bool read_smi_query(const SurveyFile& file);
bool read_nccl_xml(const SurveyFile& file);
bool read_slurm_topology(const SurveyFile& file);
bool read_slurm_yaml(const SurveyFile& file);

} // namespace rackcast::formats
