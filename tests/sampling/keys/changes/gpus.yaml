- from: gemm
  under: profile.gpus.h100-sxm5
  keys:
    sms: 100
    peak_tflops.bf16: 500
    memory_bandwidth: 200GB/s
    l2_cache: 1MB
    max_clock: 0.5
    tuning.kernel_latency: 50us
    tuning.stream_launch: 5us
    tuning.tile_bandwidth: 20GB/s
    tuning.store_bandwidth: 10GB/s
    tuning.tile_latency: 8us
    tuning.wave_quantisation: 0.2
    tuning.l2_usable: 0.2
    tuning.power_window: 10us
- from: gemm
  under: profile.gpus.h100-sxm5
  with: {jobs.0.kernel.gemm.sustained: true}
  keys: {power_limit: 400W, fixed_clock: true, tuning.tensor_energy_pj: 5, tuning.memory_energy_pj: 250, tuning.throttle_exponent: 1}
- from: gemm
  under: profile.gpus.h100-sxm5
  with: {jobs.0.kernel.precision: fp32, jobs.0.kernel.gemm.sustained: true}
  keys: {peak_tflops.fp32: 30, tuning.fp32_efficiency: 0.5, tuning.fp32_energy_ratio: 30}
- {from: gemm, with: {jobs.0.kernel.precision: tf32}, keys: {profile.gpus.h100-sxm5.peak_tflops.tf32: 100}}
- {from: gemm, with: {jobs.0.kernel.precision: fp16}, keys: {profile.gpus.h100-sxm5.peak_tflops.fp16: 100}}
- {from: gemm, with: {jobs.0.kernel.precision: int8}, keys: {profile.gpus.h100-sxm5.peak_tflops.int8: 100}}
- {from: gemm, with: {jobs.0.kernel.precision: fp4, cluster.node: dgx-b200}, keys: {profile.gpus.b200.peak_tflops.fp4: 100}}
- from: gemm
  under: profile.gpus.h100-sxm5
  with: {jobs.0.kernel.precision: fp8, jobs.0.kernel.gemm: {m: 16384, n: 16384, k: 16384, cast: true}}
  keys: {peak_tflops.fp8: 100, tuning.cast_efficiency: 0.5, tuning.cast_l2_reach: 1}
- {from: gemm, with: {jobs.0.kernel.gemm: {m: 128, n: 128, k: 4096}}, keys: {profile.gpus.h100-sxm5.tuning.step_latency: 400ns}}
- {from: gemm, with: {jobs.0.kernel.gemm.k: 4099}, keys: {profile.gpus.h100-sxm5.tuning.misalignment_cost: 0.06}}
- {from: gemm, with: {jobs.0.kernel.timing: graph}, keys: {profile.gpus.h100-sxm5.tuning.graph_launch: 5us}}
- {from: gemm, with: {jobs.0.kernel.timing: sync}, keys: {profile.gpus.h100-sxm5.tuning.sync_launch: 21us}}
- from: gemm
  with: {jobs.0.kernel.gemm.sparse: true}
  keys: {profile.gpus.h100-sxm5.sparsity: false}
  shows_in: refusal
  because: it only says whether a sparse GEMM can run

- from: gemm
  with: {jobs.0.kernel.precision: fp8, jobs.0.kernel.gemm.sustained: true}
  keys: {profile.gpus.h100-sxm5.tuning.narrow_energy_ratio: 2}
- from: attention
  with: {jobs.0.kernel.attention.sustained: true, profile.gpus.h100-sxm5.power_limit: 200W}
  keys: {profile.gpus.h100-sxm5.tuning.attention_energy_ratio: 1.5}
- from: attention
  under: profile.gpus.h100-sxm5
  keys: {compute_capability: 8, tuning.softmax_scale: 2, tuning.block_latency_scale: 3}
- from: attention
  with: {jobs.0.kernel.attention.implementation: flash2}
  keys: {profile.gpus.h100-sxm5.tuning.legacy_tensor_share: 0.2}
