- from: exchange
  under: jobs.0.collective.experts
  keys:
    dispatcher: deepep
    direction: combine
    tokens: 100
    hidden: 1024
    count: 32
    top_k: 2
    router_groups: 8
    router_group_top_k: 1
    fp8: true
    sms: 2
    loads: [9, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]
    kernel_only: true
    bandwidth_of: nvlink
- from: exchange
  under: profile.dispatchers.hybridep
  keys:
    route: direct
    fabric_sms: 2
    sorts_by_expert: false
    staged: false
    dense_probabilities: false
    launch: 200us
    notify: 400us
    sm_rate: 12GB/s
    copy_latency: 1us
    nic_efficiency: 0.5
- from: exchange
  under: profile.dispatchers.hybridep
  with: {cluster.nodes: 1, jobs.0.collective.experts.direction: combine}
  keys: {sms: 2, combine_share: 0.3, nvlink_efficiency: 0.5}
- from: exchange
  with: {jobs.0.collective.experts.fp8: true}
  keys: {profile.dispatchers.hybridep.fp8_dispatch: false}
  shows_in: refusal
  because: it says only what a job may ask for
- from: train
  under: profile.dispatchers.hybridep
  with: &fused {jobs.0.train.model.experts: 8, jobs.0.train.parallel.ep: 4, jobs.0.train.experts: {dispatcher: hybridep, gemm: fused}}
  keys: {fixed_buffers: false}
- from: train
  under: profile.dispatchers.hybridep
  with: {<<: *fused, .fixed_buffers: false}
  keys: {host_waits: false}
