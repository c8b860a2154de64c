# The router compares the loads of all replicas for each request.
cluster: {node: dgx-h100, nodes: 4096}
jobs:
  - serve:
      model: llama3-8b
      replicas: 32000
      routing: least_loaded
      requests: {count: 320000, input_tokens: 100, output_tokens: 10}
