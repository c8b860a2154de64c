#include "models/workload/synthetic/collective_job.h"

#include "models/workload/job/footprint.h"
#include "models/workload/synthetic/rank_split.h"
#include "sim/hash.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <numeric>

#include <algorithm>
#include <iterator>

namespace rackcast::workload {
namespace {

constexpr double largest_collective = 1e15;
constexpr int most_pairwise_ranks = 32'768;

/// nccl-tests' -b, -e and -f.
struct SizeRange {
  Bytes min;
  Bytes max;
  int factor = 2;

  void declare(Keys& keys) {
    keys.add("min", min, "The first size.").range(1, largest_collective).required();
    keys.add("max", max, "The limit of the sizes.").range(1, largest_collective).required();
    keys.add("factor", factor, "Each size over the one before.").range(2, 1024);
  }
};

std::vector<Bytes> read_collective_sizes(const Node& node) {
  if (!node.is_mapping()) {
    std::vector<Bytes> sizes = Value<std::vector<Bytes>>::read(node, {0, largest_collective});
    if (sizes.empty()) {
      node.fail("the list of sizes is empty; give a size such as 1GiB");
    }
    return sizes;
  }
  SizeRange range;
  Keys keys;
  range.declare(keys);
  keys.read(node);
  if (range.max < range.min) {
    node.nearest("max").fail("max is below min; swap them");
  }
  std::vector<Bytes> sizes;
  for (Bytes size = range.min; size <= range.max; size = Bytes{size.count() * range.factor}) {
    sizes.push_back(size);
  }
  return sizes;
}

std::string shares_key(const CollectiveSpec& spec) {
  return spec.send_shares.empty() ? "receive_shares" : "send_shares";
}

/// Scaled to a mean of 1. Null for an even call.
std::shared_ptr<const std::vector<double>> even_out_shares(const CollectiveSpec& spec, std::size_t ranks) {
  std::vector<double> shares = spec.send_shares.empty() ? spec.receive_shares : spec.send_shares;
  if (shares.empty()) {
    return nullptr;
  }
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (shares.size() != ranks || sum == 0) {
    throw BadSetting(shares_key(spec),
                     fmt::format("give a share for each of the {} ranks, and not all of them zero", ranks));
  }
  for (double& share : shares) {
    share *= static_cast<double>(ranks) / sum;
  }
  return std::make_shared<const std::vector<double>>(std::move(shares));
}

class CollectiveJob final : public Job {
public:
  explicit CollectiveJob(const CollectiveSpec& spec)
      : spec_(spec), op_(spec.op.value_or(spec.experts ? collective::CollectiveOp::all_to_all
                                                       : collective::CollectiveOp::all_reduce)) {}

  std::vector<GpuId> choose_gpus(GpuOffer& offered, World& /*world*/) override {
    const bool is_send = op_ == collective::CollectiveOp::send;
    const auto all = [&] {
      return is_send && spec_.split.empty() ? 2 : std::max<std::int64_t>(std::ssize(offered.all()), 1);
    };
    const auto require_pair = [is_send](std::int64_t ranks, const char* key) {
      if (is_send && ranks != 2) {
        throw BadSetting(key, "a send is between two ranks; use send_recv for a shift among more");
      }
    };
    require_pair(spec_.split.empty() ? spec_.ranks.value_or(2) : 2, "ranks");
    gpus_ = take_gpus(offered, spec_.ranks ? *spec_.ranks : all(), "ranks");
    groups_.clear();
    for (const std::vector<int>& ranks :
         RankSplit::parse(spec_.split).value_or(RankSplit{}).groups(static_cast<int>(gpus_.size()))) {
      require_pair(std::ssize(ranks), "split");
      std::ranges::transform(ranks, std::back_inserter(groups_.emplace_back(Group{this}).gpus),
                             [this](int rank) { return gpus_[rank]; });
    }
    if (op_ == collective::CollectiveOp::all_to_all && gpus_.size() > most_pairwise_ranks) {
      throw BadSetting("ranks", fmt::format("an all-to-all routes every pair of ranks; use at most {}",
                                            format_count(most_pairwise_ranks)));
    }
    return gpus_;
  }

