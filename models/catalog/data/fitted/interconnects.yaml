# Written by `rackcast fit`; see docs/validation.md. Do not edit.
interconnects:
  local:
    launch: 7.45us
    setup: {ll128: 6.982us, simple: 4.005us}
    hop: {ll: 701.2ns, ll128: 2.009us, simple: 4.821us}
    channel_rate: {ll: 8.999GB/s, ll128: 13.33GB/s, simple: 25.44GB/s}
    peer_share: 0.6426
    message: 222.9ns
    serial_share: 0.7115
    skew: 9.847us
    nvls_hop: 3.115us
    nvls_message: 738.5ns
    nvls_skew: 12.07us
  pcie:
    hop: {ll: 1.169us, ll128: 2.643us, simple: 8.084us}
    efficiency: 0.8
  nvlink3:
    launch: 11.07us
    hop: {ll: 753.3ns, simple: 6.541us}
    channel_rate: {ll: 8.648GB/s, ll128: 8.988GB/s, simple: 18.54GB/s}
    peer_share: 0.5946
    efficiency: 0.9613
  nvlink4:
    launch: 5.161us
    hop: {ll: 576.9ns, simple: 4.987us}
    channel_rate: {ll: 16.18GB/s, ll128: 16.49GB/s, simple: 41.46GB/s}
    peer_share: 0.5734
    nvls_efficiency: 0.9144
  nvlink5:
    launch: 8.172us
    hop: {ll: 927.4ns, simple: 4.871us}
    channel_rate: {ll: 17.34GB/s, ll128: 15.42GB/s, simple: 25.28GB/s}
    peer_share: 0.9145
    efficiency: 0.9521
    nvls_efficiency: 0.7599
