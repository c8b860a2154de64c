cluster: {node: dgx-h100, nodes: 128}
jobs:
  - train:
      model: llama3-70b
      framework: nemo
      seq_len: 8192
      global_batch: 2048
      parallel: {tp: 4, pp: 4, cp: 2, virtual_stages: 5, zero_stage: 1}
