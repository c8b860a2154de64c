# An alias of the form owner/name is a Hugging Face repository with the same shape. The owner may be left out.
# No entry has multi-token prediction, which a training job turns on with mtp_layers.
models:
  gpt:
    abstract: true
    norm: layer
    bias: true
    dropout: true
    tied_embeddings: true
  gpt2-large:
    base: gpt
    aliases: [openai-community/gpt2-large]
    source: Hugging Face config.json of openai-community/gpt2-large
    layers: 36
    hidden: 1280
    heads: 20
    vocab: 50257
    seq_len: 1024
    learned_positions: 1024
  gpt3-175b:
    base: gpt
    aliases: [gpt-175b]
    source: Narayanan et al. (arXiv 2104.04473), with GPT-2's vocabulary
    layers: 96
    hidden: 12288
    heads: 96
    vocab: 50257
    seq_len: 2048
    learned_positions: 2048

  llama3:
    abstract: true
    kv_heads: 8
    vocab: 128256
    gated_mlp: true
    seq_len: 8192
    source: The Llama 3 Herd of Models (arXiv 2407.21783)
  llama3-8b:
    base: llama3
    aliases:
      - llama3-8b-instruct
      - meta-llama/Meta-Llama-3-8B
      - meta-llama/Meta-Llama-3-8B-Instruct
      - meta-llama/Llama-3.1-8B
      - meta-llama/Llama-3.1-8B-Instruct
      - meta-llama/Meta-Llama-3.1-8B
      - meta-llama/Meta-Llama-3.1-8B-Instruct
    layers: 32
    hidden: 4096
    ffn_hidden: 14336
    heads: 32
  llama3-70b:
    base: llama3
    aliases:
      - llama3-70b-instruct
      - meta-llama/Meta-Llama-3-70B
      - meta-llama/Meta-Llama-3-70B-Instruct
      - meta-llama/Llama-3.1-70B
      - meta-llama/Llama-3.1-70B-Instruct
      - meta-llama/Meta-Llama-3.1-70B
      - meta-llama/Meta-Llama-3.1-70B-Instruct
      - llama3.3-70b
      - meta-llama/Llama-3.3-70B-Instruct
    layers: 80
    hidden: 8192
    ffn_hidden: 28672
    heads: 64
  llama3-405b:
    base: llama3
    aliases:
      - meta-llama/Llama-3.1-405B
      - meta-llama/Llama-3.1-405B-Instruct
      - meta-llama/Meta-Llama-3.1-405B
      - meta-llama/Meta-Llama-3.1-405B-Instruct
    layers: 126
    hidden: 16384
    ffn_hidden: 53248
    heads: 128

  llama2:
    abstract: true
    source: LitGPT's table of configurations
    vocab: 32000
    gated_mlp: true
    seq_len: 4096
  llama2-7b:
    base: llama2
    aliases: [meta-llama/Llama-2-7b-hf, meta-llama/Llama-2-7b-chat-hf]
    layers: 32
    hidden: 4096
    ffn_hidden: 11008
    heads: 32
  llama2-13b:
    base: llama2
    aliases: [meta-llama/Llama-2-13b-hf, meta-llama/Llama-2-13b-chat-hf]
    layers: 40
    hidden: 5120
    ffn_hidden: 13824
    heads: 40
  llama2-70b:
    base: llama2
    aliases: [meta-llama/Llama-2-70b-hf, meta-llama/Llama-2-70b-chat-hf]
    layers: 80
    hidden: 8192
    ffn_hidden: 28672
    heads: 64
    kv_heads: 8
  codellama-34b: {base: llama2-70b, aliases: [codellama/CodeLlama-34b-hf], layers: 48, ffn_hidden: 22016}
  llama4-scout:
    aliases: [meta-llama/Llama-4-Scout-17B-16E, meta-llama/Llama-4-Scout-17B-16E-Instruct, llama4-scout-17b-16e]
    source: Hugging Face config.json of each, without the vision tower
    layers: 48
    hidden: 5120
    ffn_hidden: 16384
    heads: 40
    kv_heads: 8
    qk_norm: true
    mixers: [chunked, chunked, chunked, full]
    attention_chunk: 8192
    vocab: 202048
    gated_mlp: true
    experts: 16
    top_k: 1
    expert_ffn_hidden: 8192
    shared_ffn_hidden: 8192
    seq_len: 8192
  llama4-maverick:
    base: llama4-scout
    aliases:
      - meta-llama/Llama-4-Maverick-17B-128E
      - meta-llama/Llama-4-Maverick-17B-128E-Instruct
      - llama4-maverick-17b-128e
    qk_norm: false
    experts: 128
    moe_layer_every: 2

  mistral-7b:
    base: llama2
    aliases: [mistralai/Mistral-7B-v0.1, mistralai/Mistral-7B-Instruct-v0.1]
    layers: 32
    hidden: 4096
    ffn_hidden: 14336
    heads: 32
    kv_heads: 8
    sliding_window: 4096
  mixtral-8x7b:
    aliases: [mistralai/Mixtral-8x7B-v0.1, mistralai/Mixtral-8x7B-Instruct-v0.1, mixtral-8x7b-instruct]
    source: Hugging Face config.json of mistralai/Mixtral-8x7B-v0.1
    layers: 32
    hidden: 4096
    ffn_hidden: 14336
    heads: 32
    kv_heads: 8
    vocab: 32000
    gated_mlp: true
    experts: 8
    top_k: 2
    seq_len: 4096
  mixtral-8x22b:
    base: mixtral-8x7b
    aliases: [mistralai/Mixtral-8x22B-v0.1]
    source: Hugging Face config.json of mistralai/Mixtral-8x22B-v0.1
    layers: 56
    hidden: 6144
    ffn_hidden: 16384
    heads: 48
  grok1-314b:
    aliases: [grok1]
    source: Grok-1 as NVIDIA's dgxc-benchmarking trains it
    layers: 64
    hidden: 6144
    ffn_hidden: 32768
    heads: 48
    kv_heads: 8
    vocab: 128256
    gated_mlp: true
    experts: 8
    top_k: 2
    seq_len: 8192

  deepseek-v3:
    aliases:
      - deepseek-ai/DeepSeek-V3
      - deepseek-ai/DeepSeek-V3-Base
      - deepseek-ai/DeepSeek-V3-0324
      - deepseek-ai/DeepSeek-V3.1
      - deepseek-ai/DeepSeek-R1
      - deepseek-ai/DeepSeek-R1-0528
    source: Hugging Face config.json of deepseek-ai/DeepSeek-V3, without the multi-token-prediction layer
    layers: 61
    hidden: 7168
    ffn_hidden: 18432
    heads: 128
    head_dim: 192
    latent: {kv_rank: 512, query_rank: 1536, rope_dim: 64, value_dim: 128}
    vocab: 129280
    gated_mlp: true
    experts: 256
    top_k: 8
    expert_ffn_hidden: 2048
    shared_ffn_hidden: 2048
    dense_layers: 3
    router_groups: 8
    router_group_top_k: 4
    checkpoint: {fp8_block: 128}
    seq_len: 4096
  deepseek-v3.2:
    base: deepseek-v3
    aliases: [deepseek-ai/DeepSeek-V3.2, deepseek-ai/DeepSeek-V3.2-Exp]
    source: Hugging Face config.json of deepseek-ai/DeepSeek-V3.2
    indexer: {top_k: 2048, heads: 64, head_dim: 128}
  kimi-k2:
    base: deepseek-v3
    aliases: [moonshotai/Kimi-K2-Instruct, moonshotai/Kimi-K2-Base, moonshotai/Kimi-K2.5]
    source: Hugging Face config.json of moonshotai/Kimi-K2-Instruct; K2.5 is without its vision tower
    heads: 64
    vocab: 163840
    experts: 384
    dense_layers: 1
    router_groups: 0
    router_group_top_k: 0

  glm-4.5:
    aliases: [zai-org/GLM-4.5]
    source: PaddlePaddle's model providers, after Megatron Bridge's
    layers: 92
    hidden: 5120
    ffn_hidden: 12288
    heads: 96
    kv_heads: 8
    head_dim: 128
    qkv_bias: true
    qk_norm: true
    rotary_fraction: 0.5
    vocab: 151552
    gated_mlp: true
    experts: 160
    top_k: 8
    expert_ffn_hidden: 1536
    shared_ffn_hidden: 1536
    dense_layers: 3
    seq_len: 4096
  glm-4.5-air:
    base: glm-4.5
    aliases: [zai-org/GLM-4.5-Air]
    layers: 46
    hidden: 4096
    ffn_hidden: 10944
    qk_norm: false
    experts: 128
    expert_ffn_hidden: 1408
    shared_ffn_hidden: 1408
    dense_layers: 1
  glm-5:
    aliases: [zai-org/GLM-5, zai-org/GLM-5.1]
    source: Hugging Face config.json of zai-org/GLM-5
    layers: 78
    hidden: 6144
    ffn_hidden: 12288
    heads: 64
    head_dim: 256
    latent: {kv_rank: 512, query_rank: 2048, rope_dim: 64, value_dim: 256}
    indexer: {top_k: 2048, heads: 32, head_dim: 128}
    vocab: 154880
    gated_mlp: true
    experts: 256
    top_k: 8
    expert_ffn_hidden: 2048
    shared_ffn_hidden: 2048
    dense_layers: 3
    seq_len: 4096
  minimax-m2:
    aliases: [MiniMaxAI/MiniMax-M2.5, MiniMaxAI/MiniMax-M2.7, MiniMaxAI/MiniMax-M2]
    source: Hugging Face config.json of MiniMaxAI/MiniMax-M2.5
    layers: 62
    hidden: 3072
    ffn_hidden: 1536
    heads: 48
    kv_heads: 8
    head_dim: 128
    qk_norm_across_heads: true
    rotary_fraction: 0.5
    vocab: 200064
    gated_mlp: true
    experts: 256
    top_k: 8
    seq_len: 4096

  qwen3:
    abstract: true
    source: Hugging Face config.json of each; LitGPT's table for the 4B and the 14B
    kv_heads: 8
    head_dim: 128
    qk_norm: true
    vocab: 151936
    gated_mlp: true
    seq_len: 4096
  qwen3-0.6b:
    base: qwen3
    aliases: [Qwen/Qwen3-0.6B, Qwen/Qwen3-0.6B-Base]
    layers: 28
    hidden: 1024
    ffn_hidden: 3072
    heads: 16
    tied_embeddings: true
  qwen3-1.7b:
    base: qwen3
    aliases: [Qwen/Qwen3-1.7B, Qwen/Qwen3-1.7B-Base]
    layers: 28
    hidden: 2048
    ffn_hidden: 6144
    heads: 16
    tied_embeddings: true
  qwen3-4b:
    base: qwen3
    aliases: [Qwen/Qwen3-4B, Qwen/Qwen3-4B-Base]
    layers: 36
    hidden: 2560
    ffn_hidden: 9728
    heads: 32
    tied_embeddings: true
  qwen3-8b:
    base: qwen3
    aliases: [Qwen/Qwen3-8B, Qwen/Qwen3-8B-Base]
    layers: 36
    hidden: 4096
    ffn_hidden: 12288
    heads: 32
  qwen3-14b:
    base: qwen3
    aliases: [Qwen/Qwen3-14B, Qwen/Qwen3-14B-Base]
    layers: 40
    hidden: 5120
    ffn_hidden: 17408
    heads: 40
  qwen3-32b: {base: qwen3, aliases: [Qwen/Qwen3-32B], layers: 64, hidden: 5120, ffn_hidden: 25600, heads: 64}
  qwen3-30b-a3b:
    base: qwen3
    aliases: [Qwen/Qwen3-30B-A3B, Qwen/Qwen3-30B-A3B-Base, Qwen/Qwen3-30B-A3B-Instruct-2507]
    layers: 48
    hidden: 2048
    ffn_hidden: 6144
    heads: 32
    kv_heads: 4
    experts: 128
    top_k: 8
    expert_ffn_hidden: 768
  qwen3-235b-a22b:
    base: qwen3-30b-a3b
    aliases: [Qwen/Qwen3-235B-A22B, Qwen/Qwen3-235B-A22B-Instruct-2507]
    layers: 94
    hidden: 4096
    ffn_hidden: 12288
    heads: 64
    expert_ffn_hidden: 1536
  qwen3-coder-480b-a35b:
    base: qwen3
    aliases: [Qwen/Qwen3-Coder-480B-A35B-Instruct]
    layers: 62
    hidden: 6144
    ffn_hidden: 8192
    heads: 96
    experts: 160
    top_k: 8
    expert_ffn_hidden: 2560
  qwen3.5:
    abstract: true
    source: Hugging Face config.json of each, without the vision tower; transformers' defaults for Qwen3-Next
    mixers: [gated_delta, gated_delta, gated_delta, full]
    recurrent: {heads: 32, key_heads: 16, key_dim: 128, value_dim: 128}
    kv_heads: 2
    head_dim: 256
    qk_norm: true
    rotary_fraction: 0.25
    attention_gate: element
    vocab: 248320
    gated_mlp: true
    seq_len: 4096
  qwen3.5-27b:
    base: qwen3.5
    aliases: [Qwen/Qwen3.5-27B]
    layers: 64
    hidden: 5120
    ffn_hidden: 17408
    heads: 24
    kv_heads: 4
    recurrent: {heads: 48}
  qwen3.5-35b-a3b:
    base: qwen3.5
    aliases: [Qwen/Qwen3.5-35B-A3B]
    layers: 40
    hidden: 2048
    heads: 16
    experts: 256
    top_k: 8
    expert_ffn_hidden: 512
    shared_ffn_hidden: 512
  qwen3.5-122b-a10b:
    base: qwen3.5-35b-a3b
    aliases: [Qwen/Qwen3.5-122B-A10B]
    layers: 48
    hidden: 3072
    heads: 32
    recurrent: {heads: 64}
    expert_ffn_hidden: 1024
    shared_ffn_hidden: 1024
  qwen3.5-397b-a17b:
    base: qwen3.5-122b-a10b
    aliases: [Qwen/Qwen3.5-397B-A17B]
    layers: 60
    hidden: 4096
    experts: 512
    top_k: 10
  qwen3-next-80b-a3b:
    base: qwen3.5-35b-a3b
    aliases: [Qwen/Qwen3-Next-80B-A3B-Instruct, Qwen/Qwen3-Next-80B-A3B-Thinking]
    layers: 48
    vocab: 151936
    experts: 512
    top_k: 10

  gpt-oss-120b:
    aliases: [openai/gpt-oss-120b]
    source: Hugging Face config.json of each
    layers: 36
    hidden: 2880
    ffn_hidden: 2880
    heads: 64
    kv_heads: 8
    head_dim: 64
    sliding_window: 128
    sliding_window_every: 2
    attention_sinks: true
    bias: true
    vocab: 201088
    gated_mlp: true
    experts: 128
    top_k: 4
    seq_len: 4096
  gpt-oss-20b: {base: gpt-oss-120b, aliases: [openai/gpt-oss-20b], layers: 24, experts: 32}

  gemma:
    abstract: true
    mixers: [sliding, sliding, sliding, sliding, sliding, full]
    sliding_window: 1024
    qk_norm: true
    post_norms: true
    vocab: 262144
    gated_mlp: true
    tied_embeddings: true
    seq_len: 8192
  gemma3-4b:
    base: gemma
    aliases: [google/gemma-3-4b-it, google/gemma-3-4b-pt]
    source: LitGPT's table of configurations, without the vision tower
    layers: 34
    hidden: 2560
    ffn_hidden: 10240
    heads: 8
    kv_heads: 4
    head_dim: 256
  gemma3-12b:
    base: gemma
    aliases: [google/gemma-3-12b-it, google/gemma-3-12b-pt]
    source: LitGPT's table of configurations, without the vision tower
    layers: 48
    hidden: 3840
    ffn_hidden: 15360
    heads: 16
    kv_heads: 8
    head_dim: 256
  gemma3-27b:
    base: gemma
    aliases: [google/gemma-3-27b-it, google/gemma-3-27b-pt]
    source: LitGPT's table of configurations, without the vision tower
    layers: 62
    hidden: 5376
    ffn_hidden: 21504
    heads: 32
    kv_heads: 16
    head_dim: 128
  gemma4-31b:
    base: gemma
    aliases: [google/gemma-4-31B, google/gemma-4-31B-it]
    source: Hugging Face config.json of nvidia/Gemma-4-31B-IT-NVFP4, without the vision tower
    layers: 60
    hidden: 5376
    ffn_hidden: 21504
    heads: 32
    kv_heads: 4
    head_dim: 512
    keys_as_values: true
    sliding: {kv_heads: 16, head_dim: 256}
  gemma4-26b-a4b:
    base: gemma
    aliases: [google/gemma-4-26B-A4B, google/gemma-4-26B-A4B-it]
    source: Hugging Face config.json of google/gemma-4-26B-A4B, without the vision tower
    layers: 30
    hidden: 2816
    ffn_hidden: 2112
    heads: 16
    kv_heads: 2
    head_dim: 512
    keys_as_values: true
    sliding: {kv_heads: 8, head_dim: 256}
    experts: 128
    top_k: 8
    expert_ffn_hidden: 704
    shared_ffn_hidden: 2112

  nemotron-h:
    abstract: true
    source: Hugging Face config.json of each
    head_dim: 128
    rotary_fraction: 0
    recurrent: {key_heads: 8, key_dim: 128, value_dim: 64}
    vocab: 131072
    seq_len: 8192
  nemotron-h-56b:
    base: nemotron-h
    aliases: [nvidia/Nemotron-H-56B-Base-8K]
    layers: 118
    hybrid_pattern: "M-M-M-M*-M-M-M-M-M*-M-M-M-M-M*-M-M-M-M-M*-M-M-M-M-M*-M-M-M-M-M*-M-M-M-M-M*-M-M-M-M-M*-M-M-M-M-M*-M-M-M-M-M*-M-M-M-M-M-"
    hidden: 8192
    ffn_hidden: 32768
    heads: 64
    kv_heads: 8
    recurrent: {heads: 256, key_dim: 256}
  nemotron3-nano-30b-a3b:
    base: nemotron-h
    aliases: [nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16, nemotron3-nano]
    layers: 52
    hybrid_pattern: "MEMEM*EMEMEM*EMEMEM*EMEMEM*EMEMEM*EMEMEMEM*EMEMEMEME"
    hidden: 2688
    ffn_hidden: 1856
    heads: 32
    kv_heads: 2
    recurrent: {heads: 64}
    experts: 128
    top_k: 6
    shared_ffn_hidden: 3712
  nemotron3-super-120b-a12b:
    base: nemotron-h
    aliases: [nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-BF16, nemotron3-super]
    layers: 88
    hybrid_pattern: "MEMEMEM*EMEMEMEM*EMEMEMEM*EMEMEMEMEM*EMEMEMEMEM*EMEMEMEMEM*EMEMEMEMEM*EMEMEMEM*EMEMEMEME"
    hidden: 4096
    ffn_hidden: 2688
    heads: 32
    kv_heads: 2
    recurrent: {heads: 128}
    experts: 512
    top_k: 22
    shared_ffn_hidden: 5376
    expert_latent: 1024
  nemotron3-ultra-550b-a55b:
    base: nemotron3-super-120b-a12b
    aliases: [nvidia/NVIDIA-Nemotron-3-Ultra-550B-A55B-BF16, nemotron3-ultra]
    layers: 108
    hybrid_pattern: "MEMEMEM*EMEMEM*EMEMEMEM*EMEMEMEM*EMEMEM*EMEMEMEM*EMEMEMEM*EMEMEM*EMEMEMEM*EMEMEMEM*EMEMEM*EMEMEMEM*EMEMEMEME"
    hidden: 8192
    ffn_hidden: 5120
    heads: 64
    recurrent: {heads: 256}
    shared_ffn_hidden: 10240
    expert_latent: 2048

  bert-base:
    base: gpt
    aliases: [google-bert/bert-base-uncased]
    source: Hugging Face config.json of google-bert/bert-base-uncased
    family: encoder
    layers: 12
    hidden: 768
    heads: 12
    vocab: 30522
    seq_len: 512
    learned_positions: 514
  bert-large: {base: bert-base, aliases: [google-bert/bert-large-uncased], layers: 24, hidden: 1024, heads: 16}

  resnet-50:
    aliases: [resnet50-v1.5, microsoft/resnet-50]
    source: version 1.5, which strides in the 3 x 3 convolutions, as in NVIDIA's DeepLearningExamples
    family: resnet
    blocks: [3, 4, 6, 3]
