#include "core/options.h"

#include "core/errors.h"
#include "core/text.h"

#include <algorithm>

namespace rackcast::capture {
namespace {

Table table_named(const std::string& name) {
  const auto& names = table_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    throw CannotStart("--only: there is no table '" + name + "'; choose from " + join(names, ", "));
  }
  return static_cast<Table>(found - names.begin());
}

/// With `--flag=value` as two words.
std::vector<std::string> separate_values(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (const auto& argument : arguments) {
    const auto equals = argument.rfind("--", 0) == 0 ? argument.find('=') : std::string::npos;
    words.push_back(argument.substr(0, equals));
    if (equals != std::string::npos) {
      words.push_back(argument.substr(equals + 1));
    }
  }
  return words;
}

void check_options(const Options& options) {
  constexpr std::size_t longest_gpu_name = 63;
  if (options.gpu.size() > longest_gpu_name) {
    throw CannotStart("--gpu takes a name from `rackcast catalog`, such as h100-sxm5");
  }
  for (const auto table : options.only) {
    if (options.suite == Suite::quick && (table == Table::rails || table == Table::sustained)) {
      throw CannotStart("--only " + name_of(table) + " is part of the full suite; add --full");
    }
  }
}

} // namespace

Options parse_options(const std::vector<std::string>& arguments) {
  Options options;
  const auto words = separate_values(arguments);
  for (std::size_t at = 0; at < words.size(); ++at) {
    const auto& flag = words[at];
    const auto value = [&] {
      ++at;
      if (at == words.size() || split(words[at], ", ").empty() || words[at].front() == '-') {
        throw CannotStart(flag + " needs a value; see --help");
      }
      return words[at];
    };
    if (flag == "--full") {
      options.suite = Suite::full;
    } else if (flag == "--plan") {
      options.plan = true;
    } else if (flag == "-h" || flag == "--help") {
      options.help = true;
    } else if (flag == "-o" || flag == "--output") {
      options.output = value();
    } else if (flag == "--gpu") {
      options.gpu = value();
    } else if (flag == "--only") {
      for (const auto& name : split(value(), ", ")) {
        options.only.push_back(table_named(name));
      }
    } else {
      throw CannotStart("unknown argument '" + flag + "'; see --help");
    }
  }
  check_options(options);
  return options;
}

std::string usage() {
  return R"(Times kernels, copies and collectives on every visible GPU, and writes the tables that
`rackcast validate` and `rackcast calibrate` read. Start it with mpirun or srun for several hosts.

Usage: rackcast-capture [--full] [--only TABLE,...] [--gpu NAME] [-o FOLDER] [--plan]

  --full               Add more sizes, a minute of sustained load, and each rail between pairs of hosts.
  --only TABLE,...     Measure just these tables:
                       )" +
         join(table_names(), ", ") + R"(.
  --gpu NAME           Write this catalog name in place of the one that the device suggests.
  -o, --output FOLDER  Write the tables here (default: capture-DATE-TIME).
  --plan               List the cases and estimate the time, without measuring.

Exit status: 0 done; 2 bad flags or no GPU; 3 a case failed; 4 a collective gave wrong values.
)";
}

} // namespace rackcast::capture
