# packet-llama3-70b.yaml, cut down until --exact can check it. Each stage still has leaves of its own.
network: packet
cluster:
  node: dgx-h100
  nodes: 8
  fabric: {kind: roce, topology: rail, link_rate: 400Gb/s, switch_ports: 8}
jobs:
  - train:
      model: {base: llama3-70b, layers: 8, vocab: 32000}
      framework: nemo
      precision: bf16
      seq_len: 8192
      global_batch: 32
      micro_batch: 1
      parallel: {tp: 4, pp: 2, cp: 2, virtual_stages: 2, zero_stage: 1}
