#include "models/workload/serving/batchers.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace rackcast::workload {
namespace {

/// The sequences of one lane that are past their prompts. With a uniform cache, a step costs the same however
/// many there are.
class DecodingSet {
public:
  struct Sequence {
    int request;
    /// Tokens in the KV cache, and tokens still to generate.
    std::int64_t stored;
    std::int64_t left;
  };

  explicit DecodingSet(int block_tokens) : phases_(block_tokens) {}

  [[nodiscard]] std::int64_t size() const { return std::ssize(members_); }
  [[nodiscard]] std::int64_t stored() const { return stored_; }
  /// The pages that the next step takes, for the sequences whose last one is full.
  [[nodiscard]] std::int64_t new_pages(const CacheLayout& cache) const {
    const std::int64_t full = phases_[phase_of(-step_)];
    if (full == 0 || cache.is_uniform()) {
      return full;
    }
    const auto page = static_cast<int>(phases_.size());
    std::int64_t pages = 0;
    for (const auto& [number, at_zero] : members_) {
      if (const std::int64_t stored = at_zero.stored + step_; stored % page == 0) {
        pages += cache.pages_for(stored + 1, page) - cache.pages_for(stored, page);
      }
    }
    return pages;
  }

  void add(const Sequence& sequence) {
    members_.emplace(++joined_, Sequence{sequence.request, sequence.stored - step_, sequence.left + step_});
    endings_.emplace(sequence.left + step_, joined_);
    ++phases_[phase_of(sequence.stored - step_)];
    stored_ += sequence.stored;
  }
  void step() {
    ++step_;
    stored_ += size();
  }
  Sequence take_newest() { return take(members_.rbegin()->first); }
  std::optional<Sequence> take_finished() {
    const bool any = !endings_.empty() && endings_.begin()->first == step_;
    return any ? std::optional{take(endings_.begin()->second)} : std::nullopt;
  }

private:
  [[nodiscard]] std::size_t phase_of(std::int64_t tokens) const {
    const std::int64_t rest = tokens % std::ssize(phases_);
    return rest < 0 ? rest + std::ssize(phases_) : rest;
  }

  Sequence take(std::int64_t number) {
    const Sequence at_zero = members_.extract(number).mapped();
    endings_.erase({at_zero.left, number});
    --phases_[phase_of(at_zero.stored)];
    stored_ -= at_zero.stored + step_;
    return {at_zero.request, at_zero.stored + step_, at_zero.left - step_};
  }

  std::int64_t step_ = 0;
  std::int64_t joined_ = 0;
  std::int64_t stored_ = 0;
  /// By order of joining, as each would have been at step zero.
  std::map<std::int64_t, Sequence> members_;
  std::set<std::pair<std::int64_t, std::int64_t>> endings_;
  /// How many had each number of tokens in their last page at step zero.
  std::vector<int> phases_;
};

class ContinuousBatcher final : public RequestBatcher {
public:
  explicit ContinuousBatcher(ReplicaParts parts)
      : parts_(std::move(parts)), options_(parts_.config.engine), log_(parts_.log),
        lanes_(parts_.instances[0]->lanes(), BatchLane{DecodingSet{options_.kv_block_tokens}}) {}

  void submit(int request) override {
    queue_.push_back({request, log_.requests[request].input_tokens});
    ++log_.now.waiting;
    if (!std::exchange(look_due_, true)) {
      parts_.engine.at_end_of_instant(Callback::to<&ContinuousBatcher::on_arrivals>(this));
    }
  }
  [[nodiscard]] std::size_t waiting() const override { return queue_.size(); }

private:
  /// After a pre-emption, a prompt includes what had been generated.
  struct Prompt {
    int request;
    std::int64_t tokens;
    std::int64_t done = 0;
  };
  struct BatchLane {
    DecodingSet decoding;
    /// In the batch under way. Only the last can be left unfinished by it.
    std::vector<Prompt> prompts;
    bool busy = false;
  };

  [[nodiscard]] std::int64_t blocks_held(int request, std::int64_t stored) const {
    const ServedRequest& asked = log_.requests[request];
    const bool whole = options_.kv_policy == catalog::KvPolicy::reserve;
    return parts_.sizing.cache.pages_for(whole ? asked.input_tokens + asked.output_tokens : stored,
                                         options_.kv_block_tokens);
  }
  [[nodiscard]] std::int64_t free_blocks() const { return parts_.sizing.kv_blocks - used_blocks_; }
  void take_blocks(std::int64_t count) {
    used_blocks_ += count;
    log_.now.kv_blocks += count;
    log_.peak_kv_blocks = std::max(log_.peak_kv_blocks, used_blocks_);
  }

  void on_arrivals() {
    look_due_ = false;
    start_idle_lanes();
  }

  void start_idle_lanes() {
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      if (!lanes_[lane].busy) {
        start_batch(static_cast<int>(lane));
      }
    }
  }

  /// Evicts the newest requests until the rest can grow. Returns whether there were any.
  bool grow(BatchLane& lane) {
    bool evicted = false;
    for (; lane.decoding.new_pages(parts_.sizing.cache) > free_blocks(); evicted = true) {
      if (lane.prompts.empty()) {
        const DecodingSet::Sequence victim = lane.decoding.take_newest();
        take_blocks(-blocks_held(victim.request, victim.stored));
        queue_.push_front({victim.request, victim.stored + 1});
      } else {
        const Prompt victim = lane.prompts.back();
        lane.prompts.pop_back();
        take_blocks(-blocks_held(victim.request, victim.tokens));
        queue_.push_front({victim.request, victim.tokens});
      }
      ++log_.preemptions;
      --log_.now.running;
      ++log_.now.waiting;
    }
    take_blocks(lane.decoding.new_pages(parts_.sizing.cache));
    return evicted;
  }

