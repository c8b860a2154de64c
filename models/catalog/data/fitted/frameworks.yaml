# Written by `rackcast fit`; see docs/validation.md. Do not edit.
frameworks:
  any:
    matmul_efficiency: 0.9925
    pointwise_traffic: 1.707
    fp8_cast_traffic: 0.8417
    host_time: 53.76us
    interference: 1.348
    range_low: 0.886
    range_high: 1.134
    expert_range_low: 0.848
    expert_range_high: 1.221
  transformer-engine: {matmul_efficiency: 1.018, pointwise_traffic: 2.535, fp8_cast_traffic: 0.7418, host_time: 127.5us}
  nemo: {matmul_efficiency: 0.9994, pointwise_traffic: 2.16, fp8_cast_traffic: 0.479, host_time: 150.1us}
  megatron-bridge: {matmul_efficiency: 1.142, pointwise_traffic: 3.224, fp8_cast_traffic: 0.9059, host_time: 143.9us}
  megatron-lm: {matmul_efficiency: 0.9444, pointwise_traffic: 1.913, host_time: 123.7us}
  pytorch: {matmul_efficiency: 0.9702, pointwise_traffic: 2.526, fp8_cast_traffic: 0.7936}
  pytorch-ddp: {pointwise_traffic: 1.125}
  maxtext: {host_time: 3.215us}
  llm.c: {matmul_efficiency: 1.032, pointwise_traffic: 1.058, host_time: 3.214us}
