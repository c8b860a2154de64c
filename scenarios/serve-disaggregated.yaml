# DeepSeek-V3 on one GB200 NVL72 rack. Eight replicas of 4 GPUs take in the prompts, and send each KV cache to one
# replica of 32 GPUs, which decodes with data-parallel attention and 8 experts of each layer on a GPU.
cluster: {node: gb200-nvl72, nodes: 18}
jobs:
  - serve:
      model: deepseek-v3
      precision: fp4
      parallel: {attention_dp: 32, ep: 32}
      prefill: {replicas: 8, parallel: {attention_dp: 4, ep: 4}, max_batch_tokens: 4096}
      speculation: {tokens: 2, acceptance: 0.8}
      prefix_cache: true
      routing: cache_aware
      requests:
        rate: 90/s
        duration: 20s
        input_tokens: {min: 2000, max: 6000}
        shared_prefix: 1500
        output_tokens: {min: 500, max: 1500}
      target: {first_token: 2s, per_token: 30ms}
