# Written by `rackcast fit`; see docs/validation.md. Do not edit.
engines:
  any: {matmul_efficiency: 1.025, attention_efficiency: 1.004, pointwise_traffic: 1.075, sequence_time: 27.97us}
  tensorrt: {launch_time: 5us, sequence_time: 5us}
