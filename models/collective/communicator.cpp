#include "models/collective/communicator.h"

#include "models/catalog/hardware/node_spec.h"
#include "models/collective/algorithms/schedule_file.h"
#include "models/collective/planning/choice.h"
#include "models/collective/planning/exchange.h"
#include "models/collective/planning/long_haul.h"
#include "models/collective/planning/profile.h"
#include "models/collective/planning/token_traffic.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace rackcast::collective {

/// What the communicators of one layout share.
struct Shape {
  std::shared_ptr<const Layout> layout;
  std::map<std::pair<CollectiveOp, const WrittenSchedule*>, std::vector<Option>> options;
  /// Also by whether they are for one channel.
  std::map<std::tuple<const Algorithm*, CollectiveOp, bool>, Profile> profiles;
};

struct PoolCosts {
  CostModel whole_node;
  /// For ranks within one NVLink island, where a node has several.
  std::optional<CostModel> island;
  std::shared_ptr<const catalog::TunerSpec> tuner;
};

/// What the communicators of one job share.
struct NcclState {
  const Topology* topology;
  NcclSettings settings;
  /// By pool.
  std::vector<PoolCosts> costs;
  std::map<LayoutKey, Shape> shapes;

  /// What the plans so far have made of the settings.
  std::set<const Algorithm*> algorithms_used;
  bool protocol_applied = false;
  bool fabric_crossed = false;
  bool nvswitches_reduce = false;
  bool pxn_possible = false;
  bool joins_platforms = false;
  bool sites_crossed = false;
  bool tokens_cross_sites = false;
  std::vector<Purpose> crossing_fabric;

  /// The traffic class of something that crosses the fabric.
  int take_class(Purpose purpose) {
    if (std::ranges::count(crossing_fabric, purpose) == 0) {
      crossing_fabric.push_back(purpose);
    }
    return settings.classes.of(purpose, topology->cluster().fabric);
  }
};

namespace {

/// By default, the one named after the fabric's kind.
catalog::NetTransportSpec find_transport(const Topology& topology, const Catalog& catalog,
                                         const std::optional<std::string>& name) {
  if (name && !catalog.lookup(catalog::NetTransportSpec::section, *name)) {
    throw BadSetting("transport",
                     fmt::format("'{}' is not among the catalog's transports; {}",
                                 printable(name->substr(0, 80)),
                                 suggest(*name, catalog.names(catalog::NetTransportSpec::section))));
  }
  return catalog.get<catalog::NetTransportSpec>(name ? *name : name_of(topology.fabric_kind()));
}

using Paths = std::vector<std::shared_ptr<const topology::Path>>;

/// One way to run a call.
struct Candidate {
  const Profile* profile = nullptr;
  catalog::Protocol protocol = catalog::Protocol::simple;
  int channels = 0;
  double hbm_bytes = 0;
  CallTiming timing;
};

bool same_links(const topology::Path& a, const topology::Path& b) {
  return !a.rerouting && !b.rerouting && a.latency == b.latency &&
         std::ranges::equal(a.links, b.links, [](const topology::LinkShare& x, const topology::LinkShare& y) {
           return x.link == y.link && x.weight == y.weight;
         });
}

} // namespace

/// Plans the calls of one communicator, building each of its paths once.
class Planner {
public:
  Planner(NcclState& state, std::span<const GpuId> gpus, std::uint64_t id, Purpose purpose,
          std::optional<PeerAllReduce> own = {})
      : state_(&state), own_(own) {
    const auto [entry, fresh] = state.shapes.try_emplace(layout_key(*state.topology, gpus));
    shape_ = &entry->second;
    if (fresh) {
      const PoolCosts& pool = state.costs[slowest_pool(*state.topology, entry->first).index];
      const Library library{state.settings, pool.tuner,
                            (pool.island ? *pool.island : pool.whole_node).local(), pool.whole_node.local()};
      shape_->layout = std::make_shared<const Layout>(make_layout(*state.topology, entry->first, library));
      const auto platform_of = [&state](GpuId gpu) -> const std::string& {
        return state.topology->gpu_spec(gpu).generation.platform;
      };
      state.joins_platforms |=
          std::ranges::adjacent_find(gpus, std::not_equal_to{}, platform_of) != gpus.end();
    }
    group_ = std::make_shared<const Group>(Group{state.topology,
                                                 shape_->layout,
                                                 {gpus.begin(), gpus.end()},
                                                 id,
                                                 state.settings.queue_pairs,
                                                 layout().spans_fabric() ? state.take_class(purpose) : 0});
    state.sites_crossed |= long_haul_.emplace(*group_).exists();
    state.fabric_crossed |= layout().spans_fabric();
    state.nvswitches_reduce |= layout().nvswitch_reduces && !layout().one_rank_per_domain();
  }

