#include "models/workload/synthetic/flows_job.h"

#include "models/workload/job/footprint.h"
#include "models/workload/synthetic/flow_set.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::workload {
namespace {

/// The path to a key of one flow. One item may stand for a list of one.
std::string flow_key(const FlowsSpec& spec, std::size_t index, std::string_view key) {
  return spec.source.is_list() ? fmt::format("{}.{}", spec.flows[index].item, key) : std::string{key};
}

class FlowsJob final : public Job {
public:
  explicit FlowsJob(const FlowsSpec& spec) : spec_(spec) {}

  std::vector<GpuId> choose_gpus(GpuOffer& /*offered*/, World& world) override {
    std::vector<GpuId> ends;
    for (std::size_t index = 0; index < spec_.flows.size(); ++index) {
      check_traffic_class(spec_.flows[index].traffic_class, world, flow_key(spec_, index, "traffic_class"));
      for (const auto& [key, gpu] :
           {std::pair{"from", spec_.flows[index].from}, {"to", spec_.flows[index].to}}) {
        if (gpu >= world.topology.gpu_count()) {
          throw BadSetting(
              flow_key(spec_, index, key),
              fmt::format("there is no GPU {}; the cluster's are numbered 0 to {}, so name one of "
                          "those or raise cluster.nodes",
                          gpu, world.topology.gpu_count() - 1));
        }
        ends.push_back(gpu);
      }
    }
    std::ranges::sort(ends);
    ends.erase(std::ranges::unique(ends).begin(), ends.end());
    return ends;
  }

  void prepare(const std::string& name, World& world) override {
    engine_ = &world.engine;
    flows_.emplace(world, name, [this](std::int64_t index) { on_flow_end(index); });
    for (const FlowsSpec::Flow& flow : spec_.flows) {
      flows_->add(flow.from, flow.to, flow.size, flow.traffic_class, flow.queue_pairs);
      triggers_.add(flow.order);
    }
    world.warnings.add_all(spec_.warnings);
    warn_of_local_flows(name, world);
  }

  void start(Callback done) override {
    flows_->rewind(done);
    triggers_.rewind();
    began_ = engine_->now();
    ++round_;
    for (std::int64_t index = 0; index < std::ssize(spec_.flows); ++index) {
      if (!spec_.flows[index].order.trigger) {
        release(index);
      }
    }
  }

  [[nodiscard]] double progress() const override { return flows_->progress(); }
  [[nodiscard]] std::string waiting_for() const override { return flows_->waiting_for(); }
  void report(JobOutcome& /*outcome*/, const Record& record) override {
    flows_->report(record, [this](std::size_t index) { return spec_.flows[index].name; });
  }

private:
  /// A signal's tag is its trigger, and above these bits the round in which it was given.
  static constexpr int trigger_bits = 32;

  void warn_of_local_flows(const std::string& name, World& world) const {
    const Topology& topology = world.topology;
    const std::int64_t local = std::ranges::count_if(spec_.flows, [&topology](const FlowsSpec::Flow& flow) {
      return flow.meant_for_fabric && topology.domain_of(flow.from) == topology.domain_of(flow.to);
    });
    if (local > 0) {
      world.warnings.add(fmt::format(
          "in job '{}', a file's nodes are neighbouring GPUs, so {} of {} never reach the fabric; give the "
          "cluster's nodes one GPU each, or write stride: {} beside 'file'",
          printable(name), format_count(local), counted(std::ssize(spec_.flows), "flow"),
          topology.pools().front().node->domain_gpus()));
    }
  }

  void release(std::int64_t index) {
    engine_->at(std::max(began_ + spec_.flows[index].start, engine_->now()),
                Callback::to<&FlowSet::start>(&*flows_, index));
  }

  void on_flow_end(std::int64_t index) {
    for (const FlowOrder::Signal& signal : spec_.flows[index].order.signals) {
      engine_->after(signal.when_acknowledged ? flows_->latency_of(index) : Time{},
                     Callback::to<&FlowsJob::on_signal>(this, round_ << trigger_bits | signal.trigger));
    }
  }

  /// One that nobody waited for may arrive after its round has ended.
  void on_signal(std::int64_t tag) {
    if (tag >> trigger_bits == round_) {
      for (const std::int64_t index : triggers_.signal(static_cast<int>(tag - (round_ << trigger_bits)))) {
        release(index);
      }
    }
  }

  const FlowsSpec& spec_;
  FlowTriggers triggers_;
  Time began_;
  std::int64_t round_ = 0;
  Engine* engine_ = nullptr;
  std::optional<FlowSet> flows_;
};

} // namespace

JobKind FlowsSpec::kind() const {
  return {.name = "flows",
          .help = "Transfers between named GPUs.",
          .form = "list of mappings",
          .order = 5,
          .occupies_gpus = false,
          .runs_kernels = false,
          .builds_queues = true};
}

void FlowsSpec::check() const {
  if (flows.empty()) {
    throw BadSetting("", "there are no flows; list some, like [{from: 0, to: 1, size: 1GB}]");
  }
  for (std::size_t index = 0; index < flows.size(); ++index) {
    if (flows[index].from == flows[index].to) {
      throw BadSetting(flow_key(*this, index, "to"),
                       "a flow needs two different GPUs; change 'from' or 'to'");
    }
  }
}

JobFootprint FlowsSpec::footprint(const RunScale& /*scale*/) const {
  MemoryPart part = FlowSet::memory_for(static_cast<double>(flows.size()));
  part.bytes += static_cast<double>(flows.size() * sizeof(Flow));
  return {.parts = {part}};
}

std::unique_ptr<Job> FlowsSpec::make_job() const {
  return std::make_unique<FlowsJob>(*this);
}

AnyJobSpec flows_job_prototype() {
  return FlowsSpec{};
}

} // namespace rackcast::workload
