- from: train
  under: jobs.0.train
  keys: {recompute.parts: [mlp], lora.rank: 8}
- from: train
  under: jobs.0.train
  with: {.precision: fp8}
  keys: {scaling: current, fp8_attention: true}
- from: train
  under: jobs.0.train.experts
  with: {jobs.0.train.model: {base: tiny, experts: 8, shared_ffn_hidden: 512}, jobs.0.train.parallel.ep: 4}
  keys: {dispatcher: deepep, shared_overlap: true, capacity_factor: 2, gemm: separate}
- from: train
  with:
    jobs.0.train.model.experts: 8
    jobs.0.train.parallel.ep: 4
    jobs.0.train.precision: fp8
    jobs.0.train.experts.dispatcher: deepep
    jobs.0.train.framework.cuda_graphs: full
  keys:
    jobs.0.train.experts.sms: 4
    jobs.0.train.experts.fp8_dispatch: true
    profile.frameworks.megatron-core.fp8_dispatch: true
    profile.frameworks.megatron-core.expert_range_low: 0.5
    profile.frameworks.megatron-core.expert_range_high: 2
- {from: train, with: {jobs.0.train.model.hidden: 8192}, keys: {profile.generations.hopper.dynamic_tiles: true}}
- from: train
  with: {jobs.0.train.recompute: selective}
  keys: {profile.frameworks.megatron-core.selective_per_operator: true}
- from: train
  with: {jobs.0.train.precision: fp8}
  keys: {profile.generations.hopper.fp8_any_layout: true}
- from: train
  with: {jobs.0.train.precision: fp8, jobs.0.train.scaling: blockwise}
  keys: {profile.generations.hopper.block_scales: true}
