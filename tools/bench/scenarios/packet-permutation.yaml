# PFC alone, so that queues fill and pauses spread.
network: packet
cluster:
  node: {base: dgx-h100, gpus: 1, nics: 1}
  nodes: 128
  fabric: {kind: roce, topology: fat-tree, switch_ports: 8, link_latency: 1us, congestion_control: none}
jobs:
  - traffic: {pattern: permutation, size: 16MB}
