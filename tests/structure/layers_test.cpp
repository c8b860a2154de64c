#include "sim/io/strings.h"
#include "sim/io/text_file.h"
#include "tests/support/checks.h"

#include <algorithm>
#include <map>

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 13> layers{"include/",
                                                  "sim/",
                                                  "models/catalog/",
                                                  "models/topology/",
                                                  "models/gpu/",
                                                  "models/network/",
                                                  "models/collective/",
                                                  "models/workload/",
                                                  "models/operations/",
                                                  "models/formats/",
                                                  "models/scenario/",
                                                  "validation/",
                                                  "tools/"};

std::ptrdiff_t layer_of(std::string_view path) {
  const auto holds = [path](std::string_view layer) { return path.starts_with(layer); };
  return path.starts_with("rackcast/") ? 0 : std::ranges::find_if(layers, holds) - layers.begin();
}

/// Each C++ file's path in the checkout, and its text. The capture program is a project of its own.
std::map<std::string, std::string> project_sources() {
  std::map<std::string, std::string> sources;
  for (const char* top : {"include", "sim", "models", "validation", "tools"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator{source_path(top)}) {
      const std::string path = file.path().lexically_relative(RACKCAST_SOURCE_DIR);
      if ((path.ends_with(".h") || path.ends_with(".cpp")) && !path.starts_with("validation/capture/")) {
        sources[path] = read_text_file(file.path(), 1);
      }
    }
  }
  return sources;
}

TEST_CASE("includes point only to lower layers") {
  int includes = 0;
  for (const auto& [path, text] : project_sources()) {
    const std::string file = path;
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with("#include \"")) {
        INFO(file, ": ", std::string{line});
        CHECK(layer_of(split(line, '"')[1]) <= layer_of(file));
        ++includes;
      }
    }
    CHECK(layer_of(file) < std::ssize(layers));
  }
  CHECK(includes > 100);
}

TEST_CASE("files are opened only where they are entered in the ledger") {
  // The first takes an InputPath, the second is called by load_trace(), which does, and the rest open no
  // input.
  constexpr std::array<std::string_view, 6> openers{
      "sim/io/text_file.cpp",    "models/formats/traces/trace_file.cpp", "sim/io/output_file.cpp",
      "sim/io/memory_limit.cpp", "tools/sweep/sweep_inputs.cpp",         "tools/sweep/sweep_journal.cpp"};
  for (const auto& [path, text] : project_sources()) {
    for (const std::string_view call :
         {"fstream", "fopen(", "gzopen(", " ::open(", "load_file(", "LoadFile("}) {
      const std::string where = path + ": " + std::string{call};
      INFO(where);
      CHECK((text.find(call) == std::string::npos || std::ranges::count(openers, path) > 0));
    }
  }
}

TEST_CASE("no two headers define a type of one name in one namespace, which the linker would not notice") {
  std::map<std::string, std::string> defined_in;
  for (const auto& [path, text] : project_sources()) {
    std::string scope;
    for (const std::string_view line : split(text, '\n')) {
      const std::vector<std::string_view> words = split(line, ' ');
      if (line.starts_with("namespace ")) {
        scope = words[1];
      } else if (path.ends_with(".h") && line.find('{') != std::string_view::npos &&
                 line.find("<>") == std::string_view::npos &&
                 (words[0] == "struct" || words[0] == "class" || words[0] == "enum")) {
        const std::string_view name = words[words[1] == "class" || words[1].starts_with("alignas") ? 2 : 1];
        const auto [first, fresh] = defined_in.emplace(scope + "::" + std::string{name}, path);
        CHECK(first->second == path);
      }
    }
  }
  CHECK(defined_in.size() > 50);
}

} // namespace
} // namespace rackcast
