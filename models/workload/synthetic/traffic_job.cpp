#include "models/workload/synthetic/traffic_job.h"

#include "models/workload/job/footprint.h"
#include "models/workload/synthetic/connection_matrix.h"
#include "models/workload/synthetic/flow_set.h"
#include "sim/io/format.h"
#include "sim/random.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace rackcast::workload {
namespace {

/// A permutation in which nobody sends to itself. About one shuffle in e is such.
std::vector<int> draw_derangement(int count, Random& random) {
  std::vector<int> targets(count);
  std::iota(targets.begin(), targets.end(), 0);
  for (int moved = 0; moved < count;) {
    random.shuffle(targets);
    for (moved = 0; moved < count && targets[moved] != moved;) {
      ++moved;
    }
  }
  return targets;
}

class TrafficJob final : public Job {
public:
  /// Summed flows cost only time.
  static constexpr std::int64_t max_flows = most_listed_flows;
  static constexpr std::int64_t max_summed_flows = std::int64_t{1} << 32;
  static constexpr int max_ranks_by_pair = 128;

  explicit TrafficJob(const TrafficSpec& spec) : spec_(spec) {}

  std::vector<GpuId> choose_gpus(GpuOffer& offered, World& /*world*/) override {
    return gpus_ = take_gpus(
               offered, spec_.ranks ? *spec_.ranks : std::max<int>(2, std::ssize(offered.all())), "ranks");
  }

  void prepare(const std::string& name, World& world) override {
    world_ = &world;
    id_ = hash_of(name);
    job_ = world.ledger.job;
    random_.emplace(world.seed, name + "/traffic");
    check_traffic_class(spec_.traffic_class, world, "traffic_class");
    if (spec_.pattern == TrafficPattern::poisson) {
      flows_.emplace(world, name);
      draw_arrivals();
      return;
    }
    if (spec_.load || spec_.duration) {
      throw BadSetting(spec_.load ? "load" : "duration", "only the poisson pattern has that key; remove it");
    }
    senders_ = ranks() - (spec_.pattern == TrafficPattern::incast ? 1 : 0);
    fan_out_ = spec_.pattern == TrafficPattern::all_to_all ? ranks() - 1 : 1;
    const bool summed = fan_out_ >= max_ranks_by_pair && busiest_link_sets_time() &&
                        (!world.exact || flow_count() > max_flows);
    const std::int64_t limit = summed ? max_summed_flows : max_flows;
    if (flow_count() > limit) {
      throw BadSetting(flow_count() / spec_.rounds > limit ? "ranks" : "rounds",
                       fmt::format("that makes {}, and the most here is {}; use fewer ranks or rounds{}",
                                   counted(flow_count(), "flow"), format_count(limit),
                                   fan_out_ > 1 ? ", or a collective job's all_to_all" : ""));
    }
    if (summed) {
      return;
    }
    flows_.emplace(world, name, [this](std::int64_t index) { on_flow_end(index); });
    running_.resize(senders_);
    for (int round = 0; round < spec_.rounds; ++round) {
      draw_round(
          [this](GpuId from, GpuId to, Bytes size) { flows_->add(from, to, size, spec_.traffic_class); });
    }
  }

  void start(Callback done) override {
    if (!flows_) {
      done_ = done;
      drawn_ = 0;
      start_summed_round();
      return;
    }
    flows_->rewind(done);
    for (std::int64_t flow = 0; flow < std::ssize(arrivals_); ++flow) {
      world_->engine.after(arrivals_[flow], Callback::to<&FlowSet::start>(&*flows_, flow));
    }
    for (std::int64_t sender = 0; sender < senders_; ++sender) {
      start_turn(sender);
    }
  }

  [[nodiscard]] double progress() const override {
    return flows_ ? flows_->progress() : static_cast<double>(drawn_) / static_cast<double>(flow_count());
  }
  [[nodiscard]] std::string waiting_for() const override {
    return flows_ ? flows_->waiting_for() : "a round of its all-to-all is unfinished";
  }

