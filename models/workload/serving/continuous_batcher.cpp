#include "models/workload/serving/request_scheduler.h"

#include <algorithm>
#include <utility>

namespace rackcast::workload {
namespace {

/// Runs a replica's passes. Its groups of attention_dp schedule their own requests, but step together,
/// because every layer's experts need them all.
class ContinuousBatcher final : public RequestBatcher {
public:
  explicit ContinuousBatcher(ReplicaParts parts)
      : parts_(std::move(parts)), instance_(*parts_.instances.front()),
        router_(parts_.config.attention_dp,
                parts_.config.routing == RequestRouting::cache_aware && parts_.prefixes != nullptr
                    ? RequestRouting::cache_aware
                    : RequestRouting::least_loaded),
        busy_(instance_.lanes()) {
    for (int group = 0; group < parts_.config.attention_dp; ++group) {
      groups_.push_back(std::make_unique<RequestScheduler>(
          parts_, group, router_, Callback::to<&ContinuousBatcher::look_soon>(this)));
    }
  }

  void submit(int request) override {
    const int group =
        router_.choose([this, request](int each) { return groups_[each]->cached_share(request); });
    router_.add_load(group, 1);
    groups_[group]->submit(request);
    look_soon();
  }
  [[nodiscard]] std::size_t waiting() const override {
    std::size_t count = 0;
    for (const auto& group : groups_) {
      count += group->waiting();
    }
    return count;
  }
  [[nodiscard]] double cached_share(int request) const override {
    double most = 0;
    for (const auto& group : groups_) {
      most = std::max(most, group->cached_share(request));
    }
    return most;
  }

private:
  void look_soon() {
    if (!std::exchange(look_due_, true)) {
      parts_.engine.at_end_of_instant(Callback::to<&ContinuousBatcher::look>(this));
    }
  }

  void look() {
    look_due_ = false;
    parts_.log.advance_to(parts_.engine.now());
    begin_free_lanes();
  }

  void begin_free_lanes() {
    for (int lane = 0; lane < std::ssize(busy_); ++lane) {
      if (!busy_[lane]) {
        begin_pass(lane);
      }
    }
  }

  void begin_pass(int lane) {
    shapes_.clear();
    Time waiting_since = Time::horizon();
    for (const auto& group : groups_) {
      if (const Batch batch = group->begin_pass(lane); batch.shape.tokens > 0) {
        shapes_.push_back(batch.shape);
        waiting_since = std::min(waiting_since, batch.waiting_since);
        parts_.counts.batched_requests += batch.shape.decodes + batch.shape.prompts;
      }
    }
    if (shapes_.empty()) {
      return;
    }
    busy_[lane] = true;
    ++parts_.counts.passes;
    parts_.counts.batches += std::ssize(shapes_);
    instance_.run(lane, {pass_shape(), waiting_since},
                  Callback::to<&ContinuousBatcher::end_pass>(this, lane));
  }

  void end_pass(std::int64_t lane) {
    parts_.log.advance_to(parts_.engine.now());
    for (const auto& group : groups_) {
      group->end_pass(static_cast<int>(lane));
    }
    busy_[lane] = false;
    begin_free_lanes();
  }

  template <class Field>
  [[nodiscard]] const BatchShape& with_most(Field BatchShape::* field) const {
    return *std::ranges::max_element(shapes_, {}, field);
  }

  /// The batch that the other groups wait for.
  [[nodiscard]] BatchShape pass_shape() const {
    std::int64_t all_tokens = 0;
    for (const BatchShape& shape : shapes_) {
      all_tokens += shape.tokens;
    }
    const bool only_decodes = with_most(&BatchShape::prompts).prompts == 0;
    BatchShape shape = only_decodes ? with_most(&BatchShape::decode_keys) : slowest_shape(all_tokens);
    shape.all_tokens = all_tokens;
    // The output layer comes after the last exchange, so another group may be the slowest there.
    shape.answers = with_most(&BatchShape::answers).answers;
    shape.drafted = with_most(&BatchShape::drafted).drafted;
    if (only_decodes) {
      shape.tokens = shape.answers;
      pad_to_graph(shape, with_most(&BatchShape::decodes).decodes);
    } else {
      shape.graph = parts_.config.engine.cuda_graphs && shape.tokens <= parts_.config.engine.graph_tokens;
    }
    return shape;
  }

  /// One group may have the most tokens of prompts, and another the longest attention.
  [[nodiscard]] BatchShape slowest_shape(std::int64_t all_tokens) const {
    const auto seconds = [&](BatchShape shape) {
      shape.all_tokens = all_tokens;
      shape.answers = shape.drafted = 0;
      return instance_.kernel_seconds(shape);
    };
    const BatchShape* slowest = &with_most(&BatchShape::tokens);
    const BatchShape* most_scores = &with_most(&BatchShape::prompt_scores);
    const BatchShape* most_keys = &with_most(&BatchShape::decode_keys);
    for (const BatchShape* other : {most_scores, most_keys}) {
      const bool attends_more =
          other->prompt_scores > slowest->prompt_scores || other->decode_keys > slowest->decode_keys;
      slowest = attends_more && seconds(*other) > seconds(*slowest) ? other : slowest;
    }
    return *slowest;
  }

  /// Every group replays the graph for the next size up from the largest batch.
  void pad_to_graph(BatchShape& shape, std::int64_t decodes) const {
    const catalog::EngineSpec& engine = parts_.config.engine;
    const auto next = std::ranges::lower_bound(engine.graph_batches, decodes);
    shape.graph = engine.cuda_graphs && (engine.graph_batches.empty() || next != engine.graph_batches.end());
    if (shape.graph && !engine.graph_batches.empty()) {
      const int each = parts_.config.tokens_per_decode();
      const std::int64_t padded = std::max(
          std::min<std::int64_t>({*next, parts_.sizing.max_batch, parts_.sizing.max_batch_tokens / each}),
          decodes);
      shape.all_tokens += (padded - decodes) * each;
      shape.tokens = shape.answers = padded * each;
    }
  }

  ReplicaParts parts_;
  ModelInstance& instance_;
  RequestRouter router_;
  std::vector<std::unique_ptr<RequestScheduler>> groups_;
  /// By lane.
  std::vector<bool> busy_;
  /// Of the groups that have work in the pass that is being formed.
  std::vector<BatchShape> shapes_;
  bool look_due_ = false;
};

} // namespace

std::unique_ptr<RequestBatcher> make_continuous_batcher(ReplicaParts parts) {
  return std::make_unique<ContinuousBatcher>(std::move(parts));
}

} // namespace rackcast::workload
