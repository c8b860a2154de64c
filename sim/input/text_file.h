#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace rackcast {

/// Turns text as editors and terminals save it into plain UTF-8 with `\n` line ends: it decodes UTF-16 and
/// Windows-1252, and drops byte-order marks, colour codes and zero-width spaces. No-break spaces become
/// spaces. Binary data throws InputError, with `name` standing for the file.
std::string clean_text(std::string bytes, std::string_view name);

/// Reads a file, or a pipe, through clean_text(). Throws InputError if it is unreadable or over `limit_mb`.
std::string read_text_file(const std::filesystem::path& file, int limit_mb);

} // namespace rackcast
