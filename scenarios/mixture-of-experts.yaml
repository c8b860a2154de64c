# DeepSeek-V3 on eight NVL72 racks. Expert groups of 64 stay inside a rack, which strands 8 GPUs in each.
version: 1
cluster: {node: gb200-nvl72, nodes: 144}
jobs:
  - train:
      model: deepseek-v3
      precision: fp8
      global_batch: 1024
      expert_imbalance: 1.3   # the busiest rank gets 30% more tokens than the mean
      parallel: {pp: 4, ep: 64}
