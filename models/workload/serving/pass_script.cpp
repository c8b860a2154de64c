#include "models/workload/serving/pass_script.h"

#include "models/workload/graph/block_writer.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rackcast::workload {

Op PassScript::call(Slot slot, const collective::CollectiveCall& made, int repeats, Account account) {
  script.calls.push_back(made);
  calls.push_back({slot, repeats});
  return {Op::Kind::collective,
          main_stream,
          account,
          Account::compute,
          slot,
          1,
          static_cast<std::int32_t>(calls.size() - 1)};
}

Op PassScripts::busy_for(double seconds, Script& script) const {
  return script.kernel({*gpu_, gpu::FixedKernel{Time::from_seconds(seconds)}, 0});
}

void PassScripts::write_copy(Slot slot, double bytes, Time turn, PassScript& pass, Block& block) const {
  if (bytes == 0) {
    return;
  }
  const Op copy =
      pass.call(slot, {collective::CollectiveOp::send, Bytes{std::llround(bytes)}}, 1, Account::other);
  if (turn == Time{}) {
    block.push_back(copy);
    return;
  }
  constexpr StreamId copy_stream = 1;
  block.insert(block.end(), {on_stream(copy_stream, copy), busy_for(turn.seconds(), pass.script),
                             wait_for(copy_stream, Account::other)});
}

Block PassScripts::write_unit(const ForwardUnit& unit, const PassForm& form, PassScript& pass) const {
  Block block;
  double merged = 0;
  const auto end_merging = [&] {
    if (merged > 0) {
      block.push_back(busy_for(std::exchange(merged, 0), pass.script));
    }
  };
  for (const ForwardStep& step : unit.steps) {
    const auto* kernel = std::get_if<gpu::Kernel>(&step.work);
    if (kernel == nullptr) {
      end_merging();
      const auto& [call, whole_stage] = std::get<StageCall>(step.work);
      block.push_back(pass.call(whole_stage ? stage_slot : calls_slot, call, unit.repeats,
                                whole_stage ? Account::expert : Account::tensor));
      continue;
    }
    gpu::TimedKernel timed{*gpu_, *kernel, form.launch_seconds + step.extra_seconds, {step.time_scale}};
    if (form.merged) {
      merged += timed.alone().seconds();
    } else {
      block.push_back(pass.script.kernel(std::move(timed)));
    }
  }
  end_merging();
  return block;
}

PassScript PassScripts::write(const PassForm& form, const PassCost& cost) const {
  PassScript pass{{.slot_names = {"tensor", "to GPU", "to host", "experts"}, .launch_time = form.host_time}};
  const HostBytes copied = host_bytes(*config_, stage_, form.shape);
  Block first;
  write_copy(input_slot, copied.in, form.copy_turns[0], pass, first);
  std::vector<int> order{pass.script.add(std::move(first))};
  Block last;
  if (form.merged && config_->gpus_per_stage() == 1) {
    last.push_back(busy_for(cost.kernels.seconds + cost.kernels.count * form.launch_seconds, pass.script));
  } else {
    for (const ForwardUnit& unit : forward_pass(*config_, *gpu_, stage_, form.shape)) {
      order.insert(order.end(), unit.repeats, pass.script.add(write_unit(unit, form, pass)));
    }
  }
  write_copy(output_slot, copied.out, form.copy_turns[1], pass, last);
  order.push_back(pass.script.add(std::move(last)));
  pass.script.programs.push_back(Program::of(std::move(order)));
  return pass;
}

std::shared_ptr<const PassScript> PassScripts::of(const PassForm& form, const PassCost& cost) {
  const auto known = std::ranges::find(latest_, form, &decltype(latest_)::value_type::first);
  if (known != latest_.end()) {
    return known->second;
  }
  // A language model's batches grow with every pass.
  if (latest_.size() == (config_->generates() ? 1 : 64)) {
    latest_.pop_front();
  }
  return latest_.emplace_back(form, std::make_shared<const PassScript>(write(form, cost))).second;
}

} // namespace rackcast::workload
