# Data-parallel training whose gradients cross three tiers as packets.
network: packet
cluster:
  node: dgx-h100
  nodes: 8
  fabric: {kind: roce, topology: fat-tree, switch_ports: 8}
jobs:
  - train: {model: llama3-8b, seq_len: 2048, global_batch: 64, parallel: {zero_stage: 1}}
