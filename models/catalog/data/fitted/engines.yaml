# Written by `rackcast fit`; see docs/validation.md. Do not edit.
engines:
  any:
    matmul_efficiency: 1.06
    attention_efficiency: 0.9808
    pointwise_traffic: 1.345
    launch_time: 41.65us
    sequence_time: 25.27us
    expert_efficiency: 0.7127
    unpacking_efficiency: 0.5846
    routing_skew: 0.9598
    step_time: 1.111us
    request_time: 10.41ms
    tokenising_time: 2.045us
    all_reduce_barrier: 2.048us
    all_reduce_efficiency: 0.5874
  vllm: {matmul_efficiency: 0.9226, attention_efficiency: 0.7935, pointwise_traffic: 1.384, all_reduce_barrier: 3.727us}
  sglang: {launch_time: 114.7us}
  tensorrt: {launch_time: 5us, sequence_time: 5us}
