# Each flow that ends changes the rate of all the others.
cluster: {node: dgx-h100, nodes: 1280}
jobs:
  - traffic: {pattern: incast, size: {min: 1MB, max: 16MB}}
