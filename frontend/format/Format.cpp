#include "frontend/format/Format.h"

#include "frontend/syntax/Lexer.h"
#include "frontend/syntax/Limits.h"
#include "frontend/syntax/Parser.h"
#include "frontend/syntax/ReadBytes.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <algorithm>
#include <span>

namespace gnnc::frontend {
namespace {

constexpr size_t IndentStep = 2, CommentGap = 2;
/// Lines and comments are not lined up beyond these columns.
constexpr size_t MostBracketColumn = 60, MostCommentColumn = 100;

size_t columnsOf(std::string_view Text) {
  return std::ranges::count_if(Text, [](char C) { return (C & 0xC0) != 0x80; });
}

bool isOneOf(const Token &T, std::initializer_list<std::string_view> Texts) {
  return llvm::is_contained(Texts, T.Text);
}

/// Finds the keywords that a value follows, since `loss (a)` is not a call and
/// `return -a` is not a difference.
void findKeywords(const ast::Block &Body, std::set<uint32_t> &Starts) {
  for (const ast::Stmt &S : Body) {
    if (S.Kind != ast::Stmt::Form::Bind &&
        S.Kind != ast::Stmt::Form::Expression)
      Starts.insert(S.Where.Begin);
    for (const ast::Block &Inner : S.Blocks)
      findKeywords(Inner, Starts);
  }
}

class Layout {
public:
  Layout(std::string_view Source, const ast::File &Tree,
         std::span<const Token> Tokens)
      : Source(Source), Tokens(Tokens) {
    for (const ast::Layer &L : Tree.Layers)
      findKeywords(L.Body, Keywords);
    if (Tree.Model)
      findKeywords(Tree.Model->Body, Keywords);
  }

  std::string run() {
    for (Next = 0; Next < Tokens.size(); ++Next) {
      const Token &T = Tokens[Next];
      const size_t Begin = Next == 0 ? 0 : before().Where.End;
      const size_t End =
          T.Kind == TokenKind::End ? Source.size() : T.Where.Begin;
      const bool Breaks = addGap(Source.substr(Begin, End - Begin));
      if (T.Kind != TokenKind::End)
        addToken(Breaks);
    }
    return joinLines();
  }

private:
  struct Line {
    std::string Code;
    /// One that follows code.
    std::string_view Comment;
    size_t Indent = 0, Columns = 0;
  };
  struct Bracket {
    /// Of the lines inside it, and of a line that it starts by closing.
    size_t Inside, Closing;
  };

  const Token &before() const { return Tokens[Next - 1]; }

  void startLine(size_t Indent) {
    Lines.push_back({std::string(Indent, ' '), {}, Indent, Indent});
  }

  void write(std::string_view Text) {
    Lines.back().Code += Text;
    Lines.back().Columns += columnsOf(Text);
  }

  /// Whether the statement before the next token needs more.
  bool isUnfinished() const {
    if (Next == 0 || before().Kind != TokenKind::Symbol)
      return false;
    return before().Text == "," ? !InEntries
                                : !isOneOf(before(), {")", "]", "{", "}"});
  }

  size_t indentInside() const {
    if (!Brackets.empty())
      return Brackets.back().Inside;
    return IndentStep * (Depth + (isUnfinished() ? 1 : 0));
  }

  /// Adds the comments and blank lines that lie before the next token, and says
  /// whether that starts a line.
  bool addGap(llvm::StringRef Gap) {
    llvm::SmallVector<llvm::StringRef> Parts;
    Gap.split(Parts, '\n');
    bool Blank = false, AtTop = Next == 0 || isOneOf(before(), {"{", "(", "["});
    for (size_t I = 0; I < Parts.size(); ++I) {
      const llvm::StringRef Comment =
          Parts[I].substr(Parts[I].find('#')).rtrim(" \t\f\v\x1a");
      if (I == 0 && Next > 0) {
        Lines.back().Comment = Comment;
      } else if (Comment.empty()) {
        Blank |= I + 1 < Parts.size();
      } else {
        if (Blank && !AtTop)
          startLine(0);
        startLine(indentInside());
        write(Comment);
        Blank = AtTop = false;
      }
    }
    if (Blank && !AtTop && !isOneOf(Tokens[Next], {"}", ")", "]", ""}))
      startLine(0);
    return Parts.size() > 1 || Next == 0;
  }

  bool needsSpace(const Token &T) const {
    const Token &Last = before();
    if (isOneOf(Last, {"(", "["}) || isOneOf(T, {")", "]", ",", ":"}) ||
        (Last.Text == "{" && T.Text == "}") || AfterSign)
      return false;
    if (isOneOf(T, {"(", "["}) && AfterValue)
      return false;
    if (!isOneOf(Last, {".", ".."}) && !isOneOf(T, {".", ".."}))
      return true;
    // A point would join a number's own.
    return (Last.Text.ends_with('.') && T.Text.starts_with('.')) ||
           (Last.Kind == TokenKind::Integer && T.Text == ".");
  }

