# What `all_reduce_perf -b 1K -e 8G -f 2` would print on four DGX H100s.
version: 1
cluster:
  node: dgx-h100
  nodes: 4
jobs:
  - collective:
      op: all_reduce
      size: {min: 1KiB, max: 8GiB, factor: 2}
      # Try algorithm: tree, or nccl: {channels: 8}.
