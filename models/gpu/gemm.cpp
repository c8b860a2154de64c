#include "models/gpu/costs.h"
#include "models/gpu/roofline.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace rackcast::gpu {
namespace {

struct Tile {
  int m;
  int n;
};

/// The output tiles that a library chooses among, largest first.
constexpr std::array<Tile, 11> gemm_tiles{{{128, 256},
                                           {256, 128},
                                           {128, 192},
                                           {192, 128},
                                           {128, 128},
                                           {64, 256},
                                           {256, 64},
                                           {64, 128},
                                           {128, 64},
                                           {64, 64},
                                           {128, 32}}};
/// Ampere's instructions also take as few as sixteen rows.
constexpr std::array<Tile, 2> thin_tiles{{{32, 128}, {16, 128}}};
/// FP4's scales are laid out for tiles with sides of at least this.
constexpr int fp4_tile_side = 128;
constexpr int max_k_splits = 64;
constexpr double min_split_depth = 256;
/// The main loop steps through k by this many bytes.
constexpr double k_step_bytes = 64;

/// The FP32 accumulators fill the registers, and three steps of operands are staged in shared memory.
BlockResources tile_resources(Tile tile) {
  const int threads = tile.m * tile.n > 128 * 64 ? 256 : 128;
  return {threads, tile.m * tile.n / threads + 64,
          Bytes{3 * static_cast<std::int64_t>((tile.m + tile.n) * k_step_bytes)}};
}

/// Such a tile is never split along k. Experts have kernels of their own, which swap the operands.
bool has_fp4_tiles(const Gemm& gemm) {
  return gemm.precision == Precision::fp4 && gemm.ragged == Gemm::Ragged::none;
}

/// Read plus written, for an element of the output.
double output_bytes(const Gemm& gemm) {
  return gemm.accumulate_fp32 ? 8 : result_bytes(gemm.precision);
}

/// Tensor-core kernels load 16 bytes at a time if the rows allow it. If they do not,
/// Hopper and its successors fall back to Ampere's instructions.
double misalignment_factor(const GpuSpec& gpu, const Gemm& gemm) {
  const auto rows = static_cast<std::uint64_t>(gemm.ragged == Gemm::Ragged::k ? gemm.n : gemm.n | gemm.k);
  const double alignment = std::ldexp(element_bytes(gemm.precision), std::countr_zero(rows));
  const bool aligned = gemm.precision == Precision::fp32 || alignment >= 16;
  return aligned ? 1 : (1 + gpu.tuning.misalignment_cost) / gpu.tuning.legacy_tensor_share;
}

/// What one product reads from HBM beyond reading each operand once.
double reread_bytes(const GpuSpec& gpu, const Gemm& gemm, GpuOffer offer, double input, double weights) {
  const double m = gemm.m;
  const double n = gemm.n;
  const double l2 = usable_l2_bytes(gpu, offer);
  if (gemm.cast) {
    // Its waves run along one edge of the output, so tiles share the smaller operand only as far as L2 holds
    // it.
    const double size = std::min(input, weights);
    const double unshared = std::max(input * n / 128 - std::max(input, weights), 0.0);
    return unshared * size / (size + gpu.tuning.cast_l2_reach * l2);
  }
  // L2 serves reuse within a square wave of tiles, or within a panel of one operand while the other streams
  // by.
  const double wave_area = 128.0 * 128 * gpu.sms;
  const double wave_m = std::min(m, std::max(std::sqrt(wave_area), wave_area / n));
  const double by_waves = input * std::max(n * wave_m / wave_area - 1, 0.0) + weights * (m / wave_m - 1);
  const double by_panels = std::max(input * weights / l2 - std::max(input, weights), 0.0);
  return std::min(by_waves, by_panels);
}

void add_traffic(const GpuSpec& gpu, const Gemm& gemm, GpuOffer offer, Demand& demand) {
  const double input = element_bytes(gemm.precision) * gemm.m * gemm.k;
  const double weights = weight_bytes(gemm) * gemm.n * gemm.k;
  const double output = output_bytes(gemm) * gemm.batch * gemm.m * gemm.n;
  demand.written_bytes = gemm.accumulate_fp32 ? output / 2 : output;
  demand.hbm_bytes = gemm.batch * (input + weights + reread_bytes(gpu, gemm, offer, input, weights)) + output;
  if (has_fp4_tiles(gemm)) {
    // Each SM streams whole columns of weights, in waves. Half of what it stages is the other operand's tile,
    // however few rows that has.
    const double rows = std::ceil(1.0 * gemm.m / fp4_tile_side);
    const double columns = std::ceil(1.0 * gemm.n / fp4_tile_side);
    demand.l2_seconds = std::ceil(gemm.batch * rows * columns / offer.sms) / rows * (weights / columns) /
                        (gpu.tuning.sm_bandwidth.bytes_per_s() / 2);
  }
}

/// Finds the tile and the split of k that keep the busiest SM for the shortest time.
class TileSearch {
public:
  TileSearch(const GpuSpec& gpu, const Gemm& gemm, double sms)
      : gpu_(&gpu), gemm_(&gemm), sms_(sms), misalignment_(misalignment_factor(gpu, gemm)),
        loop_flops_(sm_loop_flops(gpu, gemm.precision) * (gemm.sparse ? 2 : 1) * gemm.loop_efficiency *
                    (gemm.unpacks ? gpu.tuning.legacy_tensor_share : 1) *
                    (gemm.cast || gemm.scaled_in_loop ? gpu.tuning.cast_efficiency : 1)) {}

