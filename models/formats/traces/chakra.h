#pragma once

#include "models/workload/replay/trace.h"

#include <filesystem>
#include <map>

namespace rackcast::formats {

/// The numbers are those of MLCommons' schema.
enum class ChakraType : std::uint8_t { invalid, metadata, load, store, compute, send, receive, collective };

/// A node, or a file's metadata, with the attributes that replay knows. A number that is absent is -1.
struct ChakraNode {
  std::uint64_t id = 0;
  std::string name;
  ChakraType type = ChakraType::invalid;
  std::vector<std::uint64_t> ctrl_deps;
  std::vector<std::uint64_t> data_deps;
  std::int64_t start_us = 0;
  std::int64_t duration_us = 0;
  /// The list of process groups, in the node that has it or in an exported file's metadata.
  std::string inputs;

  std::int64_t is_cpu_op = -1;
  std::int64_t tid = -1;
  std::int64_t stream = -1;
  std::int64_t rf_id = -1;
  std::int64_t num_ops = -1;
  std::int64_t tensor_size = -1;
  std::int64_t comm_type = -1;
  std::int64_t comm_size = -1;
  std::int64_t comm_src = -1;
  std::int64_t comm_dst = -1;
  std::int64_t comm_tag = -1;
  std::string pg_name;

  /// What only Rackcast writes, so that an exported job replays exactly.
  std::int64_t duration_ps = -1;
  /// Time on a stream that uses no SMs.
  std::int64_t is_pause = -1;
  /// A send and a receive that are one call, in which a whole group passes data round a ring.
  std::int64_t is_ring_shift = -1;
  std::int64_t shares_are_sent = -1;
  std::vector<double> shares;
  std::vector<double> gemm_shape;
  std::string route_salt;
  std::int64_t route_slot = -1;
  /// In the metadata.
  std::int64_t world_size = -1;
  std::string gpu;
  std::string node;
};

struct ChakraFile {
  std::string name;
  ChakraNode metadata;
  std::vector<ChakraNode> nodes;
};

/// By Chakra's `comm_type`.
inline constexpr std::array<std::optional<collective::CollectiveOp>, 10> chakra_collectives{
    collective::CollectiveOp::all_reduce,     collective::CollectiveOp::reduce,
    collective::CollectiveOp::all_gather,     collective::CollectiveOp::gather,
    collective::CollectiveOp::scatter,        collective::CollectiveOp::broadcast,
    collective::CollectiveOp::all_to_all,     collective::CollectiveOp::reduce_scatter,
    collective::CollectiveOp::reduce_scatter, collective::CollectiveOp::all_reduce};

/// In one rank's file.
constexpr std::int64_t most_chakra_nodes = 5'000'000;

/// The node in which PyTorch lists its process groups.
constexpr std::string_view chakra_groups_node = "## process_group:init ##";

/// Throws InputError, with the byte at fault.
ChakraFile read_chakra_file(const std::filesystem::path& path);
ChakraFile read_chakra_json(const std::filesystem::path& path);
/// Sets the attribute, if replay knows it, to whichever of the two values it takes.
void set_chakra_attribute(ChakraNode& node, std::string_view key, std::optional<std::int64_t> number,
                          std::string_view text);
/// A file is its metadata and then its nodes.
void append_chakra_metadata(std::string& file, const ChakraNode& metadata);
void append_chakra_node(std::string& file, const ChakraNode& node);

/// `groups` are those that the file lists. Counts its kernels in `trace`, and leaves any warnings there.
workload::TracedRank trace_chakra_rank(ChakraFile file, int rank,
                                       std::map<std::string, workload::TracedGroup> groups,
                                       workload::JobTrace& trace);
/// The job that these files show, one for each rank.
void add_chakra_ranks(const std::vector<std::filesystem::path>& files, workload::JobTrace& trace);

} // namespace rackcast::formats
