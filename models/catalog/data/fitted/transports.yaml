# Written by `rackcast fit`; see docs/validation.md. Do not edit.
transports:
  rdma:
    launch: 1.238us
    hop: {ll: 2.773us, ll128: 8.219us, simple: 40us}
    post_share: 0.3403
    channel_rate: {ll: 0.9297GB/s, ll128: 16.75GB/s, simple: 31.26GB/s}
    peer_channel_rate: 13.03GB/s
    message: 5.99us
    efficiency: 0.9432
    tree_efficiency: 0.75
    last_step: 0.2056
    skew: 4.69us
    sharp_hop: 22.25us
    sharp_efficiency: 0.7023
  efa:
    hop: {ll: 26.21us, ll128: 30.04us, simple: 40us}
  slingshot:
    hop: {ll: 7.338us, ll128: 20.03us, simple: 35.71us}
