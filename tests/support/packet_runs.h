#pragma once

#include "tests/support/scenarios.h"

#include <fmt/core.h>

namespace rackcast {

/// One GPU and NIC a node, on packets. `fabric` is the inside of its mapping, and `jobs` of their list.
inline std::string on_packets(int hosts, std::string_view fabric, std::string_view jobs) {
  return fmt::format("network: packet\ncluster:\n  node: {{base: dgx-h100, gpus: 1, nics: 1}}\n  nodes: {}\n"
                     "  fabric: {{{}}}\njobs: [{}]\n",
                     hosts, fabric, jobs);
}

inline std::string one_flow(std::string_view size) {
  return fmt::format("flows: [{{from: 0, to: 1, size: {}}}]", size);
}

inline std::string traffic_of(std::string_view pattern, std::string_view size) {
  return fmt::format("traffic: {{pattern: {}, size: {}}}", pattern, size);
}

inline Result run_exactly(std::string_view yaml, const Settings& settings = {}) {
  RunOptions options;
  options.exact = true;
  return simulate(scenario_of(yaml, settings), options);
}

inline double flow_gbps(const Result& result, int job, int flow) {
  const std::string path = fmt::format("jobs.{}.flows.{}.", job, flow);
  return 8e-9 * result.number(path + "bytes") /
         (result.number(path + "end_s") - result.number(path + "start_s"));
}

/// The path of a port's results, with its closing dot.
inline std::string port_named(const Result& result, std::string_view name) {
  for (int port = 0;; ++port) {
    if (std::string path = fmt::format("network.ports.{}.", port); result.text(path + "name") == name) {
      return path;
    }
  }
}

} // namespace rackcast
