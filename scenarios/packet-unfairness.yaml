# The DCQCN paper's first experiment. Four hosts send to host 36. Host 37 is on its leaf and has a port to itself;
# the others share the leaf's two uplinks. PFC shares by port, so host 37 finishes far ahead.
# --set cluster.fabric.congestion_control=dcqcn-paper evens them out, and --set seed=N moves the ECMP routes.
version: 1
network: packet
cluster:
  node: {base: dgx-h100, gpus: 1, nics: 1}
  nodes: 72
  fabric: {base: dcqcn-testbed, congestion_control: none}
jobs:
  - flows:
      - {from: 0, to: 36, size: 250MB}
      - {from: 1, to: 36, size: 250MB}
      - {from: 2, to: 36, size: 250MB}
      - {from: 37, to: 36, size: 250MB}
