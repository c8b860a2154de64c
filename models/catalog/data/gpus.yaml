# GPUs. An architecture is an abstract entry that its GPUs are based on; a new GPU needs only its datasheet.
#
# `memory` is the total that nvidia-smi shows, from general knowledge. `memory_reserve` is an allowance for the
# driver, the CUDA context and the libraries' work space. SM limits are from NVIDIA/cccl, arch_traits.h.
# `tuning` holds priors. `rackcast fit` moves each on the entries that state it, and writes fitted/gpus.yaml.
# In `source`, ml-engineering is github.com/stas00/ml-engineering, aiconfigurator is
# github.com/ai-dynamo/aiconfigurator and NeuSight is github.com/sitar-lab/NeuSight.
gpus:
  nvidia:
    abstract: true
    memory_reserve: 1.5GiB
    tuning:
      sync_launch: 30us
      memory_efficiency: 0.9
      memory_ramp: 2us
      write_cost: 0.1
      copy_efficiency: 0.85
      l2_usable: 0.7
      sm_bandwidth: 31GB/s # A cached copy on an L40, in github.com/RRZE-HPC/gpu-benches.
      row_flops: 30 # Not fitted: libraries' kernels differ severalfold, and the few slowest would set it.
      fp32_efficiency: 0.9
      cast_efficiency: 0.9
      cast_l2_reach: 4
      store_bandwidth: 60GB/s
      step_latency: 50ns
      tile_latency: 1us
      wave_quantisation: 0.7
      misalignment_cost: 0.4
      fp32_energy_ratio: 12
      memory_energy_pj: 80
      throttle_exponent: 0.5
      power_window: 1ms

  volta:
    abstract: true
    base: nvidia
    architecture: volta
    compute_capability: 7.0
    sm: {shared_memory: 96KiB, warps: 64, blocks: 32}
    memory_reserve: 1GiB
    l2_cache: 6MiB
    pcie_generation: 3
    tuning:
      memory_efficiency: 0.9
      fp32_efficiency: 0.9
      store_bandwidth: 60GB/s
      tile_bandwidth: 60GB/s
      tensor_energy_pj: 2
      fp32_energy_ratio: 12
  v100-sxm2:
    base: volta
    aliases: [v100, v100-sxm2-32gb]
    source: ml-engineering; github.com/avensun/deep-learning-benchmark
    sms: 80
    peak_tflops: {fp32: 15.7, fp16: 125}
    memory: 32768MiB
    memory_bandwidth: 900GB/s
    power_limit_w: 300
    nvlink_bandwidth: 150GB/s
    nvlinks: 6
  v100-sxm2-16gb:
    base: v100-sxm2
    memory: 16384MiB
  v100-sxm3:
    base: v100-sxm2
    source: The DGX-2's V100, taken as the SXM2 part with a higher power limit (general knowledge)
    power_limit_w: 350
  v100-pcie:
    base: volta
    source: NeuSight; sysrqmts.com
    form_factor: pcie
    sms: 80
    peak_tflops: {fp32: 14.13, fp16: 112}
    memory: 32768MiB
    memory_bandwidth: 900GB/s
    power_limit_w: 250

  turing:
    abstract: true
    base: volta
    architecture: turing
    compute_capability: 7.5
    sm: {shared_memory: 64KiB, warps: 32, blocks: 16}
    tuning:
      memory_efficiency: 0.8
      tensor_energy_pj: 2
  t4:
    base: turing
    source: sysrqmts.com; networkoutlet.com
    form_factor: pcie
    sms: 40
    peak_tflops: {fp32: 8.14, fp16: 65, int8: 130}
    memory: 15360MiB
    memory_bandwidth: 320GB/s
    l2_cache: 4MiB
    power_limit_w: 70

  ampere:
    abstract: true
    base: nvidia
    architecture: ampere
    compute_capability: 8.0
    sm: {shared_memory: 164KiB, warps: 64, blocks: 32}
    sparsity: true
    l2_cache: 40MiB
    pcie_generation: 4
    tuning:
      memory_efficiency: 0.9
      fp32_efficiency: 0.9
      store_bandwidth: 60GB/s
      tile_bandwidth: 120GB/s
      tensor_energy_pj: 1.5
      softmax_scale: 1
      block_latency_scale: 1
  a100-sxm4-80gb:
    base: ampere
    aliases: [a100, a100-80gb, a100-sxm, a100-sxm4]
    source: ml-engineering; aiconfigurator
    sms: 108
    peak_tflops: {fp32: 19.5, tf32: 156, fp16: 312, bf16: 312, int8: 624}
    memory: 81920MiB
    memory_bandwidth: 2039GB/s
    power_limit_w: 400
    nvlink_bandwidth: 300GB/s
    nvlinks: 12
  a100-sxm4-40gb:
    base: a100-sxm4-80gb
    aliases: [a100-40gb]
    source: ml-engineering; NeuSight
    memory: 40960MiB
    memory_bandwidth: 1555GB/s
  a100-pcie-80gb:
    base: a100-sxm4-80gb
    aliases: [a100-pcie]
    source: ml-engineering; NeuSight. The NVLinks need the optional two-card bridge, whose rate is unconfirmed
    form_factor: pcie
    memory_bandwidth: 1935GB/s
    power_limit_w: 300
  a100-pcie-40gb:
    base: a100-pcie-80gb
    source: ml-engineering; sysrqmts.com
    memory: 40960MiB
    memory_bandwidth: 1555GB/s
    power_limit_w: 250
  a40:
    base: ampere
    source: hmc-tech.com. The NVLinks need a two-card bridge
    compute_capability: 8.6
    form_factor: pcie
    sms: 84
    sm: {shared_memory: 100KiB, warps: 48, blocks: 16}
    peak_tflops: {fp32: 37.4, tf32: 74.8, fp16: 149.7, bf16: 149.7, int8: 299.3}
    memory: 46068MiB
    memory_bandwidth: 696GB/s
    l2_cache: 6MiB
    power_limit_w: 300
    nvlink_bandwidth: 56.25GB/s
    nvlinks: 4

  ada:
    abstract: true
    base: nvidia
    architecture: ada
    compute_capability: 8.9
    form_factor: pcie
    sm: {shared_memory: 100KiB, warps: 48, blocks: 24}
    sparsity: true
    pcie_generation: 4
    tuning:
      memory_efficiency: 0.9
      fp32_efficiency: 0.9
      store_bandwidth: 60GB/s
      tile_bandwidth: 100GB/s
      tensor_energy_pj: 1.7
      fp32_energy_ratio: 12
      softmax_scale: 1
      block_latency_scale: 1
  l4:
    base: ada
    source: aiconfigurator; NeuSight, whose profiles show 58 SMs
    sms: 58
    peak_tflops: {fp32: 30.3, tf32: 60, fp16: 121, bf16: 121, fp8: 242, int8: 242}
    memory: 23034MiB
    memory_bandwidth: 300GB/s
    l2_cache: 48MiB
    power_limit_w: 72
    tuning:
      memory_efficiency: 0.9
  l40:
    base: ada
    source: hmc-tech.com; github.com/RRZE-HPC/gpu-benches
    sms: 142
    peak_tflops: {fp32: 90.5, tf32: 90.5, fp16: 181.05, bf16: 181.05, fp8: 362, int8: 362}
    memory: 46068MiB
    memory_bandwidth: 864GB/s
    l2_cache: 96MiB
    power_limit_w: 300
  l40s:
    base: l40
    source: ml-engineering; aiconfigurator. The L2 size is that measured on the L40, which has the same die
    peak_tflops: {fp32: 91.6, tf32: 183, fp16: 362.05, bf16: 362.05, fp8: 733, int8: 733}
    power_limit_w: 350
  rtx-pro-6000:
    base: ada
    source: The server edition, from general knowledge. Its SMs are closer to Ada's than to the B200's
    architecture: blackwell
    compute_capability: 12.0
    sms: 188
    peak_tflops: {fp32: 117, tf32: 234, fp16: 468, bf16: 468, fp8: 936, int8: 936, fp4: 1872}
    memory: 97887MiB
    memory_bandwidth: 1597GB/s
    l2_cache: 128MiB
    power_limit_w: 600
    pcie_generation: 5

  hopper:
    abstract: true
    base: nvidia
    architecture: hopper
    compute_capability: 9.0
    sm: {shared_memory: 228KiB, warps: 64, blocks: 32}
    sparsity: true
    l2_cache: 50MiB
    nvlink_bandwidth: 450GB/s
    nvlinks: 18
    pcie_generation: 5
    tuning:
      memory_efficiency: 0.9
      fp32_efficiency: 0.9
      store_bandwidth: 60GB/s
      sm_bandwidth: 40GB/s # A cached copy on a GH200, in the same.
      tile_bandwidth: 300GB/s
      tensor_energy_pj: 1.1
      legacy_tensor_share: 0.55
  h100-sxm5:
    base: hopper
    aliases: [h100, h100-sxm, h100-80gb]
    source: glennklockwood.com/garden/processors/h100
    sms: 132
    peak_tflops: {fp32: 66.9, tf32: 494.7, fp16: 989.4, bf16: 989.4, fp8: 1978.9, int8: 1978.9}
    memory: 81559MiB
    memory_bandwidth: 3350GB/s
    power_limit_w: 700
  h100-96gb-hbm2e-500w:
    base: h100-sxm5
    source: The variant in the benchmarks of github.com/pytorch/torchtitan
    memory: 97871MiB
    memory_bandwidth: 2400GB/s
    power_limit_w: 500
  h100-pcie:
    base: hopper
    source: aiconfigurator; hpctech.co.jp. The NVLinks need a two-card bridge
    form_factor: pcie
    sms: 114
    peak_tflops: {fp32: 51, tf32: 378, fp16: 756.5, bf16: 756.5, fp8: 1513, int8: 1513}
    memory: 81559MiB
    memory_bandwidth: 2000GB/s
    power_limit_w: 350
    nvlink_bandwidth: 300GB/s
    nvlinks: 12
  h800-sxm5:
    base: h100-sxm5
    aliases: [h800]
    source: github.com/alibaba/InferSim. An H100 with fewer NVLinks; what that source omits is the H100's
    nvlink_bandwidth: 200GB/s
    nvlinks: 8
  h20:
    base: hopper
    source: github.com/alibaba/InferSim. L2 and power limit are from general knowledge
    sms: 78
    peak_tflops: {fp32: 44, tf32: 74, fp16: 148, bf16: 148, fp8: 296, int8: 296}
    memory: 97871MiB
    memory_bandwidth: 4000GB/s
    l2_cache: 60MiB
    power_limit_w: 500
  h200-sxm:
    base: h100-sxm5
    aliases: [h200, h200-sxm5]
    source: ml-engineering; aiconfigurator
    memory: 143771MiB
    memory_bandwidth: 4800GB/s
    tuning:
      tensor_energy_pj: 1.1
  gh200:
    base: h100-sxm5
    source: ml-engineering, the 96 GB variant. L2 is from general knowledge, and the power limit is the H100's
    form_factor: superchip
    memory: 97871MiB
    memory_bandwidth: 4000GB/s
    l2_cache: 60MiB

  blackwell:
    abstract: true
    base: nvidia
    architecture: blackwell
    compute_capability: 10.0
    sm: {shared_memory: 228KiB, warps: 64, blocks: 32}
    sparsity: true
    l2_cache: 126MiB
    nvlink_bandwidth: 900GB/s
    nvlinks: 18
    pcie_generation: 5
    tuning:
      memory_efficiency: 0.9
      sm_bandwidth: 80GB/s # Not measured: taken to have doubled, as HBM's rate has.
      store_bandwidth: 120GB/s
      tile_bandwidth: 600GB/s
      tensor_energy_pj: 0.9
      legacy_tensor_share: 0.25
      softmax_scale: 0.6
      block_latency_scale: 1
  b200:
    base: blackwell
    aliases: [b200-sxm]
    source: ml-engineering; aiconfigurator. FP32 is 148 SMs x 256 FLOPs x 1,965 MHz, and L2 is the GB200's
    sms: 148
    peak_tflops: {fp32: 74.4, tf32: 1125, fp16: 2250, bf16: 2250, fp8: 4500, int8: 4500, fp4: 9000}
    memory: 183359MiB
    memory_bandwidth: 7700GB/s
    power_limit_w: 1000
    tuning:
      tensor_energy_pj: 0.9
  gb200:
    base: blackwell
    source: ml-engineering; aiconfigurator. One of the superchip's two GPUs
    form_factor: superchip
    sms: 152
    peak_tflops: {fp32: 80, tf32: 1250, fp16: 2500, bf16: 2500, fp8: 5000, int8: 5000, fp4: 10000}
    memory: 189471MiB
    memory_bandwidth: 8000GB/s
    power_limit_w: 1200
    tuning:
      tensor_energy_pj: 0.9
  b300:
    base: blackwell
    aliases: [b300-sxm]
    source: aiconfigurator. FP32 is 148 SMs x 256 FLOPs x 2,032 MHz
    compute_capability: 10.3
    sms: 148
    peak_tflops: {fp32: 77, tf32: 1125, fp16: 2250, bf16: 2250, fp8: 4500, int8: 153.5, fp4: 14000}
    memory: 275040MiB
    memory_bandwidth: 7750GB/s
    power_limit_w: 1100
    pcie_generation: 6
  gb300:
    base: b300
    source: The B300's chip with the GB200's SM count and rates; the rest is from general knowledge
    form_factor: superchip
    sms: 152
    peak_tflops: {fp32: 80, tf32: 1250, fp16: 2500, bf16: 2500, fp8: 5000, int8: 165, fp4: 15000}
    memory: 284208MiB
    memory_bandwidth: 8000GB/s
    power_limit_w: 1400