  bool isKeyword(size_t Index) const {
    const Token &T = Tokens[Index];
    return Keywords.contains(T.Where.Begin) ||
           (T.Text == "if" && Index > 0 && Tokens[Index - 1].Text == "else") ||
           (T.Text == "in" && Index > 1 && Tokens[Index - 2].Text == "for" &&
            isKeyword(Index - 2));
  }

  void addToken(bool Breaks) {
    const Token &T = Tokens[Next];
    const bool Closes = isOneOf(T, {")", "]"});
    Depth -= T.Text == "}" ? 1 : 0;
    if (T.StartsLine && Brackets.empty())
      AfterValue = false;
    if (Breaks)
      startLine(Closes ? Brackets.back().Closing : indentInside());
    else if (T.StartsLine)
      write("; ");
    else if (needsSpace(T))
      write(" ");
    write(T.Text);

    if (T.Text == "{" && Depth++ == 0)
      InEntries = isOneOf(before(), {"data", "train"});
    if (Closes)
      Brackets.pop_back();
    if (isOneOf(T, {"(", "["}))
      open();
    AfterSign = T.Text == "-" && !AfterValue;
    AfterValue = T.Kind == TokenKind::Symbol ? Closes : !isKeyword(Next);
  }

  /// Later lines go under the first item, unless that starts a line itself.
  void open() {
    const Line &Now = Lines.back();
    const size_t Begin = Tokens[Next].Where.End;
    const bool Hangs =
        Now.Columns > MostBracketColumn ||
        Source.substr(Begin, Tokens[Next + 1].Where.Begin - Begin).find('\n') !=
            std::string_view::npos;
    Brackets.push_back(
        {Hangs ? Now.Indent + IndentStep : Now.Columns, Now.Indent});
  }

  /// Comments that end neighbouring lines start in one column.
  std::string joinLines() const {
    std::string Text;
    size_t Column = 0;
    for (size_t I = 0; I < Lines.size(); ++I) {
      const Line &Now = Lines[I];
      if (I == 0 || Lines[I - 1].Comment.empty()) {
        Column = 0;
        for (size_t J = I; J < Lines.size() && !Lines[J].Comment.empty(); ++J)
          if (Lines[J].Columns <= MostCommentColumn)
            Column = std::max(Column, Lines[J].Columns);
      }
      Text += Now.Code;
      if (!Now.Comment.empty())
        Text.append(std::max(Column, Now.Columns) - Now.Columns + CommentGap,
                    ' ')
            .append(Now.Comment);
      Text += '\n';
    }
    return Text;
  }

  std::string_view Source;
  std::span<const Token> Tokens;
  std::set<uint32_t> Keywords;
  size_t Next = 0, Depth = 0;
  std::vector<Line> Lines;
  std::vector<Bracket> Brackets;
  /// In `data` or `train`, where a comma ends an entry.
  bool InEntries = false;
  bool AfterValue = false, AfterSign = false;
};

} // namespace

std::optional<Formatted> formatFile(const std::string &Path,
                                    llvm::raw_ostream &Out) {
  Sources Files;
  Diagnostics Messages(Files);
  auto Fail = [&] {
    Messages.print(Out, Out.has_colors());
    return std::nullopt;
  };
  std::string Bytes;
  if (const std::string Why =
          readBytes(Path, limits::SourceBytes, /*Imported=*/false, Bytes);
      !Why.empty()) {
    Messages.error({}, "cannot read " + quote(Path) + ": " + Why);
    return Fail();
  }
  const FileId Old = Files.add(Path, Bytes);
  const ast::File Tree = parseFile(Files, Old, Messages);
  if (Messages.hasErrors())
    return Fail();
  const std::vector<Token> Tokens = tokenize(Files, Old, Messages);
  std::string Text = Layout(Files[Old].text(), Tree, Tokens).run();

  // The parser sees nothing but tokens and where statements may end.
  auto AreSame = [](const Token &A, const Token &B) {
    return A.Text == B.Text && A.StartsLine == B.StartsLine;
  };
  if (Text.size() > limits::SourceBytes)
    Messages.error({}, "formatted, " + quote(Path) + " would be too large");
  else if (!std::ranges::equal(Tokens,
                               tokenize(Files, Files.add(Path, Text), Messages),
                               AreSame))
    Messages.error({},
                   "internal error: formatting would change the meaning of " +
                       quote(Path));
  if (Messages.hasErrors())
    return Fail();
  const bool Changed = Text != Bytes;
  return Formatted{std::move(Text), Changed};
}

} // namespace gnnc::frontend
