#include "models/workload/training/pipeline.h"

#include <algorithm>

namespace rackcast {

int PipelineSchedule::round_size(const TrainLayout& layout) {
  int size = layout.virtual_stages == 1 ? 1 : std::min(layout.pp, layout.micro_batches);
  while (layout.micro_batches % size != 0) {
    ++size;
  }
  return size;
}

PipelineSchedule::PipelineSchedule(const TrainLayout& layout, PipelineKind kind, int stage)
    : chunks_(layout.virtual_stages), round_(round_size(layout)),
      forwards_(std::int64_t{layout.micro_batches} * chunks_), warm_up_(forwards_) {
  if (kind == PipelineKind::one_f_one_b) {
    const std::int64_t later_stages = layout.pp - stage - 1;
    warm_up_ = std::min(forwards_,
                        chunks_ == 1 ? later_stages : 2 * later_stages + std::int64_t{chunks_ - 1} * round_);
  }
}

Pass PipelineSchedule::pass(std::int64_t position) const {
  const std::int64_t steady = position - warm_up_;
  const bool cooling = steady >= 2 * (forwards_ - warm_up_);
  const bool forward = steady < 0 || (!cooling && steady % 2 == 0);
  const std::int64_t count = steady < 0 ? position
                             : cooling  ? position - forwards_
                                        : steady / 2 + (forward ? warm_up_ : 0);
  if (chunks_ == 1) {
    return {forward, 0, static_cast<int>(count)};
  }
  const std::int64_t round = count / round_;
  const auto chunk = static_cast<int>(round % chunks_);
  return {forward, forward ? chunk : chunks_ - 1 - chunk,
          static_cast<int>(round / chunks_ * round_ + count % round_)};
}

double PipelineSchedule::peak(std::span<const double> kept) const {
  // After the warm-up the pattern repeats with each round of every chunk.
  const std::int64_t enough = std::min(passes(), warm_up_ + 2 * std::int64_t{round_} * chunks_);
  double held = 0;
  double most = 0;
  for (std::int64_t position = 0; position < enough; ++position) {
    const Pass next = pass(position);
    held += next.forward ? kept[next.chunk] : -kept[next.chunk];
    most = std::max(most, held);
  }
  return most;
}

} // namespace rackcast
