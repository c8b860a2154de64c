# Written by `rackcast fit`; see docs/validation.md. Do not edit.
attention:
  fused:
    efficiency: 0.8851
    softmax_flops: 17.48
    backward_efficiency: 0.8741
    backward_softmax_flops: 53.5
    memory_efficiency: 0.9731
    block_latency: 4.932us
    decode_block_latency: 2.151us
    call_latency: 16.43us
  flash2: {softmax_flops: 16.38, backward_efficiency: 0.7723, backward_softmax_flops: 35.62}
  flash1: {efficiency: 0.5847, softmax_flops: 40.71}
  flash3:
    efficiency: 0.9972
    softmax_flops: 19.11
    block_latency: 3.568us
    decode_block_latency: 3.187us
    call_latency: 4.267us
    call_ramp: 3.577us
  cudnn:
    efficiency: 1
    softmax_flops: 13.73
    backward_efficiency: 1
    backward_softmax_flops: 86.23
    block_latency: 2.463us
    call_latency: 9.224us
  torch-cudnn: {call_latency: 45.04us}
  sglang-flash: {memory_efficiency: 0.7488, block_latency: 3.056us, decode_block_latency: 3.418us, call_latency: 8.019us, call_ramp: 16.35us}
  flashinfer:
    efficiency: 0.5843
    softmax_flops: 26.27
    memory_efficiency: 0.9685
    block_latency: 2.983us
    decode_block_latency: 2.109us
    call_latency: 1.769us
    call_ramp: 15.04us
  trtllm-mha:
    softmax_flops: 21.05
    memory_efficiency: 1.062
    block_latency: 1.649us
    decode_block_latency: 1.012us
    call_latency: 5.619us
    call_ramp: 4.458us
