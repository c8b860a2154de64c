# The DCQCN paper's second experiment. Hosts 0 to 3 flood host 36, and the pauses spread back to their leaf, where
# they hold up the victim's flow to another host. Hosts 42 and 43 share no link with the victim, yet slow it further.
# Try --set jobs.2.start=1s to leave those two out, and --set cluster.fabric.congestion_control=dcqcn-paper.
version: 1
network: packet
cluster:
  node: {base: dgx-h100, gpus: 1, nics: 1}
  nodes: 72
  fabric: {base: dcqcn-testbed, congestion_control: none}
jobs:
  - name: victim
    start: 30ms
    flows: [{from: 4, to: 6, size: 25MB}]
  - name: incast
    flows:
      - {from: 0, to: 36, size: 120MB}
      - {from: 1, to: 36, size: 120MB}
      - {from: 2, to: 36, size: 120MB}
      - {from: 3, to: 36, size: 120MB}
  - name: far-senders
    flows:
      - {from: 42, to: 36, size: 200MB}
      - {from: 43, to: 36, size: 200MB}
