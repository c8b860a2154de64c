#include "models/workload/serving/pass_costs.h"

#include "sim/hash.h"

#include <algorithm>

namespace rackcast::workload {

gpu::KernelCost PassCosts::cost_of(const gpu::Kernel& kernel) {
  const auto measure = [&] { return kernel_cost(*gpu_, kernel, {1.0 * gpu_->sms}); };
  const auto* gemm = std::get_if<gpu::Gemm>(&kernel);
  if (gemm == nullptr) {
    return measure();
  }
  gpu::KernelCost& known = gemms_[hash_of(gemm->m, gemm->n, gemm->k, gemm->batch, gemm->precision,
                                          gemm->ragged, gemm->packed_bytes.value_or(0))];
  return known = known.seconds > 0 ? known : measure();
}

PassCosts::Part PassCosts::add_up(const BatchShape& shape) {
  Part part;
  for (const ForwardUnit& unit : units(shape)) {
    for (const ForwardStep& step : unit.steps) {
      if (const auto* kernel = std::get_if<gpu::Kernel>(&step.work)) {
        const gpu::KernelCost cost = cost_of(*kernel);
        part.kernels.seconds += unit.repeats * (step.time_scale * cost.seconds + step.extra_seconds);
        part.kernels.joules += unit.repeats * cost.joules;
        part.kernels.count += unit.repeats;
      } else {
        const auto& call = std::get<StageCall>(step.work);
        const auto same = std::ranges::find(part.calls, call, &RepeatedCall::made);
        (same == part.calls.end() ? part.calls.emplace_back(RepeatedCall{call}) : *same).repeats +=
            unit.repeats;
      }
    }
  }
  return part;
}

double PassCosts::seconds(const ForwardStep& step) {
  return step.time_scale * cost_of(std::get<gpu::Kernel>(step.work)).seconds + step.extra_seconds;
}

const PassCosts::Part& PassCosts::recall(Memo& memo, std::uint64_t key, const BatchShape& shape) {
  if (const auto known = memo.find(key); known != memo.end()) {
    return known->second;
  }
  if (constexpr std::size_t most_remembered = 1 << 16; memo.size() == most_remembered) {
    memo.clear();
  }
  return memo.emplace(key, add_up(shape)).first->second;
}

KernelSum PassCosts::decoding(std::int64_t sequences, std::int64_t length) {
  constexpr std::int64_t lengths = 4LL * most_request_tokens;
  constexpr std::size_t most_remembered = 1 << 18;
  const std::int64_t key = sequences * lengths + length;
  if (const auto known = by_decodes_.find(key); known != by_decodes_.end()) {
    return known->second;
  }
  if (by_decodes_.size() == most_remembered) {
    by_decodes_.clear();
  }
  return by_decodes_[key] = add_up({.decodes = sequences, .decode_keys = sequences * length}).kernels;
}

PassCost PassCosts::of(const BatchShape& shape) {
  // Prompts change how tokens travel to their experts, and nothing else beside attention.
  const std::int64_t prompts = config_->dispatches_tokens() && shape.prompts > 0 ? 1 : 0;
  const std::int64_t all_tokens = config_->attention_dp > 1 ? shape.all_tokens : 0;
  const Part& layers = recall(by_tokens_, hash_of(shape.tokens, all_tokens, prompts),
                              {.tokens = shape.tokens, .prompts = prompts, .all_tokens = all_tokens});
  const Part& output = recall(by_answers_, shape.answers, {.answers = shape.answers});
  const Part& draft = recall(by_drafted_, shape.drafted, {.drafted = shape.drafted});
  KernelSum sum = layers.kernels + output.kernels + draft.kernels;
  if (shape.decodes > 0) {
    sum = sum + decoding(shape.decodes, shape.decode_keys / shape.decodes);
  }
  if (shape.prompts > 0) {
    sum = sum + add_up({.prompts = shape.prompts,
                        .prompt_tokens = shape.prompt_tokens,
                        .prompt_scores = shape.prompt_scores})
                    .kernels;
  }
  return {sum, {layers.calls, output.calls, draft.calls}};
}

} // namespace rackcast::workload
