# Written by `rackcast fit`; see docs/validation.md. Do not edit.
transports:
  rdma:
    launch: 1.601us
    hop: {ll: 2.721us, ll128: 8.741us, simple: 40us}
    post_share: 0.3511
    channel_rate: {ll: 0.9487GB/s, ll128: 15.08GB/s, simple: 33GB/s}
    peer_channel_rate: 13.07GB/s
    message: 6us
    efficiency: 0.9697
    tree_efficiency: 0.867
    last_step: 0.23
    skew: 7.859us
    sharp_hop: 15us
    sharp_efficiency: 0.7
  efa:
    hop: {ll: 16.8us, ll128: 29.26us, simple: 40us}
  slingshot:
    hop: {ll: 4.704us, ll128: 19.51us, simple: 40us}
