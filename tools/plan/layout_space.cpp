#include "tools/plan/layout_space.h"

#include <algorithm>
#include <numeric>

namespace rackcast::plan {
namespace {

std::vector<int> divisors_up_to(int whole, int most) {
  std::vector<int> found;
  for (std::int64_t small = 1; small * small <= whole; ++small) {
    if (whole % small == 0) {
      found.insert(found.end(), {static_cast<int>(small), static_cast<int>(whole / small)});
    }
  }
  std::erase_if(found, [most](int divisor) { return divisor > std::max(most, 1); });
  return found;
}

std::vector<int> one_to(int last) {
  std::vector<int> values(std::max(last, 1));
  std::iota(values.begin(), values.end(), 1);
  return values;
}

/// In rising order, each once.
template <class Type>
std::vector<Type> given_or(const std::vector<Type>& given, const std::vector<Type>& usual) {
  std::vector<Type> values = given.empty() ? usual : given;
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

} // namespace

LayoutSpace::LayoutSpace(const LayoutProblem& problem, std::optional<int> fewest_gpus)
    : problem_(problem), options_(problem.job().options), layers_(problem.config().model.layers),
      batch_(*problem.config().global_batch), most_gpus_(static_cast<int>(problem.offered().size())),
      replicas_(given_or(options_.dp, divisors_up_to(batch_, most_gpus_))) {
  constexpr int fewest_context_tokens = 128;
  constexpr int widest = 4096;
  const workload::TrainConfig& config = problem.config();
  const catalog::ModelShape& model = config.model;
  const bool images = model.family == catalog::ModelFamily::resnet;
  layers_ = images ? 1 : layers_;
  const int seq_len = images ? 1 : config.seq_len.value_or(model.seq_len);
  const int width = std::min(most_gpus_, widest);
  for (const int tp : given_or(options_.tp, divisors_up_to(images ? 1 : model.heads, width))) {
    for (const int cp : given_or(
             options_.cp, divisors_up_to(seq_len, std::min(width / tp, seq_len / fewest_context_tokens)))) {
      for (const int ep : given_or(options_.ep, divisors_up_to(std::max(model.experts, 1), width))) {
        add_shapes({.tp = tp, .cp = cp, .ep = ep});
      }
    }
  }
  if (!shapes_.empty()) {
    objection_.reset();
  }
  int most_used = 0;
  for (const LayoutChoice& shape : fewest_gpus ? std::span<const LayoutChoice>{} : shapes_) {
    for (const LayoutChoice& grid : most_used < most_gpus_ ? grids_of(shape) : std::vector<LayoutChoice>{}) {
      most_used = std::max(most_used, grid.gpus());
    }
  }
  fewest_gpus_ = fewest_gpus.value_or(most_used / 2 + 1);
  std::erase_if(shapes_, [this](const LayoutChoice& shape) { return grids_of(shape).empty(); });
}

int LayoutSpace::expert_span(const LayoutChoice& shape) const {
  const workload::Parallelism parallel{
      .tp = shape.tp, .ep = shape.ep, .expert_tp = problem_.config().parallel.expert_tp};
  return problem_.config().model.experts > 0 ? shape.ep * parallel.expert_tp_or_default() : 1;
}

void LayoutSpace::add_shapes(LayoutChoice shape) {
  const int span = expert_span(shape);
  shape.dp = span / std::gcd(span, shape.tp * shape.cp);
  if (std::int64_t{shape.tp} * shape.cp * shape.dp > most_gpus_) {
    return;
  }
  workload::TrainConfig config = problem_.config();
  const std::vector<workload::Recompute> kinds =
      config.model.family == catalog::ModelFamily::resnet
          ? std::vector{workload::Recompute::none, workload::Recompute::full}
          : std::vector{workload::Recompute::none, workload::Recompute::selective, workload::Recompute::full};
  for (const int micro_batch : given_or(options_.micro_batch, divisors_up_to(batch_, 1 << 20))) {
    shape.micro_batch = micro_batch;
    try {
      static_cast<void>(layer_layout(shape, config));
    } catch (const BadSetting& bad) {
      objection_ = objection_.value_or(bad);
      return;
    }
    for (const workload::Recompute recompute : given_or(options_.recompute, kinds)) {
      shape.recompute = recompute;
      shapes_.push_back(shape);
    }
  }
}

workload::TrainLayout LayoutSpace::layer_layout(const LayoutChoice& shape,
                                                workload::TrainConfig& config) const {
  shape.apply_to(config);
  config.global_batch.reset();
  config.parallel.layers_per_stage.clear();
  config.parallel.schedule = workload::one_f_one_b_schedule();
  config.parallel.pipeline_rounds = 1;
  Warnings ignored;
  workload::TrainLayout layout = resolve_layout(config, shape.gpus(), ignored);
  layout.dp = std::max(shape.dp, fewest_gpus_ / (shape.tp * shape.cp));
  return layout;
}

std::vector<LayoutChoice> LayoutSpace::grids_of(LayoutChoice shape) const {
  std::vector<LayoutChoice> grids;
  const int span = expert_span(shape);
  const std::int64_t inner = std::int64_t{shape.tp} * shape.cp;
  for (const int pp : given_or(options_.pp, one_to(std::min<std::int64_t>(layers_, most_gpus_ / inner)))) {
    shape.pp = pp;
    if (virtual_stages_of(shape).empty()) {
      continue;
    }
    for (const int dp : replicas_) {
      const std::int64_t gpus = inner * pp * dp;
      if (gpus >= fewest_gpus_ && gpus <= most_gpus_ && inner * dp % span == 0 &&
          batch_ % (std::int64_t{dp} * shape.micro_batch) == 0) {
        shape.dp = dp;
        grids.push_back(shape);
      }
    }
  }
  return grids;
}

std::vector<int> LayoutSpace::virtual_stages_of(const LayoutChoice& grid) const {
  // The embedding and the output layer may each have a chunk to themselves.
  const int most = grid.pp == 1 ? 1 : (layers_ + 2) / grid.pp;
  const auto listed = std::ssize(problem_.config().parallel.layers_per_stage);
  const int fixed = problem_.config().parallel.schedule.virtual_stages;
  std::vector<int> values = fixed > 0 && grid.pp == 1          ? std::vector<int>{}
                            : !options_.virtual_stages.empty() ? given_or(options_.virtual_stages, {})
                            : fixed > 0                        ? std::vector{fixed}
                                                               : one_to(most);
  std::erase_if(values, [&](int chunks) {
    return chunks > most || (listed > 0 && std::int64_t{chunks} * grid.pp != listed);
  });
  return values;
}

std::vector<int> LayoutSpace::zero_stages_of(const LayoutChoice& grid) const {
  if (!options_.zero_stage.empty()) {
    return given_or(options_.zero_stage, {});
  }
  if (problem_.config().host.parameters) {
    return {3};
  }
  // A pipeline runs stage 2 as stage 1, and with one copy of a parameter there is nothing to shard.
  if (grid.dp * grid.cp == 1) {
    return {0, 3};
  }
  return grid.pp > 1 ? std::vector{0, 1, 3} : std::vector{0, 1, 2, 3};
}

std::int64_t LayoutSpace::layouts_of(const LayoutChoice& shape) const {
  std::int64_t count = 0;
  for (const LayoutChoice& grid : grids_of(shape)) {
    count += std::ssize(virtual_stages_of(grid)) * std::ssize(zero_stages_of(grid));
  }
  return count;
}

} // namespace rackcast::plan
