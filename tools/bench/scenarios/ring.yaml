# One ring through every host of a three-tier fat tree.
cluster:
  node: {base: dgx-h100, gpus: 1, nics: 1}
  nodes: 4096
  fabric: {kind: roce, topology: fat-tree, switch_ports: 32}
jobs:
  - collective: {op: all_reduce, size: 1GiB, algorithm: ring}
