// How the runtime reports failures and warnings.

#ifndef GNNC_RUNTIME_SUPPORT_ERROR_H
#define GNNC_RUNTIME_SUPPORT_ERROR_H

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gnnc {

/// A failure whose message names the place and the cause. Exit status 1.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A mistake on the command line. Exit status 2.
class UsageError : public Error {
public:
  using Error::Error;
};

/// Throws an Error of `What`, a colon and the description of `errno`.
[[noreturn]] void throwSystemError(const std::string &What);

/// Prints "warning: " and a line to standard error.
void warn(std::string_view Message);

/// Prints "note: " and a line to standard error.
void note(std::string_view Message);

/// Sends warnings and notes elsewhere: each as a whole line, on the thread that
/// made it. Call it before there are other threads.
using RemarkHandler = void (*)(const std::string &Line);
void handleRemarks(RemarkHandler With);

/// For a note that reading a file again would repeat.
void noteOnce(const std::string &Message);

/// A user's text for a message: in quotes, cut short, with control characters
/// and broken UTF-8 escaped.
std::string quote(std::string_view Text);

/// Such as "3.62 GiB".
std::string formatBytes(uint64_t Bytes);

} // namespace gnnc

#endif
