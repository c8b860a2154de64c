#include "models/network/packet/history.h"

#include "sim/statistics.h"

#include <cmath>

namespace rackcast::network::packet {
namespace {

/// The sum of the squared deviations from the mean, relative to it.
double scatter_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) {
    squares += (value / mean - 1) * (value / mean - 1);
  }
  return squares;
}

} // namespace

void History::Samples::add(const Tally& run, double run_weight) {
  tally.ports.resize(run.ports.size());
  for (std::size_t index = 0; index < run.ports.size(); ++index) {
    Tally::Entry& port = tally.ports[index];
    port.link = run.ports[index].link;
    port.counts.add(run.ports[index].counts, 1);
    port.peak = std::max(port.peak, run.ports[index].peak);
  }
  tally.totals.add_totals(run.totals, 1);
  tally.paused = std::max(tally.paused, run.paused);
  weight += run_weight;
}

void History::add_alone(double seconds, double size, const Tally& run) {
  alone.values.push_back(seconds / size);
  alone.add(run, size);
  if (std::ranges::any_of(run.ports, [](const Tally::Entry& port) { return port.counts.marks > 0; })) {
    marked_s += seconds;
  }
}

std::optional<double> History::seconds_for_each_unit(Time recovery) const {
  if (marked_s > 0 && marked_s < recovery.seconds()) {
    return std::nullopt;
  }
  const std::vector<double>& values = alone.values;
  const auto runs = static_cast<double>(values.size());
  // Two runs may agree by chance, so they must agree closely.
  if (runs < 2 || std::sqrt(scatter_of(values) / (runs - 1) / runs) > (runs < 3 ? 0.002 : 0.01)) {
    return std::nullopt;
  }
  return mean_of(values);
}

double History::crowding_cost() const {
  return crowded.values.empty() ? 1 : mean_of(crowded.values);
}

/// Few runs show little scatter, so the usual scatter counts as that of one more. No number of runs shows
/// what other company would do.
double History::crowding_error() const {
  constexpr double unseen_error = 0.25;
  constexpr double usual_scatter = 0.15;
  constexpr double least_error = 0.05;
  if (crowded.values.empty()) {
    return unseen_error;
  }
  return std::max(std::sqrt(usual_scatter * usual_scatter + scatter_of(crowded.values)) /
                      static_cast<double>(crowded.values.size()),
                  least_error);
}

} // namespace rackcast::network::packet
