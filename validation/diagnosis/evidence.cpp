#include "validation/diagnosis/evidence.h"

#include "sim/io/strings.h"
#include "sim/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace rackcast::validation::diagnosis {
namespace {

constexpr int most_gpus_in_a_host = 1024;

/// The rows have been predicted, but those of some tables never had to read these columns.
int count_in(const Row& row, std::string_view column) {
  return static_cast<int>(std::clamp<std::size_t>(to_index(row.text(column)).value_or(1), 1, 1 << 24));
}

Load load_of(const Curve& curve) {
  const std::string_view table = curve.kind().name;
  const std::string operation = lower_case(curve.operation);
  if (curve.is_collective()) {
    // What a defect does to these depends on whether it is at the root, which the rows do not say.
    return operation == "gather" || operation == "scatter" ? Load::other
           : count_in(curve.row(), "nodes") > 1            ? Load::collective_across_hosts
                                                           : Load::collective_in_host;
  }
  if (table == "memory") {
    return operation == "p2p"                                             ? Load::peer_copy
           : operation.starts_with("h2d") || operation.starts_with("d2h") ? Load::host_copy
                                                                          : Load::memory;
  }
  return table == "gemm" || table == "attention" ? Load::math : Load::other;
}

std::optional<int> place_in(std::string_view cell) {
  const auto index = to_index(cell);
  return index && *index < most_gpus_in_a_host ? std::optional{static_cast<int>(*index)} : std::nullopt;
}

std::optional<int> gpu_of(const Curve& curve) {
  return place_in(curve.unit.rail.empty() ? curve.unit.device : curve.unit.rail);
}

/// Finds the hosts of runs that do not list them. A run on as many hosts as its file names, or as all the
/// files do, is taken to have run on those.
class HostFinder {
public:
  explicit HostFinder(std::span<const JudgedCurve> curves) {
    for (const JudgedCurve& judged : curves) {
      if (lists_hosts(*judged.curve)) {
        const std::vector<std::string>& hosts = judged.curve->hosts;
        by_file_[file_of(*judged.curve)].insert(hosts.begin(), hosts.end());
        all_.insert(hosts.begin(), hosts.end());
      }
    }
  }

  /// Empty if they are unknown.
  std::vector<std::string> hosts_of(const Curve& curve) {
    if (lists_hosts(curve)) {
      return curve.hosts;
    }
    const int nodes = count_in(curve.row(), "nodes");
    for (const std::set<std::string>* known : {&by_file_[file_of(curve)], &all_}) {
      if (nodes > 1 && std::ssize(*known) == nodes) {
        return {known->begin(), known->end()};
      }
    }
    return {};
  }

private:
  static const std::string& file_of(const Curve& curve) { return curve.row().position().source->name; }
  /// A log with no list of ranks gives its own name as its host's.
  static bool lists_hosts(const Curve& curve) {
    return std::ssize(curve.hosts) >= count_in(curve.row(), "nodes") && curve.hosts.front() != file_of(curve);
  }

  std::map<std::string, std::set<std::string>> by_file_;
  std::set<std::string> all_;
};

int gpus_per_nic(const Case& each, const Catalog& catalog) {
  const auto of_node = [](const catalog::NodeSpec& node) {
    return std::max(node.gpus / std::max(node.nics.value_or(node.gpus), 1), 1);
  };
  if (each.site) {
    return of_node(each.site->node());
  }
  const auto gpu = catalog.lookup(GpuSpec::section, each.row.text("gpu"));
  return gpu ? of_node(catalog.get<catalog::NodeSpec>(catalog.get<GpuSpec>(*gpu).standard_node())) : 1;
}

/// A kernel's band goes by its measured time, which would part a slow GPU's rows from its siblings'.
SizeBand steady_band(const Case& each) {
  const TableKind::Sizes& sizes = each.kind->sizes;
  return sizes.column == each.outputs[0].column
             ? size_bands.at(std::ranges::upper_bound(sizes.limits, each.predicted[0]) - sizes.limits.begin())
             : band_of(each);
}

/// The scored rows of one band, by their predicted time.
std::vector<const Case*> rows_in(const Curve& curve, SizeBand band) {
  std::vector<const Case*> rows;
  std::ranges::copy_if(curve.points, std::back_inserter(rows),
                       [band](const Case* each) { return each->is_scored() && steady_band(*each) == band; });
  std::ranges::stable_sort(rows, {}, [](const Case* each) { return each->predicted[0]; });
  return rows;
}

double median_excess(std::span<const Case* const> rows) {
  std::vector<double> logarithms(rows.size());
  std::ranges::transform(rows, logarithms.begin(), [](const Case* each) {
    return -std::log(std::max(each->ratio(), std::numeric_limits<double>::min()));
  });
  return quantile_of(logarithms, 0.5);
}

std::string work_of(const Curve& curve, Load load, SizeBand band) {
  const Row& row = curve.row();
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}", curve.kind().name, curve.operation,
                     static_cast<int>(load), static_cast<int>(band), row.text("gpu"),
                     row.text("gpus_per_node"), row.text("groups"), row.text("env"));
}

