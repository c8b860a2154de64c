#include "models/formats/jobs/megatron/arguments.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rackcast::formats::megatron {
namespace {

int ranks_at(const JobReader& in, std::string_view key) {
  constexpr std::size_t beyond_any = 1 << 20;
  return static_cast<int>(std::clamp<std::size_t>(to_index(in.key(key)).value_or(1), 1, beyond_any));
}

/// These arguments were removed as Megatron-Core took over, so they date a job.
void read_framework(JobReader& in) {
  const bool is_legacy =
      in.flag("use-legacy-models") || in.has("DDP-impl|checkpoint-activations|activations-checkpoint-method");
  in.set("framework", in.has("deepspeed") ? "megatron-deepspeed"
                      : is_legacy         ? "megatron-lm"
                                          : "megatron-core");
  in.pass_over("DDP-impl");
  in.approximate_unread("deepspeed_config", "DeepSpeed's own settings are not read with the script");
}

void read_batch(JobReader& in) {
  in.set("seq_len", in.whole("seq-length|encoder-seq-length"));
  if (!in.has("seq-length|encoder-seq-length") && !in.hints.seq_len) {
    in.fail("the job has no --seq-length; give it with --seq-len");
  }
  const std::optional<int> micro = in.whole("micro-batch-size");
  if (!micro) {
    in.fail("the job has no --micro-batch-size; give it with --define micro-batch-size=N");
  }
  const std::optional<int> batch = in.whole("global-batch-size");
  in.set("global_batch", batch);
  in.set("micro_batch", in.whole("micro-batch-size"));
  in.job.replica_batch = batch ? std::nullopt : micro;
  for (const char* ramp : {"rampup-batch-size", "step-batch-size-schedule"}) {
    in.approximate_unread(ramp, batch ? "the step is that of the full batch"
                                      : "give the batch with --define global-batch-size=N");
  }
}

void write_batch(ArgumentWriter& out) {
  out.add("seq-length", out.layout.seq_len);
  out.add("micro-batch-size", out.layout.micro_batch);
  out.add("global-batch-size", out.layout.global_batch());
}

/// Replaces each `x*n` and `(xy)*n` by its copies. Empty if it is malformed or too long.
std::string repeated_out(std::string_view layout) {
  constexpr std::size_t longest = 20'000;
  std::string plain;
  while (!layout.empty()) {
    const bool is_group = layout.front() == '(';
    const std::size_t end = is_group ? layout.find(')') : 0;
    if (end == std::string_view::npos) {
      return "";
    }
    const std::string part = is_group ? repeated_out(layout.substr(1, end - 1)) : std::string{layout.front()};
    layout.remove_prefix(end + 1);
    const std::string_view times =
        layout.starts_with('*') ? layout.substr(0, layout.find_first_not_of("0123456789", 1)) : "";
    layout.remove_prefix(times.size());
    const std::size_t copies = times.empty() ? 1 : to_index(times.substr(1)).value_or(longest);
    if (copies >= longest || plain.size() + copies * part.size() > longest) {
      return "";
    }
    for (std::size_t copy = 0; copy < copies && !part.empty(); ++copy) {
      plain += part;
    }
  }
  return plain;
}

std::vector<int> layers_between_bars(std::string_view text, std::string_view letters) {
  std::vector<int> counts{0};
  for (const char letter : text) {
    counts.insert(counts.end(), letter == '|' ? 1 : 0, 0);
    counts.back() += holds(letters, {&letter, 1}) ? 1 : 0;
  }
  return counts;
}

/// From a layout or a hybrid's pattern. Empty if the job has neither.
std::vector<int> listed_stage_layers(JobReader& in) {
  if (const std::string pattern = in.word("hybrid-layer-pattern|hybrid-override-pattern");
      holds(pattern, "|")) {
    return layers_between_bars(std::string_view{pattern}.substr(0, pattern.find('/')), "M*-E");
  }
  std::string layout = in.word("pipeline-model-parallel-layout");
  if (layout.empty()) {
    return {};
  }
  // A script that passes it through a second shell leaves backslashes in it.
  std::erase_if(layout, [](char letter) { return letter == ',' || letter == '\\'; });
  layout = repeated_out(layout);
  if (layout.empty() || layout.find_first_not_of("EtmL|") != std::string::npos) {
    in.fail("--pipeline-model-parallel-layout needs the letters E, t, m and L with | between chunks, like "
            "Et*3|(tt|)*29mL; correct it");
  }
  if (layout.find('m') < layout.rfind('|')) {
    in.approximate("multi-token prediction is taken to run in the last chunk");
  }
  return layers_between_bars(layout, "t");
}

std::vector<int> dealt_stage_layers(JobReader& in, int pp) {
  const int embedding = in.flag("account-for-embedding-in-pipeline-split") ? 1 : 0;
  const int loss = in.flag("account-for-loss-in-pipeline-split") ? 1 : 0;
  const std::optional<int> first = in.whole("decoder-first-pipeline-num-layers", 0);
  const std::optional<int> last = in.whole("decoder-last-pipeline-num-layers", 0);
  const std::int64_t left =
      std::int64_t{in.model().layer_count()} + embedding + loss - first.value_or(0) - last.value_or(0);
  const int middle = pp - (first ? 1 : 0) - (last ? 1 : 0);
  const int each = middle > 0 && left > 0 ? static_cast<int>(left / middle) : 0;
  const std::optional<int> size = in.whole("num-layers-per-virtual-pipeline-stage");
  const int chunks = in.whole("num-virtual-stages-per-pipeline-rank|virtual-pipeline-model-parallel-size")
                         .value_or(size ? each / *size : 1);
  std::vector<int> stages(pp, each);
  stages.front() = first.value_or(each);
  stages.back() = last.value_or(each);
  if (left != std::int64_t{each} * middle || chunks == 0 ||
      std::int64_t{chunks} * pp > in.model().layer_count() + 2 ||
      std::ranges::any_of(stages, [chunks](int layers) { return layers % chunks != 0; })) {
    in.word("pipeline-model-parallel-size");
    in.fail(fmt::format("Megatron cannot deal {} evenly to {} stages of {}; change the pipeline's size, or "
                        "give a --pipeline-model-parallel-layout",
                        counted(in.model().layer_count(), "layer"), pp, counted(chunks, "chunk")));
  }
  std::vector<int> counts;
  counts.reserve(stages.size() * chunks);
  for (int chunk = 0; chunk < chunks * pp; ++chunk) {
    counts.push_back(stages[chunk % pp] / chunks);
  }
  counts.front() -= embedding;
  counts.back() -= loss;
  return counts;
}

void read_stages(JobReader& in) {
  const int pp = ranks_at(in, "parallel.pp");
  if (pp == 1) {
    return in.pass_over("*pipeline* *p2p-comm* *align-param-gather");
  }
  std::vector<int> counts = listed_stage_layers(in);
  if (counts.empty()) {
    counts = dealt_stage_layers(in, pp);
  } else if (counts.size() % pp != 0) {
    in.fail(fmt::format("{} do not divide among {} stages; correct the layout",
                        counted(std::ssize(counts), "chunk"), pp));
  }
  in.pass_over("virtual-pipeline-model-parallel-size");
  in.set("parallel.virtual_stages", counts.size() / pp);
  in.set("parallel.layers_per_stage", counts);
  // Megatron overlaps a pipeline's messages only when it interleaves, as the framework's entry knows.
  if (std::ssize(counts) == pp) {
    in.pass_over("*p2p-comm* *align-param-gather");
  } else if (in.flag("no-overlap-p2p-communication")) {
    in.set("framework.overlap.pipeline", false);
  }
}

void write_stages(ArgumentWriter& out) {
  const workload::TrainLayout& layout = out.layout;
  std::vector<int> counts(layout.chunks());
  std::transform(layout.chunk_bounds.begin() + 1, layout.chunk_bounds.end(), layout.chunk_bounds.begin(),
                 counts.begin(), std::minus{});
  if (std::ranges::count(counts, counts.front()) < std::ssize(counts)) {
    std::string text = "E";
    for (auto first = counts.begin(); first != counts.end() - 1;) {
      const auto last = std::find_if(first, counts.end() - 1, [&](int layers) { return layers != *first; });
      const std::string chunk = std::string(*first, 't') + "|";
      text += last - first > 1 ? fmt::format("({})*{}", chunk, last - first) : chunk;
      first = last;
    }
    out.add("pipeline-model-parallel-layout",
            text + std::string(counts.back(), 't') + std::string(out.config.model.mtp_layers, 'm') + "L");
  } else if (layout.virtual_stages > 1) {
    out.add("num-virtual-stages-per-pipeline-rank", layout.virtual_stages);
  }
  if (layout.virtual_stages == 1) {
    return;
  }
  out.object_if(layout.micro_batches < layout.pp, "it interleaves fewer micro-batches than it has stages");
  if (const int round = workload::PipelineSchedule::round_size(layout); round > layout.pp) {
    out.add("microbatch-group-size-per-virtual-pipeline-stage", round);
  }
  if (!out.config.framework.overlap.pipeline) {
    out.add("no-overlap-p2p-communication");
  }
}

void read_context_exchange(JobReader& in) {
  const std::vector<std::string> kinds = in.words("cp-comm-type");
  const auto all_are = [&kinds](std::string_view kind) {
    return std::ranges::count(kinds, kind) == std::ssize(kinds);
  };
  if (!kinds.empty() && all_are("a2a")) {
    in.set("parallel.context_exchange", "all_to_all");
  } else if (!all_are("p2p")) {
    in.approximate("keys and values are taken to pass round a ring");
  }
}

void write_context_exchange(ArgumentWriter& out) {
  if (out.key("parallel.context_exchange") == "all_to_all") {
    out.add("cp-comm-type", "a2a");
  }
}

void read_rank_order(JobReader& in) {
  if (in.flag("use-tp-pp-dp-mapping")) {
    in.set("parallel.rank_order", std::vector{"tp", "cp", "pp", "dp"});
  }
}

void read_sharding(JobReader& in) {
  for (const auto& [name, key] : {std::pair{"tensor-parallel-num-weight-shards", "parallel.tp"},
                                  {"expert-tensor-parallel-num-weight-shards", "parallel.expert_tp"}}) {
    if (in.whole(name) > ranks_at(in, key) && !in.key(key).empty()) {
      in.approximate("weights are taken to be split only among the tensor-parallel ranks");
    }
  }
  const bool distributed = in.flag("use-distributed-optimizer") ||
                           in.flag("use-layer-wise-distributed-optimizer") ||
                           in.word("optimizer") == "dist_muon";
  int stage = in.whole("zero-stage", 0).value_or(distributed || in.has("deepspeed") ? 1 : 0);
  if (in.has("deepspeed") && !in.has("zero-stage")) {
    in.job.assumptions.emplace_back(
        "the ZeRO stage is 1; give that of your DeepSpeed config with --define zero-stage=N");
  }
  if (in.flag("use-torch-fsdp2")) {
    stage = 3;
    in.set("parallel.reshard_after_forward", !in.flag("torch-fsdp2-no-reshard-after-forward"));
  } else if (in.flag("use-megatron-fsdp|use-custom-fsdp")) {
    stage = std::stoi(
        in.choice("data-parallel-sharding-strategy", "optim_grads_params",
                  {{"no_shard", "0"}, {"optim", "1"}, {"optim_grads", "2"}, {"optim_grads_params", "3"}}));
  } else {
    in.pass_over("*fsdp* data-parallel-sharding-strategy");
  }
  in.set("parallel.zero_stage", stage);
  in.job.shard_groups = in.whole("num-distributed-optimizer-instances").value_or(1);
  // FSDP always gathers and reduces beside compute.
  in.set("framework.overlap.gradients", in.flag("overlap-grad-reduce") || stage > 1);
  if (const bool gathers = in.flag("overlap-param-gather"); stage > 0) {
    in.set("framework.overlap.parameters", gathers || stage == 3);
  }
  if (const std::optional<double> parameters = in.real("ddp-bucket-size")) {
    in.set("framework.bucket_parameters", parameters);
    in.set("framework.bucket_parameters_per_replica", 0);
  }
}

void write_sharding(ArgumentWriter& out) {
  const workload::TrainLayout& layout = out.layout;
  const catalog::FrameworkSpec& framework = out.config.framework;
  if (layout.zero_stage > 1) {
    out.add("use-megatron-fsdp");
    out.add("data-parallel-sharding-strategy", layout.zero_stage == 2 ? "optim_grads" : "optim_grads_params");
    out.add("ckpt-format", "fsdp_dtensor");
    out.object_if(out.config.optimizer != workload::Optimizer::adam, "Megatron's FSDP runs only with Adam");
  }
  if (layout.zero_stage > 0) {
    out.add("use-distributed-optimizer");
    if (layout.dense.replicas > 1) {
      out.add("num-distributed-optimizer-instances", layout.dense.replicas);
    }
  }
  if (framework.overlap.gradients) {
    out.add("overlap-grad-reduce");
    if (framework.overlap.parameters && layout.zero_stage > 0) {
      out.add("overlap-param-gather");
    }
  }
  constexpr std::string_view bucket = "framework.bucket_parameters";
  if (out.key(bucket) != out.usual[std::string{bucket}] || framework.bucket_parameters_per_replica == 0) {
    out.add("ddp-bucket-size", std::llround(framework.bucket_parameters));
  }
}

/// A size of 1 is written too, so that it replaces what the user's script had.
Rule always_written(std::string_view name, std::string_view key) {
  return {copied(name, key, "1").read, copied(name, key).write};
}

} // namespace

