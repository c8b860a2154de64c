#include "validation/acceptance/curve_verdict.h"

#include "sim/settings/yaml.h"
#include "sim/statistics.h"
#include "validation/acceptance/noise.h"
#include "validation/parallel.h"
#include "validation/rows/write_scenario.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::validation {
namespace {

/// Limits are of raw rates, so this leaves room only for a clock's error.
constexpr double beyond_the_wire = 1.1;
/// Where no wire gives a limit. The model of a kernel lies within a factor of two or so of the GPU's peaks.
constexpr double beyond_the_model = 5;
/// Below 64 MiB a healthy collective can take twice its usual time at one size, and a median of fewer than
/// three rows does not remove that.
constexpr std::size_t rows_that_outvote_a_spike = 3;
constexpr double spike_height = 2;
/// However noisy the rows are, a band may lag its siblings by no more than this many times the tolerance.
constexpr double most_tolerances_of_noise = 2;

template <class Figure>
double median_over(const std::vector<const Case*>& rows, const Figure& figure) {
  std::vector<double> figures(rows.size());
  std::ranges::transform(rows, figures.begin(), [&figure](const Case* each) { return figure(*each); });
  return quantile_of(std::move(figures), 0.5);
}

/// Sets `impossible` and `model_excuse`.
void check_plausibility(CurveVerdict& verdict, const Noise& noise, double tolerance) {
  const std::vector<const Case*>& points = verdict.curve.points;
  if (!verdict.wiring && verdict.curve.is_collective()) {
    verdict.model_excuse = "a collective of one rank uses no link; run it on several GPUs";
    return;
  }
  if (!verdict.wiring) {
    // A cached prompt has its first token at once, however long it is.
    const bool is_beyond = verdict.curve.operation != "first_token_ms" &&
                           median_over(points, time_over_model) * beyond_the_model < 1;
    verdict.impossible =
        is_beyond ? std::ranges::min(points, {}, [](const Case* each) { return time_over_model(*each); })
                  : nullptr;
    return;
  }
  const Wiring& wiring = *verdict.wiring;
  const Case* fastest =
      std::ranges::max(points, {}, [](const Case* each) { return measured_rate_of(*each); });
  const double by_chance = std::min(noise.reach(verdict.curve, band_of(*fastest), 1), 1 + tolerance);
  const double rate = measured_rate_of(*fastest) / by_chance / beyond_the_wire;
  if (rate > wiring.gpu_limit || (rate > wiring.fabric_limit && !wiring.nics_are_assumed)) {
    verdict.impossible = fastest;
  } else if (rate > wiring.fabric_limit) {
    verdict.model_excuse = "it is faster than the usual node's NICs allow; describe yours with --cluster";
  } else if (wiring.nics_are_assumed &&
             (wiring.unchecked_links == "EFA" || wiring.unchecked_links == "Slingshot") &&
             time_over_model(*points.back()) > 1 + tolerance) {
    // No usual node has such a network, so its NICs are no more than a guess.
    verdict.model_excuse =
        fmt::format("it ran over {}, whose NICs nothing describes; add --cluster", wiring.unchecked_links);
  }
}

/// Equal for rows that should take equally long. Hosts of one site should be alike, so what a row says of its
/// own host, such as a lower power limit or fewer NICs, does not excuse it.
std::string work_of_row(const Case& each, const Catalog& catalog) {
  const Node written = write_scenario(scenario_of_case(each, catalog).spec, each.site.get());
  std::string work = to_yaml(each.row.has("host") ? written.nearest("jobs") : written);
  for (const std::string_view column : {"source", "gpu", "gpus", "gpus_per_node", "nodes"}) {
    work.append("\n").append(each.row.text(column));
  }
  return work + each.outputs[0].place_in_result(each.row);
}

WorkNumbers number_works(std::span<const Curve> curves, const Catalog& catalog) {
  std::vector<const Case*> rows;
  for (const Curve& curve : curves) {
    rows.insert(rows.end(), curve.points.begin(), curve.points.end());
  }
  const std::vector<std::size_t> firsts = first_with_each_setup(rows);
  const auto is_like_an_earlier = [&](std::size_t index) {
    return firsts[index] != index && rows[firsts[index]]->row.has("host") == rows[index]->row.has("host");
  };
  std::vector<std::string> works(rows.size());
  for_each_index(rows.size(), [&](std::size_t index) {
    works[index] = is_like_an_earlier(index) ? "" : work_of_row(*rows[index], catalog);
  });
  std::map<std::string_view, std::size_t> known;
  WorkNumbers numbers;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const std::string& work = works[is_like_an_earlier(index) ? firsts[index] : index];
    numbers[rows[index]] = known.try_emplace(work, known.size()).first->second;
  }
  return numbers;
}

struct AmongSiblings {
  /// A row's time over their median, and how many curves that is of.
  double ratio;
  std::size_t curves;
};

