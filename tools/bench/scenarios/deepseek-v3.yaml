# Uneven routing makes the ranks of an expert group differ.
cluster: {node: dgx-h100, nodes: 512}
jobs:
  - train:
      model: deepseek-v3
      expert_imbalance: 1.3
      global_batch: 15360
      recompute: full
      parallel: {pp: 16, ep: 64}