  void report(JobOutcome& /*outcome*/, const Record& record) override {
    record.set("pattern", name_of(spec_.pattern));
    record.set("ranks", ranks());
    record.set("rounds", spec_.rounds);
    record.set("payload_bytes", payload_);
    record.set("mean_flow_bytes", spec_.size.mean());
    record.list("flows");
    if (flows_) {
      flows_->report(record);
    }
  }

private:
  [[nodiscard]] int ranks() const { return static_cast<int>(gpus_.size()); }
  [[nodiscard]] std::int64_t flow_count() const { return senders_ * fan_out_ * spec_.rounds; }

  /// Whether one link stays full from the start of each round to its end, so that a round can be summed into
  /// loads on links. A fault, a neighbour, a long link or a few huge flows would move the bottleneck, and
  /// rounds that differ would run into each other.
  [[nodiscard]] bool busiest_link_sets_time() const {
    const Topology& topology = world_->topology;
    const bool rounds_alike =
        spec_.size.fixed() && topology.cluster().fabric.routing != catalog::Routing::ecmp;
    return world_->network.fluid() && world_->job_count == 1 && !topology.will_change() &&
           !topology.spans_sites(gpus_) && spec_.size.even() && (spec_.rounds == 1 || rounds_alike);
  }

  /// Calls `send` for each flow of one round, sender by sender.
  template <class Send>
  void draw_round(const Send& send) {
    const std::vector<int> targets = spec_.pattern == TrafficPattern::permutation
                                         ? draw_derangement(ranks(), *random_)
                                         : std::vector<int>(ranks());
    for (auto rank = static_cast<int>(ranks() - senders_); rank < ranks(); ++rank) {
      for (int step = 1; step <= fan_out_; ++step) {
        const int target =
            spec_.pattern == TrafficPattern::all_to_all ? (rank + step) % ranks() : targets[rank];
        const Bytes size = spec_.size.draw(*random_);
        payload_ += size.real();
        send(gpus_[rank], gpus_[target], size);
        ++drawn_;
      }
    }
  }

  /// The first flow starts with the job, so there always is one.
  void draw_arrivals() {
    if (!spec_.load || !spec_.duration || spec_.rounds > 1) {
      throw BadSetting(
          spec_.rounds > 1 ? "rounds" : "pattern",
          "poisson traffic has a load and a duration in place of rounds, like load: 0.3, duration: 10ms");
    }
    if (world_->topology.nic_count() == 0) {
      throw BadSetting(
          "load", "the load is a share of a NIC's rate, and these nodes have none; set cluster.node.nics");
    }
    const Topology& topology = world_->topology;
    // Every rank offers the same, so the slowest NIC measures the load.
    const auto nic_rate_of = [&topology](GpuId gpu) { return topology.nic_rate(topology.pool_of(gpu)); };
    const Rate nic_rate = nic_rate_of(std::ranges::min(gpus_, {}, nic_rate_of));
    const double mean_gap = spec_.size.mean() / (*spec_.load * nic_rate.bytes_per_s() * ranks());
    if (spec_.duration->seconds() > max_flows * mean_gap) {
      throw BadSetting("duration",
                       fmt::format("that makes more than {}; shorten it, lower the load or use larger sizes",
                                   counted(max_flows, "flow")));
    }
    for (double at = 0; at < spec_.duration->seconds(); at += random_->exponential(mean_gap)) {
      const std::int64_t from = random_->below(ranks());
      const std::int64_t to = (from + 1 + random_->below(ranks() - 1)) % ranks();
      const Bytes size = spec_.size.draw(*random_);
      payload_ += size.real();
      flows_->add(gpus_[from], gpus_[to], size, spec_.traffic_class);
      arrivals_.push_back(Time::from_seconds(at));
    }
  }

  /// A turn is one sender's flows of one round. Turns are numbered in the order that they were drawn.
  void start_turn(std::int64_t turn) {
    running_[turn % senders_] = fan_out_;
    for (std::int64_t flow = turn * fan_out_; flow < (turn + 1) * fan_out_; ++flow) {
      flows_->start(flow);
    }
  }

  void on_flow_end(std::int64_t index) {
    const std::int64_t turn = index / fan_out_;
    if (--running_[turn % senders_] == 0 && turn + senders_ < senders_ * spec_.rounds) {
      start_turn(turn + senders_);
    }
  }

