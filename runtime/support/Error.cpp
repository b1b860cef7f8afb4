#include "runtime/support/Error.h"

#include "runtime/support/Utf8.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <set>
#include <system_error>

namespace gnnc {

void throwSystemError(const std::string &What) {
  const int Code = errno;
  throw Error(What + ": " + std::generic_category().message(Code));
}

static void printRemark(const std::string &Line) {
  (void)std::fwrite(Line.data(), 1, Line.size(), stderr);
}

static RemarkHandler Handler = printRemark;

void handleRemarks(RemarkHandler With) { Handler = With; }

static void printLine(std::string_view Prefix, std::string_view Message) {
  Handler(fmt::format("{}: {}\n", Prefix, Message));
}

void warn(std::string_view Message) { printLine("warning", Message); }

void note(std::string_view Message) { printLine("note", Message); }

void noteOnce(const std::string &Message) {
  static std::mutex Lock;
  static std::set<std::string> Printed;
  const std::scoped_lock Guard(Lock);
  if (Printed.insert(Message).second)
    note(Message);
}

std::string quote(std::string_view Text) {
  constexpr size_t Longest = 60;
  std::string Result = "'";
  while (!Text.empty() && Result.size() <= Longest) {
    const auto First = static_cast<unsigned char>(Text.front());
    size_t Length = utf8SequenceLength(Text);
    if (Length == 0 || First < ' ' || First == 0x7f) {
      Result += fmt::format("\\x{:02x}", First);
      Length = 1;
    } else {
      Result += Text.substr(0, Length);
    }
    Text.remove_prefix(Length);
  }
  return Result + (Text.empty() ? "'" : "...'");
}

std::string formatBytes(uint64_t Bytes) {
  constexpr std::array Units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (Bytes < 1024)
    return fmt::format("{} B", Bytes);
  double Amount = static_cast<double>(Bytes) / 1024;
  size_t Unit = 0;
  for (; Amount >= 1024; ++Unit)
    Amount /= 1024;
  return fmt::format("{:.2f} {}", Amount, Units.at(Unit));
}

} // namespace gnnc
