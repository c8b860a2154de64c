- from: train
  under: jobs.0.train
  keys:
    model: bert-base
    framework: nemo
    attention: unfused
    precision: fp8
    seq_len: 512
    global_batch: 64
    micro_batch: 2
    recompute: full
    parallel.tp: 4
    parallel.pp: 4
    parallel.cp: 2
    parallel.dp: 2
    parallel.virtual_stages: 2
    parallel.zero_stage: 3
    parallel.shard_group: 2
    parallel.sequence_parallel: false
    parallel.schedule: gpipe
    parallel.layers_per_stage: [3, 1]
    parallel.pipeline_rounds: 2
    steps: 2
    parallel.rank_order: [tp, cp, pp, dp]
    optimizer: muon
    offload.optimizer: true
    offload.activations.parts: [mlp]
    offload.activations: true
    virtual_functions: 4
- from: train
  under: jobs.0.train
  with: {.parallel.zero_stage: 3}
  keys: {parallel.reshard_after_forward: false, offload.parameters: true}
- {from: train, with: {jobs.0.train.parallel.zero_stage: 3}, keys: {profile.frameworks.megatron-core.reshard_in_pipelines: false}}
- {from: train, with: {jobs.0.train.offload.optimizer: true}, keys: {jobs.0.train.offload.update: gpu}}
- {from: train, with: {jobs.0.train.parallel.cp: 2}, keys: {jobs.0.train.parallel.context_exchange: all_to_all}}
- from: train
  under: jobs.0.train
  with: {.model.experts: 8, .parallel.ep: 4}
  keys: {parallel.ep: 2, parallel.expert_tp: 1, expert_imbalance: 1.5, experts.overlap: true}
- from: train
  under: jobs.0.train
  with: {.input: {sample_size: 1MB, prefetch: false}, cluster.node.host.storage_rate: 1TB/s}
  keys:
    pinned_memory: false
    input.sample_size: 10MB
    input.decoded_size: 100MB
    input.decode: 100ms
    input.prefetch: true
- from: train
  with: {jobs.0.train.input.sample_size: 1MB, cluster.node.host.cores: 9}
  keys: {jobs.0.train.input.gpudirect_storage: true}
- from: train
  under: jobs.0.train
  with: &too_large {cluster.node.gpu: {base: h100, memory: 200MB, memory_reserve: 0B}, .check_memory: false}
  keys: {unified_memory: true}
- {from: train, under: jobs.0.train, with: *too_large, keys: {check_memory: true}, shows_in: stop}

- from: train
  under: profile.models.tiny
  keys:
    family: encoder
    layers: 6
    hidden: 512
    ffn_hidden: 1024
    vocab: 32000
    seq_len: 512
    gated_mlp: true
    tied_embeddings: true
    norm: layer
    bias: true
    dropout: true
    learned_positions: 1024
    heads: 16
    kv_heads: 2
    head_dim: 64
    qkv_bias: true
    qk_norm: true
- from: train
  under: profile.models.tiny.latent
  with: {.kv_rank: 128}
  keys: {kv_rank: 64, query_rank: 256, rope_dim: 32, value_dim: 64}
- from: train
  under: profile.models.tiny
  with: {.experts: 4}
  keys: {experts: 8, top_k: 1, expert_ffn_hidden: 512, shared_ffn_hidden: 512, dense_layers: 1}
- from: classify
  under: profile.models.resnet-50
  keys: {blocks: [2, 2, 2, 2], image_size: 128, classes: 20000}

- from: train
  under: profile.frameworks.megatron-core
  keys:
    zero_stage: 0
    bucket: 1MB
    bucket_parameters: 1e3
    fp32_moments: false
    master_remainders: true
    fused_loss: true
    fp32_gradients: false
    fp32_reduction: false
    fused_pointwise: false
    fused_accumulation: false
    step_overhead: 1s
    matmul_efficiency: 0.7
    pointwise_traffic: 4
    host_time: 50us
    cuda_graphs: layer
    gpu_spread: 0.05
    range_low: 0.5
    range_high: 2
- from: train
  under: profile.frameworks.megatron-core
  with: {jobs.0.train.model.hidden: 8192, jobs.0.train.precision: fp8}
  keys:
    bucket_parameters_per_replica: 1e10
    bucket_every_chunk: true
    overlap.gradients: false
    overlap.parameters: false
    overlap.plain_1f1b: true
    overlap.tensor: true
    fp8_parameters: true
    fp8_cast_traffic: 8
    interference: 5
    validated: false
- from: train
  with: {jobs.0.train.model.hidden: 8192, jobs.0.train.parallel.virtual_stages: 2}
  keys: {profile.frameworks.megatron-core.overlap.pipeline: false}
- from: train
  under: profile.frameworks.megatron-core
  with: {.fused_pointwise: false, jobs.0.train.model.experts: 8, jobs.0.train.precision: fp8}
  keys: {compiles_fp8: true, fp8_expert_activations: true}
- {from: train, keys: {profile.gpus.h100-sxm5.validated: false}}
- from: train
  with: {jobs.0.train.parallel.sequence_parallel: false}
  keys: {profile.frameworks.megatron-core.split_pipeline_messages: false}
