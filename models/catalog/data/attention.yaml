# Implementations of attention. The numbers are priors, which fitted/attention.yaml overrides.
attention:
  unfused:
    source: Megatron-LM's two batched GEMMs, with a fused scale, mask and softmax, and a separate dropout
    fused: false

  fused:
    abstract: true
    efficiency: 0.95
    softmax_flops: 12
    backward_efficiency: 0.85
    backward_softmax_flops: 50
    memory_efficiency: 1
    block_latency: 2us
    decode_block_latency: 2us
    call_latency: 10us

  flash2:
    base: fused
    aliases: [fa2, torch-flash]
    legacy_instructions: true
    softmax_flops: 12
    backward_efficiency: 0.85
    backward_softmax_flops: 50
  flash1:
    base: flash2
    aliases: [fa1]
    source: Taken as a little over half as fast as its successor (general knowledge); no kernel timing checks it
    efficiency: 0.65
    softmax_flops: 30
  flash3:
    base: fused
    aliases: [fa3]
    packs_heads: true
    efficiency: 0.95
    softmax_flops: 12
    block_latency: 2us
    decode_block_latency: 2us
    call_latency: 4us
    call_ramp: 10us
  cudnn:
    base: fused
    efficiency: 0.95
    softmax_flops: 12
    backward_efficiency: 0.85
    backward_softmax_flops: 50
    block_latency: 2us
    call_latency: 10us
  torch-cudnn:
    base: cudnn
    aliases: [transformer-engine]
    source: cuDNN called eagerly from PyTorch, with the wrapper's own small kernels
    call_latency: 10us
  sglang-flash:
    base: flash2
    packs_heads: true
    memory_efficiency: 1
    block_latency: 2us
    decode_block_latency: 2us
    call_latency: 4us
    call_ramp: 10us
  flashinfer:
    base: fused
    packs_heads: true
    efficiency: 0.95
    softmax_flops: 12
    memory_efficiency: 1
    block_latency: 2us
    decode_block_latency: 2us
    call_latency: 4us
    call_ramp: 10us
  trtllm-mha:
    base: fused
    softmax_flops: 12
    memory_efficiency: 1
    block_latency: 2us
    decode_block_latency: 2us
    call_latency: 4us
    call_ramp: 10us
