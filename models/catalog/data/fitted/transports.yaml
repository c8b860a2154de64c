# Written by `rackcast fit`; see docs/validation.md. Do not edit.
transports:
  rdma:
    launch: 1.184us
    hop: {ll: 2.847us, ll128: 8.66us, simple: 40us}
    post_share: 0.3282
    channel_rate: {ll: 0.9296GB/s, ll128: 16.74GB/s, simple: 31.38GB/s}
    peer_channel_rate: 13.04GB/s
    message: 5.986us
    efficiency: 0.9494
    tree_efficiency: 0.75
    last_step: 0.2132
    skew: 5.353us
    sharp_hop: 24.63us
    sharp_efficiency: 0.7023
  efa:
    hop: {ll: 26.36us, ll128: 30.56us, simple: 40us}
  slingshot:
    hop: {ll: 7.381us, ll128: 20.38us, simple: 35.71us}
