#!/bin/bash
#SBATCH --nodes=8
#SBATCH --gpus-per-node=8
# An example for `rackcast import`: Llama 3 70B under Megatron-LM.

TP=${TP:-4}
PP=4
PRECISION=${PRECISION:-bf16}
RUN=llama70b-$(date +%F)

model=(
  --num-layers 80 --hidden-size 8192 --ffn-hidden-size 28672 --swiglu
  --num-attention-heads 64 --group-query-attention --num-query-groups 8
  --normalization RMSNorm --disable-bias-linear --untie-embeddings-and-output-weights
  --position-embedding-type rope --max-position-embeddings 8192
  --hidden-dropout 0 --attention-dropout 0
  --tokenizer-type NullTokenizer --vocab-size 128256
)
layout=(
  --tensor-model-parallel-size "$TP" --sequence-parallel --tp-comm-overlap
  --pipeline-model-parallel-size "$PP" --num-layers-per-virtual-pipeline-stage 4
  --use-distributed-optimizer --overlap-grad-reduce --overlap-param-gather
)
recipe=(--bf16 --seq-length 4096 --micro-batch-size 1 --global-batch-size $((16 * SLURM_NNODES)))
if [[ $PRECISION == fp8 ]]; then
  recipe+=(--fp8-format hybrid --fp8-param-gather)
fi

srun torchrun --nnodes "$SLURM_NNODES" --nproc-per-node 8 pretrain_gpt.py \
  "${model[@]}" "${layout[@]}" "${recipe[@]}" \
  --cross-entropy-loss-fusion \
  --lr 1.5e-4 --train-iters 1000 --mock-data --save "checkpoints/$RUN"
