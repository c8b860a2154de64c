# Adaptive routing keeps the replicas alike, so the cost is that of describing them.
cluster: {node: dgx-h100, nodes: 131072}
jobs:
  - train: {model: llama3-70b, parallel: {tp: 8, pp: 4}}
