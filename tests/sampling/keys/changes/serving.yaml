- from: serve
  under: jobs.0.serve
  keys:
    model: qwen3-8b
    engine: eager
    attention: unfused
    precision: fp8
    kv_precision: fp8
    parallel.tp: 2
    parallel.pp: 2
    parallel.dp: 2
    replicas: 2
    max_batch: 4
    max_queue: 4
    max_batch_tokens: 512
    kv_tokens: 1000
    requests.count: 10
    requests.rate: 100/s
    requests.concurrency: 2
    requests.input_tokens: 100
    requests.output_tokens: 5
- {from: serve, with: {jobs.0.serve.model.experts: 8, jobs.0.serve.parallel.tp: 2}, keys: {jobs.0.serve.parallel.ep: 2}}
- from: serve
  under: jobs.0.serve
  with: {.replicas: 2, .requests.rate: 2000/s}
  keys: {requests.duration: 4ms, requests.arrivals: even, requests.burstiness: 0.2}
- {from: serve, with: {jobs.0.serve.replicas: 2, jobs.0.serve.requests.concurrency: 5}, keys: {jobs.0.serve.routing: round_robin}}
- from: serve
  under: jobs.0.serve.requests
  with: {jobs.0.serve.requests: {trace: ../../data/requests.csv}}
  keys: {speedup: 2, time_unit: ms}
- {from: classify, keys: {jobs.0.serve.requests.trace: ../../data/requests.csv}, with: {jobs.0.serve: {model: bert-base, requests: {count: 3}}}}
- from: serve
  under: jobs.0.serve.target
  with: {jobs.0.serve.target: {first_token: 1s, per_token: 1s, latency: 1s}}
  keys: {first_token: 1us, per_token: 1us, latency: 1us}
# A request that is turned away misses the target.
- from: serve
  with: {jobs.0.serve.max_queue: 15, jobs.0.serve.target.latency: 1s}
  keys: {jobs.0.serve.target.percentile: 50}
- from: classify
  under: jobs.0.serve
  with: {.queue_delay: 5ms}
  keys: {preferred_batch: [2], queue_delay: 1ms, instances: 2}

- from: serve
  under: profile.engines.tensorrt-llm
  keys:
    fusion: false
    cuda_graphs: false
    graph_batches: [32]
    overlap_host: false
    kv_fraction: 0.5
    most_batch: 4
    iteration_time: 5ms
    matmul_efficiency: 0.7
    attention_efficiency: 0.5
    pointwise_traffic: 4
    launch_time: 150us
    sequence_time: 200us
- from: serve
  under: profile.engines.tensorrt-llm
  with: {.least_batch_tokens: 200, .most_batch_tokens: 500, jobs.0.serve.max_batch: 16}
  keys: {chunked_prefill: false, most_batch_tokens: 400}
- from: serve
  with: {jobs.0.serve.max_batch: 8, jobs.0.serve.requests.output_tokens: 30, profile.engines.tensorrt-llm.least_batch_tokens: 100}
  keys: {profile.engines.tensorrt-llm.least_batch_tokens: 4096}
- from: serve
  under: profile.engines.tensorrt-llm
  with: {jobs.0.serve.kv_tokens: 1000, jobs.0.serve.requests.output_tokens: 60}
  keys: {kv_policy: preempt, kv_block_tokens: 256}
- from: serve
  keys: {profile.engines.tensorrt-llm.validated: false}
  shows_in: warnings
  because: it says how far to trust the figures

- from: serve
  under: profile.engines.tensorrt-llm
  keys: {graph_tokens: 100000, step_time: 9us, request_time: 100ms, tokenising_time: 19us}
- from: serve
  under: profile.engines.tensorrt-llm
  with: {jobs.0.serve.parallel.tp: 2, .launch_time: 1us, .iteration_time: 0s, .sequence_time: 1us}
  keys: {all_reduce_limit: 0B, all_reduce_barrier: 14us, all_reduce_efficiency: 0.2}
- from: serve
  under: profile.engines.tensorrt-llm
  with: {jobs.0.serve.model: {base: gpt-oss-20b, layers: 2}, jobs.0.serve.precision: mxfp4}
  keys: {expert_efficiency: 0.2, unpacking_efficiency: 0.3, routing_skew: 0}
- from: serve
  under: jobs.0.serve
  with: {.model.experts: 8, .parallel: {attention_dp: 2, ep: 2}}
  keys: {experts.dispatcher: all_to_all, experts.balanced: true}
