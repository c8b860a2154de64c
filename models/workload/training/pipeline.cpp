#include "models/workload/training/pipeline.h"

#include "models/workload/training/layout.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

std::vector<std::string> sorted_schedule_names() {
  std::vector<std::string> names;
  for (const PipelineSchedule& schedule : pipeline_schedules()) {
    names.emplace_back(schedule.name);
  }
  std::ranges::sort(names);
  return names;
}

} // namespace

void PassSequence::for_each_distinct(const std::function<void(std::int64_t)>& visit) const {
  for (std::int64_t position = 0; position < std::min(size, repeats_from); ++position) {
    visit(position);
  }
  for (std::int64_t position = repeats_until; position < size; ++position) {
    visit(position);
  }
}

PassSequence PassSequence::repeated(int times, int micro_batches) const {
  PassSequence all = *this;
  if (times > 1) {
    all.size = size * times;
    all.at = [once = at, length = size, micro_batches](std::int64_t position) {
      Pass pass = once(position % length);
      pass.micro_batch += static_cast<int>(position / length) * micro_batches;
      return pass;
    };
    all.repeats_from = std::min(size, repeats_from);
    all.repeats_until = all.size - size + repeats_until;
  }
  return all;
}

double PassSequence::peak(std::span<const ChunkActivations> chunks) const {
  double held = 0;
  double most = 0;
  for_each_distinct([&](std::int64_t position) {
    const Pass pass = at(position);
    const auto [saved, kept, largest_layer] = chunks[pass.chunk];
    // By PassKind.
    held += std::array{saved, -saved, kept - saved, -kept}[static_cast<std::size_t>(pass.kind)];
    const Pass partner = at(position + pass.partner);
    const double freed_meanwhile = pass.kind == PassKind::forward && partner.kind == PassKind::backward
                                       ? std::min(saved, chunks[partner.chunk].after_forward) - largest_layer
                                       : 0;
    most = std::max(most, held - std::max(freed_meanwhile, 0.0));
  });
  return most;
}

int round_robin_stage(const TrainLayout& layout, int chunk) {
  return chunk % layout.pp;
}

int PipelineSchedule::round_size(const TrainLayout& layout) {
  int size = layout.virtual_stages == 1 ? 1 : std::min(layout.pp, layout.micro_batches);
  while (layout.micro_batches % size != 0) {
    ++size;
  }
  return size;
}

} // namespace rackcast::workload

namespace rackcast {

workload::PipelineSchedule Value<workload::PipelineSchedule>::read(const Node& node, Bounds /*bounds*/) {
  for (const workload::PipelineSchedule& schedule : workload::pipeline_schedules()) {
    if (!schedule.other_name.empty() && is_spelled(node, schedule.other_name)) {
      return schedule;
    }
  }
  const std::vector<std::string> names = workload::sorted_schedule_names();
  return *std::ranges::find(workload::pipeline_schedules(), names[read_choice(node, names)],
                            &workload::PipelineSchedule::name);
}

std::string Value<workload::PipelineSchedule>::describe(Bounds /*bounds*/) {
  return describe_choices(workload::sorted_schedule_names());
}

} // namespace rackcast
