#include "runtime/data/formats/CsvParser.h"

#include "runtime/data/formats/Limits.h"
#include "runtime/support/Utf8.h"

#include <fmt/format.h>

#include <algorithm>

namespace gnnc::data {

static bool isLineEnd(char C) { return C == '\n' || C == '\r'; }
static bool isBlank(char C) { return C == ' ' || C == '\t'; }

CsvParser::CsvParser(const std::filesystem::path &Path, CsvSyntax Chosen)
    : Name(Path), Syntax(std::move(Chosen)), Input(Path) {
  Input.refuseOtherFormats();
  EndsCell['\n'] = EndsCell['\r'] = true;
  EndsCell['\t'] = Syntax.Separator == ' ';
  EndsCell[static_cast<unsigned char>(Syntax.Separator)] = true;
}

std::string CsvParser::place() const {
  return fmt::format("{}:{}", Name, Line);
}

bool CsvParser::isEmpty() const {
  return std::ranges::all_of(Cells, &Cell::empty);
}

const char *CsvParser::skipPadding(const char *At) const {
  while (*At == ' ' || (*At == '\t' && Syntax.Separator != '\t'))
    ++At;
  return At;
}

const char *CsvParser::scanPlain(const char *At) {
  const char *Start = At;
  unsigned Bits = 0;
  for (;; ++At) {
    for (; !EndsCell[static_cast<unsigned char>(*At)]; ++At)
      Bits |= static_cast<unsigned char>(*At);
    if (!Syntax.Doubled || isLineEnd(*At) || At[1] == *At)
      break;
  }
  SeenBits |= Bits;
  const char *Stop = At;
  while (Stop != Start && isBlank(Stop[-1]))
    --Stop;
  Cell &Added = Cells.emplace_back();
  Added.Data = Start;
  Added.Size = static_cast<size_t>(Stop - Start);
  return At;
}

bool CsvParser::isEscape(const char *At) const {
  return *At == '"' ||
         (Syntax.Backslashes && *At == '\\' && (At[1] == '"' || At[1] == '\\'));
}

const char *CsvParser::scanQuoted(const char *At) {
  const char *End = &Buffer.back();
  const char *Start = ++At;
  Quoted.push_back(Cells.size());
  for (; At < End && (*At != '"' || At[1] == '"'); At += isEscape(At) ? 2 : 1) {
    SeenBits |= static_cast<unsigned char>(*At);
    InnerLines += *At == '\n' || (*At == '\r' && At[1] != '\n') ? 1 : 0;
  }
  if (At >= End && !Exhausted)
    return nullptr;
  if (At >= End)
    throw Error(
        fmt::format("{}: the quote that opens column {} is never closed",
                    place(), Cells.size() + 1));
  Cells.push_back({Start, static_cast<size_t>(At - Start)});
  At = Syntax.Separator == ' ' ? At + 1 : skipPadding(At + 1);
  if (!EndsCell[static_cast<unsigned char>(*At)])
    throw Error(fmt::format("{}: column {} goes on after its closing quote; "
                            "inside quotes, write a quote twice",
                            place(), Cells.size()));
  return At;
}

const char *CsvParser::scanRecord() {
  Cells.clear();
  Quoted.clear();
  InnerLines = SeenBits = 0;
  const char *At = skipPadding(Buffer.data() + Position);
  Comment = !Syntax.CommentMarks.empty() &&
            Syntax.CommentMarks.find(*At) != std::string::npos;
  while (Comment && !isLineEnd(*At))
    ++At;
  while (true) {
    At = *At == '"' && Syntax.Quotes ? scanQuoted(At) : scanPlain(At);
    if (At == nullptr)
      return nullptr;
    if (Cells.size() > MaxColumns)
      throw LimitError(
          fmt::format("{}: there are over {} columns, which is the "
                      "limit; put wide features in a .npy file",
                      place(), MaxColumns));
    if (isLineEnd(*At))
      break;
    At = skipPadding(At + (Syntax.Doubled ? 2 : 1));
    if (Syntax.Separator == ' ' && isLineEnd(*At))
      break;
  }
  const char *End = &Buffer.back();
  // The second half of a CRLF may be still to come.
  if (End - At <= (*At == '\r' ? 1 : 0))
    return Exhausted ? End : nullptr;
  return At + (At[0] == '\r' && At[1] == '\n' ? 2 : 1);
}

void CsvParser::refill() {
  Buffer.pop_back();
  Buffer.erase(0, Position);
  Position = 0;
  if (Buffer.size() > MaxLineBytes)
    throw LimitError(fmt::format(
        "{}: the line is longer than {}, which is the limit{}", place(),
        formatBytes(MaxLineBytes),
        InnerLines > 0 ? "; a quote on it may never be closed" : ""));
  // Doubling keeps the rescans of a long line linear.
  const size_t Wanted = std::min(2 * Buffer.size(), MaxLineBytes);
  do
    Exhausted = !Input.read(Buffer);
  while (!Exhausted && Buffer.size() <= Wanted);
  Buffer += '\n';
}

static std::string_view withoutHardSpaces(std::string_view Text) {
  for (size_t Before = 0; Before != Text.size();) {
    Before = Text.size();
    for (const std::string_view Space : {" ", "\u00a0", "\u3000", "\ufeff"}) {
      Text.remove_prefix(Text.starts_with(Space) ? Space.size() : 0);
      Text.remove_suffix(Text.ends_with(Space) ? Space.size() : 0);
    }
  }
  return Text;
}

void CsvParser::tidyCells() {
  Rewritten.clear();
  for (const size_t I : Quoted) {
    const std::string_view Text = Cells[I].text();
    if (Text.find('"') == std::string_view::npos &&
        (!Syntax.Backslashes || Text.find('\\') == std::string_view::npos))
      continue;
    std::string &Single = Rewritten.emplace_back();
    for (size_t At = 0; At < Text.size(); ++At) {
      At += isEscape(Text.data() + At) ? 1 : 0;
      Single += Text[At];
    }
    Cells[I] = Cell::of(Single);
  }
  for (size_t I = 0; SeenBits >= 0x80 && I < Cells.size(); ++I) {
    const std::string_view Text = Cells[I].text();
    if (!isUtf8(Text))
      Input.refuse(Line);
    Cells[I] = Cell::of(
        std::ranges::binary_search(Quoted, I) ? Text : withoutHardSpaces(Text));
  }
}

bool CsvParser::next() {
  while (!Exhausted || Position + 1 < Buffer.size()) {
    Line = NextLine;
    const char *After = scanRecord();
    if (After == nullptr) {
      refill();
      continue;
    }
    Position = static_cast<size_t>(After - Buffer.data());
    NextLine += 1 + InnerLines;
    if (Comment)
      continue;
    FirstQuoted = !Quoted.empty() && Quoted.front() == 0;
    if (!Quoted.empty() || SeenBits >= 0x80)
      tidyCells();
    return true;
  }
  return false;
}

} // namespace gnnc::data
