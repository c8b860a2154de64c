#pragma once

#include <array>

namespace rackcast::catalog {

/// Megatron's names for runs of a layer's steps, by which a recipe says what it recomputes, offloads or
/// captures in a CUDA graph. Some lie within others.
enum class Module {
  attn,
  core_attn,
  mla_up_proj,
  layernorm,
  mlp,
  moe,
  moe_router,
  moe_preprocess,
  shared_experts,
  expert_fc1,
  moe_act
};
constexpr auto names_of(Module /*tag*/) {
  return std::array{"attn",       "core_attn",      "mla_up_proj",    "layernorm",  "mlp",    "moe",
                    "moe_router", "moe_preprocess", "shared_experts", "expert_fc1", "moe_act"};
}

} // namespace rackcast::catalog
