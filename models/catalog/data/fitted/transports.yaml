# Written by `rackcast fit`; see docs/validation.md. Do not edit.
transports:
  rdma:
    launch: 1.889us
    hop: {ll: 2.497us, ll128: 9.46us, simple: 13.31us}
    post_share: 0.1951
    channel_rate: {ll: 1.776GB/s, ll128: 36.02GB/s, simple: 35.94GB/s}
    peer_channel_rate: 15.86GB/s
    message: 5.74us
    efficiency: 0.9604
    tree_efficiency: 0.9191
    last_step: 0.2307
    skew: 7.925us
    sharp_hop: 20.15us
    sharp_efficiency: 0.6235
  efa:
    hop: {ll: 23.11us, ll128: 33.39us, simple: 28.53us}
  slingshot:
    hop: {ll: 6.472us, ll128: 22.26us, simple: 23.78us}
