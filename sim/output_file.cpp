#include "sim/output_file.h"

#include "rackcast/errors.h"

#include <fmt/core.h>

#include <cerrno>
#include <fcntl.h>
#include <system_error>
#include <unistd.h>

namespace rackcast {
namespace {

/// Returns 0, or the errno of the first failure.
int write_and_close(int descriptor, std::string_view contents, bool sync) {
  if (descriptor < 0) {
    return errno;
  }
  int failure = 0;
  while (!contents.empty() && failure == 0) {
    const ssize_t written = ::write(descriptor, contents.data(), contents.size());
    if (written >= 0) {
      contents.remove_prefix(written);
    } else if (errno != EINTR) {
      failure = errno;
    }
  }
  if (failure == 0 && sync && ::fsync(descriptor) != 0) {
    failure = errno;
  }
  if (::close(descriptor) != 0 && failure == 0) {
    failure = errno;
  }
  return failure;
}

int replace_file(const std::filesystem::path& file, std::string_view contents) {
  const std::string partial = fmt::format("{}.{}.partial", file.string(), ::getpid());
  int failure = write_and_close(::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666), contents, true);
  if (failure == 0 && ::rename(partial.c_str(), file.c_str()) != 0) {
    failure = errno;
  }
  if (failure != 0) {
    ::unlink(partial.c_str());
  }
  return failure;
}

} // namespace

void write_file(const std::filesystem::path& file, std::string_view contents) {
  std::error_code absent;
  const std::filesystem::path target = std::filesystem::canonical(file, absent);
  // A device or a pipe cannot be replaced, and holds no earlier file to protect.
  const bool in_place = std::filesystem::is_other(std::filesystem::status(file, absent));
  const int failure = in_place ? write_and_close(::open(file.c_str(), O_WRONLY), contents, false)
                               : replace_file(target.empty() ? file : target, contents);
  if (failure != 0) {
    throw InputError(fmt::format("{}: cannot write it ({}); choose another path or free some space",
                                 file.string(), std::generic_category().message(failure)));
  }
}

} // namespace rackcast
