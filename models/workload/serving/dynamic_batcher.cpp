#include "models/workload/serving/batchers.h"

#include <algorithm>
#include <utility>

namespace rackcast::workload {
namespace {

class DynamicBatcher final : public RequestBatcher {
public:
  explicit DynamicBatcher(ReplicaParts parts)
      : parts_(std::move(parts)), log_(parts_.log), delay_(parts_.config.queue_delay.value_or(Time{})),
        batches_(parts_.instances.size() * parts_.instances[0]->lanes()) {}

  void submit(int request) override {
    queue_.push_back(request);
    ++log_.now.waiting;
    look_soon();
  }
  [[nodiscard]] std::size_t waiting() const override { return queue_.size(); }

private:
  void look_soon() {
    if (!std::exchange(look_due_, true)) {
      parts_.engine.at_end_of_instant(Callback::to<&DynamicBatcher::look>(this));
    }
  }

  [[nodiscard]] Time deadline() const { return log_.requests[queue_.front()].arrival + delay_; }

  /// Zero to wait for more.
  [[nodiscard]] int batch_to_send() const {
    const auto most = static_cast<int>(std::min<std::size_t>(queue_.size(), parts_.sizing.max_batch));
    int preferred = 0;
    for (const int size : parts_.config.preferred_batch) {
      preferred = size <= most ? std::max(preferred, size) : preferred;
    }
    if (preferred > 0) {
      return preferred;
    }
    return most == parts_.sizing.max_batch || parts_.engine.now() >= deadline() ? most : 0;
  }

  void look() {
    look_due_ = false;
    log_.advance_to(parts_.engine.now());
    for (std::size_t place = 0; place < batches_.size() && !queue_.empty(); ++place) {
      if (!batches_[place].empty()) {
        continue;
      }
      if (const int size = batch_to_send(); size > 0) {
        send(place, size);
      } else if (alarm_ != deadline()) {
        alarm_ = deadline();
        parts_.engine.at(deadline(), Callback::to<&DynamicBatcher::look_soon>(this));
      }
    }
  }

  /// Sequences are padded to the longest of their batch.
  void send(std::size_t place, int size) {
    std::int64_t length = 1;
    for (int i = 0; i < size; ++i, queue_.pop_front()) {
      ServedRequest& request = log_.requests[batches_[place].emplace_back(queue_.front())];
      request.started = parts_.engine.now();
      length = std::max<std::int64_t>(length, request.input_tokens);
    }
    log_.now.waiting -= size;
    log_.now.running += size;
    ++parts_.counts.passes;
    ++parts_.counts.batches;
    parts_.counts.batched_requests += size;
    BatchShape shape{.tokens = size, .answers = size, .graph = parts_.config.engine.cuda_graphs};
    if (parts_.config.model.family != catalog::ModelFamily::resnet) {
      shape.prompts = size;
      shape.tokens = shape.prompt_tokens = size * length;
      shape.prompt_scores = 1.0 * shape.tokens * length;
    }
    const std::size_t instances = parts_.instances.size();
    parts_.instances[place % instances]->run(
        static_cast<int>(place / instances), {shape, log_.requests[batches_[place].front()].arrival},
        Callback::to<&DynamicBatcher::on_batch_end>(this, static_cast<std::int64_t>(place)));
  }

  void on_batch_end(std::int64_t place) {
    log_.advance_to(parts_.engine.now());
    for (const int request : batches_[place]) {
      log_.requests[request].first_token = parts_.engine.now();
      log_.answer(request, parts_.index, parts_.engine.now());
    }
    batches_[place].clear();
    look_soon();
  }

  ReplicaParts parts_;
  ServiceLog& log_;
  Time delay_;
  /// For each lane of each instance; empty if it is free.
  std::vector<std::vector<int>> batches_;
  std::deque<int> queue_;
  std::optional<Time> alarm_;
  bool look_due_ = false;
};

} // namespace

std::unique_ptr<RequestBatcher> make_dynamic_batcher(ReplicaParts parts) {
  return std::make_unique<DynamicBatcher>(std::move(parts));
}

} // namespace rackcast::workload
