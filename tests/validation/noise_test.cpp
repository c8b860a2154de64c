#include "sim/random.h"
#include "tests/support/property.h"
#include "tests/validation/cases.h"
#include "validation/acceptance/acceptance.h"

#include <fmt/core.h>

#include <cmath>

namespace rackcast::validation {
namespace {

/// On each GPU, four copies of 0.1 to 1 ms, and one of over 1 ms that is alone in its band.
std::string copies_on_many_gpus() {
  std::string text = "gpu,kernel,bytes_moved,host,device,time_us\n";
  for (int gpu = 0; gpu < 128; ++gpu) {
    for (const double bytes : {5e8, 7e8, 1e9, 1.4e9, 8e9}) {
      text += fmt::format("h100-sxm5,copy,{:.0f},n{},{},{}\n", bytes, gpu / 8, gpu % 8, bytes / 3e6);
    }
  }
  return text;
}

/// The parts at fault, if GPU 3 of n5 takes `slowdown` times as long for its largest copy.
std::vector<std::string> parts_found(double noise, double slowdown) {
  SiteFiles files{measurements_in(copies_on_many_gpus())};
  Random random{1, "noise"};
  measure_as_predicted(files.measurements.cases, Catalog{}, [&](const Row& row) {
    const bool is_slow = unit_name(row) == "n5 GPU 3" && row.get<double>("bytes_moved") > 2e9;
    return is_slow ? slowdown : std::exp(noise * random.normal());
  });
  std::vector<std::string> parts;
  for (const Finding& finding : judge(files, KnownErrors{}, Catalog{}, 0.15).findings) {
    parts.push_back(finding.part);
  }
  return parts;
}

TEST_CASE("noise excuses a lone row only where there is noise, and only up to twice the tolerance") {
  const std::vector<std::string> the_gpu{"n5 GPU 3"};
  CHECK(parts_found(0.005, 1.2) == the_gpu);
  CHECK(parts_found(0.05, 1.2).empty()); // Under 4 standard deviations, among 256 bands.
  CHECK(parts_found(0.05, 1.35) == the_gpu);
}

TEST_CASE("rows that differ only in where they ran get the predictions that each would get alone") {
  for_all(4, [](Dice& dice) {
    std::string text = "gpu,op,nodes,gpus_per_node,ranks,bytes,env,run,host,device,peer_host,rail,time_us\n";
    for (int row = 0; row < 24; ++row) {
      text += fmt::format("{},all_reduce,2,{},1e8,{},{},{},{},{},{},{}\n",
                          dice.one_of("h100-sxm5|no-such-gpu"), dice.one_of("1,2|4,8"),
                          dice.one_of("|NCCL_PROTO=LL"), dice.one_of("a|b"), dice.one_of("|n1|n2"),
                          dice.one_of("|3"), dice.one_of("|n3"), dice.one_of("|3"), dice.between(1, 9));
    }
    std::vector<Case> together = measurements_in(text).cases;
    std::vector<Case> alone = together;
    predict(together, Catalog{});
    for (std::size_t index = 0; index < alone.size(); ++index) {
      predict(std::span{alone}.subspan(index, 1), Catalog{});
      CHECK(together[index].predicted == alone[index].predicted);
      CHECK(together[index].assumptions == alone[index].assumptions);
      CHECK(together[index].failure == alone[index].failure);
    }
  });
}

} // namespace
} // namespace rackcast::validation
