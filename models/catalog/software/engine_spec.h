#pragma once

#include "models/catalog/catalog.h"
#include "sim/literals.h"

namespace rackcast::catalog {

/// When a request gets its room in the KV cache: all of it on admission, or a block at a time, at the risk of
/// being evicted and computed again. `estimate` is the latter, but admits a request only if there is room for
/// a share of the tokens still to come.
enum class KvPolicy { reserve, preempt, estimate };
constexpr auto names_of(KvPolicy /*tag*/) {
  return std::array{"reserve", "preempt", "estimate"};
}

/// An inference engine: facts about how it works, then the few numbers that are fitted to its throughput.
struct EngineSpec {
  static constexpr std::string_view section = "engines";
  std::string name;

  bool fusion = true;
  bool cuda_graphs = true;
  std::vector<int> graph_batches;
  bool overlap_host = true;
  bool chunked_prefill = true;
  bool prompts_first = false;
  int batch_wait_iterations = 0;
  double batch_wait_fraction = 0;
  KvPolicy kv_policy = KvPolicy::reserve;
  int kv_block_tokens = 32;
  double kv_fraction = 0.9;
  int most_batch = 4096;
  int least_batch_tokens = 2048;
  int most_batch_tokens = 32768;
  Time iteration_time = 1_ms;

  double matmul_efficiency = 1;
  double attention_efficiency = 1;
  double pointwise_traffic = 1;
  Time launch_time = 20_us;
  Time sequence_time = 20_us;
  double expert_efficiency = 1;
  double unpacking_efficiency = 1;
  Time step_time;
  Time request_time;
  Time tokenising_time;

  /// Its own all-reduce. See collective::PeerAllReduce.
  Bytes all_reduce_limit;
  Time all_reduce_barrier = 2_us;
  double all_reduce_efficiency = 0.7;

  /// Whether any graded measurement used this engine.
  bool validated = false;

  void declare(Keys& keys, const Catalog& catalog);
  void check() const;
};

} // namespace rackcast::catalog
