# Written by `rackcast fit`; see docs/validation.md. Do not edit.
dispatchers:
  gpu-initiated:
    launch: 28.13us
    notify: 60.9us
    sm_rate: 41.3GB/s
    combine_share: 0.8015
    copy_latency: 248.6ns
    nvlink_efficiency: 0.8794
    nic_efficiency: 0.9069
  hybridep: {sm_rate: 92.11GB/s, copy_latency: 83.5ns}
