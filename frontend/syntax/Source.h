// The text of source files, and places in it.

#ifndef GNNC_FRONTEND_SYNTAX_SOURCE_H
#define GNNC_FRONTEND_SYNTAX_SOURCE_H

#include <compare>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace gnnc::frontend {

using FileId = uint32_t;

/// A range of bytes in one file.
struct Span {
  static constexpr FileId NoFile = UINT32_MAX;

  FileId File = NoFile;
  uint32_t Begin = 0, End = 0;

  bool isValid() const { return File != NoFile; }
  Span through(Span Last) const { return {File, Begin, Last.End}; }
  auto operator<=>(const Span &) const = default;
};

/// Both count from 1, and the column counts bytes.
struct Position {
  uint32_t Line, Column;
};

class SourceFile {
public:
  /// Converts `Bytes` to UTF-8 with LF line ends and no byte-order mark.
  SourceFile(std::string_view Path, std::string_view Bytes);

  const std::string &name() const { return Name; }
  const std::string &text() const { return Text; }
  Position position(uint32_t Offset) const;
  /// Without its line end.
  std::string_view line(uint32_t Number) const;

private:
  std::string Name, Text;
  std::vector<uint32_t> LineStarts;
};

class Sources {
public:
  FileId add(std::string_view Name, std::string_view Bytes);
  const SourceFile &operator[](FileId File) const { return Files[File]; }
  const std::deque<SourceFile> &files() const { return Files; }
  std::string_view text(Span Where) const;
  /// The text in backquotes if it is short enough to repeat in a message, and
  /// otherwise `Fallback`.
  std::string mention(Span Where, std::string_view Fallback) const;

private:
  std::deque<SourceFile> Files;
};

struct Character {
  static constexpr char32_t Invalid = 0xFFFD;

  char32_t Code;
  uint32_t Bytes;
};

/// The first character of a text that is not empty. A byte that is not UTF-8 is
/// one invalid character.
Character firstCharacter(std::string_view Text);

/// Valid UTF-8 with nothing that a terminal would act on.
std::string printable(std::string_view Text);

/// In backquotes.
std::string quote(std::string_view Text);

} // namespace gnnc::frontend

#endif
