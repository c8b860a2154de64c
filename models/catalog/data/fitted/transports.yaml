# Written by `rackcast fit`; see docs/validation.md. Do not edit.
transports:
  rdma:
    launch: 1.894us
    hop: {ll: 2.5us, ll128: 9.449us, simple: 13.49us}
    post_share: 0.1953
    channel_rate: {ll: 1.78GB/s, ll128: 36.03GB/s, simple: 35.95GB/s}
    peer_channel_rate: 15.87GB/s
    message: 5.739us
    efficiency: 0.9618
    tree_efficiency: 0.9191
    last_step: 0.2305
    skew: 7.993us
    sharp_hop: 20.25us
    sharp_efficiency: 0.6226
  efa:
    hop: {ll: 23.15us, ll128: 33.35us, simple: 28.9us}
  slingshot:
    hop: {ll: 6.481us, ll128: 22.23us, simple: 24.08us}
