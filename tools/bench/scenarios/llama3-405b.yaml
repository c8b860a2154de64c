# ECMP makes the replicas differ. The benchmark scales nodes and global_batch together.
cluster: {node: dgx-h200, nodes: 2048, fabric: {kind: roce}}
jobs:
  - train:
      model: llama3-405b
      seq_len: 8192
      global_batch: 2048
      parallel: {tp: 8, pp: 16, zero_stage: 1}
