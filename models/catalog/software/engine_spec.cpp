#include "models/catalog/software/engine_spec.h"

#include <algorithm>

namespace rackcast::catalog {

void EngineSpec::declare(Keys& keys, const Catalog& /*catalog*/) {
  constexpr double largest = 1 << 20;
  keys.add("fusion", fusion,
           "Whether residuals, norms, activations and casts share kernels, and convolutions absorb theirs.");
  keys.add("cuda_graphs", cuda_graphs,
           "Whether fixed-shape batches, and iterations that only decode, are replayed as CUDA graphs.");
  keys.add("graph_batches", graph_batches,
           "The decoding batches that have a graph, in rising order. Others are padded to the next of these, "
           "or "
           "to the job's max_batch.")
      .range(1, largest)
      .otherwise("every batch");
  keys.add("overlap_host", overlap_host,
           "Whether the host prepares an iteration while the GPU runs another.");
  keys.add("chunked_prefill", chunked_prefill, "Whether a prompt may be split over several iterations.");
  keys.add("prompts_first", prompts_first,
           "Whether prompts run in iterations of their own, for which the decoding requests wait.");
  keys.add("batch_wait_iterations", batch_wait_iterations,
           "For how many iterations prompts may be held back while other requests decode.")
      .range(0, largest);
  keys.add("batch_wait_fraction", batch_wait_fraction,
           "The share of max_batch_tokens that an iteration must reach for held prompts to go sooner.")
      .range(0, 1);
  keys.add(
      "kv_policy", kv_policy,
      "A request reserves its whole length of KV cache on admission, or takes blocks as it grows and may be "
      "pre-empted and recomputed. `estimate` is `preempt` with room kept for a share of the tokens to come.");
  keys.add("kv_block_tokens", kv_block_tokens, "Tokens in a page of the KV cache.").range(1, 4096);
  keys.add("kv_fraction", kv_fraction,
           "The KV cache's share of the memory that weights and activations leave.")
      .range(0.001, 1);
  keys.add("most_batch", most_batch, "The greatest max_batch that it gives a job with none.")
      .range(1, largest);
  keys.add("least_batch_tokens", least_batch_tokens,
           "The least max_batch_tokens that it gives a job with none.")
      .range(1, largest);
  keys.add("most_batch_tokens", most_batch_tokens,
           "The greatest max_batch_tokens that it gives a job with none.")
      .range(1, largest);
  keys.add("iteration_time", iteration_time, "The host's time to prepare a batch of any size.").range(0, 60);

  keys.add("matmul_efficiency", matmul_efficiency, "The speed of its GEMMs over a benchmark's.")
      .fitted(0.7, 1.3);
  keys.add("attention_efficiency", attention_efficiency, "The speed of its attention over a benchmark's.")
      .fitted(0.5, 1.3);
  keys.add("pointwise_traffic", pointwise_traffic,
           "Memory traffic of its pointwise kernels over the counted traffic.")
      .fitted(0.5, 4);
  keys.add("launch_time", launch_time, "The host's time to launch one operation outside a graph.")
      .fitted(1e-6, 150e-6);
  keys.add("sequence_time", sequence_time, "The host's time for each sequence of a batch.")
      .fitted(1e-6, 200e-6);
  keys.add("expert_efficiency", expert_efficiency, "The speed of its experts' GEMMs over its other GEMMs'.")
      .fitted(0.4, 1.4);
  keys.add("unpacking_efficiency", unpacking_efficiency,
           "What is left of a GEMM's speed when it widens its weights without the tensor cores' help.")
      .fitted(0.3, 1.2);
  keys.add("step_time", step_time,
           "What casts, copies and fills add to each pointwise step, such as a norm or a permutation.")
      .fitted(0, 10e-6);
  keys.add("request_time", request_time,
           "Its server's time to take in a request and to send the first token, beside tokenising.")
      .fitted(0, 0.2);
  keys.add("tokenising_time", tokenising_time, "The same for each token of the prompt.").fitted(0, 20e-6);
  keys.add("all_reduce_limit", all_reduce_limit,
           "The largest all-reduce that its own kernel takes, among GPUs on NVLink. NCCL takes the rest.")
      .range(0, 1e12);
  keys.add("all_reduce_barrier", all_reduce_barrier,
           "That kernel's time for the ranks to signal each other, for each doubling of their number.")
      .fitted(0.3e-6, 15e-6);
  keys.add("all_reduce_efficiency", all_reduce_efficiency, "The share of NVLink's rate that it reaches.")
      .fitted(0.2, 1);
  keys.add("validated", validated, "Whether any graded measurement used this engine.");
}

void EngineSpec::check() const {
  if (!std::ranges::is_sorted(graph_batches)) {
    throw BadSetting("graph_batches", "these batches are out of order; list them from the smallest up");
  }
  if (least_batch_tokens > most_batch_tokens) {
    throw BadSetting("least_batch_tokens", "least_batch_tokens is above most_batch_tokens; lower it, or give "
                                           "the job a max_batch_tokens");
  }
}

} // namespace rackcast::catalog
