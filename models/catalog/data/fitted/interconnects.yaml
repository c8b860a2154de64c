# Written by `rackcast fit`; see docs/validation.md. Do not edit.
interconnects:
  local:
    launch: 7.008us
    setup: {ll128: 5.867us, simple: 8.602us}
    hop: {ll: 744.1ns, ll128: 1.922us, simple: 4.969us}
    channel_rate: {ll: 5.377GB/s, ll128: 15.5GB/s, simple: 20.88GB/s}
    peer_share: 0.7648
    message: 406ns
    efficiency: 0.9947
    serial_share: 0.6262
    skew: 18.77us
  pcie:
    hop: {ll: 1.24us, ll128: 2.529us, simple: 8.33us}
    efficiency: 0.7347
  nvlink2:
    channel_rate: {ll: 3.549GB/s, ll128: 8.613GB/s, simple: 13GB/s}
  nvlink3:
    launch: 9.131us
    hop: {ll: 836.9ns, ll128: 2.491us, simple: 5.955us}
    channel_rate: {ll: 4.111GB/s, ll128: 9.568GB/s, simple: 15.04GB/s}
    skew: 78.66us
  nvlink4:
    launch: 4.842us
    hop: {ll: 600.4ns, ll128: 1.241us, simple: 2.406us}
    channel_rate: {ll: 6.28GB/s, ll128: 15.55GB/s, simple: 26.31GB/s}
    skew: 19.42us
    nvls_hop: 5.189us
    nvls_efficiency: 0.851
    nvls_skew: 53.03us
  nvlink5:
    launch: 8.084us
    hop: {ll: 1.017us, ll128: 2.325us, simple: 11.18us}
    channel_rate: {ll: 9.955GB/s, ll128: 17.76GB/s, simple: 33.02GB/s}
    skew: 8.015us
    nvls_hop: 10us
    nvls_efficiency: 0.6
    nvls_skew: 300us
