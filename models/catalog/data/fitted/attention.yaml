# Written by `rackcast fit`; see docs/validation.md. Do not edit.
attention:
  fused:
    efficiency: 0.8854
    softmax_flops: 17.4
    backward_efficiency: 0.8747
    backward_softmax_flops: 52.49
    memory_efficiency: 0.982
    block_latency: 5.012us
    decode_block_latency: 1.933us
    call_latency: 15.06us
  flash2: {softmax_flops: 15.52, backward_efficiency: 0.7742, backward_softmax_flops: 33.93}
  flash1: {efficiency: 0.5817, softmax_flops: 37.88}
  flash3: {efficiency: 0.9934, softmax_flops: 19.46, block_latency: 3.015us, decode_block_latency: 2.947us, call_latency: 9.071us}
  cudnn:
    efficiency: 1
    softmax_flops: 12.88
    backward_efficiency: 1
    backward_softmax_flops: 85.22
    block_latency: 2.81us
    call_latency: 11.57us
  torch-cudnn: {call_latency: 40us}
  sglang-flash: {memory_efficiency: 0.727, block_latency: 2.575us, decode_block_latency: 3.406us, call_latency: 15.15us}
  flashinfer:
    efficiency: 0.5887
    softmax_flops: 29.61
    memory_efficiency: 0.9765
    block_latency: 2.418us
    decode_block_latency: 1.51us
    call_latency: 17.24us
  trtllm-mha: {softmax_flops: 20.46, memory_efficiency: 1.092, block_latency: 1.343us, decode_block_latency: 853.8ns, call_latency: 11.66us}
