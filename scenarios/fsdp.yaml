# Hybrid sharding: each pair of nodes holds one copy of the model. Try shard_group 8 or 64.
version: 1
cluster: {node: dgx-a100, nodes: 8}
jobs:
  - train:
      model: llama3-8b   # or the path of a Hugging Face config.json
      framework: pytorch-fsdp
      seq_len: 4096
      global_batch: 256
      micro_batch: 2
      recompute: full
      parallel: {shard_group: 16}
