# An all-reduce beside Poisson traffic from other nodes, on an oversubscribed fabric in which one link flaps.
version: 1
network: packet
cluster:
  node: {base: dgx-h100, gpus: 1, nics: 1}
  nodes: 32
  fabric: {base: spectrum-x, topology: fat-tree, switch_ports: 12, oversubscription: 2}
faults:
  - {at: 200us, link: [leaf0, spine1], capacity: 0, duration: 100us, period: 400us, repeats: 3}
jobs:
  - collective: {op: all_reduce, size: 64MiB, ranks: 12}
  - traffic:
      pattern: poisson
      load: 0.4
      duration: 2ms
      size: [{size: 4KB, cumulative: 0.5}, {size: 100KB, cumulative: 0.9}, {size: 4MB, cumulative: 1}]
