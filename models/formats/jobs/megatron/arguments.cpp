#include "models/formats/jobs/megatron/arguments.h"

#include "sim/io/strings.h"

#include <algorithm>

namespace rackcast::formats::megatron {
namespace {

constexpr IgnoredSettings ignored_arguments{
    .harmless = R"(
      log-* no-log-* logging-* *tensorboard* wandb-* *one-logger* app-tag-* otel-* timing-log-* *barrier-with-l* config-logger-dir
      moe-per-layer-logging moe-routing-trace-* profile profile-* *pytorch-profiler* record-* memory-snapshot-path nvtx-ranges
      *straggler* flight-recorder-* run-workload-inspector-server
      save save-* load load-* no-save-* no-load-* *ckpt* pretrained-checkpoint finetune *persistent-save-interval non-persistent-*
      async-save async-strategy replication* exit-* *-checkpoint-args use-checkpoint-*-scheduler override-*-scheduler verify-integrity
      strict-fsdp-dtensor-load distrib-optim-fully-* *-msc* moe-*upcycling* adlr-autoresume* inprocess-* enable-ft-package
      *ft-timeouts ft-num-* error-injection-* fault-injector-* rerun-mode result-rejected-* check-weight-hash-*
      lr lr-* min-lr *-lr *weight-decay* apply-wd-* clip-grad adam-* sgd-momentum lion-* muon-momentum muon-scale-mode
      muon-extra-scale-factor muon-coefficient-type *loss-scale loss-scale-window hysteresis seed *init-method* *-initialization
      data-parallel-random-init init-model-with-meta-device lazy-mpu-init *rng-tracker mup-* use-mup calculate-per-token-loss
      train-iters train-samples train-tokens eval-* *validation* start-eval-at-iter iterations-to-skip consumed-* skipped-* iteration
      *-path *-file *-dir split mock-data data-impl dataloader-type data-sharding *mmap* num-dataset-builder-threads
      mid-level-dataset-surplus *create-attention-mask-in-dataloader eod-mask-loss reset-position-ids fim-* *tokenizer* tiktoken-*
      special-tokens trust-remote-code pad-vocab-size use-gigatoken sample-rate mask-* short-seq-prob
      *norm-epsilon apply-layernorm-1p layernorm-zero-centered-gamma rotary-base rotary-*-factor *rope-scaling* rope-type yarn-* mscale*
      original-max-position-embeddings glu-linear-offset qk-clip-* mtp-loss-scaling-factor dsa-indexer-loss-coeff *query-key-layer-scaling
      moe-aux-loss-coeff moe-z-loss-coeff moe-router-bias-update-rate moe-router-topk-scaling-factor moe-router-score-function
      moe-router-pre-softmax moe-router-enable-expert-bias moe-token-drop-policy
      fp8-amax-* fp8-margin fp8-interval cuda-graph-warmup-steps
      distributed-timeout-* *gloo-process-groups rank local-rank *use-mcore-models enable-experimental model-type no-shared-storage
      deepspeed deepspeed-activation-checkpointing no-data-sharding kd-* *-teacher
      inference-* *-inference-* max-tokens-to-oom rl-* grpo-* refit-* langrl-* logits-* retro-* dino-* vision-* swin-* img-*
      num-classes num-channels patch-dim classes-fraction data-per-class-fraction head-lr-mult iter-per-epoch bert-* no-bert-* ict-*
      biencoder-* retriever-* indexer-* query-in-block-prob relative-attention-* kitchen-attention-backend
      data-parallel-size encoder-num-layers transformer-pipeline-model-parallel-size params-dtype *global-batch-size-explicitly* use-custom-fsdp
      use-layer-wise-*)",
    .usual =
        R"(*weight-remat-size=1 distributed-backend=nccl transformer-impl=transformer_engine make-vocab-size-divisible-by=128
      num-workers=2 moe-router-load-balancing-type=aux_loss moe-router-load-balancing-type=seq_aux_loss
      empty-unused-memory-level=0 tp-comm-bootstrap-backend=nccl cross-entropy-fusion-impl=native main-params-dtype=fp32
      megatron-fsdp-version=1 megatron-fsdp-main-params-dtype=fp32 outer-dp-sharding-strategy=no_shard
      muon-num-ns-steps=5 muon-fp32-matmul-prec=medium muon-scalar-optimizer=adam muon-tp-mode=duplicated
      min-offloaded-tensor-size=1048576 activation-offload-fraction=1 num-layers-at-*-in-bf16=1 mlp-chunks-for-*=1
      moe-hybridep-num-sms-preprocessing=108 moe-combine-bwd-dtype=bf16 moe-paged-stash-page-size=64
      moe-paged-stash-buffer-size-factor-cuda=1.1 mhc-num-residual-streams=4 mhc-sinkhorn-iterations=20
      mhc-init-gating-factor=0.01 gdp-num-householder=3 gdp-num-chunk-states-to-recompute=2 batch-invariant-backend=te_native)"};

/// Python's sums and products of lists and whole numbers.
class ListExpression {
public:
  explicit ListExpression(std::string_view text) : rest_(text) {}

