# Inference engines. The numbers of `any` are starting points, which fitted/engines.yaml overrides.
engines:
  any:
    abstract: true
    matmul_efficiency: 1
    attention_efficiency: 1
    pointwise_traffic: 1.2
    sequence_time: 20us
    expert_efficiency: 0.9
    unpacking_efficiency: 0.8
    step_time: 1us
    request_time: 5ms
    tokenising_time: 2us
    all_reduce_limit: 8MiB
    all_reduce_barrier: 2us
    all_reduce_efficiency: 0.7

  tensorrt-llm:
    base: any
    aliases: [trtllm, trt-llm]
    source: The PyTorch back end as trtllm-bench sets it up, with the graphs of NVIDIA's performance overview
    validated: true
    graph_batches: [1, 2, 4, 8, 16, 32, 64, 128, 256, 384, 512, 1024, 2048, 4096, 8192]
  vllm:
    base: any
    source: The defaults of vLLM's server on a large GPU (general knowledge); it shares TensorRT-LLM's speeds
    kv_policy: preempt
    kv_block_tokens: 16
    most_batch: 1024
    least_batch_tokens: 8192
    most_batch_tokens: 8192
  eager:
    base: vllm
    aliases: [pytorch]
    source: The same scheduler over plain PyTorch kernels, launched one at a time
    fusion: false
    cuda_graphs: false
    overlap_host: false

  tensorrt:
    aliases: [triton]
    source: A TensorRT engine behind Triton. The host's times are estimates
    overlap_host: false
    most_batch: 32
    iteration_time: 100us
    launch_time: 5us
    sequence_time: 5us
