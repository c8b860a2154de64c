#pragma once

#include <filesystem>
#include <string_view>

namespace rackcast {

/// Writes a file whole or not at all: on failure it throws InputError, and an earlier file is unharmed.
void write_file(const std::filesystem::path& file, std::string_view contents);

} // namespace rackcast
