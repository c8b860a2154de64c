#include "validation/acceptance/curve.h"

#include "sim/io/host_list.h"
#include "validation/grouping.h"
#include "validation/rows/serving_columns.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::validation {
namespace {

/// Rows that differ in one of these did not come from one sweep over sizes.
constexpr std::array sweep_columns{"split",     "rails", "intra",  "fabric", "nic_gbps",    "nics_per_node",
                                   "algorithm", "run",   "source", "host",   "hosts",       "device",
                                   "peer_host", "rail",  "gpu",    "ranks",  "nodes",       "gpus_per_node",
                                   "env",       "op",    "kernel", "groups", "nccl_version"};

/// Each row of a service is a run by itself, since a service may be slow at one load alone.
std::string run_of_case(const Case& each) {
  const Position position = each.row.position();
  if (each.kind->is_latency()) {
    return fmt::format("{}:{}", position.source->name, position.line);
  }
  return each.row.has("run") ? std::string{each.row.text("run")} : position.source->name;
}

std::string operation_of(const Case& each) {
  const Row& row = each.row;
  if (each.kind->is_latency()) {
    return std::string{each.outputs[0].column};
  }
  return std::string{row.text(row.has("op") ? "op" : row.has("kernel") ? "kernel" : "dtype")};
}

std::string sweep_of(const Case* each) {
  std::string key =
      each->row.position().source->name + '\n' + run_of_case(*each) + '\n' + operation_of(*each);
  for (const std::string_view column : sweep_columns) {
    key.append("\n").append(each->row.text(column));
  }
  return key;
}

std::vector<std::string> hosts_of(const Row& row) {
  if (row.has("hosts")) {
    try {
      return expand_hosts(row.text("hosts"));
    } catch (const InputError& error) {
      row.position("hosts").fail(error.what());
    }
  }
  std::vector<std::string> hosts;
  for (const std::string_view column : {"host", "peer_host"}) {
    if (row.has(column)) {
      hosts.emplace_back(row.text(column));
    }
  }
  // A log without a banner stands for its hosts, and is none of them.
  std::erase(hosts, row.position().source->name);
  return hosts;
}

bool measures_a_rate(const Case& each) {
  return each.outputs[0].shown_as.ends_with("_per_s");
}

} // namespace

double size_of(const Case& each) {
  return each.row.get_or(each.kind->sizes.column, 0.0);
}

double time_taken(const Case& each) {
  return measures_a_rate(each) ? 1 / *each.measured[0] : *each.measured[0];
}

double time_over_model(const Case& each) {
  return measures_a_rate(each) ? each.ratio() : 1 / each.ratio();
}

SizeBand band_of(const Case& each) {
  const TableKind::Sizes& sizes = each.kind->sizes;
  return each.row.has(sizes.column)
             ? size_bands.at(std::ranges::upper_bound(sizes.limits, size_of(each)) - sizes.limits.begin())
             : SizeBand::large;
}

std::string_view band_name(const TableKind& kind, SizeBand band) {
  return kind.sizes.names.at(static_cast<std::size_t>(band));
}

Unit Unit::of(const Row& row) {
  return {std::string{row.text("host")}, std::string{row.text("device")}, std::string{row.text("peer_host")},
          std::string{row.text("rail")}};
}

std::vector<const Case*> Curve::points_in(SizeBand band) const {
  std::vector<const Case*> within;
  std::ranges::copy_if(points, std::back_inserter(within),
                       [band](const Case* each) { return band_of(*each) == band; });
  return within;
}

std::string Curve::name() const {
  return unit.host.empty() ? run : unit_name(row());
}

JudgedCases judged_cases(std::span<const Case> cases) {
  JudgedCases judged;
  for (const Case& each : cases) {
    if (!each.kind->is_latency()) {
      judged.all.insert(judged.all.end(), each.graded && each.is_scored() ? 1 : 0, &each);
      continue;
    }
    for (std::size_t output = 0; each.graded && output < each.outputs.size(); ++output) {
      // At a rate, the throughput is the clients' pace. A service that cannot keep up shows in its times.
      const bool is_paced = output == 0 && each.row.has("first_token_ms") && comes_at_a_rate(each.row);
      if (each.is_scored(output) && each.predicted[output] > 0 && !is_paced) {
        Case& part = judged.parts->emplace_back(each);
        part.outputs = each.outputs.subspan(output, 1);
        part.measured = {each.measured[output]};
        part.predicted = {each.predicted[output]};
        part.setup = nullptr;
        judged.all.push_back(&part);
      }
    }
  }
  return judged;
}

std::vector<Curve> make_curves(const std::vector<const Case*>& cases) {
  std::vector<Curve> curves;
  for (auto& [sweep, points] : group_by(cases, sweep_of)) {
    std::ranges::stable_sort(points, {}, [](const Case* each) { return size_of(*each); });
    const Row& row = points.front()->row;
    curves.push_back({operation_of(*points.front()), run_of_case(*points.front()), Unit::of(row),
                      hosts_of(row), std::move(points)});
  }
  return curves;
}

} // namespace rackcast::validation
