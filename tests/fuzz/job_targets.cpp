#include "sim/io/text_file.h"
#include "tests/fuzz/target.h"
#include "tests/support/imported_jobs.h"

namespace rackcast {
namespace {

void import_job_bytes(std::string_view bytes) {
  import_text(clean_text(bytes, "job"));
}

} // namespace

std::vector<FuzzTarget> job_fuzz_targets() {
  return {
      {"megatron-scripts",
       [] {
         return std::vector{fixture("scenarios/jobs/pretrain.sh"),
                            fixture("tests/fixtures/jobs/launch.sbatch")};
       },
       import_job_bytes},
      {"megatron-logs", [] { return std::vector{fixture("tests/fixtures/jobs/megatron.txt")}; },
       import_job_bytes},
      {"torchtitan", [] { return std::vector{fixture("scenarios/jobs/torchtitan.toml")}; }, import_job_bytes},
      {"deepspeed", [] { return std::vector{fixture("scenarios/jobs/deepspeed.json")}; }, import_job_bytes}};
}

} // namespace rackcast
