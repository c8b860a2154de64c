# What NCCL achieves over each kind of link. The figures start from the estimates of its own tuner
# (github.com/NVIDIA/nccl, v2.30.7, src/graph/tuning.cc) and are refined in fitted/.
interconnects:
  local:
    abstract: true
    launch: 6.6us
    setup: {ll128: 7us, simple: 4us}
    hop: {ll: 0.6us, ll128: 1.9us, simple: 3.4us}
    channel_rate: {ll: 5GB/s, ll128: 18GB/s, simple: 20GB/s}
    peer_share: 0.8
    message: 0.2us
    efficiency: 0.98
    serial_share: 0.8
    skew: 10us
  pcie:
    base: local
    source: No graded run has it. Two L40S reach 20 GB/s of the 27.7 that PCIe 4 carries (NVIDIA, AIConfigurator)
    channels: 4
    hop: {ll: 1us, ll128: 2.5us, simple: 5.7us}
    efficiency: 0.72
  nvlink2:
    base: local
    channels: 12
    channel_rate: {ll: 3.3GB/s, ll128: 10GB/s, simple: 13GB/s}
  nvlink3:
    base: local
    channels: 24
    launch: 6.6us
    hop: {ll: 0.6us, ll128: 1.9us, simple: 3.4us}
    channel_rate: {ll: 3.7GB/s, ll128: 12GB/s, simple: 15GB/s}
    skew: 10us
  nvlink4:
    base: local
    channels: 24
    launch: 6.6us
    hop: {ll: 0.6us, ll128: 1.9us, simple: 3.4us}
    channel_rate: {ll: 5.9GB/s, ll128: 20GB/s, simple: 25GB/s}
    skew: 10us
    nvls_hop: 5us
    nvls_efficiency: 0.85
    nvls_skew: 30us
  nvlink5:
    base: local
    channels: 32
    nvls_channels: 24
    launch: 6.6us
    hop: {ll: 0.6us, ll128: 1.9us, simple: 3.4us}
    channel_rate: {ll: 8.8GB/s, ll128: 20GB/s, simple: 30GB/s}
    skew: 10us
    nvls_hop: 5us
    nvls_efficiency: 0.74
    nvls_skew: 30us

transports:
  rdma:
    abstract: true
    launch: 2us
    hop: {ll: 2.7us, ll128: 8.5us, simple: 28us}
    post_share: 0.2
    channel_rate: {ll: 1.3GB/s, ll128: 20GB/s, simple: 30GB/s}
    peer_channel_rate: 14GB/s
    message: 4us
    efficiency: 0.98
    tree_efficiency: 0.92
    last_step: 0.2
    skew: 10us
    sharp_hop: 15us
    sharp_efficiency: 0.7
  infiniband:
    base: rdma
  roce:
    base: rdma
  # No graded run has these two. Their hops are estimated from the smallest sizes of published all-reduces.
  efa:
    base: rdma
    source: Amazon Web Services, awsome-distributed-training
    hop: {ll: 25us, ll128: 30us, simple: 30us}
  slingshot:
    base: rdma
    source: github.com/boeschf/nccl-benchmark-on-alps-2025; Argonne, alcf-nccl-tests
    hop: {ll: 7us, ll128: 20us, simple: 25us}
