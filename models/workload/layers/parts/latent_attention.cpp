#include "models/workload/layers/attention_heads.h"
#include "models/workload/layers/transformer.h"
#include "sim/arithmetic.h"

namespace rackcast::workload {
namespace {

/// In decoding, all heads share the one cached vector, which is both key and value. These sizes give its
/// bytes and its FLOPs.
gpu::Kernel latent_kernel(const catalog::ModelShape& model, gpu::Attention kernel) {
  if (kernel.pass == gpu::AttentionPass::decode) {
    const int width = model.latent.kv_rank + model.latent.rope_dim;
    kernel.heads = ceil_div(kernel.heads * (width + model.latent.kv_rank), width);
    kernel.kv_heads = 1;
    kernel.value_dim = kernel.head_dim = ceil_div(width, 2);
  }
  return kernel;
}

/// Heads that share one vector as key and value can follow each query to its own chosen keys, at more FLOPs
/// for each. In a short sequence it is cheaper to score every key in the usual way, and mask the rest.
gpu::Kernel sparse_latent_kernel(const catalog::ModelShape& model, gpu::Attention kernel) {
  if (kernel.pass == gpu::AttentionPass::decode) {
    return latent_kernel(model, kernel);
  }
  gpu::Attention shared = kernel;
  shared.kv_heads = 1;
  shared.head_dim = model.latent.kv_rank + model.latent.rope_dim;
  shared.value_dim = model.latent.kv_rank;
  kernel.window = 0;
  return shared.mean_keys() * shared.width() < kernel.mean_keys() * kernel.width() ? shared : kernel;
}

/// Every tensor-parallel rank projects its own tokens down, and all the tokens up to its own heads. Decoding
/// folds the keys' and values' projection into the queries and outputs, which is the same work.
void describe_latent_attention(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const catalog::LatentAttention& latent = model.latent;
  const std::int64_t tokens = out.rank().tokens;
  const std::int64_t resident = out.rank().resident(tokens);
  const std::int64_t heads = model.heads / out.rank().tp;
  const int head_dim = model.query_dim();

  add_stream_norm(out);
  out.linear({resident, model.hidden, latent.query_rank + latent.kv_rank + latent.rope_dim});
  add_norm(out, {.fused = 2, .feeds_gemm = true}, {resident, latent.query_rank}, {resident, latent.kv_rank});
  out.within(catalog::Module::mla_up_proj, [&] {
    out.linear({tokens, latent.query_rank > 0 ? latent.query_rank : model.hidden, heads * head_dim,
                Linear::Split::column});
    out.linear({tokens, latent.kv_rank, heads * (head_dim - latent.rope_dim + latent.value_dim),
                Linear::Split::column});
  });
  const catalog::Mixer mixer = mixer_in(out);
  if (mixer == catalog::Mixer::sparse) {
    add_indexer(out);
  }
  // All heads share the keys' positions, and the cache is not split among ranks.
  const AttentionCore core{.heads = heads,
                           .kv_heads = heads,
                           .head_dim = head_dim,
                           .value_dim = latent.value_dim,
                           .rotated_width = (heads + 1) * latent.rope_dim,
                           .cached_width = latent.kv_rank + latent.rope_dim,
                           .kernel = is_sparse(mixer) ? sparse_latent_kernel : latent_kernel};
  if (const std::int64_t gates = gate_width(model, core); gates > 0) {
    out.linear({tokens, model.hidden, gates, Linear::Split::column});
  }
  attend(out, with_reach(core, model, mixer));
  add_residual(out);
}

} // namespace

PartKind latent_attention_part() {
  return {.applies =
              [](const catalog::ModelShape& model, PartPlace place, int layer) {
                return place == PartPlace::mixer && model.is_transformer() && model.latent.kv_rank > 0 &&
                       is_attention(model.mixer_of(layer));
              },
          .describe = describe_latent_attention,
          .precedence = 1,
          .variant = mixer_variant};
}

} // namespace rackcast::workload
