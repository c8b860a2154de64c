#pragma once

#include "tests/support/scenarios.h"

#include <string>

namespace rackcast::scenario {

/// A model small enough to run kernel by kernel, and large enough that its kernels take longer than launches.
inline std::string small_service(const std::string& keys,
                                 const std::string& top = "cluster: {node: dgx-h100}") {
  return top + "\njobs:\n  - serve: {model: {base: llama3-8b, layers: 4}, " + keys + "}\n";
}

/// Without overheads, requests that come together reach the scheduler together.
inline std::string ideal_service(const std::string& keys) {
  return small_service(keys, "overheads: false\ncluster: {node: dgx-h100}");
}

inline double served(const Result& result, const std::string& key) {
  return result.number("jobs.0." + key);
}

} // namespace rackcast::scenario
