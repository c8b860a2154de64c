# Written by `rackcast fit`; see docs/validation.md. Do not edit.
engines:
  any:
    matmul_efficiency: 1.029
    attention_efficiency: 0.968
    pointwise_traffic: 1.089
    launch_time: 35.57us
    sequence_time: 29.14us
    expert_efficiency: 0.7456
    unpacking_efficiency: 0.552
    routing_skew: 1.019
    step_time: 805.8ns
    request_time: 15.27ms
    tokenising_time: 1.796us
    all_reduce_barrier: 2.781us
    all_reduce_efficiency: 0.6408
  vllm: {matmul_efficiency: 0.9284, attention_efficiency: 0.7668, launch_time: 42.68us, step_time: 2.546us, request_time: 9.761ms}
  sglang: {launch_time: 110.6us, step_time: 614ns}
  tensorrt: {launch_time: 5us, sequence_time: 5us}
