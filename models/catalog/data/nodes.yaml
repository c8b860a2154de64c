# NICs are those of the compute fabric. Unless an entry says otherwise, its GPUs share NVSwitches, and each NIC
# shares a PCIe switch with its GPU.
nodes:
  dgx-1:
    source: NVIDIA DGX-1 with V100 datasheet
    gpu: v100-sxm2
    gpus: 8
    interior: mesh
    nics: 4
    nic_rate: 100Gb/s
    cpu_link_rate: 19.2GB/s
  dgx-a100:
    source: NVIDIA DGX A100 datasheet
    gpu: a100-sxm4-80gb
    gpus: 8
    nics: 8
    nic_rate: 200Gb/s
  dgx-h100:
    source: NVIDIA DGX H100 datasheet
    gpu: h100-sxm5
    gpus: 8
    nics: 8
    nic_rate: 400Gb/s
  dgx-h200:
    source: NVIDIA DGX H200 datasheet
    base: dgx-h100
    gpu: h200-sxm
  dgx-b200:
    source: NVIDIA DGX B200 datasheet
    base: dgx-h100
    gpu: b200
  gb200-nvl72:
    source: NVIDIA GB200 NVL72 datasheet; one node is a tray, and 18 trays are a rack
    gpu: gb200
    gpus: 4
    nvlink_domain: 72
    nics: 4
    nic_rate: 400Gb/s
    nvlink_efficiency: 0.853 # Peer copies reach 768 of 900 GB/s.
  pcie-l40s:
    source: a typical two-socket PCIe server, not one product
    gpu: l40s
    gpus: 8
    interior: pcie
    nics: 2
    nic_rate: 200Gb/s
    nic_kind: roce
