#include "validation/acceptance/noise.h"

#include "sim/statistics.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rackcast::validation {

Noise::Noise(std::span<const Curve> curves, const WorkNumbers& works) {
  std::map<std::pair<std::size_t, std::size_t>, double> last_steps;
  std::map<std::pair<std::string_view, SizeBand>, std::vector<double>> differences;
  double bands = 1;
  for (const Curve& curve : curves) {
    for (const SizeBand band : size_bands) {
      std::vector<const Case*> rows = curve.points_in(band);
      std::ranges::stable_sort(rows, {}, [](const Case* each) { return each->predicted[0]; });
      bands += rows.empty() ? 0 : 1;
      for (std::size_t next = 1; next < rows.size(); ++next) {
        const double step = std::log(*rows[next]->measured[0] / *rows[next - 1]->measured[0]);
        const auto [last, is_first] =
            last_steps.try_emplace({works.at(rows[next - 1]), works.at(rows[next])}, step);
        if (!is_first) {
          differences[{curve.kind().name, band}].push_back(std::abs(step - last->second));
          last->second = step;
        }
      }
    }
  }
  constexpr std::size_t fewest_differences = 16;
  constexpr double deviations_per_median = 1.4826; // Of a normal distribution.
  constexpr double rows_in_a_difference = 4;
  // Such an estimate is itself off by this over the root of its count, and a low one raises false alarms.
  constexpr double error_of_estimate = 1.17;
  for (const auto& [key, values] : differences) {
    if (values.size() >= fewest_differences) {
      of_a_row_[key.first][key.second] =
          deviations_per_median * quantile_of(values, 0.5) / std::sqrt(rows_in_a_difference) *
          (1 + error_of_estimate / std::sqrt(static_cast<double>(values.size())));
    }
  }
  // A normal tail beyond z is under exp(-z^2 / 2), and at these z about a tenth of that.
  constexpr double bound_on_any_alarm = 0.02;
  deviations_ = std::sqrt(2 * std::log(bands / bound_on_any_alarm));
}

double Noise::reach(const Curve& curve, SizeBand band, std::size_t rows, std::size_t siblings) const {
  const auto table = of_a_row_.find(curve.kind().name);
  if (table == of_a_row_.end()) {
    return 1;
  }
  const std::map<SizeBand, double>& by_band = table->second;
  const double of_a_row =
      by_band.contains(band)
          ? by_band.at(band)
          : std::ranges::min_element(by_band, {}, [](const auto& each) { return each.second; })->second;
  const auto variance_of_median = [](std::size_t count) {
    return count == 0 ? 0 : (count > 2 ? std::numbers::pi / 2 : 1) / static_cast<double>(count);
  };
  return std::exp(deviations_ * of_a_row *
                  std::sqrt(variance_of_median(rows) * (1 + variance_of_median(siblings))));
}

} // namespace rackcast::validation
