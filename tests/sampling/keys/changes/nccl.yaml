# Each kind of job hands NCCL its own settings. `wide` needs a group of 16 ranks on several nodes, `switched` one of
# eight in a node, `pair` one of two ranks far apart, and `rails` an all-to-all between nodes.
- from: collective
  under: jobs.0.collective.nccl
  with: {<<: &thin {cluster.node: {base: dgx-h100, gpus: 4, nics: 1}, cluster.nodes: 4, cluster.fabric.link_rate: 10Gb/s}, jobs.0.collective.size: [1kB, 1GB]}
  keys: &wide {algorithm: tree, protocol: LL, sharp: true, env: {NCCL_PROTO: LL}}
- from: train
  under: jobs.0.train.nccl
  with: {cluster.node.nics: 1, cluster.nodes: 4, jobs.0.train.parallel: {zero_stage: 0}, jobs.0.train.model.hidden: 4096}
  keys: *wide
- from: serve
  under: jobs.0.serve.nccl
  with: {cluster.nodes: 2, jobs.0.serve.parallel.tp: 16, jobs.0.serve.model: {base: tiny, heads: 16, hidden: 16384, layers: 1}}
  keys: *wide
- from: replay
  under: jobs.0.replay.nccl
  with: {<<: *thin, jobs.0.replay.ranks: 16}
  keys: *wide

- from: collective
  under: jobs.0.collective.nccl
  with: {cluster.nodes: 1, jobs.0.collective.size: 1GB}
  keys: &switched {nvls: false, channels: 1, version: 2.16.5}
- from: train
  under: jobs.0.train.nccl
  with: {cluster.nodes: 1, jobs.0.train.parallel: {zero_stage: 0}, jobs.0.train.model.hidden: 4096}
  keys: *switched
- from: serve
  under: jobs.0.serve.nccl
  with: {jobs.0.serve.parallel.tp: 8, jobs.0.serve.model: {base: tiny, hidden: 16384, layers: 1}}
  keys: *switched
- from: replay
  under: jobs.0.replay.nccl
  with: {jobs.0.replay: {trace: ../../../../scenarios/traces/ddp-rank0.json}}
  keys: *switched

- from: collective
  under: jobs.0.collective.nccl
  with: &far
    cluster: {node: {base: dgx-h100, gpus: 2, nics: 2}, nodes: 8, fabric: {switch_ports: 4, routing: ecmp, link_rate: [400Gb/s, 10Gb/s]}}
    jobs.0.placement: {gpus: [0, 15]}
  keys: &pair {schedule: ../../data/pair.yaml, queue_pairs: 4, transport: slingshot}
- from: train
  under: jobs.0.train.nccl
  with: {<<: *far, jobs.0.train.parallel: {zero_stage: 0}}
  keys: *pair
- from: serve
  under: jobs.0.serve.nccl
  with: {<<: *far, jobs.0.serve.parallel.tp: 2}
  keys: *pair
- from: replay
  under: jobs.0.replay.nccl
  with: {<<: *far, jobs.0.replay.ranks: 2}
  keys: *pair

- from: collective
  under: jobs.0.collective.nccl
  with: {jobs.0.collective.op: all_to_all}
  keys: &rails {pxn: false}
- from: train
  under: jobs.0.train.nccl
  with: {jobs.0.train.model.experts: 16, jobs.0.train.parallel: {ep: 16}}
  keys: *rails
- from: replay
  under: jobs.0.replay.nccl
  with: {cluster.node: {base: dgx-h100, gpus: 2, nics: 2}, cluster.nodes: 3,
    cluster.fabric: {switch_ports: 4, link_rate: [400Gb/s, 10Gb/s]}, jobs.0.replay.trace: ../../data/exchange.json}
  keys: *rails
- from: serve
  under: jobs.0.serve.nccl
  with: {jobs.0.serve.parallel.tp: 2}
  keys: *rails
  shows_in: warnings
  because: a service has no all-to-all

- from: collective
  under: profile.interconnects.nvlink4
  with: {cluster.nodes: 1, jobs.0.collective: {size: &sizes [1kB, 1MB, 1GB], algorithm: ring, nccl: {protocol: Simple}}}
  keys: {channels: 4, launch: 50us, setup.simple: 1us, hop.simple: 15us, channel_rate.simple: 13GB/s, efficiency: 0.5, serial_share: 0.2, skew: 200us}
