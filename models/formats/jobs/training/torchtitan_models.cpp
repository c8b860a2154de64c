#include "models/formats/jobs/training/torchtitan_models.h"

#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "sim/settings/yaml.h"

namespace rackcast::formats {
namespace {

/// The sizes in torchtitan 0.2.2's models/, which has no multi-token prediction.
constexpr std::string_view torchtitan_flavors = R"(
llama3:
  8B: llama3-8b
  70B: llama3-70b
  405B: llama3-405b
  debugmodel: {base: llama3-8b, layers: 6, hidden: 256, ffn_hidden: 768, heads: 16, kv_heads: 16, vocab: 2048}
llama4:
  17bx16e: &scout {layers: 48, hidden: 5120, ffn_hidden: 16384, heads: 40, kv_heads: 8, vocab: 202048, gated_mlp: true,
                   experts: 16, top_k: 1, expert_ffn_hidden: 8192, shared_ffn_hidden: 8192}
  17bx128e: &maverick {<<: *scout, experts: 128, moe_layer_every: 2}
  17bx16e_irope: {<<: *scout, attention_chunk: 8192, mixers: [full, chunked, chunked, chunked]}
  17bx128e_irope: {<<: *maverick, attention_chunk: 8192, mixers: [full, chunked, chunked, chunked]}
  debugmodel: {<<: *maverick, layers: 6, hidden: 256, ffn_hidden: 768, heads: 16, kv_heads: 16, vocab: 2048, experts: 8,
               expert_ffn_hidden: 512, shared_ffn_hidden: 512}
deepseek_v3:
  16B: &lite {layers: 27, hidden: 2048, ffn_hidden: 10944, heads: 16, head_dim: 192, latent: {kv_rank: 512},
              vocab: 102400, gated_mlp: true, experts: 64, top_k: 6, expert_ffn_hidden: 1408, shared_ffn_hidden: 2816,
              dense_layers: 1}
  236B: {<<: *lite, layers: 60, hidden: 5120, ffn_hidden: 12288, heads: 128, latent: {kv_rank: 512, query_rank: 1536},
         experts: 160, expert_ffn_hidden: 1536, shared_ffn_hidden: 3072, router_groups: 8, router_group_top_k: 3}
  671B: {base: deepseek-v3, mtp_layers: 0}
  debugmodel: {<<: *lite, layers: 6, hidden: 256, ffn_hidden: 1024, vocab: 2048, experts: 8, top_k: 3,
               expert_ffn_hidden: 256, shared_ffn_hidden: 512}
qwen3:
  0.6B: &qwen {layers: 28, hidden: 1024, ffn_hidden: 3072, heads: 16, kv_heads: 8, head_dim: 128, qk_norm: true,
               vocab: 151936, gated_mlp: true, tied_embeddings: true}
  1.7B: {<<: *qwen, hidden: 2048, ffn_hidden: 6144}
  4B: {<<: *qwen, layers: 36, hidden: 2560, ffn_hidden: 9728, heads: 32}
  8B: qwen3-8b
  14B: {<<: *qwen, layers: 40, hidden: 5120, ffn_hidden: 17408, heads: 40, tied_embeddings: false}
  32B: {<<: *qwen, layers: 64, hidden: 5120, ffn_hidden: 25600, heads: 64, tied_embeddings: false}
  30B-A3B: &routed {<<: *qwen, layers: 48, hidden: 2048, ffn_hidden: 6144, heads: 32, kv_heads: 4,
                    tied_embeddings: false, experts: 128, top_k: 8, expert_ffn_hidden: 768}
  235B-A22B: {<<: *routed, layers: 94, hidden: 4096, ffn_hidden: 12288, heads: 64, expert_ffn_hidden: 1536}
  debugmodel: {<<: *qwen, layers: 8, hidden: 256, vocab: 2048}
  debugmodel_moe: {<<: *routed, layers: 8, hidden: 256, ffn_hidden: 3072, heads: 16, kv_heads: 8, vocab: 2048,
                   experts: 64}
gpt_oss:
  20b: &oss {layers: 24, hidden: 2880, ffn_hidden: 2880, heads: 64, kv_heads: 8, head_dim: 64, vocab: 201088,
             gated_mlp: true, bias: true, attention_sinks: true, sliding_window: 128, sliding_window_every: 2,
             experts: 32, top_k: 4}
  120b: {<<: *oss, layers: 36, experts: 128}
  debugmodel: {<<: *oss, layers: 4, hidden: 256, experts: 8}
)";

const Node* flavor_entry(const Node* mapping, std::string_view name, std::vector<std::string>& known) {
  known.clear();
  for (const Node::Entry& entry : mapping->entries()) {
    if (same_name(entry.key, name)) {
      return &entry.value;
    }
    known.push_back(entry.key);
  }
  return nullptr;
}

} // namespace

void read_torchtitan_model(JobReader& reader) {
  const Node families = parse_yaml(torchtitan_flavors, {"torchtitan's flavors"});
  std::vector<std::string> known;
  std::string name = reader.word("model.name", "llama3");
  const Node* found = flavor_entry(&families, name, known);
  if (found != nullptr || !reader.hints.model.is_empty()) {
    name = reader.word("model.flavor", "debugmodel");
  }
  if (found != nullptr) {
    // These endings choose attention kernels that skip the keys of other documents.
    const std::size_t ending = std::min(name.find("_flex"), name.find("_varlen"));
    found = flavor_entry(found, name.substr(0, ending), known);
    if (ending != std::string::npos) {
      reader.approximate("attention is taken to span the whole sequence, with the usual kernels");
    }
  }
  if (found != nullptr) {
    reader.set_node("model", *found);
  } else if (reader.hints.model.is_empty()) {
    reader.fail(
        fmt::format("'{}' is not one of torchtitan's {}; name the model or its config.json with --model",
                    printable(name), join_words(known)));
  }
}

} // namespace rackcast::formats
