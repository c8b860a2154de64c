# Written by `rackcast fit`; see docs/validation.md. Do not edit.
engines:
  any: {matmul_efficiency: 1.006, attention_efficiency: 0.9992, pointwise_traffic: 1.026, sequence_time: 20.73us}
  tensorrt: {launch_time: 5us, sequence_time: 5us}
