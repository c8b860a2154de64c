# Written by `rackcast fit`; see docs/validation.md. Do not edit.
interconnects:
  local:
    launch: 6.99us
    setup: {ll128: 5.632us, simple: 8.759us}
    hop: {ll: 754.5ns, ll128: 1.944us, simple: 5.286us}
    channel_rate: {ll: 5.352GB/s, ll128: 15.32GB/s, simple: 14.44GB/s}
    peer_share: 0.7749
    message: 411.8ns
    efficiency: 0.9689
    serial_share: 0.5228
    skew: 17.37us
  pcie:
    hop: {ll: 1.252us, ll128: 2.568us, simple: 8.893us}
    efficiency: 0.6918
  nvlink3:
    launch: 8.808us
    hop: {ll: 860.5ns, ll128: 2.889us, simple: 7.395us}
    channel_rate: {ll: 3.669GB/s, ll128: 9.032GB/s, simple: 14.72GB/s}
    skew: 51.62us
  nvlink4:
    launch: 5.131us
    hop: {ll: 575.8ns, ll128: 951.3ns, simple: 3.215us}
    channel_rate: {ll: 6.572GB/s, ll128: 15.8GB/s, simple: 24.51GB/s}
    skew: 6.973us
    nvls_hop: 5.078us
    nvls_efficiency: 0.8698
    nvls_skew: 50.13us
  nvlink5:
    launch: 7.862us
    hop: {ll: 1.077us, ll128: 2.585us, simple: 8.5us}
    channel_rate: {ll: 9.879GB/s, ll128: 21.62GB/s, simple: 34.65GB/s}
    skew: 17.15us
    nvls_hop: 10us
    nvls_efficiency: 0.6081
    nvls_skew: 270.8us
