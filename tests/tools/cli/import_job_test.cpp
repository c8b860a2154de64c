#include "tests/tools/cli/importing.h"

namespace rackcast {
namespace {

constexpr std::string_view tiny_launch =
    "torchrun --nproc_per_node 2 pretrain_gpt.py --num-layers $LAYERS --hidden-size 256 "
    "--num-attention-heads 4 --seq-length 128 --micro-batch-size 1 --vocab-size 1000 --bf16 --lr 1 "
    "--deterministic-mode\n";

TEST_CASE("import writes a job's scenario without running its script, and run takes it") {
  const TemporaryFolder folder;
  folder.write("sizes.sh", "LAYERS=3\n");
  folder.write("job.sh", fmt::format("touch ran; X=$(touch ran)\nsource \"$(dirname \"$0\")/sizes.sh\"\n{}",
                                     tiny_launch));
  const Node report = json_from(folder, "import job.sh --node dgx-a100 --nodes 2 -o job.yaml");
  CHECK(!std::filesystem::exists(folder.path() / "ran"));
  CHECK(report.find("files.0.kind")->text() == "megatron-script");
  CHECK(figure_at(report, "job.layers") == 3);
  CHECK(figure_at(report, "ignored.could_change_time.0.line") == 3);
  CHECK(report.find("ignored.cannot_change_time.0")->text() == "--lr");
  CHECK(figure_at(json_from(folder, "run job.yaml"), "jobs.0.gpus") == 2 * 2);
  CHECK(run_rackcast(folder, "import job.sh -o sizes.sh").status == 2);
  CHECK(read_text_file(folder.path() / "sizes.sh", 1) == "LAYERS=3\n");
}

TEST_CASE("a job's file among others is only named, and its options need it alone") {
  const TemporaryFolder folder;
  folder.write("job.sh", std::string{tiny_launch});
  folder.write("ibstat.txt", import_fixture("ibstat.txt"));
  const Node report = json_from(folder, "import job.sh ibstat.txt");
  CHECK(report.find("files.0.use") != nullptr);
  CHECK(report.find("cluster") != nullptr);
  CHECK(run_rackcast(folder, "import ibstat.txt --nodes 2").status == 2);
  CHECK(holds(run_rackcast(folder, "import job.sh").errors, "job.sh:1: --num-layers needs $LAYERS"));
  CHECK(holds(run_rackcast(folder, "import job.sh --define LAYERS=2").output,
              "Ignored, and could change the time"));
}

} // namespace
} // namespace rackcast
