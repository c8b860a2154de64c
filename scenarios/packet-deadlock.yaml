# Five switches in a ring, with each host sending two hops on. The pauses close a cycle. The watchdog breaks it
# by dropping packets; --set cluster.fabric.buffer.watchdog=auto turns it off, and the run then names the cycle.
version: 1
network: packet
cluster:
  node: {base: dgx-h100, gpus: 1, nics: 1}
  nodes: 5
  fabric:
    kind: roce
    topology: torus
    shape: [5]
    congestion_control: none
    buffer: {xoff: 100KB, watchdog: 1ms}
    transport: {ack_timeout: 4ms}
jobs:
  - flows:
      - {from: 0, to: 2, size: 4MB}
      - {from: 1, to: 3, size: 4MB}
      - {from: 2, to: 4, size: 4MB}
      - {from: 3, to: 0, size: 4MB}
      - {from: 4, to: 1, size: 4MB}