  CollectivePlan plan(const CollectiveCall& call) {
    CollectivePlan plan{.algorithm = "direct", .call = call, .group = group_};
    if (call.experts && call.size > Bytes{}) {
      plan_tokens(plan);
    } else if (group_->ranks() < 2 || call.size == Bytes{}) {
      plan.launch = costs().overheads() ? costs().local().launch : Time{};
    } else if (const std::optional<PeerAllReduce> kernel = peer_reader(call)) {
      plan_peer_reads(plan, *kernel);
    } else if (point_to_point(call.op) && written_for(call) == nullptr) {
      plan_exchange(plan);
    } else {
      plan_schedule(plan);
    }
    return plan;
  }

private:
  [[nodiscard]] const Layout& layout() const { return *shape_->layout; }
  [[nodiscard]] const CostModel& costs() const {
    const PoolCosts& costs = state_->costs[group_->pool().index];
    return layout().on_nvlink && costs.island ? *costs.island : costs.whole_node;
  }
  [[nodiscard]] const NcclSettings& settings() const { return state_->settings; }

  /// The schedule from a file that takes the call, if any.
  [[nodiscard]] const WrittenSchedule* written_for(const CollectiveCall& call) const {
    for (const auto& written : settings().schedules) {
      if (written->takes(call, group_->ranks())) {
        return written.get();
      }
    }
    return nullptr;
  }

  /// Null unless an MSCCL program takes the call.
  [[nodiscard]] const ThreadBlocks* thread_blocks_for(const CollectiveCall& call) const {
    const WrittenSchedule* written = written_for(call);
    return written != nullptr && written->thread_blocks ? &*written->thread_blocks : nullptr;
  }

  const Profile& profile_for(const Option& option, const CollectiveCall& call, bool one_channel) {
    return shape_->profiles
        .try_emplace({option.algorithm, call.op, one_channel}, *option.algorithm, call.op, *group_,
                     thread_blocks_for(call), one_channel)
        .first->second;
  }

  Candidate time_option(const Option& option, const CollectiveCall& call) {
    const ThreadBlocks* thread_blocks = thread_blocks_for(call);
    const double worth = bytes_worth_a_channel(option, layout().ranks);
    // The sum of one number over a whole job would otherwise keep a tree for each rail.
    const bool one_channel = costs().overheads() && layout().rails > 1 && call.size.real() < worth &&
                             !profile_for(option, call, true).uses_nvswitch();
    const Profile& profile = profile_for(option, call, one_channel);
    const auto [wire, fresh] = wire_latencies_.try_emplace(&profile);
    if (fresh) {
      wire->second = profile.wire_latency(*group_);
    }
    TunedCall tuned{layout(), call.op, option.protocol, call.size.real()};
    int channels = profile.uses_nvswitch() ? layout().channels.nvls : layout().channels.collective;
    if (thread_blocks != nullptr) {
      channels = 1; // Its one schedule holds all its channels.
    } else if (costs().overheads() && !profile.uses_nvswitch() && tuned.bytes < channels * worth) {
      // The odd bytes are left out of the time, or else it would fall at each size that gains a channel.
      channels = std::max(static_cast<int>(tuned.bytes / worth), 1);
      tuned.bytes = std::min(tuned.bytes, channels * worth);
    }
    CallDemand demand = profile.demand(tuned, channels, wire->second);
    long_haul_->add_to(demand, option.protocol);
    return {&profile, option.protocol, channels, demand.hbm_bytes, costs().time(demand, option.protocol)};
  }

  /// As NCCL does, by its tuner's estimates. Those are mostly of overheads, so without any the fastest wins.
  Option choose(const CollectiveCall& call) {
    const WrittenSchedule* written = written_for(call);
    std::vector<Option>& options = shape_->options[{call.op, written}];
    if (options.empty()) {
      const bool whole_lines = layout().on_nvlink &&
                               (layout().tuner->local_ll128 || layout().spans_fabric()) &&
                               (group_->node().gpudirect_rdma || !layout().spans_fabric());
      options = options_for(layout(), call.op, settings(), whole_lines, costs().overheads(), written);
    }
    constexpr double rounding = 1e-9;
    std::optional<std::pair<double, Option>> best;
    for (const Option& option : options) {
      const double seconds =
          option.algorithm->estimate != nullptr && costs().overheads()
              ? option.algorithm->estimate({layout(), call.op, option.protocol, call.size.real()})
              : time_option(option, call).timing.total();
      if (!best || seconds < best->first * (1 - rounding)) {
        best = {seconds, option};
      }
    }
    return best->second;
  }

