#include "tests/support/training.h"

#include <sstream>

namespace rackcast::scenario {
namespace {

using doctest::Contains;

doctest::String refusal_of(const Settings& settings) {
  return message_of([&] { train(settings); });
}

TEST_CASE("a batch that does not divide among the replicas is refused, with its line and a remedy") {
  CHECK(refusal_of({{"cluster.nodes", "184"}, {".model", "llama3-70b"}, {".parallel", "{tp: 8, pp: 8}"}}) ==
        "test.yaml:6:21: global_batch 64 does not divide among 23 data-parallel replicas (1472 GPUs / tp 8 / "
        "pp 8); try 69");
}

TEST_CASE("405 billion parameters on one GPU cannot finish, and the advice does") {
  const Settings alone{{"cluster", "{node: {base: dgx-h100, gpus: 1}}"}, {".model", "llama3-405b"}};
  const doctest::String message = message_of<CannotFinish>([&] { train(alone); });
  // 405.9 billion x 2, 4 and 12 bytes.
  CHECK(message == Contains("weights 811.7 GB, gradients 1.623 TB, optimizer 4.87 TB"));
  const std::string text = message.c_str();
  std::istringstream advice{text.substr(text.find("It would fit on ") + 16)};
  Settings advised_settings(1, {"cluster.nodes", ""});
  std::string word;
  advice >> advised_settings[0].second >> word >> word;
  for (std::string value; advice >> word && word[0] != '(';) {
    if (word != "and" && advice >> value) {
      advised_settings.emplace_back("." + word, value.substr(0, value.find(',')));
    }
  }
  const Result advised = train(alone + advised_settings);
  CHECK(advised.number("jobs.0.memory.peak_bytes") <= advised.number("jobs.0.memory.capacity_bytes"));
}

TEST_CASE("advice keeps to the job's own GPUs where one setting is enough") {
  CHECK(message_of<CannotFinish>([] { train({{".model", "llama3-8b"}, {".parallel.zero_stage", "0"}}); }) ==
        Contains("It would fit with parallel.zero_stage 1 ("));
}

TEST_CASE("awkward shapes that can run, do") {
  const Settings four_stages{{".parallel.pp", "4"}};
  CHECK(warnings_of(train({{".parallel.tp", "16"}})) == Contains("tp 16 is above the 8 KV heads"));
  CHECK(warnings_of(train(four_stages + Settings{{".global_batch", "8"}})) ==
        Contains("2 micro-batches cannot fill 4"));
  CHECK(train({{".model.layers", "6"}, {".parallel", "{pp: 4, virtual_stages: 2}"}}).number("jobs.0.mfu") >
        0.1);
  CHECK(train({{"cluster.nodes", "33"}, {".global_batch", "264"}}).number("jobs.0.gpus") == 264);
  const Result long_context = train({{"cluster.nodes", "8"},
                                     {".seq_len", "1048576"},
                                     {".global_batch", "1"},
                                     {".parallel", "{tp: 8, cp: 8}"}});
  CHECK(long_context.number("jobs.0.mfu") > 0.3);
}

TEST_CASE("at extreme lengths attention is all that counts, until the clock ends") {
  const auto time = [](const std::string& tokens) {
    return step_time({{".seq_len", tokens}, {".global_batch", "16"}, {".check_memory", "false"}});
  };
  CHECK(time("67108864") == near(4 * time("33554432"), 0.01));
  CHECK_THROWS_AS(train({{".seq_len", "67108864"}, {".global_batch", "1024"}, {".check_memory", "false"}}),
                  CannotFinish);
}

TEST_CASE("65,536 micro-batches take 64 times as long as 1,024") {
  const auto time = [](const std::string& batch) {
    return step_time({{".parallel", "{tp: 8, pp: 2}"}, {".global_batch", batch}});
  };
  CHECK(time("65536") == near(64 * time("1024"), 0.005));
}

TEST_CASE("GPUs that whole groups cannot use are reported as stranded") {
  // 19 trays are a rack of 72 GPUs and one of 4.
  const Settings trays{{"cluster", "{node: gb200-nvl72, nodes: 19}"}, {".global_batch", "576"}};
  const Result tensor = train(trays + Settings{{".parallel.tp", "8"}});
  CHECK(tensor.number("jobs.0.stranded_gpus") == 4);
  CHECK(warnings_of(tensor) == Contains("4 GPUs are stranded"));
  CHECK(train(trays + Settings{{".model", "{base: deepseek-v3, layers: 4}"}, {".parallel.ep", "32"}})
            .number("jobs.0.gpus") == 64);
  CHECK(train({{"cluster.nodes", "33"}, {".parallel", "{tp: 8, pp: 4}"}}).number("jobs.0.stranded_gpus") ==
        8);
}

TEST_CASE("expert groups stay in a rack where there is room, and otherwise the result says so") {
  // A rack of 72 holds four groups of 16, with 8 GPUs over.
  const auto warnings_on = [](const std::string& trays, const std::string& parallel) {
    return warnings_of(train({{"cluster", "{node: gb200-nvl72, nodes: " + trays + "}"},
                              {".model", "{layers: 2, hidden: 256, heads: 2, vocab: 256, experts: 16}"},
                              {".seq_len", "64"},
                              {".global_batch", "288"},
                              {".parallel", parallel}}));
  };
  CHECK(warnings_on("36", "{dp: 144, ep: 16}") ==
        Contains("1 of 9 expert-parallel groups straddle NVLink domains"));
  CHECK(warnings_on("36", "{dp: 144, ep: 16}") == Contains("give the job 3 whole domains of 72 GPUs"));
  CHECK(warnings_on("40", "{dp: 144, ep: 16}") != Contains("straddle"));
  // Four racks split two groups. Sixteen GPUs to spare mend one.
  CHECK(warnings_on("72", "{dp: 288, ep: 16}") == Contains("2 of 18"));
  CHECK(warnings_on("76", "{dp: 288, ep: 16}") == Contains("1 of 18"));
  // With stages on neighbouring ranks, two groups lie among 32 ranks.
  CHECK(warnings_on("24", "{dp: 48, pp: 2, ep: 16, rank_order: [tp, cp, pp, dp]}") == Contains("2 of 6"));
  CHECK(warnings_on("26", "{dp: 48, pp: 2, ep: 16, rank_order: [tp, cp, pp, dp]}") != Contains("straddle"));
}

TEST_CASE("the same chip with faster memory is not slower") {
  for (const char* precision : {"bf16", "fp8"}) {
    const Settings job{{".precision", precision}, {".seq_len", "8192"}};
    CHECK(step_time(job + Settings{{"cluster.node", "dgx-h200"}}) < step_time(job));
  }
}

TEST_CASE("awkward shapes that cannot run are refused with a remedy") {
  CHECK(refusal_of({{"cluster.nodes", "8"},
                    {".model", "{base: deepseek-v3, experts: 160}"},
                    {".parallel.ep", "64"}}) ==
        Contains("160 experts do not divide among ep 64; try 40 or 80"));
  CHECK(refusal_of({{".parallel", "{pp: 2, virtual_stages: 8}"}}) ==
        Contains("the model has 4 layers; try virtual_stages 3 or fewer"));
  CHECK(refusal_of({{".parallel.tp", "6"}}) ==
        Contains("32 attention heads do not divide among tp 6; try 4 or 8"));
  CHECK(refusal_of({{".parallel", "{tp: 8, pp: 4}"}}) == Contains("needs 32 GPUs, but the job has 16"));
  CHECK(refusal_of({{".parallel.ep", "2"}}) == Contains("has no experts"));
  CHECK(refusal_of({{".parallel.cp", "2"}, {".seq_len", "1001"}}) == Contains("try 1002"));
  CHECK(refusal_of({{".parallel", "{pp: 2, layers_per_stage: [1, 1]}"}}) == Contains("that add up to 4"));
  CHECK(refusal_of({{".parallel.rank_order", "[tp, dp]"}}) == Contains("each dimension once"));
  CHECK(refusal_of({{".parallel.shard_group", "5"}}) == Contains("try 4 or 8"));
  CHECK(refusal_of({{".model", "resnet-50"}, {".parallel.tp", "2"}}) == Contains("data parallelism only"));
  CHECK(refusal_of({{".precision", "fp4"}}) == Contains("--set jobs.0.train.precision=fp4: "));
  CHECK(refusal_of({{".tp", "2"}}) == Contains("did you mean 'parallel.tp'?"));
}

TEST_CASE("in a pipeline, ZeRO-2 runs as ZeRO-1 and says so") {
  const Result result = train({{".parallel", "{pp: 2, zero_stage: 2}"}});
  CHECK(warnings_of(result) == Contains("zero_stage 2 runs as 1"));
  CHECK(result.number("jobs.0.step_time_s") == step_time({{".parallel", "{pp: 2, zero_stage: 1}"}}));
}

TEST_CASE("a training key that cannot apply says so") {
  for (const auto& [key, value] : Settings{{"expert_imbalance", "1.2"},
                                           {"parallel.expert_tp", "1"},
                                           {"parallel.sequence_parallel", "true"},
                                           {"parallel.context_exchange", "all_to_all"}}) {
    const std::string expected = "'" + key.substr(key.find('.') + 1) + "' has no effect";
    CHECK(warnings_of(train({{"." + key, value}})) == Contains(expected.c_str()));
  }
}

} // namespace
} // namespace rackcast::scenario
