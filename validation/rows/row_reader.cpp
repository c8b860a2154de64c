#include "validation/rows/row_reader.h"

#include "models/catalog/model_shape.h"
#include "sim/io/strings.h"
#include "validation/rows/site.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::validation {
namespace {

void read_latent_columns(RowReader& reader, catalog::ModelShape& model) {
  catalog::LatentAttention& latent = model.latent;
  if (!reader.row.get<bool>("mla")) {
    latent = {};
    return;
  }
  constexpr Bounds width{0, 1 << 20};
  int unrotated = latent.kv_rank > 0 ? model.query_dim() - latent.rope_dim : latent.value_dim;
  latent.kv_rank = latent.kv_rank > 0 ? reader.row.get_or("kv_lora_rank", latent.kv_rank, {1, width.high})
                                      : reader.row.get<int>("kv_lora_rank", {1, width.high});
  reader.read(latent.query_rank, "q_lora_rank", {}, width);
  reader.read(latent.rope_dim, "qk_rope_dim", {}, width);
  reader.read(latent.value_dim, "v_head_dim", {}, {1, width.high});
  reader.read(unrotated, "qk_nope_dim", {}, {1, width.high});
  model.head_dim = unrotated + latent.rope_dim;
}

} // namespace

void set_key(const Keys& keys, std::string_view name, const Node& value) {
  const auto key = std::ranges::find(keys.all(), name, &Key::name);
  if (key == keys.all().end()) {
    throw std::logic_error(fmt::format("there is no key '{}' for a column to set", name));
  }
  key->read(value, key->bounds);
}

bool RowReader::has(std::string_view column, std::string_view assumption) {
  const bool filled = row.has(column);
  if (!filled && !assumption.empty()) {
    assumptions.push_back(fmt::format("{} is empty: {}", column, assumption));
  }
  return filled;
}

void RowReader::read_key(const Keys& keys, std::string_view column, std::string_view assumption) {
  read_as(keys, column, column, assumption);
}

void RowReader::read_as(const Keys& keys, std::string_view key, std::string_view column,
                        std::string_view assumption) {
  if (has(column, assumption)) {
    set_key(keys, key, row.cell(column));
  }
}

Node RowReader::words(std::string_view column) const {
  const Node cell = row.cell(column);
  std::vector<Node> items;
  for (const std::string_view word : split(cell.text(), ' ')) {
    if (!word.empty()) {
      items.push_back(Node::scalar(std::string{word}, cell.position()));
    }
  }
  return Node::list(std::move(items), cell.position());
}

void RowReader::read_keys(const Keys& keys, std::initializer_list<std::string_view> columns) {
  for (const std::string_view column : columns) {
    read_key(keys, column);
  }
}

GpuSpec RowReader::gpu() const {
  const Node name = row.cell("gpu");
  const bool only_the_sites = site != nullptr && !catalog.lookup(GpuSpec::section, name.text());
  return only_the_sites ? site->node().gpu : catalog.get<GpuSpec>(name);
}

catalog::ModelShape RowReader::model() const {
  return read_model(row.cell("model").with_ledger(ledger), catalog);
}

catalog::ModelShape RowReader::resized(catalog::ModelShape model) {
  const Keys keys = keys_of(model, catalog);
  read_keys(keys, {"layers", "hidden", "ffn_hidden", "heads", "kv_heads", "head_dim", "vocab", "gated_mlp",
                   "tied_embeddings"});
  read_keys(keys, {"mtp_layers", "sliding_window", "parallel_block"});
  if (model.sliding_window > 0) {
    read_key(keys, "sliding_window_every");
  }
  if (row.get_or("experts", 0) > 0) {
    read_keys(keys, {"experts", "top_k", "expert_ffn_hidden", "dense_layers", "moe_layer_every",
                     "router_groups", "router_group_top_k"});
    read_as(keys, "shared_ffn_hidden", "shared_expert_ffn_hidden");
    // The column counts the dense layers that alternate too, and the key only those that come first.
    if (row.has("dense_layers") && model.moe_layer_every > 1) {
      const int with_experts = model.layers - model.dense_layers;
      model.dense_layers = std::max(0, model.layers - with_experts * model.moe_layer_every);
    }
  }
  if (row.has("mla")) {
    read_latent_columns(*this, model);
  }
  model.check();
  return model;
}

} // namespace rackcast::validation
