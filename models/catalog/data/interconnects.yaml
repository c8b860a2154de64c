# What NCCL achieves over each kind of link, and what its protocols cost. Counts and sizes are NCCL's own
# (github.com/NVIDIA/nccl, v2.30.7: src/graph/tuning.cc, src/include/device.h). The other figures start from
# the estimates of its tuner, and are refined in fitted/.
interconnects:
  local:
    abstract: true
    launch: 6.6us
    hop: 0.6us
    message: 0.2us
    skew: 4us
    channel_rate: 30GB/s
    efficiency: 0.98
    tree_efficiency: 0.8
    last_step: 0.4
  pcie:
    base: local
    channels: 4
    hop: 1us
    channel_rate: 15GB/s
    efficiency: 0.8
  nvlink2:
    base: local
    channels: 12
    channel_rate: 20GB/s
  nvlink3:
    base: local
    channels: 24
    launch: 6.6us
    hop: 0.6us
    skew: 4us
    channel_rate: 24GB/s
    efficiency: 0.97
    last_step: 0.4
  nvlink4:
    base: local
    channels: 24
    launch: 6.6us
    hop: 0.6us
    switch_hop: 4us
    skew: 4us
    channel_rate: 38.7GB/s
    efficiency: 0.98
    switch_efficiency: 0.85
    last_step: 0.4
  nvlink5:
    base: local
    channels: 32
    switch_channels: 24
    launch: 6.6us
    hop: 0.6us
    switch_hop: 4us
    skew: 4us
    channel_rate: 55GB/s
    efficiency: 0.97
    switch_efficiency: 0.74
    last_step: 0.4

  rdma:
    abstract: true
    launch: 2us
    hop: 4us
    post: 1us
    switch_hop: 10us
    message: 2us
    skew: 4us
    channel_rate: 30GB/s
    peer_channel_rate: 14GB/s
    efficiency: 0.98
    tree_efficiency: 0.85
    switch_efficiency: 0.7
    last_step: 0.2
  infiniband:
    base: rdma
  roce:
    base: rdma
  efa:
    base: rdma
    hop: 20us
    post: 4us
    efficiency: 0.9
  slingshot:
    base: rdma
    hop: 8us
    post: 3us
    efficiency: 0.92

protocols:
  ll:
    payload_share: 0.5
    step: 32KiB
    channel_threshold: 4KiB
    cut_through: true
    rate_factor: 0.17
    fabric_rate_factor: 0.06
    serial_share: 0.9
  ll128:
    payload_share: 0.9375
    step: 576000B
    channel_threshold: 8KiB
    cut_through: true
    setup: 7us
    hop_factor: 2.5
    fabric_hop_factor: 1.6
    rate_factor: 0.7
    fabric_rate_factor: 0.7
    serial_share: 0.9
  simple:
    payload_share: 1
    step: 512KiB
    ring_chunk_steps: 4
    channel_threshold: 32KiB
    setup: 4us
    hop_factor: 5.5
    fabric_hop_factor: 3
    serial_share: 0.5
