#include "models/workload/serving/decoding_set.h"

#include "sim/hash.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rackcast::workload {

DecodingSet::DecodingSet(int page_tokens, const std::optional<Speculation>& speculation, std::uint64_t seed)
    : seed_(seed), phases_(page_tokens) {
  for (int run = 1; speculation && run <= speculation->tokens; ++run) {
    chances_.push_back(std::pow(speculation->acceptance, run));
  }
}

bool DecodingSet::ends_later(const Member& one, const Member& other) {
  return std::pair{one.at_zero.left, one.joined} > std::pair{other.at_zero.left, other.joined};
}

std::size_t DecodingSet::phase_of(std::int64_t tokens) const {
  const std::int64_t rest = tokens % std::ssize(phases_);
  return rest < 0 ? rest + std::ssize(phases_) : rest;
}

std::int64_t DecodingSet::new_pages(const CacheLayout& cache) const {
  if (const std::int64_t full = phases_[phase_of(-step_)];
      chances_.empty() && (full == 0 || cache.is_uniform())) {
    return full;
  }
  const auto page = static_cast<int>(phases_.size());
  std::int64_t pages = 0;
  for (const Member& member : members_) {
    const std::int64_t stored = member.at_zero.stored + step_;
    // A draft stops at the end of the answer.
    const std::int64_t written = std::min(1 + std::ssize(chances_), member.at_zero.left - step_);
    if ((stored + page - 1) % page + written >= page) {
      pages += cache.pages_for(stored + written, page) - cache.pages_for(stored, page);
    }
  }
  return pages;
}

std::int64_t DecodingSet::pages(const CacheLayout& cache) const {
  std::int64_t pages = 0;
  for (const Member& member : members_) {
    pages += cache.pages_for(member.at_zero.stored + step_, static_cast<int>(phases_.size()));
  }
  return pages;
}

void DecodingSet::add(const DecodingSequence& sequence) {
  members_.push_back({{sequence.request, sequence.stored - step_, sequence.left + step_}, ++joined_});
  stored_ += sequence.stored;
  if (chances_.empty()) {
    std::ranges::push_heap(members_, ends_later);
    ++phases_[phase_of(sequence.stored - step_)];
  }
}

DecodingSequence DecodingSet::take_last() {
  const DecodingSequence at_zero = members_.back().at_zero;
  members_.pop_back();
  phases_[phase_of(at_zero.stored)] -= chances_.empty() ? 1 : 0;
  stored_ -= at_zero.stored + step_;
  return {at_zero.request, at_zero.stored + step_, at_zero.left - step_};
}

DecodingSequence DecodingSet::take_newest() {
  std::swap(*std::ranges::max_element(members_, {}, &Member::joined), members_.back());
  const DecodingSequence newest = take_last();
  std::ranges::make_heap(members_, ends_later);
  return newest;
}

/// The draw belongs to the request and its position, so it does not depend on how requests are batched.
std::int64_t DecodingSet::accepted_drafts(int request, std::int64_t stored) const {
  const std::uint64_t bits =
      mix(seed_ ^ (static_cast<std::uint64_t>(request) << 32U) ^ static_cast<std::uint64_t>(stored));
  const double draw = static_cast<double>(bits >> 11U) * 0x1p-53;
  return std::ranges::count_if(chances_, [draw](double chance) { return draw < chance; });
}

std::int64_t DecodingSet::step() {
  std::int64_t tokens = size();
  if (!chances_.empty()) {
    for (Member& member : members_) {
      DecodingSequence& sequence = member.at_zero;
      const std::int64_t accepted =
          std::min(accepted_drafts(sequence.request, sequence.stored + step_), sequence.left - step_ - 1);
      sequence.stored += accepted;
      sequence.left -= accepted;
      tokens += accepted;
    }
    std::ranges::partition(members_,
                           [this](const Member& member) { return member.at_zero.left > step_ + 1; });
  }
  ++step_;
  stored_ += tokens;
  return tokens;
}

std::optional<DecodingSequence> DecodingSet::take_finished() {
  if (members_.empty() || (chances_.empty() ? members_.front() : members_.back()).at_zero.left > step_) {
    return std::nullopt;
  }
  if (chances_.empty()) {
    std::ranges::pop_heap(members_, ends_later);
  }
  return take_last();
}

} // namespace rackcast::workload
