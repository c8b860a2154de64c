# Written by `rackcast fit`; see docs/validation.md. Do not edit.
gpus:
  nvidia:
    tuning:
      sync_launch: 41.91us
      memory_efficiency: 0.9076
      write_cost: 0.04008
      memory_ramp: 4.769us
      copy_efficiency: 0.869
      l2_usable: 0.695
      fp32_efficiency: 0.8817
      cast_efficiency: 0.8287
      cast_l2_reach: 2.264
      store_bandwidth: 48GB/s
      step_latency: 58.03ns
      tile_latency: 1.189us
      wave_quantisation: 0.5576
      misalignment_cost: 0.4245
      fp32_energy_ratio: 12.18
      narrow_energy_ratio: 1.237
      attention_energy_ratio: 0.7982
      memory_energy_pj: 105.9
      throttle_exponent: 0.4204
      power_window: 1.308ms
  volta:
    tuning:
      memory_efficiency: 0.8989
      fp32_efficiency: 0.956
      tile_bandwidth: 49.87GB/s
      store_bandwidth: 25.42GB/s
      tensor_energy_pj: 0.8513
      fp32_energy_ratio: 22.74
  turing:
    tuning: {memory_efficiency: 0.7709, tensor_energy_pj: 1.87}
  ampere:
    tuning:
      memory_efficiency: 0.939
      fp32_efficiency: 0.8906
      tile_bandwidth: 159.8GB/s
      store_bandwidth: 43.26GB/s
      softmax_scale: 0.8775
      block_latency_scale: 1.144
      tensor_energy_pj: 1.361
  ada:
    tuning:
      memory_efficiency: 0.912
      fp32_efficiency: 0.8679
      tile_bandwidth: 71.88GB/s
      store_bandwidth: 39.74GB/s
      softmax_scale: 0.8978
      block_latency_scale: 0.6131
      tensor_energy_pj: 2.848
      fp32_energy_ratio: 12.85
  l4:
    tuning: {memory_efficiency: 0.8183}
  hopper:
    tuning:
      memory_efficiency: 0.8862
      fp32_efficiency: 0.8053
      legacy_tensor_share: 0.55
      tile_bandwidth: 465.7GB/s
      store_bandwidth: 73.92GB/s
      tensor_energy_pj: 1.244
  blackwell:
    tuning:
      memory_efficiency: 0.9115
      legacy_tensor_share: 0.2247
      tile_bandwidth: 574.9GB/s
      store_bandwidth: 123.3GB/s
      softmax_scale: 0.3901
      block_latency_scale: 1.888
      tensor_energy_pj: 1.323
  b300:
    tuning: {softmax_scale: 0.2855, tensor_energy_pj: 1.009}
