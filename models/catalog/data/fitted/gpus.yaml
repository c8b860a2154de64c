# Written by `rackcast fit`; see docs/validation.md. Do not edit.
gpus:
  nvidia:
    tuning:
      sync_launch: 37.18us
      memory_efficiency: 0.908
      write_cost: 0.05178
      memory_ramp: 3.702us
      copy_efficiency: 0.869
      l2_usable: 0.7262
      fp32_efficiency: 0.8695
      cast_efficiency: 0.8688
      cast_l2_reach: 1.915
      store_bandwidth: 50.35GB/s
      step_latency: 41.51ns
      tile_latency: 1.274us
      wave_quantisation: 0.5792
      misalignment_cost: 0.4276
      fp32_energy_ratio: 12.81
      memory_energy_pj: 114.1
      throttle_exponent: 0.4475
      power_window: 1.285ms
  volta:
    tuning:
      memory_efficiency: 0.913
      fp32_efficiency: 0.9333
      tile_bandwidth: 48.5GB/s
      store_bandwidth: 28.54GB/s
      tensor_energy_pj: 1.015
      fp32_energy_ratio: 21.33
  turing:
    tuning: {memory_efficiency: 0.7736, tensor_energy_pj: 1.79}
  ampere:
    tuning:
      memory_efficiency: 0.9546
      fp32_efficiency: 0.887
      tile_bandwidth: 152.2GB/s
      store_bandwidth: 45.08GB/s
      softmax_scale: 0.9046
      block_latency_scale: 1.109
      tensor_energy_pj: 1.318
  ada:
    tuning:
      memory_efficiency: 0.9123
      fp32_efficiency: 0.8502
      tile_bandwidth: 62.44GB/s
      store_bandwidth: 42.55GB/s
      softmax_scale: 0.9411
      block_latency_scale: 0.5812
      tensor_energy_pj: 2.594
      fp32_energy_ratio: 11.29
  l4:
    tuning: {memory_efficiency: 0.8197}
  hopper:
    tuning:
      memory_efficiency: 0.8779
      fp32_efficiency: 0.779
      legacy_tensor_share: 0.55
      tile_bandwidth: 465GB/s
      store_bandwidth: 79GB/s
      tensor_energy_pj: 1.068
  blackwell:
    tuning:
      memory_efficiency: 0.8933
      legacy_tensor_share: 0.2217
      tile_bandwidth: 537.9GB/s
      store_bandwidth: 124.3GB/s
      softmax_scale: 0.359
      block_latency_scale: 1.82
      tensor_energy_pj: 0.9285
  b200:
    tuning: {tensor_energy_pj: 1.224}
  gb200:
    tuning: {tensor_energy_pj: 0.9392}
