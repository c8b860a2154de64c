#include "models/workload/synthetic/kernel_job.h"

#include "models/collective/planning/layout.h"
#include "models/gpu/kernel.h"
#include "models/topology/path_builder.h"
#include "models/workload/graph/host_work.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace rackcast::workload {
namespace {

void report_grid(const Record& record, const gpu::Grid& grid) {
  if (grid.blocks == 0) {
    return;
  }
  record.set("blocks", grid.blocks);
  record.set("waves", grid.waves);
  record.set("occupancy", grid.occupancy);
  if (grid.tile_m > 0) {
    const Record tile = record.child("tile");
    tile.set("m", grid.tile_m);
    tile.set("n", grid.tile_n);
    tile.set("splits", grid.splits);
  }
}

void report_roofline(const Record& roofline, const gpu::KernelCost& cost, double peak_flops, Rate bandwidth) {
  const bool compute_bound =
      cost.flops > 0 && cost.flops / peak_flops > cost.hbm_bytes / bandwidth.bytes_per_s();
  roofline.set("bound", compute_bound ? "compute" : "memory");
  roofline.set("peak_bytes_per_s", bandwidth.bytes_per_s());
  if (cost.flops > 0) {
    roofline.set("peak_flops_per_s", peak_flops);
    roofline.set("ridge_flops_per_byte", peak_flops / bandwidth.bytes_per_s());
  }
  if (cost.flops > 0 && cost.hbm_bytes > 0) {
    roofline.set("flops_per_byte", cost.flops / cost.hbm_bytes);
  }
}

/// The way of a copy to the host, or to the GPU beside this one. A node of one GPU has no peer to reach.
topology::Path copy_path(const Topology& topology, const GpuSpec& seen, GpuId gpu, gpu::CopyPeer peer) {
  const catalog::NodeSpec& node = topology.node_spec_of(gpu);
  const int place = gpu - topology.gpus_of_node(topology.node_of(gpu)).first;
  const GpuId other = gpu - place + ((place ^ 1) < node.gpus ? place ^ 1 : place - 1);
  topology::Path path;
  const auto add_host_route = [&](GpuId end, CopyDirection direction) {
    const collective::CollectivePlan copy = plan_host_copy(topology, end, {}, 1, {direction});
    std::ranges::copy(copy.lanes.front().path->links, std::back_inserter(path.links));
  };
  if (peer == gpu::CopyPeer::host) {
    add_host_route(gpu, CopyDirection::to_host);
  } else if (node.gpus > 1 && seen.nvlinks < node.gpu.nvlinks && node.interior != catalog::Interior::pcie) {
    add_host_route(gpu, CopyDirection::to_host); // A MIG instance has no NVLink.
    add_host_route(other, CopyDirection::to_gpu);
  } else if (node.gpus > 1) {
    path = path_of(topology, {gpu, other});
  }
  return path;
}

class KernelJob final : public Job {
public:
  explicit KernelJob(const KernelSpec& spec) : spec_(spec) {}

  std::vector<GpuId> choose_gpus(GpuOffer& offered, World& /*world*/) override {
    place_ = take_gpus(offered, 1, "").front();
    return {place_};
  }

  void prepare(const std::string& name, World& world) override {
    world_ = &world;
    gpu_ = &world.devices.spec_of(place_);
    if (world.overheads) {
      launch_seconds_ = launch_seconds(*gpu_, spec_.timing.value_or(gpu::Timing::stream));
    } else if (spec_.timing) {
      world.warnings.add("a kernel's timing has no effect with overheads: false, which drops launch costs");
    }
    gpu::Kernel kernel = spec_.kernel(*gpu_, world.catalog, world.warnings);
    footprint_ = footprint_bytes(kernel);
    if (const auto* copy = std::get_if<gpu::EngineCopy>(&kernel)) {
      kernel = route_copy(*copy);
    }
    kernel_.emplace(*gpu_, std::move(kernel), launch_seconds_);
    if (footprint_ > gpu_->memory.real()) {
      throw CannotFinish(
          fmt::format("job '{}' does not fit in memory: the kernel's data takes {}, and the GPU has "
                      "{}; make the kernel smaller, or use a larger GPU",
                      printable(name), format_bytes(footprint_), format_bytes(gpu_->memory.real())));
    }
  }

  [[nodiscard]] JobMemory memory() const override {
    return {.bytes = {{place_, footprint_}}, .remedy = "make the kernel smaller"};
  }

