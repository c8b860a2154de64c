#include "sim/input/text_file.h"

#include "rackcast/errors.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <iconv.h>
#include <memory>
#include <optional>
#include <system_error>

namespace rackcast {
namespace {

using namespace std::string_view_literals;

std::optional<std::string> to_utf8(std::string& bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return std::nullopt;
  }
  std::string text(3 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return in_left == 0 ? std::optional{std::move(text)} : std::nullopt;
}

std::optional<std::string> decode(std::string& bytes) {
  const bool wide = bytes.size() >= 2 && (bytes[0] == '\0') != (bytes[1] == '\0');
  if (bytes.starts_with("\xff\xfe") || (wide && bytes[1] == '\0')) {
    return to_utf8(bytes, "UTF-16LE");
  }
  if (bytes.starts_with("\xfe\xff") || wide) {
    return to_utf8(bytes, "UTF-16BE");
  }
  auto text = to_utf8(bytes, "UTF-8");
  return text ? std::move(text) : to_utf8(bytes, "WINDOWS-1252");
}

/// The length of the terminal control sequence that `text` begins with, or zero.
std::size_t escape_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) {
    return 0;
  }
  const std::size_t last = text.find_first_not_of("0123456789;?", 2);
  return last == std::string_view::npos ? text.size() : last + 1;
}

std::string normalise(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> replacements{{{"\r\r\n", "\n"},
                                                                                       {"\r\n", "\n"},
                                                                                       {"\r", "\n"},
                                                                                       {"\x1a", ""},
                                                                                       {"\ufeff", ""},
                                                                                       {"\u200b", ""},
                                                                                       {"\u00a0", " "},
                                                                                       {"\u202f", " "}}};
  std::string clean;
  clean.reserve(text.size());
  while (!text.empty()) {
    std::size_t taken = 0;
    if (const auto code = static_cast<unsigned char>(text[0]); code < ' ' || code > '~') {
      taken = escape_length(text);
      for (const auto& [from, to] : replacements) {
        if (taken == 0 && text.starts_with(from)) {
          clean += to;
          taken = from.size();
        }
      }
    }
    if (taken == 0) {
      clean += text[taken++];
    }
    text.remove_prefix(taken);
  }
  return clean;
}

} // namespace

std::string clean_text(std::string bytes, std::string_view name) {
  if (bytes.starts_with("\x1f\x8b"sv) || bytes.starts_with("PK\x03\x04"sv)) {
    throw InputError(
        fmt::format("{}: this is a compressed file or a workbook; unpack it or save it as text", name));
  }
  const std::optional<std::string> text = decode(bytes);
  if (!text || text->find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: this is not a text file; save it as UTF-8", name));
  }
  return normalise(*text);
}

std::string read_text_file(const std::filesystem::path& file, int limit_mb) {
  const auto unreadable = [&file] {
    return InputError(fmt::format("{}: cannot read it ({}); check the path", file.string(),
                                  std::generic_category().message(errno)));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream{std::fopen(file.c_str(), "rb"), std::fclose};
  if (!stream) {
    throw unreadable();
  }
  std::string bytes;
  std::array<char, 65536> buffer{};
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), stream.get())) {
    bytes.append(buffer.data(), count);
    if (bytes.size() > static_cast<std::size_t>(limit_mb) * 1'000'000) {
      throw InputError(
          fmt::format("{}: larger than the limit of {} MB for this kind of file; check that it is "
                      "the right one, or split it",
                      file.string(), limit_mb));
    }
  }
  if (std::ferror(stream.get()) != 0) {
    throw unreadable();
  }
  return clean_text(std::move(bytes), file.string());
}

} // namespace rackcast
