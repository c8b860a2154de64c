- from: train
  under: profile.models.tiny
  keys:
    value_dim: 64
    rotary_fraction: 0
    qk_norm_across_heads: true
    keys_as_values: true
    attention_sinks: true
    attention_gate: element
    sliding_window: 128
    attention_chunk: 128
    mixers: [full, none]
    feed_forwards: [dense, none]
    hybrid_pattern: "*-"
    parallel_block: true
    post_norms: true
    mtp_layers: 1
- from: train
  under: profile.models.tiny
  with: {.sliding_window: 128}
  keys: {sliding_window_every: 2, sliding.heads: 16, sliding.kv_heads: 2, sliding.head_dim: 64}
- from: train
  under: profile.models.tiny.indexer
  with: {.top_k: 128}
  keys: {top_k: 256, heads: 8, head_dim: 64}
- from: train
  under: profile.models.tiny.recurrent
  with: {.heads: 8, profile.models.tiny.mixers: [gated_delta]}
  keys: {heads: 16, key_heads: 2, key_dim: 64, value_dim: 64, convolution: 8}
- from: train
  under: profile.models.tiny
  with: {.experts: 4}
  keys: {moe_layer_every: 2, expert_latent: 256}
- from: train
  under: profile.models.tiny
  with:
    .experts: 32
    .top_k: 4
    .router_groups: 4
    .router_group_top_k: 1
    jobs.0.train.parallel: {ep: 16}
    jobs.0.train.experts.dispatcher: deepep
  keys: {router_groups: 1, router_group_top_k: 4}
- from: serve
  under: profile.models.tiny
  keys: {left_out: [vision tower]}
  shows_in: warnings
  because: it names what is not simulated