  void add_chunk(Prompt& prompt, BatchShape& shape) const {
    const std::int64_t left = prompt.tokens - prompt.done;
    const std::int64_t chunk =
        options_.chunked_prefill ? std::min(left, parts_.sizing.max_batch_tokens - shape.tokens) : left;
    shape.tokens += chunk;
    shape.answers += chunk == left ? 1 : 0;
    shape.prompts += chunk > 0 ? 1 : 0;
    shape.prompt_tokens += chunk;
    shape.prompt_scores += chunk * (prompt.done + (chunk + 1) / 2.0);
    prompt.done += chunk;
  }

  [[nodiscard]] bool has_room(const BatchLane& lane, const BatchShape& shape, const Prompt& next) const {
    const std::int64_t least = options_.chunked_prefill ? 1 : next.tokens;
    return lane.decoding.size() + std::ssize(lane.prompts) < parts_.sizing.max_batch &&
           (shape.tokens == 0 || shape.tokens + least <= parts_.sizing.max_batch_tokens) &&
           blocks_held(next.request, next.tokens) <= free_blocks();
  }

  void admit(BatchLane& lane, BatchShape& shape) {
    for (; !queue_.empty() && has_room(lane, shape, queue_.front()); queue_.pop_front()) {
      Prompt& prompt = lane.prompts.emplace_back(queue_.front());
      take_blocks(blocks_held(prompt.request, prompt.tokens));
      add_chunk(prompt, shape);
      std::optional<Time>& started = log_.requests[prompt.request].started;
      started = started.value_or(parts_.engine.now());
      ++log_.now.running;
      --log_.now.waiting;
    }
  }

  /// A batch that only decodes is padded to the next size that has a graph.
  void use_graph(BatchShape& shape) const {
    const std::vector<int>& sizes = options_.graph_batches;
    const auto next = std::ranges::lower_bound(sizes, shape.decodes);
    shape.graph = sizes.empty() || next != sizes.end();
    if (next != sizes.end()) {
      shape.tokens = shape.answers =
          std::min<std::int64_t>({*next, parts_.sizing.max_batch, parts_.sizing.max_batch_tokens});
    }
  }

  void start_batch(int index) {
    BatchLane& lane = lanes_[index];
    const bool evicted = options_.kv_policy == catalog::KvPolicy::preempt && grow(lane);
    const std::int64_t decodes = lane.decoding.size();
    BatchShape shape{decodes, decodes, decodes, lane.decoding.stored() + decodes};
    for (Prompt& unfinished : lane.prompts) {
      add_chunk(unfinished, shape);
    }
    if (!evicted) {
      admit(lane, shape);
    }
    if (shape.tokens == 0) {
      return;
    }
    if (shape.prompts == 0 && options_.cuda_graphs) {
      use_graph(shape);
    }
    lane.busy = true;
    ++log_.batches;
    log_.batched_requests += decodes + shape.prompts;
    const Time waiting_since = decodes > 0 ? Time{} : log_.requests[lane.prompts.front().request].arrival;
    parts_.instances[0]->run(index, {shape, waiting_since},
                             Callback::to<&ContinuousBatcher::on_batch_end>(this, index));
  }

  void finish(int request, std::int64_t stored) {
    take_blocks(-blocks_held(request, stored));
    log_.answer(request, parts_.index, parts_.engine.now());
  }

  /// The end of a prompt gives a token.
  void end_prompt(BatchLane& lane, const Prompt& prompt) {
    ServedRequest& request = log_.requests[prompt.request];
    const std::int64_t generated = prompt.tokens - request.input_tokens + 1;
    request.first_token = generated == 1 ? parts_.engine.now() : request.first_token;
    ++log_.now.output_tokens;
    if (generated == request.output_tokens) {
      finish(prompt.request, prompt.tokens);
    } else {
      lane.decoding.add({prompt.request, prompt.tokens, request.output_tokens - generated});
    }
  }

  void on_batch_end(std::int64_t index) {
    BatchLane& lane = lanes_[index];
    log_.advance_to(parts_.engine.now());
    log_.now.output_tokens += lane.decoding.size();
    lane.decoding.step();
    while (const auto finished = lane.decoding.take_finished()) {
      finish(finished->request, finished->stored);
    }
    const auto is_whole = [](const Prompt& prompt) { return prompt.done == prompt.tokens; };
    for (const Prompt& prompt : lane.prompts) {
      if (is_whole(prompt)) {
        end_prompt(lane, prompt);
      }
    }
    std::erase_if(lane.prompts, is_whole);
    lane.busy = false;
    start_idle_lanes();
  }

  ReplicaParts parts_;
  const catalog::EngineSpec& options_;
  ServiceLog& log_;
  std::vector<BatchLane> lanes_;
  std::deque<Prompt> queue_;
  std::int64_t used_blocks_ = 0;
  bool look_due_ = false;
};

} // namespace

std::unique_ptr<RequestBatcher> make_continuous_batcher(ReplicaParts parts) {
  return std::make_unique<ContinuousBatcher>(std::move(parts));
}

} // namespace rackcast::workload
