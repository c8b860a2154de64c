#include "tests/validation/cases.h"
#include "validation/scores/scores.h"

#include <algorithm>

namespace rackcast::validation {
namespace {

Measurements predicted_dispatches(const std::string& rows) {
  Measurements loaded = measurements_in(
      "library,mode,op,gpu,gpus_per_node,ranks,tokens_per_rank,hidden,experts,top_k,top_groups,precision,"
      "time_us,bandwidth_gb_s,bandwidth_of\n" +
      rows);
  predict(loaded.cases, Catalog{});
  return loaded;
}

TEST_CASE("a dispatch that gives only a bandwidth is scored on the time that this implies") {
  // A rank has 10 MB of tokens. Of the 28 pairs of experts, 13 touch a given rank and 22 a given node.
  const Measurements loaded =
      predicted_dispatches("deepep,normal,dispatch,h100,2,4,1000,5000,8,2,,bf16,,10,rdma\n"
                           "deepep,normal,combine,h100,2,4,1000,5000,8,2,,bf16,,10,nvlink\n"
                           "deepep,normal,dispatch,h100,2,4,1000,5000,8,2,1,bf16,,10,rdma\n"
                           "deepep,low_latency,dispatch,h100,2,4,1000,5000,8,2,,fp8,,10,per_expert\n"
                           "deepep,normal,dispatch,h100,2,4,1000,5000,8,2,,bf16,77,10,rdma\n");
  CHECK(*loaded.cases[0].measured[0] == near(2 * 22.0 / 28 * 1000));
  CHECK(*loaded.cases[1].measured[0] == near(4 * 13.0 / 28 * 1000));
  CHECK(*loaded.cases[2].measured[0] == near(1000));
  CHECK(*loaded.cases[3].measured[0] == near(2 * (5000 + 40 * 4) / 10.0));
  CHECK(*loaded.cases[4].measured[0] == 77);

  const Table written = parse_table(predictions_csv(loaded.tables, loaded.cases), "out.csv");
  const Row& row = written.rows.at(2);
  CHECK(row.get<double>("predicted") == row.get<double>("predicted_time_us"));
  CHECK(row.get<double>("predicted_bandwidth_gb_s") == near(10e6 / row.get<double>("predicted") / 1000));
}

TEST_CASE("an unknown library takes DeepEP's kernels for its mode, and says so") {
  const Measurements loaded =
      predicted_dispatches("deepep,low_latency,dispatch,h100,8,8,128,7168,256,8,,fp8,50,,\n"
                           "ours,low_latency,dispatch,h100,8,8,128,7168,256,8,,fp8,50,,\n"
                           "deepep,normal,dispatch,h100,8,8,128,7168,256,8,,fp8,50,,\n"
                           "ours,normal,dispatch,h100,8,8,128,7168,256,8,,fp8,50,,\n");
  const std::vector<Case>& cases = loaded.cases;
  CHECK(cases[1].predicted.at(0) == cases[0].predicted.at(0));
  CHECK(cases[3].predicted.at(0) == cases[2].predicted.at(0));
  CHECK(cases[1].predicted.at(0) != cases[3].predicted.at(0));
  CHECK(std::ranges::count(cases[1].assumptions,
                           "library 'ours' is not in the catalog: deepep-low-latency") == 1);
  CHECK(std::ranges::count(cases[3].assumptions, "library 'ours' is not in the catalog: deepep") == 1);
}

} // namespace
} // namespace rackcast::validation
