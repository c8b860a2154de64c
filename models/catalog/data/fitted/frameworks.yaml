# Written by `rackcast fit`; see docs/validation.md. Do not edit.
frameworks:
  any:
    matmul_efficiency: 0.9926
    pointwise_traffic: 1.649
    fp8_cast_traffic: 0.8414
    host_time: 53.81us
    interference: 1.366
    range_low: 0.888
    range_high: 1.132
    expert_range_low: 0.836
    expert_range_high: 1.226
  transformer-engine: {matmul_efficiency: 1.02, pointwise_traffic: 2.494, fp8_cast_traffic: 0.7579, host_time: 127.7us}
  nemo: {matmul_efficiency: 0.9985, pointwise_traffic: 2.117, fp8_cast_traffic: 0.4866, host_time: 150.6us}
  megatron-bridge: {matmul_efficiency: 1.142, pointwise_traffic: 3.19, fp8_cast_traffic: 0.8922, host_time: 144us}
  megatron-lm: {matmul_efficiency: 0.9406, pointwise_traffic: 1.909, host_time: 123.8us}
  pytorch: {matmul_efficiency: 0.9732, pointwise_traffic: 2.559, fp8_cast_traffic: 0.7849}
  pytorch-ddp: {pointwise_traffic: 1.152}
  maxtext: {host_time: 3.218us}
  llm.c: {matmul_efficiency: 1.03, pointwise_traffic: 1.047, host_time: 3.216us}
