#include "models/formats/jobs/megatron/arguments.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <algorithm>
#include <array>
#include <utility>

namespace rackcast::formats::megatron {
namespace {

using catalog::Mixer;
constexpr std::string_view hybrid_names = "hybrid-layer-pattern|hybrid-override-pattern";

int size_at(const JobReader& in, std::string_view key) {
  return static_cast<int>(to_index(in.key(key)).value_or(0));
}

/// These make another model, so a scenario without them would not be this job's.
void refuse_other_models(JobReader& in) {
  constexpr std::array unknown{"decoder-num-layers",
                               "heterogeneous-layers-config-path",
                               "heterogeneous-layers-config-encoded-json",
                               "enable-mhc-connections",
                               "vision-pretraining",
                               "vision-model-type",
                               "language-model-type",
                               "decoder-seq-length",
                               "retro-add-retriever",
                               "perform-rl-step",
                               "yaml-cfg"};
  for (const char* name : unknown) {
    if (in.has(name) && in.hints.model.is_empty()) {
      in.words(name);
      in.fail(fmt::format(
          "--{} describes a model or job that is not simulated; name the nearest model with --model", name));
    }
  }
}

Rule required_size(std::string_view name, std::string_view key) {
  return {[=](JobReader& in) {
            constexpr int largest = 1 << 20;
            const std::optional<int> size = in.whole(name);
            if (!size && !(key == "model.layers" && in.has(hybrid_names))) {
              in.fail(fmt::format("the job has no --{0}; give it with --define {0}=N, name the model with "
                                  "--model, or import the run's log",
                                  split(name, '|').front()));
            }
            if (size > largest) {
              in.fail(fmt::format("{} is over the limit of {}; correct it", *size, format_count(largest)));
            }
            in.set(key, size);
          },
          copied(name, key).write};
}

void read_mlp(JobReader& in) {
  constexpr int multiple = 64;
  const bool swiglu = in.flag("swiglu");
  in.set("model.gated_mlp", in.flag("quick-geglu") || swiglu);
  const int width = 4 * size_at(in, "model.hidden");
  in.set("model.ffn_hidden",
         in.whole("ffn-hidden-size").value_or(swiglu ? width * 2 / 3 / multiple * multiple : width));
  in.pass_over("squared-relu openai-gelu");
}

void write_mlp(ArgumentWriter& out) {
  out.add("ffn-hidden-size", out.config.model.ffn_width());
  if (out.config.model.gated_mlp) {
    out.add("swiglu");
  }
}

void read_heads(JobReader& in) {
  if (!in.flag("multi-latent-attention")) {
    in.pass_over("q-lora-rank kv-lora-rank qk-head-dim qk-pos-emb-head-dim v-head-dim");
    if (in.flag("group-query-attention") || in.has("num-key-value-heads")) {
      in.set("model.kv_heads", in.whole("num-query-groups|num-key-value-heads").value_or(1));
    }
    in.pass_over("num-query-groups");
    in.set("model.head_dim", in.whole("kv-channels"));
    in.set("model.qk_norm", in.flag("qk-layernorm"));
    in.set("model.rotary_fraction", in.real("rotary-percent"));
    return;
  }
  // The latent vectors always have their norms.
  in.pass_over("kv-channels qk-layernorm group-query-attention num-query-groups rotary-percent");
  const int positions = in.whole("qk-pos-emb-head-dim", 0).value_or(64);
  in.set("model.head_dim", std::int64_t{positions} + in.whole("qk-head-dim").value_or(128));
  in.set("model.latent.kv_rank", in.whole("kv-lora-rank").value_or(32));
  in.set("model.latent.query_rank", in.whole("q-lora-rank"));
  in.set("model.latent.rope_dim", positions);
  in.set("model.latent.value_dim", in.whole("v-head-dim").value_or(128));
}

void write_heads(ArgumentWriter& out) {
  const catalog::ModelShape& model = out.config.model;
  if (model.latent.kv_rank > 0) {
    out.add("multi-latent-attention");
    if (model.latent.query_rank > 0) {
      out.add("q-lora-rank", model.latent.query_rank);
    }
    out.add("kv-lora-rank", model.latent.kv_rank);
    out.add("qk-head-dim", model.query_dim() - model.latent.rope_dim);
    out.add("qk-pos-emb-head-dim", model.latent.rope_dim);
    out.add("v-head-dim", model.latent.value_dim);
  } else {
    if (model.kv_head_count() < model.heads) {
      out.add("group-query-attention");
      out.add("num-query-groups", model.kv_head_count());
    }
    out.add("kv-channels", model.query_dim());
    copied("rotary-percent", "model.rotary_fraction", "1").write(out);
  }
  if (model.qk_norm || model.latent.kv_rank > 0) {
    out.add("qk-layernorm");
  }
}

void read_positions(JobReader& in) {
  const bool rotary = in.flag("use-rotary-position-embeddings");
  const bool none = in.flag("no-position-embedding");
  const bool learned =
      in.word("position-embedding-type", "learned_absolute").ends_with("absolute") && !rotary && !none;
  if (learned) {
    in.set("model.learned_positions", in.whole("max-position-embeddings|seq-length"));
  }
  in.pass_over(learned ? "no-rope-fusion" : "max-position-embeddings");
}

void write_positions(ArgumentWriter& out) {
  const int learned = out.config.model.learned_positions;
  if (learned == 0) {
    out.add("position-embedding-type", "rope");
  }
  out.add("max-position-embeddings", learned > 0 ? learned : out.layout.seq_len);
  out.object_if(learned > 0 && learned < out.layout.seq_len,
                "its sequences are longer than the model's learned positions");
}

void read_dropout(JobReader& in) {
  constexpr double usual = 0.1;
  const bool hidden = in.real("hidden-dropout").value_or(usual) > 0;
  const bool attention = in.real("attention-dropout").value_or(usual) > 0;
  in.set("model.dropout", hidden || attention);
  if (hidden != attention) {
    in.approximate("dropout is taken to apply to both attention and the hidden states");
  }
}

void write_dropout(ArgumentWriter& out) {
  if (!out.config.model.dropout) {
    out.add("hidden-dropout", 0);
    out.add("attention-dropout", 0);
  }
}

/// The vocabulary of the catalog's models that have the job's sizes, if they agree.
std::optional<catalog::ModelShape> model_of_same_size(JobReader& in) {
  std::optional<catalog::ModelShape> found;
  for (const std::string& name : in.catalog.names(catalog::ModelShape::section)) {
    const auto model = in.catalog.get<catalog::ModelShape>(name);
    if (model.layers == size_at(in, "model.layers") && model.hidden == size_at(in, "model.hidden") &&
        model.heads == size_at(in, "model.heads") && model.experts == size_at(in, "model.experts") &&
        (model.experts > 0 || model.ffn_width() == size_at(in, "model.ffn_hidden"))) {
      if (found && found->vocab != model.vocab) {
        return std::nullopt;
      }
      found = found.value_or(model);
    }
  }
  return found;
}

/// Megatron asks its tokenizer, whose files are not here. The output layer pads the vocabulary by itself.
void read_vocabulary(JobReader& in) {
  constexpr int llama2_vocabulary = 32000;
  constexpr int tiktoken_vocabulary = 1 << 17;
  const auto of_catalog = [&in](std::string_view name) {
    return in.catalog.get<catalog::ModelShape>(name).vocab;
  };
  if (in.has("vocab-size|padded-vocab-size") || !in.hints.model.is_empty()) {
    in.set("model.vocab", in.whole("vocab-size|padded-vocab-size"));
    return in.pass_over("vocab-extra-ids");
  }
  const bool is_bert = holds(in.word("program"), "bert");
  const std::string type = in.word("tokenizer-type", is_bert                ? "Bert"
                                                     : in.has("merge-file") ? "GPT2BPETokenizer"
                                                                            : "");
  std::pair<int, std::string> found;
  const std::optional<std::string> named =
      type == "HuggingFaceTokenizer" && in.is_known("tokenizer-model")
          ? in.catalog.lookup(catalog::ModelShape::section,
                              std::filesystem::path{in.word("tokenizer-model")}.filename().string())
          : std::nullopt;
  if (named) {
    found = {of_catalog(*named), *named};
  } else if (type == "GPT2BPETokenizer") {
    found = {of_catalog("gpt2-large"), "GPT-2"};
  } else if (type == "TikTokenizer") {
    found = {tiktoken_vocabulary, "Megatron's TikTokenizer"};
  } else if (type.starts_with("Bert")) {
    found = {of_catalog("bert-base"), "BERT"};
  } else if (const std::optional<catalog::ModelShape> same = model_of_same_size(in)) {
    found = {same->vocab, same->name + ", which has the same sizes"};
  } else if (type == "Llama2Tokenizer") {
    found = {llama2_vocabulary, "Llama 2"};
  } else {
    in.fail("the tokenizer decides the size of the vocabulary, and import cannot ask it; give --define "
            "vocab-size=N");
  }
  in.set("model.vocab", found.first);
  in.job.assumptions.push_back(
      fmt::format("the vocabulary has {} tokens, as in {}; give yours with --define vocab-size=N",
                  format_count(found.first), found.second));
}

/// A 0 or 1 for each layer, from a list or from a period. `in_period` is given the layer and the period.
std::vector<int> read_pattern(JobReader& in, std::string_view name, bool (*in_period)(int, int)) {
  std::string text;
  for (const std::string& word : in.words(name)) {
    text += word;
  }
  constexpr int most_layers = 4096;
  const int layers = size_at(in, "model.layers");
  if (layers > most_layers) {
    in.fail(fmt::format("a model may have {}; correct --num-layers", counted(most_layers, "layer")));
  }
  std::vector<int> pattern = python_list(text);
  if (!holds(text, "[")) {
    const std::optional<int> period = in.whole(name);
    for (int layer = 0; layer < layers; ++layer) {
      pattern.push_back(!period || in_period(layer, *period) ? 1 : 0);
    }
  }
  if (std::ssize(pattern) != layers) {
    in.fail(fmt::format(
        "--{} needs a number, or a list with a 0 or 1 for each of the {}, like [0]*3+[1]*58; correct it",
        name, counted(layers, "layer")));
  }
  return pattern;
}

bool all_but_last(int layer, int period) {
  return (layer + 1) % period != 0;
}

/// Sets the shortest list that repeats to give the pattern.
void set_pattern(JobReader& in, std::string_view key, const std::vector<int>& pattern, std::string_view zero,
                 std::string_view one) {
  std::size_t period = 1;
  while (period < pattern.size() &&
         !std::equal(pattern.begin() + static_cast<std::ptrdiff_t>(period), pattern.end(), pattern.begin())) {
    ++period;
  }
  std::vector<std::string_view> names;
  for (std::size_t layer = 0; layer < std::min(period, pattern.size()); ++layer) {
    names.push_back(pattern[layer] == 0 ? zero : one);
  }
  in.set(key, names);
}

/// Writes nothing if every layer has a 1, unless `always`.
void write_pattern(ArgumentWriter& out, std::string_view name, bool always,
                   const std::function<bool(int)>& has) {
  std::string text;
  const int layers = out.config.model.layers;
  for (int first = 0, last = 0; first < layers; first = last) {
    while (last < layers && has(last) == has(first)) {
      ++last;
    }
    text += fmt::format("{}[{:d}]{}", first > 0 ? "+" : "", has(first),
                        last - first > 1 ? fmt::format("*{}", last - first) : "");
  }
  if (always || holds(text, "[0]")) {
    out.add(name, text);
  }
}

void read_expert_layers(JobReader& in) {
  // Megatron-DeepSpeed has its own names and defaults.
  if (in.has("deepspeed")) {
    in.set("model.top_k", in.whole("topk").value_or(1));
    return in.set("model.moe_layer_every", in.whole("expert-interval").value_or(2));
  }
  if (in.has(hybrid_names)) {
    return in.pass_over("moe-layer-freq");
  }
  const std::vector<int> pattern =
      read_pattern(in, "moe-layer-freq", [](int layer, int period) { return layer % period == 0; });
  if (!std::ranges::is_sorted(pattern)) {
    set_pattern(in, "model.feed_forwards", pattern, "dense", "experts");
  } else {
    in.set("model.dense_layers", std::ranges::count(pattern, 0));
  }
}

void write_expert_layers(ArgumentWriter& out) {
  if (const catalog::ModelShape& model = out.config.model; model.experts > 0) {
    write_pattern(out, "moe-layer-freq", false, [&model](int layer) { return model.has_experts(layer); });
  }
}

bool has_routed_experts(JobReader& in) {
  return in.whole("num-experts", 0).value_or(0) > (in.has("deepspeed") ? 1 : 0);
}

void read_window(JobReader& in) {
  std::string text;
  for (const std::string& word : in.words("window-size")) {
    text += word + ",";
  }
  const std::vector<std::string_view> sides = words_of(text, "(), ");
  if (sides.empty() || sides.front() == "-1") {
    return in.pass_over("window-attn-skip-freq");
  }
  const std::optional<std::size_t> before = to_index(sides.front());
  if (!before) {
    in.fail("--window-size needs the keys on each side of a query, like 127,0; correct it");
  }
  in.set("model.sliding_window", *before + 1);
  set_pattern(in, "model.mixers", read_pattern(in, "window-attn-skip-freq", all_but_last), "full", "sliding");
}

void write_window(ArgumentWriter& out) {
  if (const catalog::ModelShape& model = out.config.model; model.has(Mixer::sliding)) {
    out.add("window-size", fmt::format("{},0", model.sliding_window - 1));
    write_pattern(out, "window-attn-skip-freq", false,
                  [&model](int layer) { return model.mixer_of(layer) == Mixer::sliding; });
  }
}

bool has_variant(JobReader& in, std::string_view wanted) {
  return in.choice("experimental-attention-variant|linear-attention-type", "",
                   {{"gated_delta_net", "delta"}, {"gdn", "delta"}, {"dsa", "sparse"}}) == wanted;
}

void write_variant(ArgumentWriter& out) {
  const catalog::ModelShape& model = out.config.model;
  if (model.has(Mixer::gated_delta)) {
    out.add("experimental-attention-variant", "gated_delta_net");
    write_pattern(out, "linear-attention-freq", true,
                  [&model](int layer) { return model.mixer_of(layer) == Mixer::gated_delta; });
  } else if (model.has(Mixer::sparse)) {
    out.add("experimental-attention-variant", "dsa");
  }
}

/// `|` parts the pipeline's chunks, and each `/` begins a multi-token-prediction module.
void read_hybrid(JobReader& in) {
  std::string pattern = in.word(hybrid_names);
  if (pattern.empty()) {
    if (in.real("hybrid-attention-ratio") > 0 || holds(in.word("program"), "mamba")) {
      in.fail("the order of a hybrid's layers is not given; add --define hybrid-layer-pattern=PATTERN");
    }
    return in.pass_over("mamba-* *-mamba-*");
  }
  const std::int64_t modules = std::ranges::count(pattern, '/');
  pattern.resize(std::min(pattern.find('/'), pattern.size()));
  std::erase(pattern, '|');
  in.set("model.layers", pattern.size());
  in.set("model.hybrid_pattern", pattern);
  if (modules > 0) {
    in.set("model.mtp_layers", modules);
  }
  const int head = in.whole("mamba-head-dim").value_or(64);
  in.set("model.recurrent.value_dim", head);
  in.set("model.recurrent.heads",
         in.whole("mamba-num-heads").value_or(2 * size_at(in, "model.hidden") / head));
  in.set("model.recurrent.key_heads", in.whole("mamba-num-groups").value_or(8));
  in.set("model.recurrent.key_dim", in.whole("mamba-state-dim").value_or(128));
  in.pass_over("hybrid-*-ratio is-hybrid-model");
}

void read_family(JobReader& in) {
  if (holds(in.word("program"), "bert") ||
      (in.is_known("tokenizer-type") && in.word("tokenizer-type").starts_with("Bert"))) {
    in.set("model.family", "encoder");
  }
}

} // namespace

std::vector<Rule> model_rules() {
  return {
      {refuse_other_models},
      {read_family},
      required_size("num-layers|encoder-num-layers", "model.layers"),
      required_size("hidden-size", "model.hidden"),
      {read_mlp, write_mlp},
      required_size("num-attention-heads", "model.heads"),
      {read_heads, write_heads},
      chosen("normalization", "model.norm", {{"LayerNorm", "layer"}, {"RMSNorm", "rms"}}),
      switched("disable-bias-linear", "model.bias", "false", "true"),
      switched("add-qkv-bias", "model.qkv_bias"),
      switched("untie-embeddings-and-output-weights", "model.tied_embeddings", "false", "true"),
      switched("attention-output-gate", "model.attention_gate", "element", "none"),
      chosen("softmax-type", "model.attention_sinks",
             {{"vanilla", "false"}, {"learnable", "true"}, {"off-by-one", "false"}}),
      {read_positions, write_positions},
      {read_dropout, write_dropout},
      copied("mtp-num-layers", "model.mtp_layers", "0"),
      {read_hybrid},
      {read_window, write_window},
      {[](JobReader& /*in*/) {}, write_variant},
      only_if([](JobReader& in) { return has_variant(in, "delta"); }, "linear-*",
              {{[](JobReader& in) {
                 set_pattern(in, "model.mixers", read_pattern(in, "linear-attention-freq", all_but_last),
                             "full", "gated_delta");
               }},
               copied("linear-num-value-heads", "model.recurrent.heads", "32"),
               copied("linear-num-key-heads", "model.recurrent.key_heads", "16"),
               copied("linear-key-head-dim", "model.recurrent.key_dim", "128"),
               copied("linear-value-head-dim", "model.recurrent.value_dim", "128"),
               copied("linear-conv-kernel-dim", "model.recurrent.convolution", "4")}),
      only_if([](JobReader& in) { return has_variant(in, "sparse"); }, "dsa-*",
              {required_size("dsa-indexer-topk", "model.indexer.top_k"),
               copied("dsa-indexer-n-heads", "model.indexer.heads"),
               copied("dsa-indexer-head-dim", "model.indexer.head_dim")}),
      only_if(has_routed_experts, "moe-* topk expert-interval",
              {copied("num-experts", "model.experts"),
               copied("moe-router-topk", "model.top_k", "2"),
               copied("moe-ffn-hidden-size", "model.expert_ffn_hidden"),
               copied("moe-shared-expert-intermediate-size", "model.shared_ffn_hidden", "0"),
               copied("moe-router-num-groups", "model.router_groups", "0"),
               copied("moe-router-group-topk", "model.router_group_top_k", "0"),
               copied("moe-latent-size", "model.expert_latent"),
               {read_expert_layers, write_expert_layers}}),
      {read_vocabulary, copied("vocab-size", "model.vocab").write},
  };
}

} // namespace rackcast::formats::megatron
