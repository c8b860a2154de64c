#include "models/workload/training/mlp_block.h"

#include "models/workload/training/linear.h"
#include "models/workload/training/roles.h"
#include "sim/arithmetic.h"
#include "sim/random.h"

#include <numeric>

namespace rackcast {
namespace {

/// `up` has the MLP's width as its outputs, and a column split or none.
void write_mlp(UnitWriter& writer, Linear up) {
  const bool gated = writer.ops().config().model.gated_mlp;
  Linear down = up;
  std::swap(down.inputs, down.outputs);
  down.split = up.split == Linear::Split::none ? up.split : Linear::Split::row;
  const double elements = 1.0 * std::max(up.experts, 1) * up.tokens * up.outputs;
  up.outputs *= gated ? 2 : 1;
  write_linear(writer, up);
  if (gated) {
    writer.pointwise(elements, {3, 5, 2}, {5, 9, 3});
  } else {
    writer.pointwise(elements, {2, up.bias ? 4.0 : 3.0, 1});
  }
  write_linear(writer, down);
  writer.unit().scratch_bytes += elements * (gated ? 2 : 1) * writer.ops().config().activation_bytes();
}

/// Takes tokens to their experts: between expert-parallel ranks, then to every rank with a part of the
/// expert. The second block takes the results back.
std::pair<Block, Block> expert_exchanges(const OpMaker& ops, const ExpertShares& shares, double share,
                                         double bytes) {
  const TrainLayout& layout = ops.layout();
  Block there;
  Block back;
  if (layout.ep > 1) {
    const Bytes size{std::llround(bytes)};
    there.push_back(
        ops.script().collective(role::expert, {CollectiveOp::all_to_all, size, shares}, Account::expert));
    back.push_back(ops.script().collective(
        role::expert, {CollectiveOp::all_to_all, size, shares, shares != nullptr}, Account::expert));
    // What arrives is in order of sender, and is sorted by expert.
    there.push_back(ops.pointwise(2 * share * bytes));
    back.insert(back.begin(), there.back());
  }
  if (layout.expert_tp > 1) {
    const double gathered = share * bytes * layout.expert_tp;
    there.push_back(ops.collective(role::expert_tensor, CollectiveOp::all_gather, gathered, Account::expert));
    back.insert(back.begin(),
                ops.collective(role::expert_tensor, CollectiveOp::reduce_scatter, gathered, Account::expert));
  }
  return {there, back};
}

} // namespace

ExpertShares draw_expert_shares(const TrainConfig& config, std::uint64_t seed) {
  const int ranks = config.parallel.ep;
  if (ranks == 1 || config.expert_imbalance == 1) {
    return nullptr;
  }
  std::vector<double> shares(ranks, config.expert_imbalance);
  double low = 0;
  double high = 1;
  for (int halving = 0; halving < 60; ++halving) {
    const double ratio = (low + high) / 2;
    for (int rank = 1; rank < ranks; ++rank) {
      shares[rank] = shares[rank - 1] * ratio;
    }
    (std::accumulate(shares.begin(), shares.end(), 0.0) > ranks ? high : low) = ratio;
  }
  Random{seed, "experts"}.shuffle(shares);
  return std::make_shared<std::vector<double>>(std::move(shares));
}

void write_dense_mlp(UnitWriter& writer, int width) {
  const ModelShape& model = writer.ops().config().model;
  const TrainLayout& layout = writer.ops().layout();
  write_mlp(writer,
            {layout.tokens(), model.hidden, ceil_div(width, layout.tp), Linear::Split::column, model.bias});
}

void write_expert_mlp(UnitWriter& writer, const ExpertShares& shares, double share) {
  const OpMaker& ops = writer.ops();
  const ModelShape& model = ops.config().model;
  const TrainLayout& layout = ops.layout();
  const auto tokens = static_cast<double>(layout.resident_tokens());
  write_linear(writer, {.tokens = layout.resident_tokens(),
                        .inputs = model.hidden,
                        .outputs = model.experts,
                        .quantisable = false});
  // Scores, their top k, the balancing loss and the counts for dispatch are many small kernels.
  constexpr int routing_kernels = 8;
  for (int kernel = 0; kernel < routing_kernels; ++kernel) {
    writer.pointwise(tokens * model.experts, {2, 2, 0.25});
  }
  if (model.shared_ffn_hidden > 0) {
    write_dense_mlp(writer, model.shared_ffn_hidden);
  }

  const double routed = tokens * model.top_k * model.hidden;
  const auto [there, back] = expert_exchanges(ops, shares, share, routed * ops.config().activation_bytes());
  const UnitWriter::Traffic permutation{1 + 1.0 / model.top_k, 1 + 1.0 / model.top_k};
  writer.pointwise(routed, permutation);
  writer.step(there, back);

  const int experts = model.experts / layout.ep;
  const double each = share * tokens * model.top_k * layout.expert_tp / experts;
  const std::int64_t rounded = std::max<std::int64_t>(1, std::llround(each));
  const double flops_before = writer.unit().flops;
  write_mlp(writer, {rounded, model.hidden, ceil_div(model.expert_width(), layout.expert_tp),
                     Linear::Split::none, model.bias, experts});
  writer.unit().flops =
      flops_before + (writer.unit().flops - flops_before) * each / static_cast<double>(rounded);

  writer.step(back, there);
  writer.pointwise(routed, permutation);
}

} // namespace rackcast
