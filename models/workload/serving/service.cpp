#include "models/workload/serving/service.h"

#include <algorithm>

namespace rackcast::workload {

InferenceService::InferenceService(PoolSetup own, std::optional<PoolSetup> prefill,
                                   std::vector<ServedRequest> requests)
    : source_(own.serving.config.requests), engine_(own.serving.environment.engine) {
  log_.requests = std::move(requests);
  log_.on_answer = [this](int replica) { on_answer(replica); };
  Handover& handover = *this;
  pools_.emplace_back(std::move(own), prefill ? PoolRole::decode : PoolRole::whole, log_, handover);
  if (prefill) {
    pools_.emplace_back(std::move(*prefill), PoolRole::prefill, log_, handover);
    transfers_.emplace(pools_.back(), pools_.front(), log_);
  }
}

void InferenceService::start(Callback done) {
  done_ = done;
  log_.start = engine_.now();
  send_due();
}

bool InferenceService::rounds_overlap() const {
  return source_.concurrency || source_.per_second || !source_.trace.is_empty();
}

Time InferenceService::round_period() const {
  const auto count = static_cast<double>(round_.size());
  const std::optional<double> rate = source_.per_second;
  return rate ? Time::from_seconds(count / *rate)
              : round_.back().arrival * (count / std::max(count - 1, 1.0));
}

void InferenceService::add_round(Time offset) {
  const int laps = source_.trace.is_empty() ? 0 : log_.requests.back().prefix.lap + 1;
  for (const ServedRequest& request : round_) {
    ServedRequest& again = log_.requests.emplace_back(request);
    again.arrival += offset;
    again.prefix.lap += laps;
  }
}

/// Requests that could only lengthen a queue are held back, so that an overloaded service takes no more
/// memory than its answers do.
void InferenceService::add_rounds_ahead() {
  std::size_t capacity = 0;
  for (const ReplicaPool& pool : pools_) {
    capacity += pool.capacity();
  }
  const std::size_t at_once = std::max<std::size_t>(capacity, source_.concurrency.value_or(0));
  while (log_.requests.size() < settled_ + round_.size() + 2 * at_once) {
    const std::size_t rounds = log_.requests.size() / round_.size();
    const double offset_s = round_period().seconds() * static_cast<double>(rounds);
    if (offset_s > Time::horizon().seconds() / 2 && log_.requests.size() > settled_) {
      return;
    }
    add_round(Time::from_seconds(offset_s));
  }
}

void InferenceService::start_round(Callback done) {
  if (round_.empty()) {
    round_ = log_.requests;
    log_.start = engine_.now();
  } else if (!rounds_overlap()) {
    add_round(engine_.now() - log_.start);
  } else if (round_is_answered()) {
    ++rounds_;
    engine_.after({}, done);
    return;
  }
  done_ = done;
  send_due();
}

double InferenceService::progress() const {
  return static_cast<double>(settled_) / static_cast<double>(log_.requests.size());
}

void InferenceService::on_arrivals() {
  arrival_due_ = false;
  send_due();
}

void InferenceService::send_due() {
  log_.advance_to(engine_.now());
  const std::optional<int> clients = source_.concurrency;
  while (done_ && !arrival_due_) {
    if (repeats_without_break()) {
      add_rounds_ahead();
    }
    if (sent_ == log_.requests.size() || (clients && std::cmp_greater_equal(sent_ - settled_, *clients))) {
      return;
    }
    const Time arrival = log_.start + log_.requests[sent_].arrival;
    arrival_due_ = arrival > engine_.now();
    arrival_due_ ? engine_.at(arrival, Callback::to<&InferenceService::on_arrivals>(this)) : send_next();
  }
}

void InferenceService::send_next() {
  const auto request = static_cast<int>(sent_++);
  log_.requests[request].arrival = engine_.now();
  route(request);
}

void InferenceService::route(int request) {
  if (!pools_.back().submit(request)) {
    count_settled();
  }
}

void InferenceService::offer(int request, CachePlace from, Callback sent) {
  pools_.back().count_done(from.replica);
  transfers_->offer(request, from, sent);
  pools_.front().submit(request);
}

void InferenceService::fetch(int request, CachePlace to, Callback received) {
  transfers_->fetch(request, to, received);
}

void InferenceService::on_answer(int replica) {
  pools_.front().count_done(replica);
  if (source_.concurrency && sent_ < log_.requests.size()) {
    send_next();
  }
  count_settled();
}

void InferenceService::count_settled() {
  ++settled_;
  const bool ended = repeats_without_break() ? round_is_answered() : settled_ == log_.requests.size();
  if (ended && done_) {
    ++rounds_;
    std::exchange(done_, std::nullopt).value()();
  }
}

} // namespace rackcast::workload
