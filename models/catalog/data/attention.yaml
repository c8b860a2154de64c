# Implementations of attention. The numbers are priors, which fitted/attention.yaml overrides.
attention:
  unfused:
    source: Megatron-LM's two batched GEMMs, with a fused scale, mask and softmax, and a separate dropout
    fused: false

  fused:
    abstract: true
    efficiency: 1
    softmax_flops: 12
    backward_efficiency: 0.85
    memory_efficiency: 1
    block_latency: 2us
    call_latency: 4us

  flash2:
    base: fused
    aliases: [fa2, torch-flash]
    legacy_instructions: true
    softmax_flops: 12
    backward_efficiency: 0.85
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
    softmax_flops: 12
    block_latency: 2us
    call_latency: 4us
  cudnn:
    base: fused
    aliases: [torch-cudnn, transformer-engine]
    efficiency: 1
    softmax_flops: 12
    backward_efficiency: 0.85
    block_latency: 2us
    call_latency: 4us
  sglang-flash:
    base: flash2
    packs_heads: true
    memory_efficiency: 1
    block_latency: 2us
    call_latency: 4us
  flashinfer:
    base: fused
    packs_heads: true
    efficiency: 1
    softmax_flops: 12
    memory_efficiency: 1
    block_latency: 2us
    call_latency: 4us
  trtllm-mha:
    base: fused
    softmax_flops: 12
    memory_efficiency: 1
    block_latency: 2us
    call_latency: 4us