/// Takes the noise of a row from how far siblings lie from their median, with all benchmarks of a load
/// pooled.
void estimate_noise(std::span<Benchmark> benchmarks, std::span<const Reading> readings,
                    std::span<const double> rows) {
  constexpr std::size_t fewest_siblings = 4;
  constexpr double deviations_per_median = 1.4826; // Of a normal distribution.
  constexpr double noise_without_siblings = 0.05;
  constexpr double spread_between_parts = 0.015;
  std::map<Load, std::vector<double>> distances;
  for (std::size_t index = 0; index < benchmarks.size(); ++index) {
    std::vector<double> excesses;
    for (const std::size_t reading : benchmarks[index].readings) {
      excesses.push_back(readings[reading].excess);
    }
    if (excesses.size() >= fewest_siblings) {
      const double median = quantile_of(excesses, 0.5);
      for (const double excess : excesses) {
        distances[benchmarks[index].load].push_back(std::abs(excess - median) * std::sqrt(rows[index]));
      }
    }
  }
  std::map<Load, double> of_a_row;
  for (const auto& [load, pooled] : distances) {
    // Half of the siblings may share a defect, which is no noise.
    of_a_row[load] = std::min(deviations_per_median * quantile_of(pooled, 0.5), 2 * noise_without_siblings);
  }
  for (std::size_t index = 0; index < benchmarks.size(); ++index) {
    const double noise = of_a_row.try_emplace(benchmarks[index].load, noise_without_siblings).first->second;
    benchmarks[index].noise = std::hypot(noise / std::sqrt(rows[index]), spread_between_parts);
  }
}

void add_hosts(Evidence& evidence, const Curve& curve, std::span<const std::string> names, bool are_named,
               const Catalog& catalog) {
  const Case& first = *curve.points.front();
  const int gpus = std::max({first.site ? first.site->node().gpus : 1, gpu_of(curve).value_or(0) + 1,
                             std::min(count_in(first.row, "gpus_per_node"), most_gpus_in_a_host)});
  for (const std::string& name : names) {
    const auto [host, is_new] = evidence.hosts.try_emplace(name);
    if (is_new) {
      host->second = {.gpus_per_nic = gpus_per_nic(first, catalog), .is_named = are_named};
    }
    host->second.gpus = std::max(host->second.gpus, gpus);
  }
}

} // namespace

Evidence::Evidence(std::span<const JudgedCurve> curves, const Catalog& catalog) {
  HostFinder finder{curves};
  std::vector<std::vector<std::string>> hosts_by_curve;
  for (const JudgedCurve& judged : curves) {
    const std::vector<std::string> found = finder.hosts_of(*judged.curve);
    hosts_by_curve.push_back(found.empty() ? std::vector{judged.curve->name()} : found);
    add_hosts(*this, *judged.curve, hosts_by_curve.back(), !found.empty(), catalog);
  }

  std::map<std::string, std::size_t> places;
  std::vector<double> row_counts;
  for (std::size_t index = 0; index < curves.size(); ++index) {
    const Curve& curve = *curves[index].curve;
    const Load load = load_of(curve);
    Trial trial{.hosts = hosts_by_curve[index]};
    if (const std::optional<int> gpu = gpu_of(curve)) {
      trial.gpus = {*gpu};
      if (load == Load::peer_copy) { // Unless the row says otherwise, a copy goes to the next GPU.
        const int next = (*gpu + 1) % hosts.at(trial.hosts.front()).gpus;
        trial.gpus.push_back(place_in(curve.row().text("peer_device")).value_or(next));
      }
    }
    for (const SizeBand band : size_bands) {
      const std::vector<const Case*> rows = rows_in(curve, band);
      const auto slow_rows = std::ranges::count_if(rows, [&](const Case* each) {
        return std::ranges::count(curves[index].slow_bands, band_of(*each)) > 0;
      });
      if (rows.empty()) {
        continue;
      }
      trial.is_slow = slow_rows > 0;
      trial.work = work_of(curve, load, band);
      const Case* typical = rows[rows.size() / 2];
      const auto [place, is_new] =
          places.emplace(fmt::format("{}\n{}\n{}\n{}", trial.work, curve.row().text("ranks"), rows.size(),
                                     typical->predicted[0]),
                         benchmarks.size());
      if (is_new) {
        constexpr double error_at_full_rate = 0.12;
        constexpr double error_at_smaller_sizes = 0.2;
        benchmarks.push_back(
            {typical, load, band, band == SizeBand::large ? error_at_full_rate : error_at_smaller_sizes});
        row_counts.push_back(static_cast<double>(rows.size()));
      }
      benchmarks[place->second].readings.push_back(readings.size());
      for (const std::string& host : trial.hosts) {
        hosts.at(host).readings.push_back(readings.size());
      }
      readings.push_back({index, place->second, trial, median_excess(rows)});
    }
  }
  estimate_noise(benchmarks, readings, row_counts);
}

} // namespace rackcast::validation::diagnosis
