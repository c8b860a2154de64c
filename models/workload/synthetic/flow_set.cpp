#include "models/workload/synthetic/flow_set.h"

#include "models/network/window.h"
#include "models/workload/synthetic/slowdowns.h"
#include "sim/hash.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rackcast::workload {

FlowSet::FlowSet(World& world, const std::string& job, std::function<void(std::int64_t)> on_end)
    : world_(&world), id_(hash_of(job)), job_(world.ledger.job), on_end_(std::move(on_end)),
      builder_(world.topology) {}

MemoryPart FlowSet::memory_for(double flows) {
  constexpr int keys_in_record = 6;
  return {flows * (sizeof(Flow) + keys_in_record * record_key_bytes), "the flows and their results",
          "use fewer ranks, rounds or flows"};
}

void FlowSet::add(GpuId from, GpuId to, Bytes size, int traffic_class, int queue_pairs) {
  flows_.push_back({from, to, size, traffic_class, queue_pairs});
}

void FlowSet::rewind(Callback done) {
  ended_ = 0;
  done_ = done;
  if (!origin_) {
    make_histories();
  }
}

void FlowSet::make_histories() {
  constexpr std::size_t most_histories = 16;
  origin_ = world_->engine.now();
  others_ = network::RateHistory{*origin_};
  std::vector<std::int64_t> order(flows_.size());
  std::iota(order.begin(), order.end(), 0);
  const std::span largest = std::span{order}.first(std::min(most_histories, order.size()));
  std::ranges::partial_sort(order, order.begin() + std::ssize(largest), {}, [this](std::int64_t index) {
    return std::pair{-flows_[index].size.count(), index};
  });
  for (const std::int64_t index : largest) {
    histories_.emplace(index, others_);
  }
}

Time FlowSet::storing_time(const network::Transfer& transfer, Rate slowest_link) const {
  const Time fluid =
      Bytes{std::llround(transfer.bytes)} / std::min(transfer.cap, slowest_link) + transfer.latency;
  return std::max(world_->network.least_packet_time(transfer) - fluid, Time{});
}

void FlowSet::start(std::int64_t index) {
  Flow& flow = flows_[index];
  flow.start = world_->engine.now();
  flow.sending = flow.queue_pairs;
  flow.paths.reserve(flow.queue_pairs); // The network keeps their addresses.
  const auto own = histories_.find(index);
  Time storing;
  Rate windows;
  Rate slowest_link = Rate::unlimited();
  for (int queue_pair = 0; queue_pair < flow.queue_pairs; ++queue_pair) {
    const std::uint64_t port = id_ + index + queue_pair * flows_.size();
    builder_.add({.from = flow.from, .to = flow.to, .flow = port, .traffic_class = flow.traffic_class});
    const topology::Path& path = flow.paths.emplace_back(builder_.take());
    const double bytes = Bytes{(flow.size.count() + queue_pair) / flow.queue_pairs}.real();
    const Rate cap = network::window_cap(world_->topology, path, bytes);
    windows = windows + cap;
    for (const topology::LinkShare& share : path.links) {
      // With every port healthy, no plane would have more than its share.
      const double most =
          world_->topology.on_fabric(share.link) ? 1.0 / world_->topology.fabric().planes() : HUGE_VAL;
      slowest_link = std::min(slowest_link, world_->topology.graph().healthy_capacity(share.link) *
                                                (1 / std::min(share.weight, most)));
    }
    world_->ledger.add(path, bytes, job_);
    const network::Transfer transfer{.path = &path,
                                     .bytes = bytes,
                                     .cap = cap,
                                     .latency = path.latency,
                                     .history = own != histories_.end() ? &own->second : &others_};
    storing = queue_pair == 0 ? storing_time(transfer, slowest_link) : storing;
    world_->network.start(transfer, Callback::to<&FlowSet::on_done>(this, index));
  }
  flow.latency = flow.paths.front().latency;
  flow.alone = flow.size / std::min(windows, slowest_link) + flow.latency + storing;
}

void FlowSet::on_done(std::int64_t index) {
  Flow& flow = flows_[index];
  if (--flow.sending > 0) {
    return;
  }
  flow.end = world_->engine.now();
  flow.paths = std::vector<topology::Path>{};
  world_->ledger.delivered_bytes += flow.size.real();
  if (++ended_ == std::ssize(flows_)) {
    done_();
  } else if (on_end_) {
    on_end_(index);
  }
}

double FlowSet::progress() const {
  return static_cast<double>(ended_) / static_cast<double>(flows_.size());
}

std::string FlowSet::waiting_for() const {
  const Flow& first = *std::ranges::find_if(flows_, [](const Flow& flow) { return !flow.end; });
  return fmt::format("{} unfinished, the first from GPU {} to GPU {}",
                     counted(std::ssize(flows_) - ended_, "flow"), first.from, first.to);
}

void FlowSet::report(const Record& job, const std::function<std::string(std::size_t)>& name_of) const {
  const Record list = job.list("flows");
  SlowdownsBySize slowdowns;
  for (std::size_t index = 0; index < flows_.size(); ++index) {
    const Flow& flow = flows_[index];
    const double slowdown =
        flow.alone > Time{} ? (*flow.end - flow.start).seconds() / flow.alone.seconds() : 1;
    const Record entry = list.append();
    if (const std::string name = name_of ? name_of(index) : ""; !name.empty()) {
      entry.set("name", name);
    }
    entry.set("from", flow.from);
    entry.set("to", flow.to);
    entry.set("bytes", flow.size.count());
    entry.set("start_s", flow.start.seconds());
    entry.set("end_s", flow.end->seconds());
    entry.set("slowdown", slowdown);
    slowdowns.add(flow.size, slowdown);
  }
  slowdowns.report(job.list("slowdown_by_size"));
  report_rates(job);
}

void FlowSet::report_rates(const Record& job) const {
  Time end = *origin_;
  double payload = 0;
  for (const Flow& flow : flows_) {
    end = std::max({end, flow.start, *flow.end});
    payload += flow.size.real();
  }
  end = ended_ == std::ssize(flows_) ? end : world_->engine.now();
  const double interval_s = network::history_interval(end - *origin_).seconds();
  const auto write = [interval_s](const Record& owner, const std::vector<double>& amounts) {
    const Record list = owner.list("rate_bytes_per_s");
    for (const double amount : amounts) {
      list.append(std::llround(amount / interval_s));
    }
  };
  std::vector<double> total = others_.amounts(end);
  for (const auto& [index, history] : histories_) {
    std::ranges::transform(total, history.amounts(end), total.begin(), std::plus{});
  }
  // Not every back end knows when the bytes moved.
  constexpr double rounding = 1e-6;
  if (std::accumulate(total.begin(), total.end(), 0.0) <= payload * (1 - rounding)) {
    return;
  }
  job.set("rate_interval_s", interval_s);
  write(job, total);
  for (const auto& [index, history] : histories_) {
    write(job.at(fmt::format("flows.{}", index)), history.amounts(end));
  }
}

void declare_traffic_class(Keys& keys, int& traffic_class) {
  keys.add("traffic_class", traffic_class, "Which of the fabric's traffic_classes carries it, from 0.")
      .range(0, 7);
}

void check_traffic_class(int traffic_class, World& world, const std::string& key) {
  if (traffic_class >= world.topology.cluster().fabric.packet.traffic_classes) {
    throw BadSetting(key, collective::describe_missing_class(traffic_class));
  }
  if (traffic_class > 0 && world.network.fluid()) {
    world.warnings.add(fmt::format("traffic_class has no effect: {}", collective::classes_need_packets));
  }
}

} // namespace rackcast::workload
