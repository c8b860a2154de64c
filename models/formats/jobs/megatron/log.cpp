#include "models/formats/jobs/megatron/arguments.h"
#include "sim/io/strings.h"

#include <algorithm>
#include <array>

// Megatron prints each argument under the name of its variable, as `  num_layers ...... 32`.
namespace rackcast::formats::megatron {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> renamed_in_logs{{
    {"fp8", "fp8-format"},
    {"fp4", "fp4-format"},
    {"overlap_p2p_comm_warmup_flush", "overlap-p2p-communication-warmup-flush"},
    {"microbatch_group_size_per_vp_stage", "microbatch-group-size-per-virtual-pipeline-stage"},
    {"cuda_graph_scope_deprecated", "cuda-graph-scope"},
}};

/// Variables that are true unless an argument turns them off, which is `--no-NAME` unless it is given here.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> turned_off_by{{
    {"add_bias_linear", "disable-bias-linear"},
    {"overlap_p2p_comm", "no-overlap-p2p-communication"},
    {"apply_rope_fusion", "no-rope-fusion"},
    {"add_position_embedding", "no-position-embedding"},
    {"torch_fsdp2_reshard_after_forward", "torch-fsdp2-no-reshard-after-forward"},
    {"use_mcore_models", "use-legacy-models"},
}};
constexpr std::string_view true_by_default =
    R"(gradient_accumulation_fusion masked_softmax_fusion bias_*_fusion
  gradient_reduce_div_fusion fp8_wgrad tp_comm_bulk_* tp_comm_overlap_ag tp_comm_overlap_rs tp_comm_split_* align_*
  pin_cpu_* scatter_gather_tensors_in_pipeline async_tensor_model_parallel_allreduce check_for_nan_in_loss_and_grad
  clone_scatter_output_in_embedding manual_gc_eval use_mamba_mem_eff_path muon_split_qkv delay_grad_reduce
  use_contiguous_buffers_in_* dsa_indexer_rotate_activation dsa_indexer_scoring_relu offset_sampling_seed_by_dp_rank)";
/// A zero is a value of these, and of the rest means that they are off.
constexpr std::string_view zero_matters =
    "*-dropout decoder-*-pipeline-num-layers zero-stage rotary-percent qk-pos-emb-head-dim";

/// Whether it is the row of dashes that begins a list, or with `ending` the one that ends it.
bool is_banner(std::string_view line, bool ending) {
  return holds(line, ending ? "- end of arguments -" : "--- arguments ---");
}

/// The name and the value on a line, whatever a launcher put in front. A long name has no dots after it.
std::pair<std::string_view, std::string_view> logged_argument(std::string_view line) {
  constexpr std::size_t dotted_width = 48;
  const std::vector<std::string_view> words = words_of(line);
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const bool has_dots = words[i + 1].find_first_not_of('.') == std::string_view::npos;
    if (has_dots ||
        (words[i].size() >= dotted_width && words[i].find_first_of("/:[") == std::string_view::npos)) {
      const std::string_view last = words[has_dots ? i + 1 : i];
      return {words[i], trim(line.substr(last.data() - line.data() + last.size()))};
    }
  }
  return {};
}

/// The items of a Python list, and the names of enumerators such as `<CudaGraphModule.attn: 1>`.
std::vector<std::string> logged_values(const std::string& name, std::string_view value) {
  const bool is_list = value.starts_with('[') && !name.ends_with("-freq");
  std::vector<std::string> values;
  for (std::string_view item : is_list ? words_of(value, "[],") : std::vector{value}) {
    item = trim(item);
    if (item.starts_with('<') || item.starts_with("AttnBackend.") || item.starts_with("torch.")) {
      item = item.substr(0, item.find(':')).substr(item.substr(0, item.find(':')).find('.') + 1);
    }
    const bool is_quoted = item.size() > 1 && item.front() == '\'';
    values.emplace_back(item == "float32" ? "fp32" : is_quoted ? item.substr(1, item.size() - 2) : item);
  }
  return values;
}

void add_logged(JobReader& reader, std::string_view variable, std::string_view value,
                const Position& position) {
  const auto name_in = [variable](const auto& table) {
    const auto found =
        std::ranges::find(table, variable, &std::pair<std::string_view, std::string_view>::first);
    return found == table.end() ? "" : std::string{found->second};
  };
  std::string name = name_in(renamed_in_logs);
  name = name.empty() ? plain_setting_name(variable) : name;
  if (const std::string off = name_in(turned_off_by); !off.empty() || matches_any(name, true_by_default)) {
    if (value == "False") {
      reader.add({"--" + (off.empty() ? "no-" + name : off), {}, position});
    }
  } else if (value == "True") {
    reader.add({"--" + name, {}, position});
  } else if (!value.empty() && value != "None" && value != "False" && value != "[]" &&
             (to_real(value) != 0 || matches_any(name, zero_matters))) {
    reader.add({"--" + name, logged_values(name, value), position});
  }
}

TrainingJob read_log(std::string_view text, const Source& source, const JobHints& hints,
                     const Catalog& catalog) {
  constexpr std::string_view vocabulary = "padded vocab (size: ";
  JobReader reader{source, hints, catalog};
  Position position{std::make_shared<Source>(source)};
  // A job that restarts prints the list again, and the last is the one that ran on.
  std::vector<std::pair<std::string_view, int>> listed;
  int lists = 0;
  bool within = !is_banner(text, false);
  bool is_cut = false;
  std::optional<JobSetting> tokens;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    ++position.line;
    if (is_banner(line, false)) {
      listed.clear();
      ++lists;
      within = is_cut = true;
    } else if (is_banner(line, true)) {
      within = is_cut = false;
    } else if (const std::size_t at = line.find(vocabulary); at != std::string_view::npos) {
      const std::string_view rest = line.substr(at + vocabulary.size());
      tokens = {"--vocab-size", {std::string{rest.substr(0, rest.find(')'))}}, position};
    } else if (within) {
      listed.emplace_back(line, position.line);
    }
  }
  for (const auto& [line, number] : listed) {
    if (const auto [name, value] = logged_argument(line); !name.empty()) {
      add_logged(reader, name, value, {position.source, number});
    }
  }
  if (is_cut && !reader.has("world-size")) {
    position.fail("the log ends within its list of arguments; give it up to the line 'end of arguments'");
  }
  if (tokens) {
    reader.add(*tokens);
  }
  for (const auto& [name, value] : hints.defines) {
    reader.define(name, value);
  }
  if (lists > 1) {
    reader.job.assumptions.push_back(
        fmt::format("the job is the last of the {} whose arguments the log lists", lists));
  }
  reader.job.gpus = reader.whole("world-size");
  return read_arguments(reader);
}

bool is_log(std::string_view text) {
  return holds(text, "num_layers ...") && holds(text, "hidden_size ...");
}

} // namespace
} // namespace rackcast::formats::megatron

namespace rackcast::formats {

JobFormat megatron_log_format() {
  return {"megatron-log", megatron::is_log, megatron::read_log};
}

} // namespace rackcast::formats