std::vector<Rule> layout_rules() {
  return {
      {read_framework},
      {read_batch, write_batch},
      always_written("tensor-model-parallel-size", "parallel.tp"),
      only_if([](JobReader& in) { return ranks_at(in, "parallel.tp") > 1; }, "sequence-parallel *tp-comm-*",
              {switched("sequence-parallel", "parallel.sequence_parallel"),
               only_if([](JobReader& in) { return in.flag("sequence-parallel"); }, "*tp-comm-*",
                       {switched("tp-comm-overlap", "framework.overlap.tensor")})}),
      copied("context-parallel-size", "parallel.cp", "1"),
      only_if([](JobReader& in) { return ranks_at(in, "parallel.cp") > 1; }, "cp-comm-type",
              {{read_context_exchange, write_context_exchange}}),
      always_written("pipeline-model-parallel-size", "parallel.pp"),
      {read_stages, write_stages},
      only_if([](JobReader& in) { return in.model().experts > 0; }, "expert-* moe-*",
              {copied("expert-model-parallel-size|moe-expert-parallel-size", "parallel.ep", "1"),
               {[](JobReader& in) {
                  in.set("parallel.expert_tp",
                         in.whole("expert-tensor-parallel-size").value_or(ranks_at(in, "parallel.tp")));
                },
                copied("expert-tensor-parallel-size", "parallel.expert_tp").write}}),
      {read_rank_order, switched("use-tp-pp-dp-mapping", "parallel.rank_order", "tp cp pp dp").write},
      {read_sharding, write_sharding},
  };
}

} // namespace rackcast::formats::megatron
