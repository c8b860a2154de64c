#include "tests/support/training.h"

namespace rackcast::scenario {
namespace {

using doctest::Contains;

const Settings deep_pipeline{{".model.layers", "8"}, {".parallel.pp", "4"}};
const Settings spread_experts{{".model", "{base: mixtral-8x7b, layers: 4}"},
                              {".check_memory", "false"},
                              {".global_batch", "128"},
                              {".parallel.ep", "8"}};

double figure_of(const Settings& settings, const std::string& key) {
  return train(settings).number("jobs.0." + key);
}

TEST_CASE("a schedule that cannot run is refused, with a remedy") {
  const auto refusal = [](const Settings& settings) { return message_of([&] { train(settings); }); };
  const Settings dualpipe = deep_pipeline + Settings{{".parallel.schedule", "dualpipe"}};
  CHECK(refusal({{".parallel.schedule", "zb_v"}}) == Contains("zb_v needs a pipeline"));
  CHECK(refusal(dualpipe + Settings{{".parallel.pp", "3"}, {".parallel.dp", "4"}}) == Contains("try 2 or 4"));
  // 8 micro-batches for each of 4 replicas.
  CHECK(refusal(dualpipe + Settings{{".global_batch", "16"}}) == Contains("has 4; try 32"));
  CHECK(refusal(dualpipe + Settings{{".parallel.virtual_stages", "2"}}) == Contains("remove virtual_stages"));
  CHECK(refusal(deep_pipeline + Settings{{".parallel.schedule", "interleaved"}}) ==
        Contains("raise virtual_stages"));
  CHECK(refusal(deep_pipeline + Settings{{".parallel.pipeline_rounds", "3"}}) == Contains("try 2 or 4"));
  CHECK(refusal({{".parallel.pipeline_rounds", "2"}}) == Contains("rounds need a pipeline"));
  CHECK(refusal(spread_experts + Settings{{".parallel.ep", "1"}, {".experts.overlap", "true"}}) ==
        Contains("raise ep"));
  CHECK(refusal(spread_experts + Settings{{".parallel.schedule", "gpipe"}, {".experts.overlap", "true"}}) ==
        Contains("pairs no passes"));
}

TEST_CASE("DualPipe holds two copies of the model") {
  const Settings even = deep_pipeline + Settings{{".model.vocab", "128"}};
  CHECK(figure_of(even + Settings{{".parallel.schedule", "dualpipe"}}, "memory.weights_bytes") ==
        near(2 * figure_of(even, "memory.weights_bytes"), 0.01));
}

TEST_CASE("chunks without layers only pass their messages on") {
  for (const char* schedule : {"interleaved", "zb-v", "v-half", "v-min"}) {
    CAPTURE(schedule);
    const Settings eight_chunks{{"overheads", "false"},
                                {".parallel.pp", "4"},
                                {".parallel.virtual_stages", "2"},
                                {".parallel.schedule", schedule}};
    // The mean compute is the same wherever the 4 layers lie.
    CHECK(figure_of(eight_chunks + Settings{{".parallel.layers_per_stage", "[0, 1, 1, 0, 0, 1, 1, 0]"}},
                    "breakdown_s.compute") ==
          near(figure_of(eight_chunks + Settings{{".parallel.layers_per_stage", "[1, 0, 0, 1, 1, 0, 0, 1]"}},
                         "breakdown_s.compute"),
               0.02));
  }
}

TEST_CASE("paired passes hide most of the experts' exchanges, with a pipeline or without") {
  for (const Settings& layout :
       {Settings{}, Settings{{".parallel.pp", "2"}, {".parallel.virtual_stages", "2"}}}) {
    const Result plain = train(spread_experts + layout);
    const Result paired = train(spread_experts + layout + Settings{{".experts.overlap", "true"}});
    const std::string exposed = "jobs.0.exposed_communication_s.expert";
    CHECK(paired.number(exposed) < plain.number(exposed) / 2);
    CHECK(paired.number("network.delivered_bytes") == near(plain.number("network.delivered_bytes")));
  }
}

TEST_CASE("an expert is split among the tensor-parallel ranks where the stage has room") {
  const Settings tp_2 = spread_experts + Settings{{".parallel.tp", "2"}};
  CHECK(step_time(tp_2) == step_time(tp_2 + Settings{{".parallel.expert_tp", "2"}}));
  const Settings half = tp_2 + Settings{{".parallel.pp", "2"}};
  CHECK(step_time(half) == step_time(half + Settings{{".parallel.expert_tp", "1"}}));
}

TEST_CASE("several steps follow one another, and each has its own time") {
  const Result one = train(deep_pipeline);
  const double step = one.number("jobs.0.step_time_s");
  const Result three = train(deep_pipeline + Settings{{".steps", "3"}});
  for (const char* key : {"jobs.0.step_time_s", "jobs.0.tokens_per_s", "jobs.0.breakdown_s.compute"}) {
    CHECK(three.number(key) == near(one.number(key), 1e-3));
  }
  CHECK(three.number("network.delivered_bytes") == near(3 * one.number("network.delivered_bytes")));

  // A GPU slows down as the first step ends.
  const std::string fault = "[{at: " + std::to_string(step * 1.001) + "s, gpu: 15, slowdown: 2}]";
  const Result slowed = train(deep_pipeline + Settings{{".steps", "2"}, {"faults", fault}});
  const double first = slowed.number("jobs.0.each_step.0.step_time_s");
  const double second = slowed.number("jobs.0.each_step.1.step_time_s");
  CHECK(first == near(step, 0.005));
  CHECK(second > 1.3 * step);
  CHECK(slowed.number("jobs.0.step_time_s") == near((first + second) / 2));
}

} // namespace
} // namespace rackcast::scenario