  std::vector<int> whole() {
    std::vector<int> items = sum(0);
    return failed_ || !trim(rest_).empty() ? std::vector<int>{} : items;
  }

private:
  static constexpr std::size_t longest = 4096;

  bool accept(char sign) {
    rest_ = trim(rest_);
    const bool found = !failed_ && rest_.starts_with(sign);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  std::size_t number() {
    rest_ = trim(rest_);
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    rest_.remove_prefix(digits.size());
    const std::size_t value = to_index(digits).value_or(longest + 1);
    failed_ = failed_ || value > longest;
    return failed_ ? 0 : value;
  }

  std::vector<int> sum(int depth) {
    std::vector<int> items;
    do {
      std::size_t times = begins_with_digit(trim(rest_)) ? number() : 1;
      accept('*');
      const std::vector<int> part = operand(depth);
      while (accept('*')) {
        times = std::min(times * number(), longest + 1);
      }
      failed_ = failed_ || items.size() + times * part.size() > longest;
      for (; times > 0 && !failed_; --times) {
        items.insert(items.end(), part.begin(), part.end());
      }
    } while (accept('+'));
    return items;
  }

  std::vector<int> operand(int depth) {
    constexpr int deepest = 16;
    std::vector<int> items;
    if (depth < deepest && accept('(')) {
      items = sum(depth + 1);
      failed_ = !accept(')');
    } else if (accept('[')) {
      while (!accept(']') && !failed_) {
        items.push_back(static_cast<int>(number()));
        accept(',');
      }
    } else {
      failed_ = true;
    }
    return items;
  }

  std::string_view rest_;
  bool failed_ = false;
};

std::string_view first_name(std::string_view names) {
  return names.substr(0, names.find('|'));
}

} // namespace

std::vector<int> python_list(std::string_view text) {
  return ListExpression{text}.whole();
}

void ArgumentWriter::add_list(std::string_view name, std::string_view values) {
  add(name);
  for (const std::string_view value : words_of(values)) {
    arguments.back().emplace_back(value);
  }
}

Rule copied(std::string_view name, std::string_view key, std::string_view otherwise) {
  return {[=](JobReader& in) {
            if (const std::optional<double> value = in.real(name); value || !otherwise.empty()) {
              in.set(key, value ? fmt::format("{}", *value) : std::string{otherwise});
            }
          },
          [=](ArgumentWriter& out) {
            if (const std::string value = out.key(key); !value.empty() && value != otherwise) {
              out.add(first_name(name), value);
            }
          }};
}

Rule switched(std::string_view name, std::string_view key, std::string_view on, std::string_view off) {
  return {[=](JobReader& in) { in.set(key, in.flag(name) ? on : off); },
          [=](ArgumentWriter& out) {
            if (out.key(key) == on) {
              out.add(first_name(name));
            }
          }};
}

Rule chosen(std::string_view name, std::string_view key, const JobReader::Choices& choices) {
  return {[=](JobReader& in) { in.set(key, in.choice(name, choices.front().first, choices)); },
          [=](ArgumentWriter& out) {
            const auto found =
                std::ranges::find(choices, out.key(key), &JobReader::Choices::value_type::second);
            if (found != choices.begin() && found != choices.end()) {
              out.add(first_name(name), found->first);
            }
          }};
}

Rule only_if(bool (*has)(JobReader&), std::string_view idle, const std::vector<Rule>& rules) {
  return {[=](JobReader& in) {
            if (!has(in)) {
              return in.pass_over(idle);
            }
            for (const Rule& rule : rules) {
              rule.read(in);
            }
          },
          [=](ArgumentWriter& out) {
            for (const Rule& rule : rules) {
              rule.write(out);
            }
          }};
}

TrainingJob read_arguments(JobReader& reader) {
  const auto apply = [&reader](const std::vector<Rule>& rules) {
    for (const Rule& rule : rules) {
      rule.read(reader);
    }
  };
  if (reader.hints.model.is_empty() || reader.has("num-layers")) {
    apply(model_rules());
  }
  reader.settle_model();
  apply(layout_rules());
  apply(recipe_rules());
  reader.word("program");
  for (const char* name : {"nccl-communicator-config-path", "te-precision-config-file", "kitchen-config-file",
                           "use-checkpoint-args"}) {
    reader.approximate_unread(name, "the settings in that file are not read");
  }
  return reader.finish(ignored_arguments);
}

} // namespace rackcast::formats::megatron