  [[nodiscard]] Demand best() const {
    Demand best{.sm_seconds = std::numeric_limits<double>::infinity()};
    for (const Tile tile : gemm_tiles) {
      if (!has_fp4_tiles(*gemm_) || std::min(tile.m, tile.n) >= fp4_tile_side) {
        consider(tile, best);
      }
    }
    if (gemm_->unpacks) {
      for (const Tile tile : thin_tiles) {
        consider(tile, best);
      }
    }
    return best;
  }

private:
  void consider(Tile tile, Demand& best) const {
    const catalog::GpuTuning& tuning = gpu_->tuning;
    const double area = tile.m * tile.n;
    const double tiles =
        pieces(1.0 * gemm_->m / tile.m, Gemm::Ragged::m) * std::ceil(1.0 * gemm_->n / tile.n) * gemm_->batch;
    const double step = k_step_bytes / element_bytes(gemm_->precision);
    const double operand_bytes = tile.m * element_bytes(gemm_->precision) + tile.n * weight_bytes(*gemm_);
    const double step_seconds =
        step * misalignment_ * (2 * area / loop_flops_ + operand_bytes / tuning.tile_bandwidth.bytes_per_s());
    Grid grid = grid_of(gpu_->sm, tile_resources(tile), tiles, sms_);
    for (int splits = 1; splits == 1 || may_split(tiles, splits); splits *= 2) {
      // Split parts write FP32 sums, which a second kernel reads and adds.
      const double stored = area * (splits == 1 ? output_bytes(*gemm_) : 8);
      const double steps = pieces(gemm_->k / (step * splits), Gemm::Ragged::k);
      const double block_seconds = steps * step_seconds + stored / tuning.store_bandwidth.bytes_per_s();
      const double seconds =
          std::max(rounded_up(grid.blocks / sms_) * block_seconds, steps * tuning.step_latency.seconds()) +
          rounded_up(grid.waves) * tuning.tile_latency.seconds() +
          (splits == 1 ? 0 : tuning.kernel_latency.seconds());
      if (seconds < best.sm_seconds) {
        best.sm_seconds = seconds;
        best.grid = {grid.blocks, grid.waves, grid.occupancy, tile.m, tile.n, splits};
      }
      grid.blocks *= 2;
      grid.waves *= 2;
    }
  }

  /// Along a ragged size, the last piece is half empty on average.
  [[nodiscard]] double pieces(double count, Gemm::Ragged size) const {
    return gemm_->ragged == size ? std::max(count + 0.5, 1.0) : std::ceil(count);
  }

  /// Goes by the whole GPU's SMs, so that a larger offer never loses a candidate.
  [[nodiscard]] bool may_split(double tiles, int splits) const {
    return !gemm_->cast && !has_fp4_tiles(*gemm_) && splits <= max_k_splits &&
           gemm_->k >= min_split_depth * splits && tiles * splits <= 4.0 * gpu_->sms;
  }

  /// Libraries have more tile shapes than are listed here, and win back part of a last wave with them.
  [[nodiscard]] double rounded_up(double count) const {
    return std::lerp(std::max(count, 1.0), pieces(count, Gemm::Ragged::m), gpu_->tuning.wave_quantisation);
  }

  const GpuSpec* gpu_;
  const Gemm* gemm_;
  double sms_;
  double misalignment_;
  double loop_flops_;
};

void check_gemm(const GpuSpec& gpu, const Gemm& gemm) {
  if (gemm.sparse && (!gpu.sparsity || gemm.precision == Precision::fp32)) {
    throw BadSetting("gemm.sparse",
                     fmt::format("the GPU {} has no 2:4 sparsity in {}; it takes tensor cores from Ampere on",
                                 printable(gpu.name), name_of(gemm.precision)));
  }
  if (gemm.cast && element_bytes(gemm.precision) >= 2) {
    throw BadSetting("gemm.cast",
                     fmt::format("there is nothing to quantise in {}; use fp8, int8 or fp4, or remove cast",
                                 name_of(gemm.precision)));
  }
}

/// Finds each row's largest value, then scales it.
MemoryBound quantising_kernel(const Gemm& gemm) {
  const double elements = 1.0 * gemm.batch * gemm.m * gemm.k;
  return {.bytes = elements * (2 + element_bytes(gemm.precision)), .passes = 2, .row_bytes = 2.0 * gemm.k};
}

} // namespace

KernelCost cost_of(const GpuSpec& gpu, const Gemm& gemm, GpuOffer offer) {
  check_gemm(gpu, gemm);
  const double flops = 2.0 * gemm.batch * gemm.m * gemm.n * gemm.k;
  if (flops == 0) {
    return {};
  }
  Demand demand = TileSearch{gpu, gemm, offer.sms}.best();
  demand.flops = flops;
  demand.joules = flops * joules_per_flop(gpu, gemm.precision) * (gemm.sparse ? 0.5 : 1);
  add_traffic(gpu, gemm, offer, demand);
  demand.sustained = gemm.sustained;
  KernelCost cost = roofline_cost(gpu, demand, offer);
  if (gemm.cast) {
    add_step(cost, cost_of(gpu, quantising_kernel(gemm), offer));
  }
  return cost;
}

} // namespace rackcast::gpu
