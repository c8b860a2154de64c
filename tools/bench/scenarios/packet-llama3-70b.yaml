# Llama-3 70B on 1,024 H100s, as packets on RoCE with ECMP.
network: packet
cluster:
  node: dgx-h100
  nodes: 128
  fabric: {kind: roce, topology: rail, link_rate: 400Gb/s}
jobs:
  - train:
      model: llama3-70b
      framework: nemo
      precision: bf16
      seq_len: 8192
      global_batch: 2048
      micro_batch: 1
      parallel: {tp: 4, pp: 4, cp: 2, virtual_stages: 5, zero_stage: 1}