  const Paths& paths_for(const Profile& profile, int channels) {
    const auto [entry, fresh] = paths_.try_emplace({&profile, channels});
    if (!fresh) {
      return entry->second;
    }
    for (topology::Path& path : profile.paths(*group_, channels)) {
      const auto twin =
          std::ranges::find_if(built_, [&path](const auto& other) { return same_links(*other, path); });
      entry->second.push_back(
          twin != built_.end()
              ? *twin
              : built_.emplace_back(std::make_shared<const topology::Path>(std::move(path))));
    }
    return entry->second;
  }

  void plan_schedule(CollectivePlan& plan) {
    const Candidate chosen = time_option(choose(plan.call), plan.call);
    state_->algorithms_used.insert(&chosen.profile->algorithm());
    plan.algorithm = chosen.profile->algorithm().name;
    plan.schedules = chosen.profile->schedules();
    plan.delivered_bytes = plan.call.size.real() * chosen.profile->delivered();
    fill(plan, chosen, paths_for(*chosen.profile, chosen.channels), plan.call.size.real() / chosen.channels);
    if (const ThreadBlocks* thread_blocks = thread_blocks_for(plan.call)) {
      plan.channels = plan.schedules->front().own_channels;
      plan.load.sms = costs().overheads() ? std::min(thread_blocks->count, settings().most_sms) : 0;
    }
  }

  const Exchange::Loads& loads_of(const Exchange& exchange, CollectiveCall pattern) {
    pattern.size = {};
    const auto known = std::ranges::find(exchanges_, pattern, &decltype(exchanges_)::value_type::first);
    return (known != exchanges_.end() ? *known
                                      : exchanges_.emplace_back(std::move(pattern), exchange.loads()))
        .second;
  }

  void plan_exchange(CollectivePlan& plan) {
    const CollectiveCall& call = plan.call;
    const Exchange exchange{*group_, call};
    state_->pxn_possible |=
        layout().spans_fabric() && !layout().one_rank_per_domain() && can_relay(group_->node());
    const Exchange::Loads& loads = loads_of(exchange, call);
    // Sends and receives have no LL128, and heed the key `protocol` but not NCCL_PROTO.
    const catalog::Protocol wanted =
        settings().protocol.value_or(costs().overheads() ? exchange.protocol() : catalog::Protocol::simple);
    const catalog::Protocol protocol = wanted == catalog::Protocol::ll ? wanted : catalog::Protocol::simple;
    CallDemand demand = exchange.demand(loads, protocol);
    long_haul_->add_to(demand, protocol);
    const Candidate chosen{nullptr, protocol, exchange.busy_channels(), demand.hbm_bytes,
                           costs().time(demand, protocol)};
    plan.delivered_bytes = exchange.delivered_bytes();
    fill(plan, chosen, {&loads.path, 1}, call.size.real());
  }

  /// The kernel that reads its peers' buffers in this call, if any: the engine's, or else the library's own,
  /// which takes only a whole baseboard.
  [[nodiscard]] std::optional<PeerAllReduce> peer_reader(const CollectiveCall& call) const {
    if (call.op != CollectiveOp::all_reduce || !costs().overheads() || layout().spans_fabric() ||
        !layout().on_nvlink || settings().narrows_choice() ||
        (!layout().has_nvswitch && group_->ranks() != 2 && !is_full_mesh(group_->node()))) {
      return std::nullopt;
    }
    if (own_ && call.size <= own_->most_bytes) {
      return own_;
    }
    const Bytes limit = layout().tuner->direct_all_reduce;
    if (group_->ranks() != catalog::largest_mesh || call.size > limit) {
      return std::nullopt;
    }
    return PeerAllReduce{limit, costs().local().hop.simple, costs().local().efficiency};
  }