- from: gemm
  under: profile.gpus.h100-sxm5.tuning
  with: {jobs.0.kernel: {memory: {size: 1GB, passes: 3, row_length: 4096}}}
  keys: {memory_efficiency: 0.6, write_cost: 0.5, memory_ramp: 8us, sm_bandwidth: 5GB/s, row_flops: 1000}
- from: gemm
  under: profile.gpus.h100-sxm5
  with: {jobs.0.kernel: {copy: {size: 1GB}}}
  keys: {pcie_generation: 3, tuning.copy_efficiency: 0.6}
- from: gemm
  under: profile.gpus.h100-sxm5.sm
  with: {jobs.0.kernel: {custom: {blocks: 5000, flops: 1e10, shared_memory: 16kB}}}
  keys: {shared_memory: 32KiB, registers: 16384, warps: 16, blocks: 2}

- from: serve
  under: profile.gpus.h100-sxm5
  keys: {memory: 40GB, memory_reserve: 10GB}
- from: flow
  under: profile.gpus.h100-sxm5
  with: {jobs.0.flows.0.to: 1}
  keys: {nvlink_bandwidth: 100GB/s, form_factor: pcie}
- from: flow
  with: {jobs.0.flows.0.to: 1, cluster.node.interior: mesh}
  keys: {profile.gpus.h100-sxm5.nvlinks: 7}
- from: serve
  with: {jobs.0.gpu_share: {vgpu: 20C}}
  keys: {profile.gpus.h100-sxm5.nominal_gb: 40}
- from: serve
  under: profile.gpus.h100-sxm5.mig.0
  with:
    profile.gpus.h100-sxm5.mig: [{name: 2g.20gb, sms: 32, memory: 20GB, memory_slices: 2, starts: [0, 2]}]
    jobs.0.gpu_share: {mig: 2g.20gb}
    jobs.0.serve.replicas: 2
  keys: {sms: 16, memory: 10GB, memory_slices: 1, starts: [0]}
- from: gemm
  with:
    profile.gpus.h100-sxm5.mig:
      - {name: 1g.10gb, sms: 16, memory: 10GB, memory_slices: 1, starts: [0]}
      - {name: 2g.20gb, sms: 32, memory: 20GB, memory_slices: 2, starts: [0]}
    jobs.0.gpu_share: {mig: 2g.20gb}
  keys: {profile.gpus.h100-sxm5.mig.0.name: 2g.20gb}
# With no cluster, the traced GPU's family picks the node.
- from: replay
  with: {cluster: ~, jobs.0.replay.ranks: 16, jobs.0.replay.traced_gpu: a100-sxm4-40gb}
  keys: {profile.gpus.a100-sxm4-40gb.architecture: volta}

- {from: attention, keys: {profile.gpus.h100-sxm5.generation: ampere}}
- from: attention
  under: profile.generations.hopper
  keys: {from_capability: 9.5, attention: flash2}
- {from: serve, keys: {profile.generations.hopper.serving_attention: unfused}}
- from: collective
  under: profile.generations.hopper
  with: {cluster.nodes: 1, jobs.0.collective.size: 1GB}
  keys: {interconnect: nvlink3, nvswitch_reduces: false}
- {from: collective, with: {cluster.node: {base: dgx-h100, nics: 6}, jobs.0.collective: {size: 1GB, algorithm: tree}}, keys: {profile.generations.hopper.redoubles_rings: false}}
# With no cluster, the generation chooses between nodes that are as like the traced GPU's.
- from: replay
  with: {cluster: ~, jobs.0.replay.ranks: 16, jobs.0.replay.traced_gpu: h20, profile.nodes.thin: {base: dgx-h100, nics: 1}}
  keys: {profile.generations.hopper.node: thin}
- from: replay
  with: {cluster: ~, jobs.0.replay.ranks: 16, jobs.0.replay.traced_gpu: gb200, profile.nodes.thin: {base: gb200-nvl72, nvlink_domain: 4}}
  keys: {profile.generations.blackwell.superchip_node: thin}
