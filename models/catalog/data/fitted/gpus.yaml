# Written by `rackcast fit`; see docs/validation.md. Do not edit.
gpus:
  nvidia:
    tuning:
      sync_launch: 42.19us
      memory_efficiency: 0.9082
      write_cost: 0.04142
      memory_ramp: 4.67us
      copy_efficiency: 0.869
      l2_usable: 0.6777
      fp32_efficiency: 0.8897
      cast_efficiency: 0.8404
      cast_l2_reach: 3.2
      store_bandwidth: 44.51GB/s
      step_latency: 63.85ns
      tile_latency: 1.11us
      wave_quantisation: 0.5532
      misalignment_cost: 0.422
      fp32_energy_ratio: 12.84
      narrow_energy_ratio: 1.318
      attention_energy_ratio: 0.8073
      memory_energy_pj: 107.5
      throttle_exponent: 0.4587
      power_window: 1.149ms
  volta:
    tuning:
      memory_efficiency: 0.9003
      fp32_efficiency: 0.9599
      tile_bandwidth: 49.59GB/s
      store_bandwidth: 23.3GB/s
      tensor_energy_pj: 1.01
      fp32_energy_ratio: 20.38
  turing:
    tuning: {memory_efficiency: 0.7716, tensor_energy_pj: 1.828}
  ampere:
    tuning:
      memory_efficiency: 0.9397
      fp32_efficiency: 0.8986
      tile_bandwidth: 159.4GB/s
      store_bandwidth: 39.64GB/s
      softmax_scale: 0.8318
      block_latency_scale: 1.222
      tensor_energy_pj: 1.332
  ada:
    tuning:
      memory_efficiency: 0.913
      fp32_efficiency: 0.8865
      tile_bandwidth: 67.06GB/s
      store_bandwidth: 37.2GB/s
      softmax_scale: 0.8792
      block_latency_scale: 0.7111
      tensor_energy_pj: 2.518
      fp32_energy_ratio: 11.61
  l4:
    tuning: {memory_efficiency: 0.8191}
  hopper:
    tuning:
      memory_efficiency: 0.8864
      fp32_efficiency: 0.8037
      legacy_tensor_share: 0.55
      tile_bandwidth: 452.7GB/s
      store_bandwidth: 68.58GB/s
      tensor_energy_pj: 1.116
  blackwell:
    tuning:
      memory_efficiency: 0.9097
      legacy_tensor_share: 0.2235
      tile_bandwidth: 603.7GB/s
      store_bandwidth: 108.4GB/s
      softmax_scale: 0.3898
      block_latency_scale: 1.741
      tensor_energy_pj: 1.248
  b300:
    tuning: {softmax_scale: 0.2542, tensor_energy_pj: 0.9641}
