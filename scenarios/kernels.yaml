# Single kernels, each on an H100 of its own. The summary places each on the roofline.
# Try another GPU with: --set cluster.node=dgx-b200
cluster:
  node: dgx-h100
jobs:
  - name: mlp-up-projection
    kernel: {gemm: {m: 8192, n: 28672, k: 8192, sustained: true}, precision: bf16}
  - name: prefill
    kernel:
      attention: {heads: 64, kv_heads: 8, seq_len: 8192, causal: true}
  - name: decode
    kernel:
      attention: {pass: decode, implementation: flash3, batch: 64, heads: 64, kv_heads: 8, seq_len: 8192}
      timing: graph
  - name: gather
    # A kernel of your own, which uses 4 bytes of each 32-byte sector that it fetches.
    kernel:
      custom: {blocks: 65536, threads: 256, registers: 64, flops: 1e9, size: 256MB, coalescing: 0.125}
