# DeepSeek-V3's training as its makers describe it (arXiv:2412.19437, section 3). They report 19.93 s a step
# (arXiv:2505.09343, table 4). No parameter is fitted to this run.
cluster:
  node: {base: dgx-h100, gpu: h800-sxm5}
  nodes: 256
jobs:
  - train:
      model: deepseek-v3
      framework: hai-llm
      precision: fp8
      scaling: blockwise
      seq_len: 4096
      global_batch: 15360
      parallel: {pp: 16, ep: 64, schedule: dualpipe}
      experts: {dispatcher: deepep, sms: 20}
      recompute: {parts: [layernorm, mla_up_proj, moe_act]}