  void start_summed_round() {
    if (drawn_ == flow_count()) {
      world_->ledger.delivered_bytes += payload_;
      done_();
      return;
    }
    const double mean = spec_.size.mean();
    topology::PathBuilder builder{world_->topology};
    draw_round([&](GpuId from, GpuId to, Bytes size) {
      builder.add({.from = from, .to = to, .flow = id_ + drawn_}, mean > 0 ? size.real() / mean : 0);
    });
    summed_path_ = builder.take();
    world_->ledger.add(summed_path_, mean, job_);
    world_->network.start({.path = &summed_path_, .bytes = mean, .latency = summed_path_.latency},
                          Callback::to<&TrafficJob::start_summed_round>(this));
  }

  const TrafficSpec& spec_;
  World* world_ = nullptr;
  std::uint64_t id_ = 0;
  int job_ = 0;
  std::optional<Random> random_;
  std::vector<GpuId> gpus_;
  std::int64_t senders_ = 0;
  /// Flows from each sender in each round.
  std::int64_t fan_out_ = 0;
  std::int64_t drawn_ = 0;
  double payload_ = 0;
  /// Absent if the rounds are summed.
  std::optional<FlowSet> flows_;
  /// Of Poisson flows, from the job's start.
  std::vector<Time> arrivals_;
  /// By sender.
  std::vector<std::int64_t> running_;
  topology::Path summed_path_;
  Callback done_;
};

} // namespace

JobKind TrafficSpec::kind() const {
  return {.name = "traffic",
          .help = "A synthetic pattern of transfers.",
          .order = 6,
          .runs_kernels = false,
          .builds_queues = true};
}

void TrafficSpec::declare(Keys& keys, const Catalog& /*catalog*/) {
  keys.add("pattern", pattern,
           "Who sends to whom: each rank to another, drawn anew each round (permutation), all to rank 0 "
           "(incast), each to every other (all_to_all), or random pairs at random times (poisson).")
      .required();
  size.declare(keys).required();
  keys.add("ranks", ranks, "How many GPUs take part.").range(2).otherwise("all that are free");
  keys.add("rounds", rounds, "How many times each rank sends, one after another.")
      .range(1, TrafficJob::max_flows);
  keys.add("load", load,
           "For poisson: what each rank offers on average, as a share of the slowest NIC's rate.")
      .range(1e-9, 10);
  keys.add("duration", duration, "For poisson: how long flows keep starting.").range(1e-9, 1e6);
  declare_traffic_class(keys, traffic_class);
}

void TrafficSpec::read(const Catalog& catalog, const JobFiles& files) {
  JobSpec::read(catalog, files);
  size.load(files);
}

JobFootprint TrafficSpec::footprint(const RunScale& scale) const {
  const std::int64_t gpus = std::max<std::int64_t>(ranks.value_or(scale.offered_gpus), 2);
  const bool to_all = pattern == TrafficPattern::all_to_all;
  double at_once = static_cast<double>(gpus - 1) * static_cast<double>(to_all ? gpus : 1);
  double flows = at_once * rounds;
  if (pattern == TrafficPattern::poisson) {
    const auto nic_rate = [](const catalog::NodePool& pool) { return pool.node.nic_rate; };
    const Rate rate = std::min(nic_rate(*std::ranges::min_element(scale.cluster.pools, {}, nic_rate)),
                               scale.cluster.fabric.link_rate.front());
    constexpr double least_payload_share = 0.9;
    at_once = 0;
    flows = load.value_or(0) * least_payload_share * rate.bytes_per_s() * static_cast<double>(gpus) *
            duration.value_or(Time{}).seconds() / size.mean();
  }
  // Whether rounds are summed depends on the routes too.
  const bool may_be_summed =
      to_all && gpus > TrafficJob::max_ranks_by_pair && scale.undisturbed && size.even() && !scale.exact;
  if (may_be_summed || flows > TrafficJob::max_flows) {
    return {gpus};
  }
  const double remote = 1 - 1.0 / static_cast<double>(scale.domains_of(gpus));
  return {gpus, {FlowSet::memory_for(flows)}, {at_once, remote * at_once}};
}

std::unique_ptr<Job> TrafficSpec::make_job() const {
  return std::make_unique<TrafficJob>(*this);
}

AnyJobSpec traffic_job_prototype() {
  return TrafficSpec{};
}

} // namespace rackcast::workload
