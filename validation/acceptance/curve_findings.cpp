#include "validation/acceptance/curve_findings.h"

#include "sim/io/format.h"
#include "sim/io/shell_word.h"
#include "validation/grouping.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::validation {
namespace {

struct SlowBand {
  const CurveVerdict* verdict;
  const BandVerdict* band;

  /// Faults of hardware show best at large sizes.
  [[nodiscard]] std::pair<SizeBand, double> gravity() const {
    return {band->band, std::max(band->lags_model() ? band->over_model : 0, band->over_siblings.value_or(0))};
  }
};

std::string evidence_of_band(const SlowBand& slow) {
  const BandVerdict& band = *slow.band;
  std::vector<std::string> lags;
  if (band.lags_siblings()) {
    lags.push_back(fmt::format("{:.0f}% longer than its siblings", 100 * *band.over_siblings));
  }
  if (band.lags_model()) {
    lags.push_back(fmt::format("{:.0f}% longer than the model", 100 * band.over_model));
  }
  const Curve& curve = slow.verdict->curve;
  return fmt::format(
      "{} ({}, {}{})", join_words(lags, "and"), work_name(curve), band_name(curve.kind(), band.band),
      band.lags_model() ? fmt::format("; the model allows {:.0f}%", 100 * *band.model_limit) : "");
}

/// The likely cause and the next command.
std::pair<std::string, std::string> usual_advice(const SlowBand& worst) {
  const Curve& curve = worst.verdict->curve;
  const std::optional<Wiring>& wiring = worst.verdict->wiring;
  const std::string gpu = curve.unit.device.empty() ? "" : " -i " + shell_word(curve.unit.device);
  if (!wiring) {
    return {
        "a GPU that is throttled by heat or power, that is shared with other work, or whose links are slow",
        on_host(curve.hosts, "nvidia-smi -q -d PERFORMANCE,CLOCK,POWER" + gpu)};
  }
  if (worst.band->band != SizeBand::large) {
    return {"latency in software: processes that are bound to the wrong cores, or NCCL's settings or network "
            "plug-in",
            on_host(curve.hosts, "nvidia-smi topo -m")};
  }
  if (!wiring->crosses_fabric) {
    return {"NVLinks that are down, a throttled GPU, or peer access that is off",
            on_host(curve.hosts, "nvidia-smi nvlink --status")};
  }
  if (wiring->nics_are_assumed && !worst.band->lags_siblings()) {
    return {"fewer or slower NICs than the usual node's, which were assumed; if yours are meant to be, name "
            "them with --cluster",
            "ibstat"};
  }
  return {"a slow or missing rail, GPUDirect RDMA that is off, or congestion in the fabric", "ibdiagnet"};
}

Finding finding_of_unit(const std::string& part, std::vector<SlowBand> slow) {
  constexpr std::size_t most_listed = 6;
  std::ranges::stable_sort(slow, std::greater{}, &SlowBand::gravity);
  const CurveVerdict& worst = *slow.front().verdict;
  Finding finding{.kind = "slow",
                  .part = part,
                  .unit = worst.curve.unit,
                  .operation = worst.curve.operation,
                  .bands = worst.slow_bands()};
  std::tie(finding.likely_cause, finding.next_command) = usual_advice(slow.front());
  for (std::size_t index = 0; index < slow.size(); ++index) {
    if (index < most_listed) {
      finding.evidence += (index == 0 ? "it takes " : ", and ") + evidence_of_band(slow[index]);
    }
    finding.over_model = std::max(finding.over_model, slow[index].band->over_model);
    finding.over_siblings = std::max(finding.over_siblings, slow[index].band->over_siblings.value_or(0));
  }
  if (slow.size() > most_listed) {
    finding.evidence += fmt::format(
        ", and is slow in {}", counted(static_cast<std::int64_t>(slow.size() - most_listed), "more band"));
  }
  return finding;
}

/// Curves of many hosts may share a name.
std::string unit_key(const Curve& curve) {
  return fmt::format("{}\n{}", curve.name(), curve.hosts.size() > 2 ? curve.row().text("hosts") : "");
}

/// Names the end of a slow pair that is at fault, where the other pairs on its rail tell.
void name_suspect(Finding& finding, std::span<const CurveVerdict> verdicts) {
  const auto slows_every_peer = [&](const std::string& host) {
    std::map<std::string, bool> pairs;
    for (const CurveVerdict& verdict : verdicts) {
      const Curve& curve = verdict.curve;
      if (curve.hosts.size() == 2 && curve.unit.rail == finding.unit.rail &&
          std::ranges::count(curve.hosts, host) > 0) {
        pairs[curve.name()] |= !verdict.slow_bands().empty();
      }
    }
    return pairs.size() > 1 && std::ranges::all_of(pairs, [](const auto& pair) { return pair.second; });
  };
  const Unit& unit = finding.unit;
  if (!unit.peer_host.empty() && slows_every_peer(unit.host) != slows_every_peer(unit.peer_host)) {
    finding.suspect_host = slows_every_peer(unit.host) ? unit.host : unit.peer_host;
    finding.evidence += fmt::format("; suspect {}, which is slow with every peer", finding.suspect_host);
  }
}

} // namespace

std::string work_name(const Curve& curve) {
  return curve.is_collective()
             ? curve.operation
             : fmt::format("{}{}{}", curve.kind().name, curve.operation.empty() ? "" : " ", curve.operation);
}

std::vector<Finding> findings_of_slow_curves(std::span<const CurveVerdict> verdicts) {
  std::vector<SlowBand> slow;
  for (const CurveVerdict& verdict : verdicts) {
    for (const BandVerdict& band : verdict.bands) {
      if (band.state == BandVerdict::State::slow) {
        slow.push_back({&verdict, &band});
      }
    }
  }
  std::vector<Finding> findings;
  for (const auto& [key, bands] :
       group_by(slow, [](const SlowBand& each) { return unit_key(each.verdict->curve); })) {
    name_suspect(findings.emplace_back(finding_of_unit(bands.front().verdict->curve.name(), bands)),
                 verdicts);
  }
  return findings;
}

std::vector<Finding> findings_of_impossible_curves(std::span<const CurveVerdict> verdicts) {
  std::vector<Finding> findings;
  for (const CurveVerdict& verdict : verdicts) {
    if (verdict.impossible == nullptr) {
      continue;
    }
    const Case& row = *verdict.impossible;
    const Position position = row.row.position();
    const std::string figures =
        verdict.wiring
            ? fmt::format("moves {} at {}, and its links allow no more than {}", format_bytes(size_of(row)),
                          format_byte_rate(measured_rate_of(row)),
                          format_byte_rate(std::min(verdict.wiring->gpu_limit, verdict.wiring->fabric_limit)))
            : fmt::format("is {:.0f} times as fast as the model", 1 / time_over_model(row));
    findings.push_back(
        {.kind = "too_fast",
         .part = verdict.curve.name(),
         .evidence = fmt::format("{} is faster than the hardware can be: {}:{} {}", work_name(verdict.curve),
                                 position.source->name, position.line, figures),
         .likely_cause =
             "the times are of launches alone or in other units, or the hardware is not what was stated",
         .next_command = on_host(verdict.curve.hosts, "nvidia-smi topo -m"),
         .unit = verdict.curve.unit,
         .operation = verdict.curve.operation});
  }
  return findings;
}

} // namespace rackcast::validation