  /// On the links it is an all-to-all, of a whole buffer to each peer or of two parts of one.
  void plan_peer_reads(CollectivePlan& plan, const PeerAllReduce& kernel) {
    const int ranks = group_->ranks();
    const double size = plan.call.size.real();
    plan.call = {CollectiveOp::all_to_all, plan.call.size};
    const Exchange::Loads& loads = loads_of(Exchange{*group_, plan.call}, plan.call);
    const double byte_seconds = loads.ports.local / kernel.efficiency;
    const Time barrier = kernel.barrier * std::log2(ranks);
    const bool one_shot = (ranks - 2) * size * byte_seconds <= barrier.seconds();
    const double bytes = (one_shot ? ranks : 2) * size;
    const GpuSpec& gpu = group_->node().gpu;
    const CallTiming timing{.launch =
                                (gpu.tuning.kernel_latency + barrier * (one_shot ? 1.0 : 2.0)).seconds(),
                            .drain = bytes * byte_seconds,
                            .tail = loads.path->latency.seconds(),
                            .chunking = {.chunk = Bytes{std::llround(std::ceil(bytes / ranks))},
                                         .least_drain = Time::from_seconds(bytes * byte_seconds)}};
    plan.algorithm = one_shot ? "one_shot" : "two_shot";
    plan.call.size = Bytes{std::llround(bytes)};
    plan.delivered_bytes = bytes * (ranks - 1);
    fill(plan, {.channels = layout().channels.collective, .hbm_bytes = bytes + size, .timing = timing},
         {&loads.path, 1}, bytes);
  }

  void plan_tokens(CollectivePlan& plan) {
    const ExpertExchange& exchange = *plan.call.experts;
    const int sms = std::min(dispatcher_sms(exchange, *group_), settings().most_sms);
    auto known = std::ranges::find_if(
        token_traffic_, [&](const TokenTraffic& traffic) { return traffic.serves(exchange, sms); });
    if (known == token_traffic_.end()) {
      // NCCL's variables do not reach another library.
      Group group = *group_;
      group.traffic_class = settings().classes.keyed() ? group.traffic_class : 0;
      known = token_traffic_.emplace(known, group, exchange, sms);
    }
    known->fill(plan, costs());
    state_->tokens_cross_sites |= long_haul_->exists() && costs().overheads();
  }

  void fill(CollectivePlan& plan, const Candidate& chosen,
            std::span<const std::shared_ptr<const topology::Path>> paths, double lane_payload) {
    const CallTiming& timing = chosen.timing;
    plan.launch = Time::from_seconds(timing.launch);
    plan.floor = Time::from_seconds(timing.floor);
    plan.tail = Time::from_seconds(timing.tail);
    plan.protocol = chosen.protocol;
    plan.channels = chosen.channels;
    plan.chunking = timing.chunking;
    state_->protocol_applied |= settings().protocol == chosen.protocol && costs().overheads();

    const double bytes = lane_payload / timing.chunking.payload_share;
    const Rate cap = costs().overheads() ? Rate::from_bytes_per_s(bytes / timing.drain) : Rate::unlimited();
    plan.lanes.reserve(paths.size());
    for (const std::shared_ptr<const topology::Path>& path : paths) {
      plan.lanes.push_back({path, bytes, cap});
    }
    if (costs().overheads()) {
      plan.load = {chosen.channels, std::llround(chosen.hbm_bytes / timing.total())};
    }
  }

  NcclState* state_;
  std::optional<PeerAllReduce> own_;
  Shape* shape_ = nullptr;
  std::shared_ptr<const Group> group_;
  std::optional<LongHaul> long_haul_;
  std::map<const Profile*, Time> wire_latencies_;
  std::map<std::pair<const Profile*, int>, Paths> paths_;
  Paths built_;
  /// By the call without its size.
  std::vector<std::pair<CollectiveCall, Exchange::Loads>> exchanges_;
  std::vector<TokenTraffic> token_traffic_;
};

CollectivePlan Communicator::plan(const CollectiveCall& call) {
  return planner_->plan(call);
}

Nccl::Nccl(const Topology& topology, const Catalog& catalog, const NcclSettings& settings, bool overheads)
    : state_(std::make_shared<NcclState>(NcclState{&topology, settings})) {
  require_stripped_hardware(topology.cluster(), settings.env);
  const auto forwards = [](const topology::NumberedPool& pool) {
    return pool.node->gpus > 1 && *pool.node->nics > 1;
  };
  if (settings.pxn == false && topology.rail_only() && topology.domain_count() > 1 &&
      std::ranges::any_of(topology.pools(), forwards)) {
    throw BadSetting("pxn",
                     "only PXN carries traffic between the rails of a rail-only fabric; leave it on, or set "
                     "cluster.fabric.topology to rail");
  }
  settings.classes.check(topology.cluster().fabric);
  for (const topology::NumberedPool& pool : topology.pools()) {
    const catalog::NodeSpec& node = *pool.node;
    const auto costs_over = [&](std::string_view interconnect) {
      return CostModel{node.gpu, catalog.get<catalog::InterconnectSpec>(interconnect),
                       find_transport(topology, catalog, settings.transport), overheads};
    };
    const std::string tuner = catalog.get<catalog::InterconnectSpec>(node.gpu.generation.interconnect).tuner;
    state_->costs.push_back({.whole_node = costs_over(local_interconnect(node)),
                             .tuner = std::make_shared<const catalog::TunerSpec>(tuner_of_release(
                                 tuner, settings.version.value_or(catalog::NcclRelease{}), catalog))});
    if (node.island_gpus() > 1 && !all_on_nvlink(node)) {
      state_->costs.back().island = costs_over(node.gpu.generation.interconnect);
    }
  }
}

