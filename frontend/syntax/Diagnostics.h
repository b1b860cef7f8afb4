// Collects errors and warnings, and prints them with their source lines.

#ifndef GNNC_FRONTEND_SYNTAX_DIAGNOSTICS_H
#define GNNC_FRONTEND_SYNTAX_DIAGNOSTICS_H

#include "frontend/syntax/Source.h"

#include "llvm/Support/raw_ostream.h"

#include <set>

namespace gnnc::frontend {

struct Remark {
  Span Where;
  std::string Text;
};

struct Diagnostic {
  bool IsError = true;
  Remark Main;
  std::vector<Remark> Notes;
  std::vector<std::string> Cures;
  /// The layer calls that led here, innermost first.
  std::vector<Remark> Calls;

  Diagnostic &note(Span Where, std::string Text);
  Diagnostic &help(std::string Text);
  /// Adds "did you mean" if one of `Known` is close to `Name`, and says whether
  /// it did.
  bool suggest(std::string_view Name, const std::vector<std::string> &Known);
  /// Suggests one of `Known`, or else lists them after `Introduction`.
  void offer(std::string_view Name, const std::vector<std::string> &Known,
             std::string_view Introduction);
};

/// Keeps one error and one warning for each place, so that a mistake in a loop
/// or in a layer that is called twice is reported once.
class Diagnostics {
public:
  explicit Diagnostics(const Sources &Files) : Files(Files) {}

  Diagnostic &error(Span Where, std::string Text);
  Diagnostic &warning(Span Where, std::string Text);

  bool hasErrors() const { return Errors > 0; }
  /// Whether further errors would be dropped.
  bool isFull() const;
  void sortByPlace();
  void print(llvm::raw_ostream &Out, bool Color) const;

private:
  Diagnostic &add(bool IsError, Span Where, std::string Text);

  const Sources &Files;
  std::deque<Diagnostic> Kept;
  Diagnostic Dropped;
  std::set<std::pair<bool, Span>> Places;
  size_t Errors = 0, Warnings = 0;
};

/// `What` is a word such as "layer".
Diagnostic &reportDuplicate(Diagnostics &Messages, std::string_view What,
                            std::string_view Name, Span Second, Span First);

/// "1 axis" or "2 axes". The default plural adds an s.
std::string counted(size_t Count, std::string_view One,
                    std::string_view Many = "");

} // namespace gnnc::frontend

#endif
