#pragma once

#include "models/gpu/sharing/share.h"
#include "models/operations/scheduler/queued_job.h"
#include "models/topology/path.h"

#include <bit>
#include <map>
#include <set>
#include <span>

namespace rackcast::operations {

/// A part of one GPU that a job may ask for: a MIG instance, a vGPU, an MPS client, or one inside another.
struct SliceKind {
  std::string name;
  gpu::GpuShare share;
  /// What it counts as in utilisation. Those on one GPU add up to at most 1.
  double gpus = 1;
  /// The pool of nodes whose GPU it is a part of.
  int pool = 0;
};

/// An MPS client must have a limit on its threads.
SliceKind slice_kind_of(const GpuSpec& gpu, const gpu::GpuShare& share);
/// For the value of `gpu_share`; nothing for passthrough, which takes whole GPUs. Throws InputError.
std::optional<SliceKind> read_slice_kind(const GpuSpec& gpu, const Node& gpu_share);

/// The ways in which a GPU has been divided, numbered as they are met, so that ShareLayout is asked each
/// question once.
class SliceLayouts {
public:
  static constexpr int undivided = 0;
  /// A slice, and its first memory slice under MIG.
  struct Tenant {
    int kind = 0;
    int start = 0;
    auto operator<=>(const Tenant&) const = default;
  };

  /// Both outlive it. The kinds of pools other than `pool` fit nowhere.
  SliceLayouts(const GpuSpec& gpu, std::span<const SliceKind> kinds, int pool = 0);

  [[nodiscard]] std::span<const SliceKind> kinds() const { return kinds_; }
  /// Where one more would start, if the hardware allows it.
  [[nodiscard]] std::optional<int> start_of(int layout, int kind) const {
    return layouts_[layout].starts[kind];
  }
  int with(int layout, Tenant tenant);
  int without(int layout, Tenant tenant);

private:
  struct Known {
    /// In order.
    std::vector<Tenant> tenants;
    /// By kind.
    std::vector<std::optional<int>> starts;
  };
  int number_of(std::vector<Tenant> tenants);

  const GpuSpec& gpu_;
  std::span<const SliceKind> kinds_;
  int pool_;
  std::vector<Known> layouts_;
  std::map<std::vector<Tenant>, int> numbers_;
};

/// What one job holds.
struct GpuLease {
  struct Part {
    int node = 0;
    /// A bit for each of the node's GPUs.
    std::uint64_t gpus = 0;
  };
  /// In rank order. A slice has one, of one GPU.
  std::vector<Part> parts;
  std::optional<SliceLayouts::Tenant> slice;
};

/// Which GPUs and slices are free. A GPU is divided when its first slice is taken, and is whole again when
/// the last is released.
class GpuPool {
public:
  static constexpr int most_node_gpus = 64;

  /// `layouts` outlives it and its copies.
  GpuPool(int nodes, int node_gpus, SliceLayouts& layouts);

  [[nodiscard]] int nodes() const { return static_cast<int>(free_.size()); }
  [[nodiscard]] int node_gpus() const { return node_gpus_; }
  /// These count undivided GPUs.
  [[nodiscard]] int free_gpus() const { return free_gpus_; }
  [[nodiscard]] int free_on(int node) const { return free_counts_[node]; }
  [[nodiscard]] std::span<const std::uint8_t> free_by_node() const { return free_counts_; }
  [[nodiscard]] int nodes_with(int free) const { return at_least_[free]; }
  /// Overwrites `nodes` with those that have at least `free` GPUs free, in rising order. It may stop once it
  /// has `enough`.
  void list_nodes(int free, int enough, std::vector<int>& nodes) const;
  /// Of the nodes that are partly in use and have at least `free` GPUs free, the first of the fullest.
  [[nodiscard]] std::optional<int> fullest_used_node(int free) const;
  /// The GPUs' worth that is unused on divided GPUs.
  [[nodiscard]] double free_in_slices() const;
  [[nodiscard]] double size_of(GpuDemand demand) const {
    return demand.sliced() ? layouts_->kinds()[demand.slice].gpus : demand.gpus;
  }

  [[nodiscard]] bool fits(GpuDemand demand) const { return fits_without(demand, 0, 0, 0); }
  /// Whether it would fit after `whole` free nodes went, and `taken` GPUs of another that has `free`.
  [[nodiscard]] bool fits_without(GpuDemand demand, int whole, int free, int taken) const;

  /// The first `count` free GPUs of a node.
  [[nodiscard]] GpuLease::Part part_of(int node, int count) const;
  /// The divided GPUs with room for a slice.
  [[nodiscard]] const std::set<GpuId>& with_room(int slice) const { return with_room_[slice]; }
  /// `gpu` is free, or has room.
  [[nodiscard]] GpuLease slice_on(GpuId gpu, int slice) const;
  [[nodiscard]] GpuId first_gpu(GpuLease::Part part) const {
    return part.node * node_gpus_ + std::countr_zero(part.gpus);
  }
  [[nodiscard]] std::vector<GpuId> gpus_of(const GpuLease& lease) const;

  /// Throws std::logic_error if any of it is held already.
  void take(const GpuLease& lease);
  void release(const GpuLease& lease);

private:
  void set_free(int node, std::uint64_t gpus);
  /// Returns whether the GPU has gone from whole to divided, or back.
  bool set_layout(GpuId gpu, int layout);

  int node_gpus_;
  SliceLayouts* layouts_;
  std::vector<std::uint64_t> free_;
  std::vector<std::uint8_t> free_counts_;
  /// A bit for each node with any GPU free.
  std::vector<std::uint64_t> open_nodes_;
  std::vector<int> at_least_;
  int free_gpus_ = 0;
  /// By GPU, if there are any slice kinds.
  std::vector<int> layout_of_;
  std::vector<std::set<GpuId>> with_room_;
  int divided_gpus_ = 0;
  /// By kind.
  std::vector<int> slices_held_;
};

} // namespace rackcast::operations
