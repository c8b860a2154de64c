# What the libraries do on each generation of chip. A GPU names its `generation`, or else belongs to the last one that
# its compute capability has reached.
generations:
  volta:
    from_capability: 1
    interconnect: nvlink2
    attention: unfused
    serving_attention: unfused
    node: dgx-1
  ampere:
    from_capability: 8
    interconnect: nvlink3
    attention: flash2
    serving_attention: sglang-flash
    node: dgx-a100
  ada: # And Ampere's smaller chips.
    base: ampere
    from_capability: 8.5
    serving_attention: flashinfer
  hopper:
    from_capability: 9
    interconnect: nvlink4
    nvswitch_reduces: true
    redoubles_rings: true
    attention: cudnn
    serving_attention: flash3
    node: dgx-h100
  blackwell:
    base: hopper
    from_capability: 10
    interconnect: nvlink5
    fp8_any_layout: true
    block_scales: true
    dynamic_tiles: true # By cluster launch control.
    serving_attention: trtllm-mha
    node: dgx-b200
    superchip_node: gb200-nvl72
  blackwell-ultra:
    base: blackwell
    from_capability: 10.3
    node: dgx-b300
    superchip_node: gb300-nvl72
  blackwell-rtx:
    base: blackwell
    from_capability: 12
    fp8_any_layout: false
    serving_attention: flashinfer
