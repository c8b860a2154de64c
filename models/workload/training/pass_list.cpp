#include "models/workload/training/pass_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

namespace rackcast::workload {

// No schedule keeps a micro-batch while more than 4 pp others start, so the middle of twice that is steady.
PassList::PassList(const TrainLayout& layout)
    : listed_(std::min(layout.micro_batches_per_chunk(), 8 * (layout.pp + 1))),
      unlisted_(layout.micro_batches_per_chunk() - listed_) {
  constexpr int most_stages = 256;
  if (layout.pp > most_stages) {
    throw BadSetting("parallel.pp", fmt::format("schedule {} takes up to {} stages; lower pp, or use 1f1b",
                                                layout.schedule.name, most_stages));
  }
}

void PassList::add(PassKind kind, int chunk) {
  int& next = (kind == PassKind::forward ? forwards_ : backwards_)[chunk];
  if (next == listed_) {
    return;
  }
  if (kind == PassKind::input_gradient) {
    deferred_.push_back({PassKind::weight_gradient, chunk, next});
  }
  passes_.push_back({kind, chunk, next++});
}

void PassList::pair(int forward_chunk, int backward_chunk) {
  forward(forward_chunk);
  passes_.back().partner = 1;
  backward(backward_chunk);
  passes_.back().partner = -1;
}

void PassList::weight_gradient() {
  if (!deferred_.empty()) {
    passes_.push_back(deferred_.front());
    deferred_.pop_front();
  }
}

PassSequence PassList::finish(int period) {
  while (deferred() > 0) {
    weight_gradient();
  }
  const auto passes = std::make_shared<const std::vector<Pass>>(std::move(passes_));
  const std::int64_t middle = std::ssize(*passes) / 2;
  const std::int64_t repeated = std::int64_t{unlisted_} * period;
  const auto at = [passes, middle, period, unlisted = std::int64_t{unlisted_}](std::int64_t position) {
    const std::int64_t periods = std::clamp<std::int64_t>((position - middle) / period, 0, unlisted);
    Pass pass = (*passes)[position - periods * period];
    pass.micro_batch += static_cast<int>(periods);
    return pass;
  };
  return {.size = std::ssize(*passes) + repeated,
          .at = at,
          .repeats_from = middle,
          .repeats_until = middle + repeated};
}

int v_shaped_stage(const TrainLayout& layout, int chunk) {
  return std::min(chunk, layout.chunks() - 1 - chunk);
}

PassSequence repeat_building_block(const TrainLayout& layout, int stage, std::array<int, 4> slots) {
  constexpr int period = 6;
  PassList list{layout};
  const int span = period * (list.micro_batches() - 1);
  for (int slot = slots[0]; slot <= slots[3] + span; ++slot) {
    const auto due = [&](int first) {
      return slot >= first && slot <= first + span && (slot - first) % period == 0;
    };
    if (due(slots[0]) || due(slots[1])) {
      list.forward(due(slots[0]) ? 0 : 1);
    } else if (due(slots[2]) || due(slots[3])) {
      list.input_gradient(due(slots[2]) ? 1 : 0);
    } else if (slot < slots[1] + span || list.deferred() > 2 * stage) {
      // Once no forward pass needs the memory, a stage keeps enough to fill its wait for the next step.
      list.weight_gradient();
    }
  }
  return list.finish(period);
}

} // namespace rackcast::workload
