#pragma once

#include <stdexcept>

namespace rackcast {

/// A failure that the user can mend. Any other exception is a bug in Rackcast.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Bad input. The message says where, what, and what to do. The command exits 2.
class InputError : public Error {
public:
  using Error::Error;
};

/// A well-formed scenario that does not fit in memory, deadlocks or is cut off. The command exits 3.
class CannotFinish : public Error {
public:
  using Error::Error;
};

} // namespace rackcast
