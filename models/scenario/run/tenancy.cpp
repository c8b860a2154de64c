#include "models/scenario/run/tenancy.h"

#include "sim/io/format.h"
#include "sim/settings/yaml.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::scenario {

namespace {

/// Why a job cannot have GPUs that reach further than its share allows.
std::string reach_of(const gpu::GpuShare& share) {
  return share.mig
             ? "MIG instances have no NVLink or peer-to-peer access, and NCCL does not run across them; keep "
               "the job to one instance, or use mps or whole GPUs"
             : "vGPUs smaller than the GPU work together only within one VM, on one node; make the job "
               "smaller, or use vGPUs of the GPU's full size";
}

/// The rules of a partition's turns. With mixed sizes, the shortest default time slice holds.
std::optional<gpu::VgpuShare> turn_rules(const gpu::ShareLayout::Partition& partition) {
  std::optional<gpu::VgpuShare> rules;
  for (const gpu::ShareLayout::Holder& holder : partition.holders) {
    if (holder.share.vgpu && (!rules || holder.share.vgpu->turn() < rules->turn())) {
      rules = holder.share.vgpu;
    }
  }
  return rules;
}

bool needs_arbiter(const gpu::ShareLayout::Partition& partition) {
  const gpu::GpuShare& first = partition.first();
  return partition.holders.size() > 1 || !first.pauses.empty() ||
         (first.vgpu && first.vgpu->scheduler == gpu::VgpuScheduler::fixed_share && first.vgpu->most() > 1);
}

/// Equal for shares that fit on the same GPUs.
std::optional<std::string> kind_of_room(const ShareSpec& spec, const gpu::GpuShare& share) {
  if (share.mig && share.mig->start) {
    return std::nullopt; // An instance that it could join may yet move there.
  }
  return spec.mig + " " + to_yaml(spec.written.is_mapping() ? spec.written.without("pauses") : spec.written);
}

} // namespace

std::vector<GpuId> Tenancy::place_whole(const JobEntry& entry, workload::Job& job,
                                        const std::vector<bool>& taken) {
  tenants_.emplace_back();
  const bool occupies = entry.spec->kind().occupies_gpus;
  workload::GpuOffer offered = occupies ? offer_whole(entry, taken) : workload::GpuOffer{};
  std::vector<GpuId> chosen = located(entry.spec->source, [&] {
    try {
      return job.choose_gpus(offered, world_);
    } catch (const BadSetting& bad) {
      if (!entry.placement.pool || world_.topology.pools().size() == 1) {
        throw;
      }
      throw BadSetting(bad.key(), fmt::format("{}. Note that placement.pool keeps it to the pool '{}'",
                                              bad.what(), printable(*entry.placement.pool)));
    }
  });
  warn_of_straddling(entry, offered, chosen);
  for (std::size_t i = 0; occupies && i < chosen.size(); ++i) {
    if (divided_.contains(chosen[i])) {
      entry.source.nearest("placement.gpus")
          .fail(fmt::format("GPU {} is given over to {}; give this job a gpu_share too, or another GPU",
                            chosen[i], describe(layout_of(chosen[i]).partitions().front().first())));
    }
    if (taken[chosen[i]]) {
      world_.devices[chosen[i]].admit_another_job();
    }
  }
  return chosen;
}

std::vector<GpuId> Tenancy::place_shares(const JobEntry& entry, workload::Job& job,
                                         const std::vector<bool>& taken) {
  const topology::NumberedPool& pool = pool_of_shares(entry, job);
  const GpuSpec& whole = pool.node->gpu;
  const gpu::ShareLayout& vacant =
      vacant_.try_emplace(pool.index, whole, gpu::ShareLayout::Instances::may_move).first->second;
  gpu::GpuShare read = entry.gpu_share->on(whole);
  // Device numbers stay within a few million, however large the cluster.
  const int most_each = std::max((1 << 22) / gpu_count_, 1);
  const int each = entry.spec->gpus_communicate() ? 1 : std::min(vacant.copies_that_fit(read), most_each);
  PcieView* view = view_for(read);
  Tenant& tenant =
      *tenants_.emplace_back(std::make_unique<Tenant>(entry, whole, std::move(read), world_, view));
  const gpu::GpuShare& share = tenant.share();
  const bool named = !entry.spec->kind().occupies_gpus || entry.placement.gpus;
  const gpu::ShareLayout::Threads threads =
      named ? gpu::ShareLayout::Threads::oversubscribed : gpu::ShareLayout::Threads::within_gpu;

  workload::GpuOffer offered =
      entry.spec->kind().occupies_gpus ? offer_shares(entry, share, taken, each) : workload::GpuOffer{};
  const std::vector<GpuId> chosen =
      located(entry.spec->source, [&] { return choose(entry, job, tenant, offered); });
  std::vector<GpuId> physical;
  for (const GpuId device : chosen) {
    const GpuId gpu = physical.emplace_back(device % gpu_count_);
    if (const auto reason = refusal(gpu, share, taken, threads)) {
      entry.gpu_share->written.fail(
          fmt::format("{} does not fit on GPU {}: {}; change a share, or use another GPU", describe(share),
                      gpu, *reason));
    }
    Divided& divided = divided_.try_emplace(gpu, Divided{vacant}).first->second;
    divided.holders[divided.layout.add(share, threads)] = {&tenant, device};
  }
  return physical;
}

