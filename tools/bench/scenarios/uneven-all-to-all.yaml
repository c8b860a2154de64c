# Flows that share links and all end at different times.
cluster: {node: dgx-h100, nodes: 16}
jobs:
  - traffic: {pattern: all_to_all, ranks: 128, size: {min: 1MB, max: 64MB}}
