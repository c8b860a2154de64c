# Written by `rackcast fit`; see docs/validation.md. Do not edit.
interconnects:
  local:
    launch: 7.045us
    setup: {ll128: 6.36us, simple: 7.582us}
    hop: {ll: 744.7ns, ll128: 2.023us, simple: 4.911us}
    channel_rate: {ll: 5.549GB/s, ll128: 15.55GB/s, simple: 20.72GB/s}
    peer_share: 0.7604
    message: 414.5ns
    efficiency: 0.9933
    serial_share: 0.6111
    skew: 18.73us
  pcie:
    hop: {ll: 1.24us, ll128: 2.575us, simple: 8.302us}
    efficiency: 0.7346
  nvlink2:
    channel_rate: {ll: 3.586GB/s, ll128: 8.62GB/s, simple: 13GB/s}
  nvlink3:
    launch: 9.14us
    hop: {ll: 846ns, ll128: 2.79us, simple: 5.04us}
    channel_rate: {ll: 4.161GB/s, ll128: 9.41GB/s, simple: 14.91GB/s}
    skew: 75.09us
  nvlink4:
    launch: 4.941us
    hop: {ll: 604.9ns, ll128: 1.42us, simple: 2.58us}
    channel_rate: {ll: 7.418GB/s, ll128: 16.55GB/s, simple: 26.1GB/s}
    skew: 19.68us
    nvls_hop: 5.317us
    nvls_efficiency: 0.8525
    nvls_skew: 54.41us
  nvlink5:
    launch: 8.126us
    hop: {ll: 1.006us, ll128: 2.394us, simple: 11.28us}
    channel_rate: {ll: 10.06GB/s, ll128: 17.2GB/s, simple: 32.38GB/s}
    skew: 7.633us
    nvls_hop: 10us
    nvls_efficiency: 0.6
    nvls_skew: 300us
