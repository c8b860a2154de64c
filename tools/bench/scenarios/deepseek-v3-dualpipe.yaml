# Its makers' recipe, on eight times their GPUs and with eight times their batch.
cluster:
  node: {base: dgx-h100, gpu: h800-sxm5}
  nodes: 2048
jobs:
  - train:
      model: deepseek-v3
      framework: hai-llm
      precision: fp8
      scaling: blockwise
      seq_len: 4096
      global_batch: 122880
      parallel: {pp: 16, ep: 64, schedule: dualpipe}
      experts: {dispatcher: deepep, sms: 20}
      recompute: {parts: [layernorm, mla_up_proj, moe_act]}
