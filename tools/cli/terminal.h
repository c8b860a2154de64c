#pragma once

#include <string_view>

namespace rackcast::cli {

/// Writes to standard output. Throws InputError if that fails, unless the reader has merely gone away.
void print(std::string_view text);
void print_error(std::string_view text);

} // namespace rackcast::cli
