#include "models/gpu/footprint.h"
#include "models/scenario/job.h"
#include "models/scenario/jobs/kernel_settings.h"
#include "sim/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast {
namespace {

void report_grid(const Record& record, const Grid& grid) {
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

void report_roofline(const Record& roofline, const KernelCost& cost, double peak_flops, Rate bandwidth) {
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

/// One kernel on one GPU.
class KernelJob final : public Job {
public:
  void declare(Keys& keys, const Catalog& catalog) override { settings_.declare(keys, catalog); }
  void read(const Node& node, const Catalog& catalog) override { settings_.read(node, catalog); }

  std::vector<GpuId> choose_gpus(std::span<const GpuId> offered, World& world) override {
    std::vector<GpuId> gpus = take_gpus(offered, 1, "");
    device_ = &world.devices[gpus.front()];
    return gpus;
  }

  void prepare(const std::string& /*name*/, World& world) override {
    gpu_ = &world.devices.spec();
    engine_ = &world.engine;
    if (world.overheads) {
      launch_seconds_ = launch_seconds(*gpu_, settings_.timing().value_or(Timing::stream));
    } else if (settings_.timing()) {
      world.warnings.add("a kernel's timing has no effect with overheads: false, which drops launch costs");
    }
    kernel_.emplace(*gpu_, settings_.kernel(*gpu_, world.catalog, world.warnings), launch_seconds_);
    if (const double bytes = footprint_bytes(kernel_->kernel()); bytes > gpu_->memory.real()) {
      world.warnings.add(
          fmt::format("the kernel's data takes {}, but the GPU holds {}; it is timed as if it fitted",
                      format_bytes(bytes), format_bytes(gpu_->memory.real())));
    }
  }

  void start(Callback done) override {
    started_ = engine_->now();
    device_->launch(*kernel_, done);
  }

  [[nodiscard]] double progress() const override {
    return started_ ? std::min((engine_->now() - *started_).seconds() / kernel_->alone().seconds(), 1.0) : 0;
  }
  [[nodiscard]] std::string waiting_for() const override { return "its kernel waits for the GPU"; }

  void report(const Record& record, Time start, Time end) override {
    const KernelCost cost = kernel_->cost(offer_beside(*gpu_, {}));
    const double seconds = (end - start).seconds();
    record.set("kernel", settings_.kind());
    record.set("alone_s", kernel_->alone().seconds());
    record.set("launch_s", launch_seconds_);
    record.set("flops", cost.flops);
    record.set("flops_per_s", cost.flops / seconds);
    record.set("hbm_bytes", cost.hbm_bytes);
    record.set("hbm_bytes_per_s", cost.hbm_bytes / seconds);
    record.set("clock_fraction", cost.clock);
    report_grid(record, cost.grid);
    if (cost.grid.blocks > 0) {
      report_roofline(record.child("roofline"), cost, peak_flops(), gpu_->memory_bandwidth);
    }
  }

private:
  [[nodiscard]] double peak_flops() const {
    const Gemm* gemm = std::get_if<Gemm>(&kernel_->kernel());
    return gpu_->peak_flops(settings_.precision()) * (gemm != nullptr && gemm->sparse ? 2 : 1);
  }

  KernelSettings settings_;
  const GpuSpec* gpu_ = nullptr;
  const Engine* engine_ = nullptr;
  Device* device_ = nullptr;
  double launch_seconds_ = 0;
  std::optional<TimedKernel> kernel_;
  std::optional<Time> started_;
};

} // namespace

std::unique_ptr<Job> make_kernel_job() {
  return std::make_unique<KernelJob>();
}

} // namespace rackcast
