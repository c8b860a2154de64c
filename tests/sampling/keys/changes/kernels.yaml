- from: gemm
  under: jobs.0.kernel
  with: {.precision: fp8}
  keys:
    precision: bf16
    timing: sync
    gemm.m: 1024
    gemm.n: 1024
    gemm.k: 1024
    gemm.batch: 2
    gemm.sparse: true
    gemm.cast: true
    gemm.accumulate_fp32: true
    gemm.sustained: true
- from: attention
  under: jobs.0.kernel.attention
  keys:
    implementation: flash2
    pass: backward
    batch: 2
    heads: 16
    kv_heads: 4
    seq_len: 1024
    queries: 128
    head_dim: 64
    value_dim: 64
    causal: true
    dropout: true
    append_kv: true
- {from: attention, with: {profile.gpus.h100-sxm5.power_limit: 200W}, keys: {jobs.0.kernel.attention.sustained: true}}
- {from: attention, with: {jobs.0.kernel.attention.pass: decode}, keys: {jobs.0.kernel.attention.warm_cache: true}}
- from: gemm
  under: jobs.0.kernel.memory
  with: {jobs.0.kernel: {memory: {size: 30MB, passes: 2, row_length: 4096}}}
  keys: {size: 1GB, passes: 3, row_length: 1000000, warm_cache: true}
- from: gemm
  under: jobs.0.kernel.copy
  with: {jobs.0.kernel: {copy: {size: 30MB}}}
  keys: {size: 1GB, peer: gpu}
- from: gemm
  under: jobs.0.kernel.custom
  with: {jobs.0.kernel: {custom: {blocks: 5000, flops: 1e10, size: 300MB}}}
  keys: {blocks: 50, threads: 32, registers: 200, shared_memory: 100kB, flops: 1e11, size: 1GB, coalescing: 0.5, divergence: 0.5}

- from: attention
  under: profile.attention.cudnn
  keys: {fused: false, legacy_instructions: true, efficiency: 0.5, softmax_flops: 70, block_latency: 10us, call_latency: 39us,
    call_ramp: 39us}
- from: attention
  under: profile.attention.cudnn
  with: {jobs.0.kernel.attention.pass: backward}
  keys: {backward_efficiency: 0.5, backward_softmax_flops: 190}
- from: attention
  under: profile.attention.cudnn
  with: {jobs.0.kernel.attention.pass: decode}
  keys: {memory_efficiency: 0.6, decode_block_latency: 10us}
- from: attention
  with: {jobs.0.kernel.attention: {heads: 32, kv_heads: 4, seq_len: 4096, queries: 16, batch: 32}}
  keys: {profile.attention.cudnn.packs_heads: true}