/// For each row whose work several curves of one source ran.
std::map<const Case*, AmongSiblings> times_over_siblings(std::span<const CurveVerdict> verdicts,
                                                         const WorkNumbers& works) {
  std::map<std::size_t, std::map<const Curve*, std::vector<const Case*>>> by_work;
  for (const CurveVerdict& verdict : verdicts) {
    for (const Case* each :
         verdict.impossible == nullptr ? verdict.curve.points : std::vector<const Case*>{}) {
      by_work[works.at(each)][&verdict.curve].push_back(each);
    }
  }
  std::map<const Case*, AmongSiblings> ratios;
  for (const auto& [work, siblings] : by_work) {
    if (siblings.size() < 2) {
      continue;
    }
    std::vector<double> times;
    for (const auto& [curve, repeats] : siblings) {
      times.push_back(median_over(repeats, time_taken));
    }
    // The lower median, so that of two siblings the faster sets the standard.
    std::ranges::sort(times);
    for (const auto& [curve, repeats] : siblings) {
      for (const Case* each : repeats) {
        ratios[each] = {time_taken(*each) / times[(times.size() - 1) / 2], times.size()};
      }
    }
  }
  return ratios;
}

BandVerdict judge_band(const CurveVerdict& verdict, SizeBand band,
                       const std::map<const Case*, AmongSiblings>& over_siblings, const KnownErrors& known,
                       const Noise& noise, double tolerance) {
  const Curve& curve = verdict.curve;
  std::vector<const Case*> rows = curve.points_in(band);
  const auto limit = [&](double allowed) {
    const bool may_spike =
        curve.is_collective() && band != SizeBand::large && rows.size() < rows_that_outvote_a_spike;
    return (1 + allowed) * (may_spike ? spike_height : 1) - 1;
  };
  BandVerdict judged{.band = band,
                     .rows = static_cast<int>(rows.size()),
                     .over_model = median_over(rows, time_over_model) - 1};
  if (verdict.model_excuse.empty()) {
    judged.known_error = known.find(curve, band, verdict.wiring && !verdict.wiring->unchecked_links.empty());
  }
  if (judged.known_error) {
    judged.model_limit = limit(tolerance + judged.known_error->error);
    if (verdict.wiring) {
      judged.line_share = median_over(rows, measured_rate_of) / verdict.wiring->line_rate;
    }
  }
  std::erase_if(rows, [&over_siblings](const Case* each) { return !over_siblings.contains(each); });
  if (!rows.empty()) {
    judged.over_siblings =
        median_over(rows, [&over_siblings](const Case& each) { return over_siblings.at(&each).ratio; }) - 1;
    const double chance = noise.reach(curve, band, rows.size(), over_siblings.at(rows.front()).curves) - 1;
    judged.sibling_limit = std::max(limit(tolerance), std::min(chance, most_tolerances_of_noise * tolerance));
    // Where the siblings' median meets the model, a band that does not may only be noisy.
    if (judged.model_limit &&
        (1 + judged.over_model) / (1 + *judged.over_siblings) <= 1 + *judged.model_limit) {
      *judged.model_limit += std::min(chance, tolerance);
    }
  }
  using enum BandVerdict::State;
  const bool fills_the_wire = judged.line_share && *judged.line_share * (1 + tolerance) >= 1;
  judged.state = verdict.impossible != nullptr                ? too_fast
                 : judged.lags_siblings()                     ? slow
                 : fills_the_wire                             ? at_line_rate
                 : judged.lags_model()                        ? slow
                 : judged.model_limit || judged.over_siblings ? healthy
                                                              : not_judged;
  return judged;
}

} // namespace

double measured_rate_of(const Case& each) {
  return size_of(each) / *each.measured[0] * each.outputs[0].scale;
}

std::vector<SizeBand> CurveVerdict::bands_that_are(BandVerdict::State state) const {
  std::vector<SizeBand> found;
  for (const BandVerdict& judged : bands) {
    if (judged.state == state) {
      found.push_back(judged.band);
    }
  }
  return found;
}

std::vector<CurveVerdict> judge_curves(std::vector<Curve> curves, const KnownErrors& known,
                                       const Catalog& catalog, double tolerance) {
  const WorkNumbers works = number_works(curves, catalog);
  const Noise noise{curves, works};
  std::vector<CurveVerdict> verdicts;
  verdicts.reserve(curves.size());
  for (Curve& curve : curves) {
    CurveVerdict& verdict = verdicts.emplace_back(CurveVerdict{std::move(curve)});
    verdict.wiring = wiring_of(verdict.curve, catalog);
    check_plausibility(verdict, noise, tolerance);
  }
  const std::map<const Case*, AmongSiblings> over_siblings = times_over_siblings(verdicts, works);
  for (CurveVerdict& verdict : verdicts) {
    for (const SizeBand band : size_bands) {
      if (!verdict.curve.points_in(band).empty()) {
        verdict.bands.push_back(judge_band(verdict, band, over_siblings, known, noise, tolerance));
      }
    }
  }
  return verdicts;
}

} // namespace rackcast::validation
