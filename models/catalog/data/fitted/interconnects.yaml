# Written by `rackcast fit`; see docs/validation.md. Do not edit.
interconnects:
  local:
    launch: 7.454us
    setup: {ll128: 6.98us, simple: 4.07us}
    hop: {ll: 701.2ns, ll128: 2.009us, simple: 4.992us}
    channel_rate: {ll: 9.023GB/s, ll128: 13.35GB/s, simple: 25.43GB/s}
    peer_share: 0.6428
    message: 222.7ns
    serial_share: 0.7116
    skew: 9.948us
    nvls_hop: 3.219us
    nvls_message: 675.7ns
    nvls_skew: 13.91us
  pcie:
    hop: {ll: 1.169us, ll128: 2.644us, simple: 8.357us}
    efficiency: 0.8
  nvlink3:
    launch: 11.07us
    hop: {ll: 754.1ns, simple: 6.634us}
    channel_rate: {ll: 8.707GB/s, ll128: 8.988GB/s, simple: 18.55GB/s}
    peer_share: 0.5926
    efficiency: 0.9617
  nvlink4:
    launch: 5.165us
    hop: {ll: 576.6ns, simple: 5.132us}
    channel_rate: {ll: 16.21GB/s, ll128: 16.52GB/s, simple: 41.54GB/s}
    peer_share: 0.5737
    nvls_efficiency: 0.9093
  nvlink5:
    launch: 8.184us
    hop: {ll: 926.6ns, simple: 5.379us}
    channel_rate: {ll: 17.38GB/s, ll128: 15.46GB/s, simple: 25.15GB/s}
    peer_share: 0.9196
    efficiency: 0.961
    nvls_efficiency: 0.7892
    nvls_rack_share: 0.8623
