# Rings that keep to their rails, so that no queue forms.
network: packet
cluster: {node: dgx-h100, nodes: 64, fabric: {kind: roce}}
jobs:
  - collective: {op: all_reduce, size: 1GiB}
