#include "models/workload/training/unit_steps.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

using catalog::Module;
using StepRun = std::span<UnitStep>;

/// Each longest run of steps that lie in any of `modules`.
std::vector<StepRun> runs_in(StepRun steps, catalog::ModuleSet modules) {
  const auto inside = [modules](const UnitStep& step) { return step.modules.meets(modules); };
  std::vector<StepRun> runs;
  for (auto first = std::ranges::find_if(steps, inside); first != steps.end();) {
    const auto last = std::find_if_not(first, steps.end(), inside);
    runs.emplace_back(first, last);
    first = std::find_if(last, steps.end(), inside);
  }
  return runs;
}

void begin_backward_with(UnitStep& step, const Block& again) {
  step.backward = joined({again, step.backward});
  step.input_gradient = joined({again, step.input_gradient});
}

/// The run keeps only its input, and its backward pass begins with its forward one. Returns the bytes that
/// this frees.
double checkpoint(StepRun run, double input_bytes, bool per_operator) {
  double freed = -input_bytes;
  Block again;
  for (UnitStep& step : run) {
    const double kept = per_operator ? step.checkpoint_bytes : 0;
    freed += std::exchange(step.saved_bytes, kept) - kept;
    const Block& ops = per_operator && step.replay ? *step.replay : step.forward;
    again.insert(again.end(), ops.begin(), ops.end());
  }
  run.front().saved_bytes += input_bytes;
  begin_backward_with(run.back(), again);
  return freed;
}

/// The run keeps what it needs itself, but the step that would keep its output has that computed again.
/// Returns the bytes that this frees.
double discard_output(StepRun run, StepRun layer) {
  const auto first = layer.begin() + (run.data() - layer.data());
  const auto user = std::find_if(first + std::ssize(run), layer.end(),
                                 [](const UnitStep& step) { return step.saved_input_bytes > 0; });
  if (user == layer.end()) {
    return 0;
  }
  begin_backward_with(*user, joined({merged({first, user}).forward, user->save_input}));
  user->saved_bytes -= user->saved_input_bytes;
  return user->saved_input_bytes;
}

/// Returns the most bytes that come back at once.
double recompute_parts(StepRun steps, catalog::ModuleSet parts) {
  double most = 0;
  // Megatron's two kinds of checkpoint, with each part before any that contains it.
  for (const Module cheap : {Module::layernorm, Module::mla_up_proj, Module::moe_act}) {
    for (const StepRun run : parts.has(cheap) ? runs_in(steps, {cheap}) : std::vector<StepRun>{}) {
      most = std::max(most, discard_output(run, steps));
    }
  }
  for (const Module whole : {Module::core_attn, Module::shared_experts, Module::mlp, Module::moe}) {
    for (const StepRun run : parts.has(whole) ? runs_in(steps, {whole}) : std::vector<StepRun>{}) {
      most = std::max(most, checkpoint(run, run.front().input_bytes, false));
    }
  }
  return most;
}

/// Leaves all the run's operations in its first step. A graph's buffers are sized in advance, so the host
/// waits for nothing within it.
void capture(StepRun run) {
  UnitStep whole = merged(run);
  for (Block* block : {&whole.forward, &whole.backward, &whole.input_gradient, &whole.weight_gradient}) {
    std::erase_if(*block, std::mem_fn(&Op::stops_host));
    capture_as_graph(*block);
  }
  std::ranges::fill(run, UnitStep{});
  run.front() = std::move(whole);
}

void capture_parts(StepRun steps, catalog::ModuleSet parts) {
  // A graph begins with the norm before its part.
  for (std::size_t i = steps.size(); i-- > 1;) {
    if (steps[i - 1].modules.has(Module::layernorm)) {
      steps[i - 1].modules.add(steps[i].modules);
    }
  }
  std::ranges::for_each(runs_in(steps, parts), capture);
}

} // namespace

void apply_recipe(const TrainConfig& config, double input_bytes, std::vector<UnitStep>& steps, Unit& unit) {
  if (steps.empty()) {
    return;
  }
  const bool per_operator = config.recomputes_per_operator();
  const double restored = per_operator || config.recompute == Recompute::full
                              ? checkpoint(steps, input_bytes, per_operator)
                              : recompute_parts(steps, config.parts_recomputed());
  unit.scratch_bytes += std::max(0.0, restored);
  for (const StepRun run : runs_in(steps, std::span{config.host.offloaded_parts})) {
    unit.offloaded_bytes += merged(run).saved_bytes;
  }
  if (config.framework.cuda_graphs == catalog::CudaGraphs::none) {
    capture_parts(steps, std::span{config.framework.graphed_parts});
  } else {
    capture(steps);
  }
}

UnitStep merged(std::span<const UnitStep> steps) {
  UnitStep whole;
  for (const UnitStep& step : steps) {
    whole.forward.insert(whole.forward.end(), step.forward.begin(), step.forward.end());
    for (Block UnitStep::* pass :
         {&UnitStep::backward, &UnitStep::input_gradient, &UnitStep::weight_gradient}) {
      (whole.*pass).insert((whole.*pass).begin(), (step.*pass).begin(), (step.*pass).end());
    }
    whole.saved_bytes += step.saved_bytes;
  }
  return whole;
}

Block joined(std::initializer_list<Block> blocks) {
  Block all;
  for (const Block& block : blocks) {
    all.insert(all.end(), block.begin(), block.end());
  }
  return all;
}

} // namespace rackcast::workload
