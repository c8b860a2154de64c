# Written by `rackcast fit`; see docs/validation.md. Do not edit.
frameworks:
  any:
    matmul_efficiency: 0.9896
    pointwise_traffic: 1.583
    fp8_cast_traffic: 0.7346
    host_time: 54.26us
    interference: 1.774
    range_low: 0.890
    range_high: 1.134
    expert_range_low: 0.841
    expert_range_high: 1.227
  transformer-engine: {matmul_efficiency: 1.016, pointwise_traffic: 2.472, fp8_cast_traffic: 0.5885, host_time: 131.2us}
  nemo: {matmul_efficiency: 0.9952, pointwise_traffic: 2.117, fp8_cast_traffic: 0.3278, host_time: 147.7us}
  megatron-bridge: {matmul_efficiency: 1.155, pointwise_traffic: 3.244, fp8_cast_traffic: 0.7171, host_time: 143.4us}
  megatron-lm: {matmul_efficiency: 0.9396, pointwise_traffic: 1.833, host_time: 122us}
  pytorch: {matmul_efficiency: 0.9684, pointwise_traffic: 2.572, fp8_cast_traffic: 0.6646}
  pytorch-ddp: {pointwise_traffic: 1.267}
  maxtext: {host_time: 3.256us}
  llm.c: {matmul_efficiency: 1.025, pointwise_traffic: 1.046, host_time: 3.253us}
