# Two jobs scattered over one oversubscribed RoCE fabric, and a GPU that slows down during the step.
version: 1
seed: 7
cluster:
  node: dgx-h100
  nodes: 16
  fabric: {kind: roce, topology: fat-tree, switch_ports: 48, oversubscription: 2, routing: ecmp}
faults:
  - {at: 200ms, gpu: 3, slowdown: 1.3}
jobs:
  - name: pretraining
    placement: {nodes: [0, 2, 4, 6, 8, 10, 12, 14]}
    train: {model: llama3-8b, seq_len: 4096, global_batch: 128, parallel: {tp: 2}}
  - name: neighbour
    start: 100ms
    placement: scattered
    collective: {op: all_to_all, size: 8GiB, ranks: 64}