  /// A GPU may pass its power limit for a moment, but not round after round.
  void start_round(Callback done) override {
    if (!std::exchange(sustained_, true)) {
      gpu::Kernel kernel = kernel_->kernel();
      std::visit(
          [](auto& kind) {
            if constexpr (requires { kind.sustained; }) {
              kind.sustained = true;
            }
          },
          kernel);
      kernel_.emplace(*gpu_, std::move(kernel), launch_seconds_);
    }
    start(done);
  }
  [[nodiscard]] bool rounds_interact() const override { return true; }

  /// A copy ends when both the copy engine and the links are through with it.
  void start(Callback done) override {
    done_ = done;
    started_ = world_->engine.now();
    const Callback part = Callback::to<&KernelJob::on_part_done>(this);
    parts_left_ = path_.links.empty() ? 1 : 2;
    world_->devices[place_].launch(*kernel_, part);
    if (!path_.links.empty()) {
      world_->network.start(
          {&path_, footprint_, Rate::from_bytes_per_s(footprint_ / kernel_->alone().seconds())}, part);
    }
  }

  [[nodiscard]] double progress() const override {
    return started_ ? std::min((world_->engine.now() - *started_).seconds() / kernel_->alone().seconds(), 1.0)
                    : 0;
  }
  [[nodiscard]] std::string waiting_for() const override {
    return "its kernel waits for the GPU or its links";
  }

  void report(JobOutcome& outcome, const Record& record) override {
    const gpu::KernelCost cost = kernel_->cost(gpu::offer_beside(*gpu_, {}));
    const double seconds = outcome.seconds();
    const KernelOutcome ran{spec_.type, kernel_->alone().seconds(), launch_seconds_, cost.flops,
                            cost.hbm_bytes};
    outcome.figures = ran;
    record.set("kernel", name_of(ran.type));
    record.set("alone_s", ran.alone_s);
    record.set("launch_s", ran.launch_s);
    record.set("flops", ran.flops);
    record.set("flops_per_s", ran.flops / seconds);
    record.set("hbm_bytes", ran.hbm_bytes);
    record.set("hbm_bytes_per_s", ran.hbm_bytes / seconds);
    record.set("clock_fraction", cost.clock);
    report_grid(record, cost.grid);
    world_->ledger.add(path_, footprint_);
    if (cost.grid.blocks > 0) {
      report_roofline(record.child("roofline"), cost, peak_flops(), gpu_->memory_bandwidth);
    }
  }

private:
  /// Returns the kernel that keeps the copy engine busy.
  gpu::Kernel route_copy(gpu::EngineCopy copy) {
    if (copy.size > Bytes{}) {
      path_ = copy_path(world_->topology, *gpu_, place_, copy.peer);
      world_->network.expect_host_traffic();
    }
    // The GPU's own model knows only its slot and all its links together.
    const catalog::NodeSpec& node = world_->topology.node_spec_of(place_);
    std::optional<Rate> link = copy.peer == gpu::CopyPeer::host ? node.host.coherent_link_rate : std::nullopt;
    if (copy.peer == gpu::CopyPeer::gpu && collective::is_full_mesh(node)) {
      link = gpu_->nvlink_bandwidth * (node.nvlink_efficiency / (catalog::largest_mesh - 1));
    }
    if (link) {
      return gpu::LumpedKernel{gpu_->tuning.kernel_latency + copy.size / *link, 0, copy.size.real()};
    }
    return copy;
  }

  void on_part_done() {
    if (--parts_left_ == 0) {
      done_();
    }
  }

  [[nodiscard]] double peak_flops() const {
    const gpu::Gemm* gemm = std::get_if<gpu::Gemm>(&kernel_->kernel());
    return gpu_->peak_flops(spec_.chosen_precision()) * (gemm != nullptr && gemm->sparse ? 2 : 1);
  }

  const KernelSpec& spec_;
  const GpuSpec* gpu_ = nullptr;
  World* world_ = nullptr;
  GpuId place_ = 0;
  double launch_seconds_ = 0;
  std::optional<gpu::TimedKernel> kernel_;
  double footprint_ = 0;
  /// Of a copy.
  topology::Path path_;
  std::optional<Time> started_;
  int parts_left_ = 0;
  bool sustained_ = false;
  Callback done_;
};

} // namespace

JobKind KernelSpec::kind() const {
  return {.name = "kernel", .help = "One kernel on one GPU.", .order = 7, .exports = true};
}

std::unique_ptr<Job> KernelSpec::make_job() const {
  return std::make_unique<KernelJob>(*this);
}

AnyJobSpec kernel_job_prototype() {
  return KernelSpec{};
}

} // namespace rackcast::workload
