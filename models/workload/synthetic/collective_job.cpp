#include "models/workload/synthetic/collective_job.h"

#include "sim/hash.h"
#include "sim/io/format.h"

#include <fmt/core.h>

namespace rackcast::workload {
namespace {

constexpr double largest_collective = 1e15;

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

class CollectiveJob final : public Job {
public:
  explicit CollectiveJob(const CollectiveSpec& spec)
      : spec_(spec), op_(spec.op.value_or(spec.experts ? collective::CollectiveOp::all_to_all
                                                       : collective::CollectiveOp::all_reduce)) {}

  std::vector<GpuId> choose_gpus(std::span<const GpuId> offered, World& /*world*/) override {
    constexpr int most_pairwise_ranks = 32'768;
    const std::int64_t all =
        op_ == collective::CollectiveOp::send ? 2 : std::max<std::int64_t>(std::ssize(offered), 1);
    if (op_ == collective::CollectiveOp::send && spec_.ranks.value_or(2) != 2) {
      throw BadSetting("ranks", "a send is between two ranks; use send_recv for a shift among more");
    }
    gpus_ = take_gpus(offered, spec_.ranks.value_or(all), "ranks");
    if (op_ == collective::CollectiveOp::all_to_all && gpus_.size() > most_pairwise_ranks) {
      throw BadSetting("ranks", fmt::format("an all-to-all routes every pair of ranks; use at most {}",
                                            format_count(most_pairwise_ranks)));
    }
    return gpus_;
  }

  void prepare(const std::string& name, World& world) override {
    world_ = &world;
    collective::NcclSettings settings = spec_.nccl;
    if (spec_.algorithm != nullptr && settings.algorithm != nullptr &&
        spec_.algorithm != settings.algorithm) {
      throw BadSetting("algorithm", "nccl.algorithm names another algorithm; keep one of the two");
    }
    settings.algorithm = spec_.algorithm != nullptr ? spec_.algorithm : settings.algorithm;
    std::vector<collective::CollectiveCall> calls;
    calls.reserve(spec_.sizes.size());
    for (const Bytes size : spec_.sizes) {
      calls.push_back({op_, size});
    }
    const GpuSpec& gpu = world.devices.spec_of(gpus_.front());
    if (spec_.experts) {
      calls.push_back(call_of(spec_.experts->on(static_cast<int>(gpus_.size()), gpu)));
    }
    try {
      const collective::Nccl nccl = world.nccl(settings, gpu);
      plans_ = nccl.plan(gpus_, hash_of(name), calls);
      nccl.warn_of_idle_settings(world.warnings);
    } catch (const BadSetting& bad) {
      const bool outside = spec_.algorithm != nullptr && bad.key() == std::string_view{"algorithm"};
      throw BadSetting(fmt::format("{}{}", outside ? "" : "nccl.", bad.key()), bad.what());
    }
  }

  void start(Callback done) override {
    done_ = done;
    ends_.clear();
    start_next();
  }

  [[nodiscard]] double progress() const override {
    return static_cast<double>(ends_.size()) / static_cast<double>(plans_.size());
  }

  [[nodiscard]] std::string waiting_for() const override {
    return fmt::format(
        "its {} of {} over {} waits for a dead link; restore the link, or place the job elsewhere",
        name_of(op_), format_bytes(plans_[ends_.size()].call.size.real()),
        counted(std::ssize(gpus_), "rank"));
  }

  void report(JobOutcome& outcome, const Record& record) override {
    auto& figures = outcome.figures.emplace<CollectiveOutcome>(CollectiveOutcome{op_});
    std::vector<CollectiveOutcome::Call>& calls = figures.calls;
    record.set("op", name_of(op_));
    record.set("ranks", gpus_.size());
    for (std::size_t i = 0; i < plans_.size(); ++i) {
      const auto& call =
          calls.emplace_back(measure(plans_[i], ends_[i] - (i == 0 ? outcome.start : ends_[i - 1])));
      if (i + 1 == plans_.size()) {
        describe(record, plans_[i], call);
      }
      if (plans_.size() > 1) {
        const Record row = record.list("sizes").append();
        row.set("time_s", call.time.seconds());
        describe(row, plans_[i], call);
      }
      for (const collective::Lane& lane : plans_[i].lanes) {
        world_->ledger.add(*lane.path, lane.bytes);
      }
      world_->ledger.delivered_bytes += plans_[i].delivered_bytes;
    }
    if (spec_.experts) {
      figures.token_bandwidth =
          spec_.experts->report(record.child("experts"), world_->topology, gpus_, calls.front().time);
    }
  }

private:
  void start_next() {
    const collective::CollectivePlan& plan = plans_[ends_.size()];
    load_gpus(plan.load);
    world_->collectives.run(plan, Callback::to<&CollectiveJob::on_done>(this));
  }

  void on_done() {
    load_gpus(-plans_[ends_.size()].load);
    ends_.push_back(world_->engine.now());
    if (ends_.size() < plans_.size()) {
      start_next();
    } else {
      done_();
    }
  }

  void load_gpus(gpu::Load load) const {
    for (const GpuId gpu : gpus_) {
      world_->devices[gpu].add_load(load);
    }
  }

  [[nodiscard]] CollectiveOutcome::Call measure(const collective::CollectivePlan& plan, Time time) const {
    const double rate = plan.lanes.empty() || time == Time{} ? 0 : plan.call.size.real() / time.seconds();
    return {plan.call.size, time, rate, rate * bus_factor(op_, static_cast<int>(gpus_.size()))};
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
  std::vector<collective::CollectivePlan> plans_;
  std::vector<Time> ends_;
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
  declare_algorithm(keys, algorithm);
  declare_nccl(keys, nccl);
}

void CollectiveSpec::check() const {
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

std::unique_ptr<Job> CollectiveSpec::make_job() const {
  return std::make_unique<CollectiveJob>(*this);
}

AnyJobSpec collective_job_prototype() {
  return CollectiveSpec{};
}

} // namespace rackcast::workload
