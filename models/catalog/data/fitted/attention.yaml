# Written by `rackcast fit`; see docs/validation.md. Do not edit.
attention:
  fused:
    efficiency: 0.8796
    softmax_flops: 17.73
    backward_efficiency: 0.8741
    backward_softmax_flops: 52.47
    memory_efficiency: 0.9753
    block_latency: 4.661us
    decode_block_latency: 1.878us
    call_latency: 14.05us
  flash2: {softmax_flops: 15.95, backward_efficiency: 0.7719, backward_softmax_flops: 34.16}
  flash1: {efficiency: 0.5824, softmax_flops: 39}
  flash3: {efficiency: 0.9937, softmax_flops: 20.4, block_latency: 3.035us, decode_block_latency: 2.979us, call_latency: 8.378us}
  cudnn:
    efficiency: 1
    softmax_flops: 13.71
    backward_efficiency: 1
    backward_softmax_flops: 84.99
    block_latency: 2.486us
    call_latency: 11us
  torch-cudnn: {call_latency: 40us}
  sglang-flash: {memory_efficiency: 0.7136, block_latency: 2.451us, decode_block_latency: 3.299us, call_latency: 15.04us}
  flashinfer:
    efficiency: 0.5762
    softmax_flops: 26.79
    memory_efficiency: 0.9657
    block_latency: 2.288us
    decode_block_latency: 1.431us
    call_latency: 17.07us
  trtllm-mha: {softmax_flops: 22.04, memory_efficiency: 1.076, block_latency: 1.298us, decode_block_latency: 823.4ns, call_latency: 11.39us}
