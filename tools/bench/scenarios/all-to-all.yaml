# 16.8 million pairs, whose routes ECMP hashes one by one.
cluster: {node: dgx-h100, nodes: 512, fabric: {kind: roce}}
jobs:
  - collective: {op: all_to_all, size: 1GiB}
