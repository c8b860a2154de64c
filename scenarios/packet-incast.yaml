# The DCQCN paper's third experiment: 19 senders and one receiver on one switch. With --json, the port's
# queue_bytes shows the first burst and then the level at which DCQCN holds the queue.
# Try --set jobs.0.traffic.ranks=3, or --set cluster.fabric.congestion_control=hpcc.
version: 1
network: packet
cluster:
  node: {base: dgx-h100, gpus: 1, nics: 1}
  nodes: 20
  fabric: {base: dcqcn-testbed, switch_ports: 32, oversubscription: 1}
jobs:
  - traffic: {pattern: incast, size: 50MB, ranks: 20}
