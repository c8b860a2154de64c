#include "sim/statistics.h"
#include "tests/validation/cases.h"
#include "validation/scores/rankings.h"
#include "validation/scores/scores.h"

#include <cmath>

namespace rackcast::validation {
namespace {

using doctest::Contains;

constexpr std::string_view four_gemms = "source,gpu,dtype,m,n,k,time_us,graded,remark\n"
                                        "a,h100-sxm5,bf16,512,512,512,100,1,=cmd\n"
                                        "a,h100-sxm5,fp16,1024,512,512,100,1,\n"
                                        "b,t4,fp16,2048,512,512,100,1,\n"
                                        "b,t4,fp16,4096,512,512,100,0,\n";

TEST_CASE("errors are summarised by source, with ungraded rows apart") {
  std::vector<Case> cases = measurements_in(four_gemms).cases;
  for (std::size_t i = 0; const double predicted : {110, 80, 160, 500}) {
    cases[i++].predicted = {predicted};
  }
  const Record report;
  write_scores(report, cases, std::vector<std::string>{"dtype"});
  // The graded errors are +10%, -20% and +60%. The 90th percentile lies 0.8 of the way from 20 to 60.
  const Record graded = report.at("scores.0.graded");
  CHECK(graded.number("mean_error") == near(0.3));
  CHECK(graded.number("median_error") == near(0.2));
  CHECK(graded.number("p90_error") == near(0.52));
  CHECK(graded.number("bias") == near(0.5 / 3));
  CHECK(graded.number("by.source.0.mean_error") == near(0.15));
  CHECK(graded.number("by.dtype.1.mean_error") == near(0.4));
  CHECK(graded.text("by.size.0.name") == "0.1 to 1 ms");
  CHECK(graded.number("worst.0.line") == 4);
  CHECK(report.number("scores.0.ungraded.mean_error") == near(4));
}

TEST_CASE("rank correlation gives ties their mean rank") {
  const std::vector<double> rising{1, 2, 3, 4};
  CHECK(rank_correlation(rising, std::vector<double>{90, 7, 3, 1}) == -1);
  // Centred ranks -1.5, -0.5, 0.5, 1.5 against -1, -1, 0.5, 1.5: 4.5 / sqrt(5 x 4.5).
  CHECK(*rank_correlation(rising, std::vector<double>{5, 5, 6, 7}) == near(4.5 / std::sqrt(22.5)));
  CHECK_FALSE(rank_correlation(rising, std::vector<double>{5, 5, 5, 5}));
}

TEST_CASE("pairs of one model's runs are ranked by their speed for each GPU") {
  // Sequences a second for each GPU: 1, 1.05, 2 and 4. The last row is of another model.
  std::vector<Case> cases = measurements_in("gpu,gpus,layers,hidden,seq_len,global_batch,step_time_s\n"
                                            "h100,8,2,64,64,8,1\nh100,8,2,64,64,84,10\nh100,16,2,64,64,32,1\n"
                                            "h100,8,2,64,64,32,1\nh100,8,4,64,64,8,9\n")
                                .cases;
  // The third is predicted at 5, which misplaces it against the fourth alone.
  for (std::size_t i = 0; const double predicted : {1.0, 20.0, 0.4, 1.0, 1.0}) {
    cases[i++].predicted = {predicted};
  }
  const Record report;
  write_scores(report, cases, {});
  CHECK(report.number("scores.0.pair_ranking.pairs") == 5);
  CHECK(report.number("scores.0.pair_ranking.in_order") == 4);
}

TEST_CASE("the predictions file has every row, measured or not, predicted or not") {
  Measurements loaded = measurements_in("gpu;m;n;k;time_us;remark;predicted\n"
                                        "h100-sxm5;64;64;64;;=cmd;1\n"
                                        "z9000;64;64;64;2,5;;1\n");
  predict(loaded.cases, Catalog{});
  const Table written = parse_table(predictions_csv(loaded.tables, loaded.cases), "out.csv");
  CHECK(written.columns == std::vector<std::string>{"gpu", "m", "n", "k", "time_us", "remark", "predicted",
                                                    "predicted_time_us"});
  CHECK(written.rows.at(0).get<double>("predicted") == near(loaded.cases[0].predicted.at(0)));
  CHECK(written.rows.at(0).text("remark") == "'=cmd");
  CHECK(written.rows.at(1).text("time_us") == "2.5");
  CHECK_FALSE(written.rows.at(1).has("predicted"));

  const Record report;
  write_coverage(report, loaded.cases);
  CHECK(report.number("predicted_rows") == 1);
  CHECK(report.text("unpredicted.0.reason").c_str() == Contains("t.csv:3:1: 'z9000' is not among"));
}

TEST_CASE("rows are selected by the value of a column") {
  CHECK(measurements_in(four_gemms, {.conditions = {"GPU=t4"}}).cases.size() == 2);
  CHECK(measurements_in(four_gemms, {.conditions = {"m!=512,1024", "graded=1"}}).cases.size() == 1);
  CHECK(measurements_in(four_gemms, {.conditions = {"remark="}}).cases.size() == 3);
  const auto refusal = [](const std::string& condition) {
    return message_of([&] { measurements_in(four_gemms, {.conditions = {condition}}); });
  };
  CHECK(refusal("dtyp=fp16") == Contains("did you mean 'dtype'?"));
  CHECK(refusal("gpu=b200") == Contains("no row is left"));
  CHECK(refusal("gpu") == Contains("write it like"));
}

TEST_CASE("a table that cannot be scored says why") {
  const auto refusal = [](std::string_view text) {
    return message_of([&] { measurements_in(text).require_rows(); });
  };
  CHECK(refusal("gpu,m,n,time_us\nt4,1,1,1\n") ==
        Contains("looks like a gemm table, but it has no column 'k'"));
  CHECK(refusal("model,input_tokens,output_tokens\nx,1,1\n") ==
        Contains("serving table, but it has no column 'gpu'"));
  CHECK(refusal("name,age\nx,1\n") == Contains("neither an nccl-tests log nor a table"));
  CHECK(refusal("gpu,m,n,k\n") == Contains("no rows"));
  CHECK(refusal("gpu,m,n,k,time_us\nt4,1,1,1,0\n") == Contains("t.csv:2:5: '0' is out of range"));
}

} // namespace
} // namespace rackcast::validation