void Nccl::warn_of_idle_settings(Warnings& warnings) const {
  const NcclSettings& settings = state_->settings;
  const Topology& topology = *state_->topology;
  const auto warn_if = [&warnings](bool idle, std::string_view key, std::string_view reason) {
    if (idle) {
      warnings.add(fmt::format("NCCL's '{}' has no effect: {}", key, reason));
    }
  };
  constexpr std::string_view local = "no collective crosses the fabric";
  const bool crossed = state_->fabric_crossed;
  const bool bare = !state_->costs.front().whole_node.overheads();
  warn_if(settings.algorithm != nullptr && !state_->algorithms_used.contains(settings.algorithm.get()),
          "algorithm", "no collective of the job runs it");
  for (const auto& written : settings.schedules) {
    warn_if(!state_->algorithms_used.contains(&written->algorithm), "schedule",
            fmt::format("the job has no {}", written->describe_calls()));
  }
  warn_if(settings.protocol && !state_->protocol_applied, "protocol",
          bare ? "overheads are off" : "no collective of the job has that protocol");
  warn_if(settings.queue_pairs > 1 && (!crossed || topology.cluster().fabric.multipath() ||
                                       topology.cluster().fabric.routing_policy.is("static")),
          "queue_pairs", crossed ? "only ECMP routes queue pairs apart, or flowlets" : local);
  warn_if(settings.pxn == false && !state_->pxn_possible, "pxn",
          crossed ? "it relays only all-to-alls and shifts, among several ranks of each NVLink node" : local);
  warn_if(!settings.nvls && !state_->nvswitches_reduce, "nvls", "no ranks share NVSwitches that reduce");
  warn_if(settings.sharp && (!crossed || topology.fabric_kind() != catalog::FabricKind::infiniband), "sharp",
          crossed ? "only InfiniBand switches reduce" : local);
  warn_if(settings.sharp && crossed &&
              std::ranges::none_of(state_->costs, [](const PoolCosts& pool) { return pool.tuner->sharp; }),
          "sharp", "the library of these GPUs has no SHARP");
  if (settings.sharp && state_->sites_crossed) {
    warnings.add(
        "NCCL's 'sharp' has no effect on collectives that span sites: a reduction tree lies within one");
  }
  if (state_->tokens_cross_sites) {
    warnings.add(
        "the experts' dispatcher sends tokens between sites, where its windows are not modelled; its "
        "time is a lower bound");
  }
  warn_if(settings.transport && (!crossed || bare), "transport", bare ? "overheads are off" : local);
  if (state_->joins_platforms) {
    warnings.add(
        "the job joins GPUs of different makers, whose libraries cannot share a communicator, so it could "
        "not really run without a bridge; give it one pool with placement.pool");
  }
  warn_of_idle_classes(warnings);
  for (const std::string& variable : settings.env.unmodelled) {
    warn_if(true, printable(variable), "Rackcast does not model it");
  }
}

void Nccl::warn_of_idle_classes(Warnings& warnings) const {
  const NcclSettings& settings = state_->settings;
  settings.classes.warn_if_idle(state_->crossing_fabric, state_->topology->cluster().fabric,
                                settings.on_packets, warnings);
}

Communicator Nccl::communicator(std::span<const GpuId> ranks, std::uint64_t id,
                                std::optional<PeerAllReduce> own, Purpose purpose) const {
  return Communicator{std::make_shared<Planner>(*state_, ranks, id, purpose, own)};
}

bool Nccl::on_packets() const {
  return state_->settings.on_packets;
}

int Nccl::traffic_class(Purpose purpose) const {
  return state_->take_class(purpose);
}

std::vector<CollectivePlan> Nccl::plan(std::span<const GpuId> ranks, std::uint64_t id,
                                       std::span<const CollectiveCall> calls, Purpose purpose) const {
  Planner planner{*state_, ranks, id, purpose};
  std::vector<CollectivePlan> plans;
  plans.reserve(calls.size());
  for (const CollectiveCall& call : calls) {
    plans.push_back(planner.plan(call));
  }
  return plans;
}

} // namespace rackcast::collective
