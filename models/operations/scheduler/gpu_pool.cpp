#include "models/operations/scheduler/gpu_pool.h"

#include "models/gpu/sharing/share_layout.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace rackcast::operations {
namespace {

constexpr int nodes_a_word = 64;
constexpr double share_rounding = 1e-9;

} // namespace

std::optional<SliceKind> read_slice_kind(const GpuSpec& gpu, const Node& gpu_share) {
  const gpu::GpuShare share = gpu::read_gpu_share(gpu_share, gpu);
  if (!share.pauses.empty()) {
    gpu_share.nearest("pauses").fail(
        "queued jobs cannot be paused; remove pauses, and add them to the duration");
  }
  if (share.mps && !share.mps->threads) {
    gpu_share.nearest("mps").fail(
        "the scheduler needs to know how much of a GPU a client takes; write mps: 25%");
  }
  return share.passthrough ? std::nullopt : std::optional{slice_kind_of(gpu, share)};
}

SliceKind slice_kind_of(const GpuSpec& gpu, const gpu::GpuShare& share) {
  const double instance = share.mig ? 1.0 * share.mig->compute_slices / gpu::mig_compute_slices(gpu) : 1;
  const double turns = share.vgpu ? 1.0 * share.vgpu->gb / share.vgpu->whole_gb : 1;
  return {describe(share), share, instance * turns * (share.mps ? *share.mps->threads : 1)};
}

SliceLayouts::SliceLayouts(const GpuSpec& gpu, std::span<const SliceKind> kinds, int pool)
    : gpu_(gpu), kinds_(kinds), pool_(pool) {
  number_of({});
}

int SliceLayouts::number_of(std::vector<Tenant> tenants) {
  const auto [entry, fresh] = numbers_.try_emplace(tenants, layouts_.size());
  if (!fresh) {
    return entry->second;
  }
  gpu::ShareLayout layout{gpu_};
  for (const Tenant& tenant : tenants) {
    gpu::GpuShare share = kinds_[tenant.kind].share;
    if (share.mig) {
      share.mig->start = tenant.start;
    }
    layout.add(share);
  }
  Known known{std::move(tenants), std::vector<std::optional<int>>(kinds_.size())};
  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    if (kinds_[kind].pool != pool_ || layout.refusal(kinds_[kind].share)) {
      continue;
    }
    const int ticket = layout.add(kinds_[kind].share);
    for (const gpu::ShareLayout::Partition& partition : layout.partitions()) {
      known.starts[kind] = partition.holders.back().ticket == ticket ? partition.start : known.starts[kind];
    }
    layout.remove(ticket);
  }
  layouts_.push_back(std::move(known));
  return entry->second;
}

int SliceLayouts::with(int layout, Tenant tenant) {
  std::vector<Tenant> tenants = layouts_[layout].tenants;
  tenants.insert(std::ranges::upper_bound(tenants, tenant), tenant);
  return number_of(std::move(tenants));
}

int SliceLayouts::without(int layout, Tenant tenant) {
  std::vector<Tenant> tenants = layouts_[layout].tenants;
  tenants.erase(std::ranges::find(tenants, tenant));
  return number_of(std::move(tenants));
}

GpuPool::GpuPool(int nodes, int node_gpus, SliceLayouts& layouts)
    : node_gpus_(node_gpus), layouts_(&layouts), free_(nodes), free_counts_(nodes),
      open_nodes_(nodes / nodes_a_word + 1), at_least_(node_gpus + 1),
      layout_of_(layouts.kinds().empty() ? 0 : static_cast<std::size_t>(nodes) * node_gpus),
      with_room_(layouts.kinds().size()), slices_held_(layouts.kinds().size()) {
  for (int node = 0; node < nodes; ++node) {
    set_free(node, ~std::uint64_t{0} >> (most_node_gpus - node_gpus));
  }
}

void GpuPool::set_free(int node, std::uint64_t gpus) {
  const int before = free_counts_[node];
  const int after = std::popcount(gpus);
  for (int count = std::min(before, after) + 1; count <= std::max(before, after); ++count) {
    at_least_[count] += after > before ? 1 : -1;
  }
  if ((before == 0) != (after == 0)) {
    open_nodes_[node / nodes_a_word] ^= std::uint64_t{1} << node % nodes_a_word;
  }
  free_[node] = gpus;
  free_counts_[node] = static_cast<std::uint8_t>(after);
  free_gpus_ += after - before;
}