  void prepare(const std::string& name, World& world) override {
    world_ = &world;
    collective::NcclSettings settings = spec_.nccl;
    if (spec_.algorithm != nullptr && !settings.env.algorithms.empty()) {
      throw BadSetting("algorithm", "NCCL_ALGO sets this too; keep one of the two");
    }
    if (spec_.algorithm != nullptr && settings.algorithm != nullptr &&
        spec_.algorithm != settings.algorithm) {
      throw BadSetting("algorithm", "nccl.algorithm names another algorithm; keep one of the two");
    }
    settings.algorithm = spec_.algorithm != nullptr ? spec_.algorithm : settings.algorithm;
    std::vector<collective::CollectiveCall> calls;
    calls.reserve(spec_.sizes.size());
    const auto shares = even_out_shares(spec_, groups_.front().gpus.size());
    for (const Bytes size : spec_.sizes) {
      calls.push_back({op_, size, shares, !spec_.send_shares.empty()});
    }
    const GpuSpec& gpu = world.devices.spec_of(gpus_.front());
    if (spec_.experts) {
      calls.push_back(call_of(spec_.experts->on(static_cast<int>(gpus_.size()), gpu)));
    }
    try {
      const collective::Nccl nccl = world.nccl(settings, gpu);
      std::uint64_t id = hash_of(name);
      for (Group& group : groups_) {
        group.plans = nccl.plan(group.gpus, id++, calls);
      }
      nccl.warn_of_idle_settings(world.warnings);
    } catch (const BadSetting& bad) {
      const bool outside = spec_.algorithm != nullptr && bad.key() == std::string_view{"algorithm"};
      throw BadSetting(fmt::format("{}{}", outside ? "" : "nccl.", bad.key()), bad.what());
    }
  }

  void start(Callback done) override {
    done_ = done;
    times_.clear();
    start_next();
  }

  [[nodiscard]] double progress() const override {
    return static_cast<double>(times_.size()) / static_cast<double>(plans().size());
  }

  [[nodiscard]] std::string waiting_for() const override {
    return fmt::format(
        "its {} of {} over {} waits for a dead link; restore the link, or place the job elsewhere",
        name_of(op_), format_bytes(size_of(times_.size()).real()), counted(std::ssize(gpus_), "rank"));
  }

  void report(JobOutcome& outcome, const Record& record) override {
    auto& figures = outcome.figures.emplace<CollectiveOutcome>(CollectiveOutcome{op_});
    std::vector<CollectiveOutcome::Call>& calls = figures.calls;
    record.set("op", name_of(op_));
    record.set("ranks", groups_.front().gpus.size());
    if (!spec_.split.empty()) {
      record.set("groups", groups_.size());
    }
    for (std::size_t i = 0; i < plans().size(); ++i) {
      const auto& call = calls.emplace_back(measure(i));
      if (i + 1 == plans().size()) {
        describe(record, plans()[i], call);
      }
      if (plans().size() > 1) {
        const Record row = record.list("sizes").append();
        row.set("time_s", call.time.seconds());
        describe(row, plans()[i], call);
      }
      for (const Group& group : groups_) {
        for (const collective::Lane& lane : group.plans[i].lanes) {
          world_->ledger.add(*lane.path, lane.bytes);
        }
        world_->ledger.delivered_bytes += group.plans[i].delivered_bytes;
      }
    }
    if (spec_.experts) {
      figures.token_bandwidth =
          spec_.experts->report(record.child("experts"), world_->topology, gpus_, calls.front().time);
    }
  }

private:
  /// One communicator, with a plan for each size.
  struct Group {
    CollectiveJob* job = nullptr;
    std::vector<GpuId> gpus;
    std::vector<collective::CollectivePlan> plans;

    void on_done() const { job->on_done(*this); }
  };

