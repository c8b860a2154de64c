- {from: serve, keys: {jobs.0.serve.weights: int4, profile.models.tiny.quantization: awq}}
- from: serve
  under: profile.models.tiny.checkpoint
  with: {jobs.0.serve.weights: int4}
  keys: {group_size: 32, unquantized: [attention], kv_precision: fp8}
- {from: serve, with: {jobs.0.serve.precision: fp8}, keys: {profile.models.tiny.checkpoint.fp8_block: 16}}
- from: serve
  under: profile.engines.tensorrt-llm
  with: {jobs.0.serve.precision: fp8}
  keys: {kv_fraction_of: total, logit_bytes: 500, narrow_cache: false, most_graph_batch: 1}
- from: serve
  under: profile.engines.tensorrt-llm
  with: {profile.models.tiny.sliding_window: 32, profile.models.tiny.sliding_window_every: 2}
  keys: {window_pool: 0.8}
- from: serve
  under: profile.engines.tensorrt-llm
  with: {profile.models.tiny.mixers: [lightning, full], profile.models.tiny.recurrent.heads: 8}
  keys: {state_pool: 0.1}
- from: serve
  under: profile.engines.tensorrt-llm.by_gpu.0
  with: {profile.engines.tensorrt-llm.by_gpu: [{most_batch: 4}]}
  keys: {from_memory: 100GiB, from_capability: 10, from_tp: 2, most_batch: 2, batch_tokens: 128, most_graph_batch: 1}
