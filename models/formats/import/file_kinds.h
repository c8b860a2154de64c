#pragma once

#include "models/formats/import/inspection.h"

#include <filesystem>
#include <span>

namespace rackcast::formats {

/// A kind of file that an operator may have. `import` and `validate --tolerance` both read by this table.
struct ImportKind {
  std::string_view name;
  /// Returns false, having written nothing, for a file of another kind. Throws InputError for a broken one.
  bool (*read)(const SurveyFile& file);
  /// What else such a file is for.
  std::string_view use;
  /// One that describes hardware goes into the cluster. A trace may be binary, huge or a folder,
  /// so it is asked first, with no text, and opens the file itself.
  enum class Role { hardware, other, trace } role = Role::hardware;
  /// Keeps what inspect() needs of a file that `read` has taken. Null if the survey holds all of that.
  void (*keep)(const std::string& file, std::string_view text, LogSurvey& logs) = nullptr;

  /// Whether a terminal's log may hold it beside the output of other commands.
  [[nodiscard]] bool may_share_a_file() const;
};

/// In the order that they are asked.
std::span<const ImportKind> import_kinds();

/// A folder's files and folders in natural order, without the hidden ones. Throws InputError.
std::vector<std::string> files_within(const std::filesystem::path& folder);

} // namespace rackcast::formats