  /// The first group's, which the result describes, as nccl-tests does.
  [[nodiscard]] const std::vector<collective::CollectivePlan>& plans() const { return groups_.front().plans; }

  /// All groups start each size together.
  void start_next() {
    started_ = world_->engine.now();
    running_ = groups_.size();
    rank_seconds_ = 0;
    for (Group& group : groups_) {
      const collective::CollectivePlan& plan = group.plans[times_.size()];
      load_gpus(group, plan.load);
      world_->collectives.run(plan, Callback::to<&Group::on_done>(&group));
    }
  }

  void on_done(const Group& group) {
    load_gpus(group, -group.plans[times_.size()].load);
    const Time taken = world_->engine.now() - started_;
    rank_seconds_ += taken.seconds() * static_cast<double>(group.gpus.size());
    if (--running_ > 0) {
      return;
    }
    times_.push_back(
        groups_.size() == 1 ? taken : Time::from_seconds(rank_seconds_ / static_cast<double>(gpus_.size())));
    if (times_.size() < plans().size()) {
      start_next();
    } else {
      done_();
    }
  }

  void load_gpus(const Group& group, gpu::Load load) const {
    for (const GpuId gpu : group.gpus) {
      world_->devices[gpu].add_load(load);
    }
  }

  /// A direct all-reduce is planned as an all-to-all of another size.
  [[nodiscard]] Bytes size_of(std::size_t call) const {
    return call < spec_.sizes.size() ? spec_.sizes[call] : plans()[call].call.size;
  }

  [[nodiscard]] CollectiveOutcome::Call measure(std::size_t call) const {
    const Time time = times_[call];
    const double rate =
        plans()[call].lanes.empty() || time == Time{} ? 0 : size_of(call).real() / time.seconds();
    return {size_of(call), time, rate, rate * bus_factor(op_, static_cast<int>(groups_.front().gpus.size()))};
  }

  static void describe(const Record& record, const collective::CollectivePlan& plan,
                       const CollectiveOutcome::Call& call) {
    record.set("bytes", call.size.count());
    record.set("algorithm", plan.algorithm);
    record.set("protocol", name_of(plan.protocol));
    record.set("channels", plan.channels);
    record.set("algorithm_bandwidth_bytes_per_s", call.algorithm_bandwidth);
    record.set("bus_bandwidth_bytes_per_s", call.bus_bandwidth);
  }