void Tenancy::open() {
  for (const auto& [gpu, divided] : divided_) {
    for (const gpu::ShareLayout::Partition& partition : divided.layout.partitions()) {
      gpu::SharedGpu* arbiter =
          needs_arbiter(partition)
              ? &arbiters_.emplace_back(world_.engine,
                                        instance_spec(world_.topology.gpu_spec(gpu), partition.first()),
                                        turn_rules(partition))
              : nullptr;
      for (const gpu::ShareLayout::Holder& holder : partition.holders) {
        const auto [tenant, device] = divided.holders.at(holder.ticket);
        tenant->settle(device, divided.layout, partition, arbiter);
      }
    }
  }
  if (view_) {
    std::ranges::transform(world_.jobs_on_node, std::back_inserter(jobs_beside_view_),
                           [](int jobs) { return jobs + 1; });
  }
  for (const std::unique_ptr<Tenant>& tenant : tenants_) {
    if (tenant) {
      tenant->open(jobs_beside_view_);
    }
  }
}

void Tenancy::prepare(std::size_t index, const JobEntry& entry, workload::Job& job) {
  Tenant* tenant = tenants_[index].get();
  workload::World& world = tenant == nullptr ? world_ : tenant->world();
  try {
    located(entry.spec->source, [&] { job.prepare(entry.name, world); });
  } catch (const CannotFinish& failure) {
    if (tenant == nullptr) {
      throw;
    }
    const gpu::GpuShare& share = tenant->share();
    throw CannotFinish(fmt::format("{}\n  Its GPU is a share ({}) with {} of memory.{}", failure.what(),
                                   describe(share), format_bytes(tenant->spec().memory.real()),
                                   share.mig ? " A model cannot span MIG instances." : ""));
  }
}

workload::GpuOffer Tenancy::offer_all(const JobEntry& entry) {
  return offers_.to(entry.name, entry.placement, {.kind = "nothing"});
}

workload::GpuOffer Tenancy::offer_whole(const JobEntry& entry, const std::vector<bool>& taken) {
  const GpuOffers::Room untaken{[&taken](GpuId gpu) { return !taken[gpu]; }, "whole GPUs"};
  workload::GpuOffer offered = offers_.to(entry.name, entry.placement, untaken);
  const std::optional<std::string> name = entry.spec->second_pool();
  const std::vector<catalog::NodePool>& pools = world_.topology.cluster().pools;
  const auto pool = name ? std::ranges::find(pools, *name, &catalog::NodePool::name) : pools.end();
  if (pool == pools.end() || entry.placement.gpus) { // The job refuses a name that no pool has.
    return offered;
  }
  const topology::IdRange held = world_.topology.pools()[pool - pools.begin()].gpus;
  if (offered.only([held](GpuId gpu) { return held.contains(gpu); }).at(0)) {
    return offered;
  }
  std::vector<GpuId> both;
  std::ranges::copy(offered.all(), std::back_inserter(both));
  std::ranges::copy(offers_.to(entry.name, {.policy = entry.placement.policy, .pool = name}, untaken).all(),
                    std::back_inserter(both));
  return workload::GpuOffer{both};
}

void Tenancy::warn_of_straddling(const JobEntry& entry, workload::GpuOffer& offered,
                                 std::span<const GpuId> chosen) const {
  const Topology& topology = world_.topology;
  const auto count_in = [](const topology::NumberedPool& pool, std::span<const GpuId> gpus) {
    return std::ranges::count_if(gpus, [&pool](GpuId gpu) { return pool.gpus.contains(gpu); });
  };
  if (topology.pools().size() == 1 || chosen.empty() || entry.placement.gpus || entry.placement.nodes ||
      entry.spec->second_pool() || count_in(topology.pool_of(chosen.front()), chosen) == std::ssize(chosen)) {
    return;
  }
  for (const topology::NumberedPool& pool : topology.pools()) {
    if (count_in(pool, offered.all()) >= std::ssize(chosen)) {
      world_.warnings.add(fmt::format("job '{0}' spans pools, though '{1}' alone has room for it; placement: "
                                      "{{pool: {1}}} keeps it there",
                                      entry.name, printable(topology.cluster().pools[pool.index].name)));
      return;
    }
  }
}

