#include "models/catalog/hardware/cluster_spec.h"
#include "models/formats/import/inspection_steps.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace rackcast::formats {
namespace {

/// A test that times one link at a time. The others share CPUs and memory, and their cells differ by half on
/// a healthy host.
struct SteadyTest {
  std::string_view name;
  bool between_gpus;
  /// Whether it is what a node's `nvlink_efficiency` or `pcie_efficiency` describes.
  bool gives_efficiency;
};
constexpr std::array steady_tests{
    SteadyTest{"host_to_device_memcpy_ce", false, true},
    SteadyTest{"device_to_host_memcpy_ce", false, true},
    SteadyTest{"device_to_device_memcpy_read_ce", true, true},
    SteadyTest{"device_to_device_memcpy_write_ce", true, true},
    SteadyTest{"device_to_device_memcpy_read_sm", true, false},
    SteadyTest{"device_to_device_memcpy_write_sm", true, false},
    SteadyTest{"device_to_device_bidirectional_memcpy_read_ce", true, false},
    SteadyTest{"device_to_device_bidirectional_memcpy_write_ce", true, false},
    SteadyTest{"device_to_device_bidirectional_memcpy_read_sm", true, false},
    SteadyTest{"device_to_device_bidirectional_memcpy_write_sm", true, false},
};

const SteadyTest* steady_test(const NvbandwidthLog::Test& test) {
  const auto* found = std::ranges::find(steady_tests, test.name, &SteadyTest::name);
  return test.whole && found != steady_tests.end() ? found : nullptr;
}

/// By GPU, its best rate in the slower direction. A slow peer, or one that is further off, does not lower it.
std::map<int, double> best_by_gpu(const NvbandwidthLog::Test& test, bool between_gpus) {
  std::map<int, double> by_row;
  std::map<int, double> by_column;
  for (std::size_t cell = 0; cell < test.cells.size(); ++cell) {
    const auto [row, column] = test.places[cell];
    by_row[row] = std::max(by_row[row], test.cells[cell]);
    by_column[column] = std::max(by_column[column], test.cells[cell]);
  }
  for (auto& [gpu, rate] : by_column) {
    rate = between_gpus && by_row.contains(gpu) ? std::min(rate, by_row[gpu]) : rate;
  }
  return by_column;
}

std::string first_device(const NvbandwidthLog& log) {
  return log.devices.empty() ? "" : log.devices.front();
}

class CopyInspector {
public:
  CopyInspector(const LogSurvey& logs, const Expectation& expected, const Catalog& catalog,
                Inspection& inspection)
      : expected_(expected), catalog_(catalog), inspection_(inspection) {
    for (const auto& [file, log] : logs.copies) {
      for (const NvbandwidthLog::Test& test : log.tests) {
        if (const SteadyTest* steady = steady_test(test)) {
          for (const auto& [gpu, rate] : best_by_gpu(test, steady->between_gpus)) {
            siblings_[{first_device(log), test.name}].push_back(rate);
          }
        }
      }
    }
    for (auto& [test, rates] : siblings_) {
      std::ranges::sort(rates);
    }
  }

  /// Returns how many of its tests could be judged.
  int inspect_log(const std::string& file, const NvbandwidthLog& log) {
    const std::optional<catalog::NodeSpec> node = node_of(log);
    int judged = 0;
    reported_.clear();
    for (const NvbandwidthLog::Test& test : log.tests) {
      const SteadyTest* steady = steady_test(test);
      const Standard standard = steady == nullptr ? Standard{} : standard_for(log, *steady, node);
      if (standard.rate > 0) {
        inspect_test(file, test, *steady, standard, node && node->interior == catalog::Interior::nvswitch);
        ++judged;
      }
    }
    if (const std::int64_t rest = std::ssize(log.tests) - judged; rest > 0 || judged == 0) {
      inspection_.unjudged.push_back({rest > 0 ? fmt::format("{} in {}", counted(rest, "test"), file) : file,
                                      "only a whole test of one link at a time is judged, against other GPUs "
                                      "or the node that --cluster names"});
    }
    return judged;
  }

private:
  /// In bytes a second.
  struct Standard {
    double rate = 0;
    std::string_view source;
    /// Zero if it is unknown.
    double raw_rate = 0;
  };

