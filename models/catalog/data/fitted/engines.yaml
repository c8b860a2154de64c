# Written by `rackcast fit`; see docs/validation.md. Do not edit.
engines:
  any:
    matmul_efficiency: 1.046
    attention_efficiency: 0.988
    pointwise_traffic: 1.165
    launch_time: 39.47us
    sequence_time: 27.7us
    expert_efficiency: 0.7127
    unpacking_efficiency: 0.5912
    routing_skew: 0.8729
    step_time: 863.1ns
    request_time: 11.75ms
    tokenising_time: 1.906us
    all_reduce_barrier: 2.132us
    all_reduce_efficiency: 0.4913
  vllm: {matmul_efficiency: 0.9166, attention_efficiency: 0.8003, pointwise_traffic: 1.186, all_reduce_barrier: 3.848us}
  sglang: {launch_time: 114.7us}
  tensorrt: {launch_time: 5us, sequence_time: 5us}
