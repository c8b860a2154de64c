#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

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
  moe_act,
  attn_norm,
  qkv_linear,
  attn_proj,
  mlp_norm
};
constexpr auto names_of(Module /*tag*/) {
  return std::array{"attn",    "core_attn",  "mla_up_proj",    "layernorm",      "mlp",
                    "moe",     "moe_router", "moe_preprocess", "shared_experts", "expert_fc1",
                    "moe_act", "attn_norm",  "qkv_linear",     "attn_proj",      "mlp_norm"};
}

class ModuleSet {
public:
  constexpr ModuleSet(std::span<const Module> modules = {}) {
    for (const Module module : modules) {
      add(module);
    }
  }
  constexpr ModuleSet(std::initializer_list<Module> modules) : ModuleSet(std::span{modules}) {}

  constexpr void add(Module module) { bits_ |= bit(module); }
  constexpr void add(ModuleSet others) { bits_ |= others.bits_; }
  constexpr void remove(Module module) { bits_ &= ~bit(module); }
  [[nodiscard]] constexpr bool has(Module module) const { return (bits_ & bit(module)) != 0; }
  [[nodiscard]] constexpr bool meets(ModuleSet others) const { return (bits_ & others.bits_) != 0; }

private:
  static constexpr std::uint32_t bit(Module module) { return 1U << static_cast<unsigned>(module); }

  std::uint32_t bits_ = 0;
};

} // namespace rackcast::catalog
