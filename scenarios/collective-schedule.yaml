# An all-reduce that follows a schedule from a file, beside NCCL's ring on four other nodes.
version: 1
cluster:
  node: {base: dgx-h100, gpus: 1, nics: 1}
  nodes: 8
jobs:
  - name: halving-doubling
    collective: {op: all_reduce, size: 16KiB, ranks: 4, nccl: {schedule: schedules/halving-doubling-4.yaml}}
  - name: ring
    collective: {op: all_reduce, size: 16KiB, ranks: 4, algorithm: ring}
