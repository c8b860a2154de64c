#include "models/formats/import/inspection_steps.h"
#include "models/formats/site/draft_steps.h"
#include "models/formats/site/scan_text.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::formats {
namespace {

template <class Scan>
const std::string& place_of_scan(const Scan& scanned) {
  return scanned.host.empty() ? scanned.file : scanned.host;
}

/// The hosts from which compute_nics() took its figures.
std::vector<std::string> places_with_nics(const ClusterSurvey& survey) {
  std::vector<std::string> places;
  places.reserve(survey.ports.size());
  for (const PortScan& host : survey.ports) {
    places.push_back(place_of_scan(host));
  }
  for (const NodeScan& host : survey.nodes) {
    if (survey.ports.empty() && !host.nics.empty()) {
      places.push_back(place_of_scan(host));
    }
  }
  return places;
}

void inspect_nics(const ClusterSurvey& survey, const Expectation& expected, Inspection& inspection) {
  const std::vector<std::string> places = places_with_nics(survey);
  if (places.empty()) {
    return;
  }
  constexpr int usual_gpus = 8;
  const int shown = survey.nodes.empty() ? 0 : std::ranges::max(survey.nodes, {}, &NodeScan::gpus).gpus;
  const int gpus = expected.node ? expected.node->gpus : shown > 0 ? shown : usual_gpus;
  const ComputeNics nics = compute_nics(survey, gpus, 0);
  const std::string hosts = scan::some_of(places);
  const std::string shows = fmt::format("{} {} {}", hosts, places.size() == 1 ? "shows" : "show no more than",
                                        counted(nics.count, "compute port"));
  // Only ibstat lists every port.
  const bool counted_all = !survey.ports.empty();
  if (expected.node && nics.count < *expected.node->nics && (counted_all || nics.count > 0)) {
    inspection.findings.push_back(
        {"missing_rail",
         fmt::format("{}, where the cluster's node has {}", shows, *expected.node->nics),
         {},
         hosts});
  } else if (!expected.node && counted_all &&
             (nics.count == 0 || (nics.count < gpus && gpus % nics.count != 0))) {
    inspection.findings.push_back(
        {"missing_rail",
         fmt::format("{}, which {} GPUs cannot share evenly, so a NIC seems to be missing", shows, gpus),
         {},
         hosts});
  }
  if (expected.node && counted_all && nics.count > 0 && nics.rate < expected.port) {
    inspection.findings.push_back(
        {"slow_link",
         fmt::format("the compute ports of {} run at {}, below the cluster's {}", hosts,
                     format_bit_rate(nics.rate.bytes_per_s()), format_bit_rate(expected.port.bytes_per_s())),
         {},
         fmt::format("the compute ports of {}", hosts)});
  }
}

void inspect_scanned_fabric(const ClusterDraft& draft, const Expectation& expected, Inspection& inspection) {
  if (draft.link_rate.empty() || draft.cabling.hosts.empty()) {
    return;
  }
  if (draft.cabling.rails() < *expected.node->nics) {
    inspection.findings.push_back(
        {"missing_rail", fmt::format("the scan shows {} from each host, where the cluster's node has {}",
                                     counted(draft.cabling.rails(), "rail"), *expected.node->nics)});
  }
  if (draft.link_rate.front() < expected.port) {
    inspection.findings.push_back(
        {"slow_link", fmt::format("the scan shows the hosts' cables at {}, below the cluster's {}",
                                  format_bit_rate(draft.link_rate.front().bytes_per_s()),
                                  format_bit_rate(expected.port.bytes_per_s()))});
  }
}

void inspect_gpus(const NodeScan& host, const catalog::NodeSpec& node, const Catalog& catalog,
                  Inspection& inspection) {
  const std::string& place = place_of_scan(host);
  // The draft has already reported a host that is unlike the rest.
  const bool is_odd = std::ranges::any_of(inspection.findings, [&place](const ClusterFinding& finding) {
    return finding.kind == "odd_host" && finding.part == place;
  });
  const auto report = [&](const char* kind, const std::string& words) {
    inspection.findings.push_back(
        {kind, fmt::format("{} {}", place, words), std::vector(host.host.empty() ? 0 : 1, host.host), place});
  };
  const std::optional<std::string> gpu =
      host.gpu.name.empty() ? std::nullopt : catalog_gpu(host.gpu, catalog);
  int nvlinks = 0;
  for (const std::vector<int>& peers : host.nvlinks) {
    nvlinks = std::max(nvlinks, peers.empty() ? 0 : std::ranges::max(peers));
  }
  if (!is_odd && gpu && *gpu != node.gpu.name) {
    report("odd_host", fmt::format("has {}, where the cluster's node has {}", *gpu, node.gpu.name));
  } else if (!is_odd && host.gpus > 0 && host.gpus < node.gpus) {
    report("odd_host",
           fmt::format("shows {}, where the cluster's node has {}", counted(host.gpus, "GPU"), node.gpus));
  } else if (node.interior == catalog::Interior::nvswitch && nvlinks > 0 && nvlinks < node.gpu.nvlinks) {
    report("slow_link",
           fmt::format("has no GPU with more than {} of its {} NVLinks", nvlinks, node.gpu.nvlinks));
    inspection.findings.back().link = ClusterFinding::Link::nvlink;
  }
}

} // namespace

void inspect_hosts(const ClusterSurvey& survey, const ClusterDraft& draft, const Expectation& expected,
                   const Catalog& catalog, Inspection& inspection) {
  inspect_nics(survey, expected, inspection);
  if (!expected.node) {
    return;
  }
  inspect_scanned_fabric(draft, expected, inspection);
  for (const NodeScan& host : survey.nodes) {
    inspect_gpus(host, *expected.node, catalog, inspection);
  }
}

} // namespace rackcast::formats
