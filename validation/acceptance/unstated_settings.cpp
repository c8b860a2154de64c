#include "validation/acceptance/unstated_settings.h"

#include "models/workload/synthetic/collective_job.h"
#include "sim/io/strings.h"
#include "sim/statistics.h"
#include "validation/acceptance/curve.h"
#include "validation/grouping.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast::validation {
namespace {

struct UnstatedSetting {
  bool (*is_unstated)(const Case& each);
  void (*apply)(collective::NcclSettings& nccl);
  std::string_view remark;
};

constexpr std::array unstated_settings{
    UnstatedSetting{
        [](const Case& each) { return !holds(each.row.text("env"), "NCCL_NVLS_ENABLE"); },
        [](collective::NcclSettings& nccl) { nccl.nvls = false; },
        "without NVLS, and is judged so; if NVLS should be on, look for it under NCCL_DEBUG=INFO"},
    UnstatedSetting{[](const Case& each) { return !each.site && !each.row.has("fabric"); },
                    [](collective::NcclSettings& nccl) { nccl.transport = "efa"; },
                    "over EFA, and is judged so; if the network is another, name it with --cluster"}};

using Predictions = std::map<const Case*, std::vector<double>>;

/// The logarithm of a band's measured over its predicted time, in the median. Zero if it has no rows.
double band_excess(const Curve& curve, SizeBand band, const Predictions& instead = {}) {
  std::vector<double> ratios;
  for (const Case* each : curve.points_in(band)) {
    ratios.push_back(time_taken(*each) / (instead.empty() ? each->predicted : instead.at(each))[0]);
  }
  return ratios.empty() ? 0 : std::log(quantile_of(std::move(ratios), 0.5));
}

Predictions predictions_with(const UnstatedSetting& setting, const Curve& curve, const Catalog& catalog) {
  Predictions predictions;
  for (const Case* each : curve.points) {
    scenario::ScenarioSpec spec = scenario_of_case(*each, catalog).spec;
    setting.apply(dynamic_cast<workload::CollectiveSpec&>(*spec.jobs.front().spec).nccl);
    predictions[each] = outputs_of_run(*each, spec);
  }
  return predictions;
}

/// In logarithms: what a setting must take off the smallest sizes' error, and may add to any other band's.
constexpr double telling_gain = 0.25;
constexpr double harmless_loss = 0.03;

bool explains(const Predictions& predictions, const Curve& curve) {
  return std::ranges::all_of(size_bands, [&](SizeBand band) {
    const double gain = std::abs(band_excess(curve, band)) - std::abs(band_excess(curve, band, predictions));
    return gain > (band == SizeBand::small ? telling_gain : -harmless_loss);
  });
}

} // namespace

std::vector<std::string> adopt_unstated_settings(std::span<Case> cases, const Catalog& catalog) {
  const std::span<const Case> all = cases;
  std::vector<std::string> remarks;
  for (const Curve& curve :
       make_curves(pointers_to(all, [](const Case& each) { return each.graded && each.is_scored(); }))) {
    if (!curve.is_collective() || band_excess(curve, SizeBand::small) < telling_gain) {
      continue;
    }
    for (const UnstatedSetting& setting : unstated_settings) {
      if (!setting.is_unstated(*curve.points.front())) {
        continue;
      }
      if (const Predictions predictions = predictions_with(setting, curve, catalog);
          explains(predictions, curve)) {
        for (const auto& [each, predicted] : predictions) {
          cases[each - all.data()].predicted = predicted;
        }
        remarks.push_back(
            fmt::format("{} of {} has the times of a run {}", curve.operation, curve.name(), setting.remark));
        break;
      }
    }
  }
  return remarks;
}

} // namespace rackcast::validation