  const CollectiveSpec& spec_;
  collective::CollectiveOp op_;
  World* world_ = nullptr;
  std::vector<GpuId> gpus_;
  std::vector<Group> groups_;
  /// Of the sizes that are done.
  std::vector<Time> times_;
  // Of the size under way.
  Time started_;
  std::size_t running_ = 0;
  double rank_seconds_ = 0;
  Callback done_;
};

} // namespace

JobKind CollectiveSpec::kind() const {
  return {.name = "collective",
          .help = "One NCCL call, one for each of a range of sizes, or one exchange of tokens with experts.",
          .order = 4,
          .runs_kernels = false,
          .exports = true};
}

void CollectiveSpec::declare(Keys& keys, const Catalog& catalog) {
  keys.add("op", op, "The collective.").otherwise("all_reduce");
  Key& size = keys.custom("size", "size, list of sizes, or mapping",
                          "The larger buffer of one rank, as in nccl-tests; several sizes run in turn.",
                          [this](const Node& node) { sizes = read_collective_sizes(node); });
  size.otherwise("required without experts").visit_inner = keys_of_example<SizeRange>();
  keys.custom("experts", "mapping",
              "In place of op and size: one dispatch of tokens to experts, or one combine.",
              [this, &catalog](const Node& node) {
                Keys inner;
                experts.emplace().declare(inner, catalog);
                inner.read(node);
              })
      .visit_inner = keys_of_example<ExpertCall>(catalog);
  keys.add("ranks", ranks, "The GPUs that take part.").range(1, 1 << 24).otherwise("all that are free");
  keys.add("split", split,
           "Divides the ranks into groups that all run at once, as NCCL_TESTS_SPLIT does: MOD 8 makes a "
           "group of "
           "each rail of 8-GPU nodes, and DIV 8 of each node. AND and OR take a mask.")
      .otherwise("one group");
  keys.add("receive_shares", receive_shares,
           "For an uneven all_to_all: what each rank receives, in proportion. `size` is then the mean.")
      .range(0, 1e15)
      .otherwise("equal");
  keys.add("send_shares", send_shares, "The same for what each rank sends.")
      .range(0, 1e15)
      .otherwise("equal");
  declare_algorithm(keys, algorithm, catalog);
  declare_nccl(keys, catalog, nccl);
}

void CollectiveSpec::check() const {
  if (!split.empty() && (experts || !RankSplit::parse(split))) {
    throw BadSetting("split", experts
                                  ? "an exchange with experts runs in one group; leave 'split' out"
                                  : "write MOD or DIV and a number above 0, or AND or OR and a mask, as in "
                                    "MOD 8 or AND 0x7");
  }
  if (!receive_shares.empty() && !send_shares.empty()) {
    throw BadSetting("send_shares", "only one side can be uneven; leave it or receive_shares out");
  }
  if ((!receive_shares.empty() || !send_shares.empty()) &&
      (experts || op != collective::CollectiveOp::all_to_all)) {
    throw BadSetting(shares_key(*this), experts ? "an exchange with experts takes experts.loads instead"
                                                : "only an all-to-all can be uneven; set op to all_to_all");
  }
  if (!experts) {
    if (sizes.empty()) {
      throw BadSetting("size", "'size' is missing; add it (size, list of sizes, or mapping)");
    }
    return;
  }
  try {
    experts->check();
  } catch (const BadSetting& bad) {
    throw BadSetting(fmt::format("experts.{}", bad.key()), bad.what());
  }
  if (!sizes.empty()) {
    throw BadSetting("size", "the tokens under 'experts' set the size; leave one of the two out");
  }
  if (op.value_or(collective::CollectiveOp::all_to_all) != collective::CollectiveOp::all_to_all) {
    throw BadSetting("op", "an exchange with experts is an all_to_all; leave 'op' out");
  }
  if (!experts->dispatcher.is_nccl() && (nccl.channels || nccl.queue_pairs > 1)) {
    throw BadSetting(nccl.channels ? "nccl.channels" : "nccl.queue_pairs",
                     fmt::format("{} does not go through NCCL; leave it out", experts->dispatcher.name));
  }
}

JobFootprint CollectiveSpec::footprint(const RunScale& scale) const {
  // Measured: a rank's part of the communicator and its paths, and on packets of the channels' messages.
  constexpr double for_rank = 600;
  constexpr double for_rank_on_packets = 2000;
  const bool is_send = op == collective::CollectiveOp::send && split.empty();
  const std::int64_t gpus = ranks.value_or(is_send ? 2 : scale.offered_gpus);
  const bool pairwise = op == collective::CollectiveOp::all_to_all && !experts;
  if (pairwise && gpus > most_pairwise_ranks) {
    return {};
  }
  const bool even = split.empty() && send_shares.empty() && receive_shares.empty();
  const std::int64_t domains = std::max<std::int64_t>(scale.domains_of(gpus), 1);
  // Each rank reaches all those of the other domains, or else each domain reaches another.
  const std::int64_t connections = (domains - 1) * (pairwise && even ? gpus * (gpus / domains) : 1);
  return {gpus,
          {{static_cast<double>(gpus) * (scale.on_packets ? for_rank_on_packets : for_rank),
            "the ranks of the collective", "lower ranks"}},
          {.connections = static_cast<double>(connections)}};
}

std::unique_ptr<Job> CollectiveSpec::make_job() const {
  return std::make_unique<CollectiveJob>(*this);
}

AnyJobSpec collective_job_prototype() {
  return CollectiveSpec{};
}

} // namespace rackcast::workload
