# Three flows leave one leaf over its two uplinks, and one uplink is down from 10 ms to 30 ms.
# Try --set cluster.fabric.routing=ecmp, or --set network=analytic.
version: 1
cluster:
  node: {base: dgx-h100, gpus: 1, nics: 1}
  nodes: 24
  fabric: {topology: fat-tree, switch_ports: 8, oversubscription: 3}
faults:
  - {at: 10ms, link: [leaf0, spine0], capacity: 0, duration: 20ms}
jobs:
  - flows:
      - {from: 0, to: 6, size: 1GB}
      - {from: 1, to: 12, size: 1GB}
      - {from: 2, to: 18, size: 500MB, start: 5ms}