void GpuPool::list_nodes(int free, int enough, std::vector<int>& nodes) const {
  nodes.clear();
  for (int word = 0; std::ssize(nodes) < std::min(enough, at_least_[free]); ++word) {
    for (std::uint64_t left = open_nodes_[word]; left != 0; left &= left - 1) {
      if (const int node = word * nodes_a_word + std::countr_zero(left); free_counts_[node] >= free) {
        nodes.push_back(node);
      }
    }
  }
}

std::optional<int> GpuPool::fullest_used_node(int free) const {
  for (int count = free; count < node_gpus_; ++count) {
    if (at_least_[count] > at_least_[count + 1]) {
      const void* first = std::memchr(free_counts_.data(), count, free_counts_.size());
      return static_cast<int>(static_cast<const std::uint8_t*>(first) - free_counts_.data());
    }
  }
  return std::nullopt;
}

double GpuPool::free_in_slices() const {
  double unused = divided_gpus_;
  for (std::size_t kind = 0; kind < slices_held_.size(); ++kind) {
    unused -= slices_held_[kind] * layouts_->kinds()[kind].gpus;
  }
  return unused < share_rounding ? 0 : unused;
}

bool GpuPool::fits_without(GpuDemand demand, int whole, int free, int taken) const {
  const auto left_with = [&](int count) {
    return at_least_[count] - whole - (free >= count && free - taken < count ? 1 : 0);
  };
  if (demand.sliced()) {
    return !with_room_[demand.slice].empty() || left_with(1) > 0;
  }
  if (demand.gpus <= node_gpus_) {
    return left_with(demand.gpus) > 0;
  }
  const int nodes = demand.gpus / node_gpus_;
  const int rest = demand.gpus % node_gpus_;
  return left_with(node_gpus_) >= nodes && (rest == 0 || left_with(rest) > nodes);
}

GpuLease::Part GpuPool::part_of(int node, int count) const {
  std::uint64_t left = free_[node];
  for (; count > 0; --count) {
    left &= left - 1;
  }
  return {node, free_[node] ^ left};
}

GpuLease GpuPool::slice_on(GpuId gpu, int slice) const {
  return {{{gpu / node_gpus_, std::uint64_t{1} << gpu % node_gpus_}},
          SliceLayouts::Tenant{slice, layouts_->start_of(layout_of_[gpu], slice).value()}};
}

std::vector<GpuId> GpuPool::gpus_of(const GpuLease& lease) const {
  std::vector<GpuId> gpus;
  for (GpuLease::Part part : lease.parts) {
    for (; part.gpus != 0; part.gpus &= part.gpus - 1) {
      gpus.push_back(first_gpu(part));
    }
  }
  return gpus;
}

bool GpuPool::set_layout(GpuId gpu, int layout) {
  const int before = std::exchange(layout_of_[gpu], layout);
  const auto has_room = [this](int in, int slice) {
    return in != SliceLayouts::undivided && layouts_->start_of(in, slice);
  };
  for (int slice = 0; slice < std::ssize(with_room_); ++slice) {
    if (has_room(layout, slice)) {
      with_room_[slice].insert(gpu);
    } else if (has_room(before, slice)) {
      with_room_[slice].erase(gpu);
    }
  }
  const int change = int{before == SliceLayouts::undivided} - int{layout == SliceLayouts::undivided};
  divided_gpus_ += change;
  return change != 0;
}

void GpuPool::take(const GpuLease& lease) {
  if (lease.slice) {
    const GpuId gpu = first_gpu(lease.parts.front());
    ++slices_held_[lease.slice->kind];
    if (!set_layout(gpu, layouts_->with(layout_of_[gpu], *lease.slice))) {
      return;
    }
  }
  for (const GpuLease::Part& part : lease.parts) {
    if ((free_[part.node] & part.gpus) != part.gpus) {
      throw std::logic_error("the scheduler gave out a GPU twice");
    }
    set_free(part.node, free_[part.node] ^ part.gpus);
  }
}

void GpuPool::release(const GpuLease& lease) {
  if (lease.slice) {
    const GpuId gpu = first_gpu(lease.parts.front());
    --slices_held_[lease.slice->kind];
    if (!set_layout(gpu, layouts_->without(layout_of_[gpu], *lease.slice))) {
      return;
    }
  }
  for (const GpuLease::Part& part : lease.parts) {
    set_free(part.node, free_[part.node] | part.gpus);
  }
}

} // namespace rackcast::operations
