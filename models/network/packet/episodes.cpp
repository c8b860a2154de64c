#include "models/network/packet/episodes.h"

#include <cmath>
#include <numeric>

namespace rackcast::packet {
namespace {

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// The standard error of the mean, relative to it.
double uncertainty_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) {
    squares += (value - mean) * (value - mean);
  }
  const auto count = static_cast<double>(values.size());
  return std::sqrt(squares / (count - 1) / count) / mean;
}

} // namespace

std::optional<Time> Episodes::begin(std::int64_t key, double size, Callback interrupted) {
  interrupt();
  if (++open_ > 1 || undelivered_ > 0) {
    return std::nullopt;
  }
  alone_ = &histories_[key];
  began_ = engine_.now();
  size_ = size;
  const std::vector<double>& seconds = alone_->seconds;
  // Two runs may agree by chance, so they must agree closely.
  if (seconds.size() < 2 || uncertainty_of(seconds) > (seconds.size() < 3 ? 0.002 : 0.01)) {
    before_ = fabric_.counts();
    return std::nullopt;
  }
  interrupted_ = interrupted;
  duration_ = Time::from_seconds(mean_of(seconds) * size);
  return duration_;
}

void Episodes::end() {
  --open_;
  if (duration_) {
    stop_reusing();
  } else if (alone_ != nullptr) {
    alone_->seconds.push_back((engine_.now() - began_).seconds() / size_);
    alone_->counts.add(fabric_.counts(), 1 / size_);
    alone_->counts.add(before_, -1 / size_);
  }
  alone_ = nullptr;
}

void Episodes::interrupt() {
  const bool reusing = duration_.has_value();
  if (reusing) {
    stop_reusing();
  }
  alone_ = nullptr;
  if (reusing) {
    interrupted_();
  }
}

void Episodes::forget() {
  interrupt();
  histories_.clear();
}

/// The packets' clock has stood still, so that senders do not take the time for a lull in which to recover.
void Episodes::stop_reusing() {
  const Time elapsed = engine_.now() - began_;
  const auto runs = static_cast<double>(alone_->seconds.size());
  fabric_.statistics.inferred.add(alone_->counts, size_ * elapsed.seconds() / duration_->seconds() / runs);
  fabric_.statistics.skipped += elapsed;
  duration_.reset();
}

} // namespace rackcast::packet