- from: collective
  under: profile.interconnects.nvlink4
  with: {cluster.nodes: 1, jobs.0.collective.nccl.protocol: LL}
  keys: {setup.ll: 10us, hop.ll: 9us, channel_rate.ll: 1GB/s}
- from: collective
  under: profile.interconnects.nvlink4
  with: {cluster.nodes: 1, jobs.0.collective.nccl.protocol: LL128}
  keys: {setup.ll128: 15us, hop.ll128: 9us, channel_rate.ll128: 6GB/s}
- from: collective
  under: profile.interconnects.nvlink4
  with: {cluster.nodes: 1, jobs.0.collective: {op: all_to_all, size: *sizes}}
  keys: {peer_share: 0.4, message: 9us}
- from: collective
  under: profile.interconnects.nvlink4
  with: {cluster.nodes: 1, jobs.0.collective.algorithm: nvls}
  keys: {nvls_channels: 2, nvls_hop: 9us, nvls_message: 4us, nvls_efficiency: 0.6, nvls_skew: 200us}

- from: collective
  under: profile.transports.infiniband
  with: {jobs.0.collective: {size: *sizes, algorithm: ring, nccl: {protocol: Simple}}}
  keys: {launch: 50us, hop.simple: 10us, post_share: 0.5, channel_rate.simple: 13GB/s, efficiency: 0.5, last_step: 1, skew: 200us}
- from: collective
  under: profile.transports.infiniband
  with: {jobs.0.collective.nccl.protocol: LL}
  keys: {hop.ll: 50us, channel_rate.ll: 500MB/s}
- from: collective
  under: profile.transports.infiniband
  with: {jobs.0.collective.nccl.protocol: LL128}
  keys: {hop.ll128: 50us, channel_rate.ll128: 5GB/s}
- from: collective
  under: profile.transports.infiniband
  with: {jobs.0.collective: {op: send, size: *sizes}, jobs.0.placement.gpus_per_node: 1}
  keys: {peer_channel_rate: 5GB/s}
- {from: collective, with: {jobs.0.collective.op: all_to_all}, keys: {profile.transports.infiniband.message: 30us}}
- from: collective
  with: {cluster.nodes: 4, cluster.node.nics: 1, jobs.0.collective.algorithm: tree}
  keys: {profile.transports.infiniband.tree_efficiency: 1}
- from: collective
  under: profile.transports.infiniband
  with: {cluster.node.nics: 1, jobs.0.collective.algorithm: sharp}
  keys: {sharp_hop: 3us, sharp_efficiency: 0.5}
- {from: collective, with: {jobs.0.collective.algorithm: nvls_tree}, keys: {profile.interconnects.nvlink4.nvls_tree_channels: 2}}

- from: collective
  under: profile.tuners.nccl-hopper
  with: {cluster.nodes: 4, jobs.0.collective.size: &every_size {min: 1kB, max: 8GB}}
  keys:
    link_share: 0.2
    fabric_speeds: [3GB/s]
    ll_limit: &slow [1GB/s, 1GB/s, 1GB/s]
    tree_ll128_limit: *slow
    tree_limit: *slow
    nvls_tree_limit: *slow
    nvls_efficiency: 0.1
    nvls_tree_sags: true
- from: collective
  under: profile.tuners.nccl-hopper
  with: {jobs.0.collective: {size: *every_size, nccl: {nvls: false}}}
  keys: {ring_plateau: 10, post: 100us}
- from: collective
  with: {cluster.nodes: 1, jobs.0.collective: {op: all_gather, size: *every_size}}
  keys:
    profile.interconnects.nvlink4.tuner: nccl-volta
    profile.tuners.nccl-hopper.local_speeds: [200GB/s]
    profile.tuners.nccl-hopper.ring_ll128_limit: *slow
- from: collective
  under: profile.tuners.nccl-hopper
  with: {cluster.nodes: 1, jobs.0.collective: {op: all_gather, size: *every_size, nccl: {version: 2.27.7}}, profile.tuners.nccl-hopper.earlier: nccl-volta}
  keys: {since: 2.30.3}
- from: collective
  with: {cluster.nodes: 1, jobs.0.collective: {op: all_gather, size: *every_size, nccl: {version: 2.20.5}}}
  keys: {profile.tuners.nccl-hopper.earlier: nccl-volta}
- from: collective
  with: {cluster: {node: gb200-nvl72, nodes: 4}, jobs.0.collective.algorithm: nvls}
  keys: {profile.interconnects.nvlink5.nvls_rack_share: 0.5}
