# Written by `rackcast fit`; see docs/validation.md. Do not edit.
frameworks:
  any:
    matmul_efficiency: 0.9611
    pointwise_traffic: 1.112
    fp8_cast_traffic: 1.832
    host_time: 30.21us
    interference: 2.136
    gpu_spread: 0.01659
    range_low: 0.855
    range_high: 1.145
  transformer-engine: {matmul_efficiency: 0.9026, pointwise_traffic: 0.7486, fp8_cast_traffic: 2.457, host_time: 90.69us}
  nemo: {matmul_efficiency: 0.9156, fp8_cast_traffic: 3.143, host_time: 74.72us}
  megatron-bridge: {matmul_efficiency: 0.9572, fp8_cast_traffic: 2.584}
  megatron-lm: {matmul_efficiency: 0.9955, pointwise_traffic: 1.915}
  pytorch: {matmul_efficiency: 0.9283, pointwise_traffic: 1.133, fp8_cast_traffic: 2.505, gpu_spread: 0.022}
  maxtext: {host_time: 4.534us}
  llm.c: {matmul_efficiency: 0.979, pointwise_traffic: 0.5616, host_time: 4.536us}
