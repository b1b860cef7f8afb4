#ifndef GNNC_RUNTIME_DATA_FORMATS_CSVPARSER_H
#define GNNC_RUNTIME_DATA_FORMATS_CSVPARSER_H

#include "runtime/data/formats/Rows.h"
#include "runtime/data/formats/TextInput.h"

#include <array>
#include <deque>

namespace gnnc::data {

struct CsvSyntax {
  /// A space stands for any run of spaces and tabs.
  char Separator = ',';
  bool Quotes = true;
  /// Lines that start with one of these are passed over.
  std::string CommentMarks;
  /// The separator is written twice, as in "1::10". Once, it is text.
  bool Doubled = false;
  /// In quotes, a backslash also escapes a quote or itself, as Spark writes.
  bool Backslashes = false;
};

/// Splits a text file into records, as RFC 4180 does but with any line end.
/// Cells are UTF-8, and lose the spaces around them unless those are in quotes.
class CsvParser {
public:
  CsvParser(const std::filesystem::path &Path, CsvSyntax Syntax);

  /// Reads a record, which is valid until the next call. False at the end.
  bool next();

  const std::vector<Cell> &cells() const { return Cells; }
  /// Where the record starts, from 1.
  int64_t line() const { return Line; }
  /// The file and that line.
  std::string place() const;
  bool startsWithQuote() const { return FirstQuoted; }
  size_t quotedCells() const { return Quoted.size(); }
  /// Whether the record has nothing in any cell.
  bool isEmpty() const;
  /// Whether it has no separator or quote either.
  bool isBlankLine() const {
    return Cells.size() == 1 && Cells[0].empty() && !FirstQuoted;
  }

private:
  /// Each returns where it stopped, or null if it needs more text.
  const char *scanRecord();
  const char *scanQuoted(const char *At);
  const char *scanPlain(const char *At);
  const char *skipPadding(const char *At) const;

  /// Whether a character in quotes only protects the next.
  bool isEscape(const char *At) const;
  void refill();
  void tidyCells();

  std::string Name;
  CsvSyntax Syntax;
  TextInput Input;
  /// Ends with a newline of our own, so that scans need not test for the end.
  std::string Buffer = "\n";
  size_t Position = 0;
  bool Exhausted = false;
  std::array<bool, 256> EndsCell{};

  std::vector<Cell> Cells;
  /// The cells that were in quotes.
  std::vector<size_t> Quoted;
  std::deque<std::string> Rewritten;
  int64_t Line = 0, NextLine = 1, InnerLines = 0;
  unsigned SeenBits = 0;
  bool FirstQuoted = false, Comment = false;
};

} // namespace gnnc::data

#endif
