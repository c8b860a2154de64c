# Flows of mixed sizes collide under ECMP, so rates change at every start and finish.
overheads: false
cluster:
  node: {base: dgx-h100, gpus: 1, nics: 1}
  nodes: 1024
  fabric: {kind: roce, topology: fat-tree, switch_ports: 16, link_latency: 1us}
jobs:
  - traffic: {pattern: permutation, size: {min: 1MB, max: 64MB}, rounds: 10}
