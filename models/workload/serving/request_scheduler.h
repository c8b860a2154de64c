#pragma once

#include "models/workload/serving/decoding_set.h"
#include "models/workload/serving/growth_estimate.h"
#include "models/workload/serving/kv_cache.h"
#include "models/workload/serving/request_router.h"

#include <deque>

namespace rackcast::workload {

/// The queue, the running requests and the KV cache of one group of tensor-parallel ranks. It chooses the
/// group's part of each pass, for each lane of the pipeline.
///
/// A prompt's chunks go into whichever lanes are free, so that they follow each other through the stages. A
/// request then decodes in one lane, and the lanes take equal shares of the requests.
class RequestScheduler {
public:
  /// `parts` and `router` must outlive it. It takes its requests off the load of `group` in `router`, and
  /// calls `wake` when a transfer has given it something new to do.
  RequestScheduler(const ReplicaParts& parts, int group, RequestRouter& router, Callback wake);
  RequestScheduler(const RequestScheduler&) = delete;
  RequestScheduler& operator=(const RequestScheduler&) = delete;

  void submit(int request);
  [[nodiscard]] std::size_t waiting() const { return queue_.size(); }
  [[nodiscard]] double cached_share(int request) const {
    const int tokens = log_.requests[request].input_tokens;
    return 1.0 * cache_.cached_tokens(request, tokens) / tokens;
  }

  /// For a lane that is free. The batch has no tokens if there is nothing to run.
  Batch begin_pass(int index);
  void end_pass(int index);

private:
  /// After a pre-emption, a prompt includes what had been generated.
  struct Prompt {
    int request = 0;
    std::int64_t tokens = 0;
    /// When the server has taken it in.
    Time since;
    /// Whether a replica that prefills has computed it.
    bool remote = false;
    /// Cached, or given to a pass.
    std::int64_t done = 0;
  };
  /// A sequence that has no lane yet.
  struct Ready {
    DecodingSequence sequence;
    /// When its KV cache came, if from another replica.
    std::optional<Time> received;
  };
  struct Lane {
    DecodingSet decoding;
    /// The host could not prepare to decode before this.
    Time since;
    /// When its latest pass began, and when that pass's batch was chosen.
    Time began;
    Time chosen;
    /// The pass under way: its prompts as it leaves them, and whether it decodes.
    std::vector<Prompt> prompts;
    bool decodes = false;
    /// Under speculation, the decoding sequences' pages with those for their drafts.
    std::int64_t drafting_pages = 0;
  };

  /// The most requests in a lane's batch.
  [[nodiscard]] std::int64_t seats() const;
  /// The tokens that a prompt's request is yet to generate here.
  [[nodiscard]] std::int64_t left_after(const Prompt& prompt) const;

  /// Gives the lane its share of the sequences that have none.
  void join(Lane& lane);
  /// Returns whether it evicted any request.
  bool add_decodes(Lane& lane, Batch& batch);
  void evict_newest(Lane& lane);

  void add_prompts(Lane& lane, Batch& batch);
  bool holds_prompts_back(const Lane& lane);
  [[nodiscard]] bool fits_batch(const Lane& lane, const BatchShape& shape, const Prompt& next) const;
  /// `new_tokens` are those to come of the requests that have been admitted to this pass.
  [[nodiscard]] bool fits_cache(const Prompt& next, std::int64_t new_tokens) const;
  Prompt admit_next();
  void add_chunk(Lane& lane, Batch& batch);

  void end_decodes(Lane& lane);
  void end_prompt(const Prompt& prompt);
  void give_token(int request, bool first);
  void stop_running(int request, std::int64_t left);
  void finish(int request, std::int64_t stored);
  void on_sent(std::int64_t request);
  void on_received(std::int64_t request);

  const ReplicaParts& parts_;
  const catalog::EngineSpec& options_;
  ServiceLog& log_;
  int group_;
  RequestRouter& router_;
  Callback wake_;

  KvCache cache_;
  GrowthEstimate growth_;
  /// When the tokeniser is done with the prompts so far.
  Time tokenised_;
  std::deque<Prompt> queue_;
  /// The prompt whose last chunk has not yet been given to a pass. No other is admitted until then.
  std::optional<Prompt> unfinished_;
  std::vector<Ready> ready_;
  std::vector<Lane> lanes_;
  /// Admitted requests, and those of them that are in a lane's `decoding`.
  std::int64_t running_ = 0;
  std::int64_t decoding_ = 0;
  int passes_held_ = 0;
};

} // namespace rackcast::workload
