#pragma once

#include "models/workload/layers/part.h"
#include "models/workload/training/op_maker.h"
#include "models/workload/training/unit_steps.h"

namespace rackcast::workload {

/// Turns the description of a layer into what training runs and keeps.
class UnitWriter final : public PartWriter {
public:
  /// `ops` must outlive it. `share` is the rank's own among `shares`.
  UnitWriter(const OpMaker& ops, const ExpertShares& shares, double share);

  [[nodiscard]] Unit write(const ModelLayer& layer);

private:
  // tensor_parallel.cpp has project(), and context_parallel.cpp has attention().
  void linear(const Linear& linear) override { project(linear, std::nullopt); }
  void convolution(const Convolution& convolution) override;
  void embedding(const EmbeddingTable& table) override;
  void attention(const AttentionCore& core) override;
  void pointwise(const Pointwise& step, std::initializer_list<double> tensors) override;
  void exchange(const LayerExchange& exchange) override;
  void synchronise() override;
  void vectors(double parameters) override { add_frozen_under_lora({parameters}); }
  void layer_input(double elements) override { input_elements_ = elements; }
  void begin_module(catalog::Module module) override { modules_.add(module); }
  void end_module(catalog::Module module) override { modules_.remove(module); }

  /// `saved_bytes` replaces those of the GEMM's input.
  void project(const Linear& linear, std::optional<double> saved_bytes);
  /// Counts a projection's parameters and FLOPs.
  void add_weights(const Linear& linear, bool quantised);
  /// The two low-rank projections beside a frozen one.
  void add_adapter(const Linear& linear);
  void exchange_tokens(const LayerExchange::Calls& calls, LayerExchange::Phase phase);
  void add_step(UnitStep step);
  void add_frozen_under_lora(Parameters parameters);

  const OpMaker& ops_;
  Unit unit_;
  std::vector<UnitStep> steps_;
  /// Those that the next step lies in.
  catalog::ModuleSet modules_;
  double input_elements_ = 0;
  /// The layer's matrix products so far, as eager PyTorch would count them.
  int products_ = 0;
};

} // namespace rackcast::workload
