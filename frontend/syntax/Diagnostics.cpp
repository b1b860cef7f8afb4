#include "frontend/syntax/Diagnostics.h"

#include "frontend/syntax/Limits.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Unicode.h"
#include "llvm/Support/raw_ostream.h"

#include <algorithm>

namespace gnnc::frontend {
namespace {

constexpr std::string_view Red = "1;31", Yellow = "1;33", Green = "1;32",
                           Blue = "1;34", Bold = "1";

bool continuesCharacter(char Byte) {
  return (static_cast<unsigned char>(Byte) & 0xC0U) == 0x80U;
}

size_t displayWidth(std::string_view Text) {
  return std::max(llvm::sys::unicode::columnWidthUTF8(printable(Text)), 0);
}

class Printer {
public:
  Printer(const Sources &Files, llvm::raw_ostream &Out, bool Color)
      : Files(Files), Out(Out), Color(Color) {}

  void print(const Diagnostic &D) {
    remark(D.IsError ? "error" : "warning", D.IsError ? Red : Yellow, D.Main);
    for (const Remark &Note : D.Notes)
      remark("note", Blue, Note);
    for (const Remark &Call : D.Calls)
      remark("note", Blue, Call);
    for (const std::string &Cure : D.Cures)
      Out << paint(Green, "help: ") << printable(Cure) << '\n';
    Out << '\n';
  }

private:
  std::string paint(std::string_view Style, const std::string &Text) const {
    return Color ? "\033[" + std::string(Style) + "m" + Text + "\033[0m" : Text;
  }

  void remark(const std::string &Kind, std::string_view Style,
              const Remark &R) {
    const std::string Message =
        paint(Style, Kind + ": ") + paint(Bold, printable(R.Text)) + "\n";
    if (!R.Where.isValid()) {
      Out << Message;
      return;
    }
    const SourceFile &File = Files[R.Where.File];
    const auto [Line, Byte] = File.position(R.Where.Begin);
    const std::string_view Text = File.line(Line);
    const std::string_view Before = Text.substr(0, Byte - 1);
    const size_t Column =
        1 + Before.size() - std::ranges::count_if(Before, continuesCharacter);
    Out << File.name() << ':' << Line << ':' << Column << ": " << Message;
    excerpt(Line, Before, Text.substr(Before.size()),
            R.Where.End - R.Where.Begin, Style);
  }

  /// Prints a line, cut to a window if it is long, and marks the first `Marked`
  /// bytes of `Rest`.
  void excerpt(uint32_t Line, std::string_view Before, std::string_view Rest,
               size_t Marked, std::string_view Style) {
    constexpr size_t Window = 120;
    const std::string Head =
        Before.size() > Window
            ? "..." + std::string(Before.substr(Before.size() - (Window / 2)))
            : std::string(Before);
    const std::string_view Tail = Rest.substr(0, Window);
    std::string Number = std::to_string(Line);
    Number.insert(0, Number.size() < 5 ? 5 - Number.size() : 0, ' ');
    const size_t Carets = displayWidth(Tail.substr(0, Marked));
    Out << paint(Blue, Number + " | ") << printable(Head) << printable(Tail)
        << (Rest.size() > Window ? "...\n" : "\n")
        << paint(Blue, std::string(Number.size(), ' ') + " | ")
        << std::string(displayWidth(Head), ' ')
        << paint(Style, "^" + std::string(Carets ? Carets - 1 : 0, '~'))
        << '\n';
  }

  const Sources &Files;
  llvm::raw_ostream &Out;
  bool Color;
};

/// Ignores case, and counts a swap of neighbours as one edit.
unsigned typoDistance(llvm::StringRef A, llvm::StringRef B, unsigned Bound) {
  const unsigned Distance = A.edit_distance_insensitive(B, true, Bound + 1);
  if (Distance != 2 || A.size() != B.size())
    return Distance;
  const auto [X, Y] = std::ranges::mismatch(A, B);
  return X[0] == Y[1] && X[1] == Y[0] ? 1 : 2;
}

} // namespace

Diagnostic &Diagnostic::note(Span Where, std::string Text) {
  Notes.push_back({Where, std::move(Text)});
  return *this;
}

Diagnostic &Diagnostic::help(std::string Text) {
  Cures.push_back(std::move(Text));
  return *this;
}

bool Diagnostic::suggest(std::string_view Name,
                         const std::vector<std::string> &Known) {
  constexpr size_t Longest = 64;
  if (Name.size() > Longest)
    return false;
  const auto Bound = static_cast<unsigned>(Name.size() / 3);
  const std::string *Best = nullptr;
  unsigned Least = Bound + 1;
  for (const std::string &Candidate : Known) {
    const unsigned Distance = typoDistance(Name, Candidate, Bound);
    if (Distance < Least && Candidate != Name) {
      Least = Distance;
      Best = &Candidate;
    }
  }
  if (Best)
    help("did you mean " + quote(*Best) + "?");
  return Best != nullptr;
}

void Diagnostic::offer(std::string_view Name,
                       const std::vector<std::string> &Known,
                       std::string_view Introduction) {
  constexpr size_t Most = 20;
  if (suggest(Name, Known) || Known.empty())
    return;
  std::string Text(Introduction);
  for (size_t I = 0; I < std::min(Known.size(), Most); ++I)
    Text += (I == 0 ? " " : ", ") + quote(Known[I]);
  help(Known.size() > Most ? Text + ", ..." : Text);
}

Diagnostic &Diagnostics::error(Span Where, std::string Text) {
  return add(true, Where, std::move(Text));
}

Diagnostic &Diagnostics::warning(Span Where, std::string Text) {
  return add(false, Where, std::move(Text));
}

bool Diagnostics::isFull() const { return Errors >= limits::Messages; }

Diagnostic &Diagnostics::add(bool IsError, Span Where, std::string Text) {
  size_t &Count = IsError ? Errors : Warnings;
  if (Count >= limits::Messages ||
      (Where.isValid() && !Places.emplace(IsError, Where).second))
    return Dropped = {};
  ++Count;
  return Kept.emplace_back(Diagnostic{IsError, {Where, std::move(Text)}});
}

void Diagnostics::sortByPlace() {
  std::ranges::sort(Kept, {}, [](const Diagnostic &D) { return D.Main.Where; });
}

void Diagnostics::print(llvm::raw_ostream &Out, bool Color) const {
  Printer Output(Files, Out, Color);
  for (const Diagnostic &D : Kept)
    Output.print(D);
  if (isFull())
    Out << "stopped after ";
  if (hasErrors())
    Out << counted(Errors, "error") << '\n';
}

Diagnostic &reportDuplicate(Diagnostics &Messages, std::string_view What,
                            std::string_view Name, Span Second, Span First) {
  Diagnostic &D = Messages.error(Second, "the " + std::string(What) + " " +
                                             quote(Name) + " is defined twice");
  return First == Second ? D.help("a loop repeats this statement")
                         : D.note(First, "the first is here");
}

std::string counted(size_t Count, std::string_view One, std::string_view Many) {
  const std::string Number = std::to_string(Count) + " ";
  if (Count == 1)
    return Number + std::string(One);
  return Number + (Many.empty() ? std::string(One) + "s" : std::string(Many));
}

} // namespace gnnc::frontend