  /// The stated node, or else the usual one where the log shows as many of its GPUs.
  [[nodiscard]] std::optional<catalog::NodeSpec> node_of(const NvbandwidthLog& log) const {
    const std::optional<std::string> gpu =
        log.devices.empty() ? std::nullopt : catalog_gpu({first_device(log)}, catalog_);
    if (expected_.node || !gpu) {
      return expected_.node && gpu && *gpu != expected_.node->gpu.name ? std::nullopt : expected_.node;
    }
    catalog::ClusterSpec cluster;
    catalog::NodeSpec& node = cluster.only_pool("a log").node;
    const auto spec = catalog_.get<GpuSpec>(*gpu);
    node = catalog_.get<catalog::NodeSpec>(usual_node_of(spec, catalog_));
    node.gpu = spec;
    cluster.check();
    return node.gpus == std::ssize(log.devices) ? std::optional{node} : std::nullopt;
  }

  [[nodiscard]] Standard standard_for(const NvbandwidthLog& log, const SteadyTest& test,
                                      const std::optional<catalog::NodeSpec>& node) const {
    const std::vector<double>& rates = siblings_.at({first_device(log), std::string{test.name}});
    // The upper median, so that of two GPUs the faster sets the standard.
    Standard standard{rates.size() > 1 ? rates[rates.size() / 2] : 0, "its siblings"};
    // A GPU's name tells its NVLinks, but not the slot that it sits in.
    const bool knows_link = node && (test.between_gpus ? node->interior == catalog::Interior::nvswitch
                                                       : expected_.node && !node->host.coherent_link_rate);
    if (!knows_link || !test.gives_efficiency) {
      return standard;
    }
    standard.raw_rate = (test.between_gpus ? node->gpu.nvlink_bandwidth : node->pcie_rate()).bytes_per_s();
    const double payload =
        standard.raw_rate * (test.between_gpus ? node->nvlink_efficiency : node->pcie_efficiency);
    return payload > standard.rate ? Standard{payload, "a healthy link", standard.raw_rate} : standard;
  }

  void inspect_test(const std::string& file, const NvbandwidthLog::Test& test, const SteadyTest& steady,
                    const Standard& standard, bool pairs_are_alike) {
    const auto is_slow = [&](double rate) { return rate * (1 + expected_.tolerance) < standard.rate; };
    const auto link = steady.between_gpus ? ClusterFinding::Link::nvlink : ClusterFinding::Link::pcie;
    const auto report = [&](const std::string& gpus, double rate) {
      if (const std::string part = fmt::format("{} in {}", gpus, file);
          reported_.emplace(link, part).second) {
        inspection_.findings.push_back(
            {"slow_copy",
             fmt::format("{} copies at {}, against the {} of {} ({}, line {})", part, format_byte_rate(rate),
                         format_byte_rate(standard.rate), standard.source, test.name, test.line),
             {},
             part,
             true,
             link});
      }
    };
    if (const double best = std::ranges::max(test.cells);
        standard.raw_rate > 0 && best > beyond_the_link * standard.raw_rate) {
      inspection_.findings.push_back(
          {"too_fast",
           fmt::format("{}:{}: {} reaches {}, over a link of {}", file, test.line, test.name,
                       format_byte_rate(best), format_byte_rate(standard.raw_rate)),
           {},
           file});
      return;
    }
    std::set<int> slow_gpus;
    for (const auto& [gpu, rate] : best_by_gpu(test, steady.between_gpus)) {
      if (is_slow(rate)) {
        slow_gpus.insert(gpu);
        report(fmt::format("GPU {}", gpu), rate);
      }
    }
    for (std::size_t cell = 0; steady.between_gpus && pairs_are_alike && cell < test.cells.size(); ++cell) {
      const auto [row, column] = test.places[cell];
      if (is_slow(test.cells[cell]) && !slow_gpus.contains(row) && !slow_gpus.contains(column)) {
        report(fmt::format("GPU {} with GPU {}", std::min(row, column), std::max(row, column)),
               test.cells[cell]);
      }
    }
  }

  const Expectation& expected_;
  const Catalog& catalog_;
  Inspection& inspection_;
  /// By the GPU's name and the test, in rising order.
  std::map<std::pair<std::string, std::string>, std::vector<double>> siblings_;
  /// A slow link shows in many tests, and is reported for the first.
  std::set<std::pair<ClusterFinding::Link, std::string>> reported_;
};

} // namespace

void inspect_copies(const LogSurvey& logs, const Expectation& expected, const Catalog& catalog,
                    Inspection& inspection) {
  CopyInspector inspector{logs, expected, catalog, inspection};
  int judged = 0;
  for (const auto& [file, log] : logs.copies) {
    judged += inspector.inspect_log(file, log);
  }
  if (judged > 0) {
    inspection.checked.push_back(
        fmt::format("each GPU's rate in {} of nvbandwidth", counted(judged, "test")));
  }
}

} // namespace rackcast::formats