const topology::NumberedPool& Tenancy::pool_of_shares(const JobEntry& entry, workload::Job& job) {
  const Topology& topology = world_.topology;
  if (topology.pools().size() == 1) {
    return topology.pools().front();
  }
  workload::GpuOffer none;
  workload::GpuOffer offered =
      entry.spec->kind().occupies_gpus
          ? offer_all(entry)
          : workload::GpuOffer{located(entry.spec->source, [&] { return job.choose_gpus(none, world_); })};
  const std::span<const GpuId> gpus = entry.placement.pool ? offered.first(1) : offered.all();
  const topology::NumberedPool& pool = topology.pool_of(gpus.empty() ? 0 : gpus.front());
  const std::string& name = topology.cluster().pools[pool.index].name;
  if (entry.spec->second_pool().value_or(name) != name ||
      std::ranges::any_of(gpus, [&pool](GpuId gpu) { return !pool.gpus.contains(gpu); })) {
    entry.gpu_share->written.fail(
        fmt::format("a share is of one kind of GPU; keep the whole job to one pool, "
                    "as with placement: {{pool: {}}}",
                    printable(name)));
  }
  return pool;
}

const gpu::ShareLayout& Tenancy::layout_of(GpuId gpu) const {
  const auto found = divided_.find(gpu);
  return found == divided_.end() ? vacant_.at(world_.topology.pool_of(gpu).index) : found->second.layout;
}

std::optional<std::string> Tenancy::refusal(GpuId gpu, const gpu::GpuShare& share,
                                            const std::vector<bool>& taken,
                                            gpu::ShareLayout::Threads threads) const {
  if (taken[gpu] && !divided_.contains(gpu)) {
    return "an earlier job has all of it";
  }
  return layout_of(gpu).refusal(share, threads);
}

PcieView* Tenancy::view_for(const gpu::GpuShare& share) {
  if (share.mig || share.peer_to_peer()) {
    return nullptr;
  }
  return view_ ? &*view_ : &view_.emplace(world_.topology, world_.seed);
}

workload::GpuOffer Tenancy::offer_shares(const JobEntry& entry, const gpu::GpuShare& share,
                                         const std::vector<bool>& taken, int each) {
  const auto has_room = [this, &share, &taken](GpuId gpu) {
    return divided_.contains(gpu) ? !layout_of(gpu).refusal(share) : !taken[gpu];
  };
  workload::GpuOffer devices{
      [this, &share, each, next = 0,
       gpus = offers_.to(entry.name, entry.placement, {has_room, kind_of_room(*entry.gpu_share, share)})](
          std::vector<GpuId>& offered) mutable {
        const std::optional<GpuId> gpu = gpus.at(next++);
        if (!gpu) {
          return false;
        }
        const bool in_part = each > 1 && divided_.contains(*gpu);
        const int copies = in_part ? std::clamp(layout_of(*gpu).copies_that_fit(share), 1, each) : each;
        for (int copy = 0; copy < copies; ++copy) {
          offered.push_back(*gpu + copy * gpu_count_);
        }
        return true;
      }};
  if (!devices.at(0)) {
    workload::GpuOffer placed = offer_all(entry);
    const std::span<const GpuId> all = placed.all();
    const auto divided = std::ranges::find_if(all, [this](GpuId gpu) { return divided_.contains(gpu); });
    if (!all.empty()) {
      const GpuId gpu = divided == all.end() ? all.front() : *divided;
      entry.gpu_share->written.fail(fmt::format(
          "no GPU has room for {}. As for GPU {}, {}; change a share, or add GPUs", describe(share), gpu,
          refusal(gpu, share, taken, gpu::ShareLayout::Threads::within_gpu).value()));
    }
  }
  return devices;
}

std::vector<GpuId> Tenancy::choose(const JobEntry& entry, workload::Job& job, Tenant& tenant,
                                   workload::GpuOffer& offered) const {
  const gpu::GpuShare& share = tenant.share();
  const auto choose_from_all = [&](const std::string& note) {
    try {
      return job.choose_gpus(offered, tenant.world());
    } catch (const BadSetting& bad) {
      throw BadSetting(bad.key(), fmt::format("{}. Note that {}", bad.what(), note));
    }
  };
  if (share.peer_to_peer() || !entry.spec->gpus_communicate()) {
    return choose_from_all(fmt::format("each of its GPUs is a share: {}", describe(share)));
  }
  const auto reach = [&](GpuId gpu) { return share.mig ? gpu : world_.topology.node_of(gpu); };
  // Transfers and nothing else make no sense on a single GPU.
  std::ptrdiff_t tried = entry.spec->kind().runs_kernels ? 0 : 1;
  for (std::ptrdiff_t first = 0; const std::optional<GpuId> gpu = offered.at(first);) {
    std::ptrdiff_t last = first + 1;
    while (offered.at(last) && reach(*offered.at(last)) == reach(*gpu)) {
      ++last;
    }
    if (last - first > tried) {
      try {
        workload::GpuOffer within_reach{offered.first(last).subspan(first)};
        return job.choose_gpus(within_reach, tenant.world());
      } catch (const BadSetting& /*too_few*/) {
        tried = last - first;
      }
    }
    first = last;
  }
  std::vector<GpuId> chosen = choose_from_all(reach_of(share));
  if (std::ranges::any_of(chosen, [&](GpuId gpu) { return reach(gpu) != reach(chosen.front()); })) {
    entry.gpu_share->written.fail(
        fmt::format("this job spans {}, but {}", counted(std::ssize(chosen), "GPU"), reach_of(share)));
  }
  return chosen;
}

} // namespace rackcast::scenario
