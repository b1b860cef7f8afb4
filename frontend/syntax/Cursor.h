// The parser's place among the tokens, and its recovery from errors.

#ifndef GNNC_FRONTEND_SYNTAX_CURSOR_H
#define GNNC_FRONTEND_SYNTAX_CURSOR_H

#include "frontend/syntax/Ast.h"
#include "frontend/syntax/Lexer.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace gnnc::frontend {

/// After `fail`, the cursor shows only the end of the file until the enclosing
/// `entry` resumes at the next line. So a parsing function needs no error
/// paths, and one mistake gives one error.
class Cursor {
public:
  Cursor(const Sources &Files, FileId File, Diagnostics &Messages);

  const Token &peek(size_t Ahead = 0) const;
  const Token &take();
  /// Of the token taken last.
  Span last() const;
  bool at(std::string_view Text) const { return peek().Text == Text; }
  bool accept(std::string_view Text);
  /// Whether the next token belongs to the same statement, being on the same
  /// line or within brackets.
  bool continues() const;
  bool continuesWith(std::string_view Text) const {
    return continues() && at(Text);
  }
  void expect(std::string_view Text);
  /// `What` completes "expected ...".
  ast::Word name(std::string_view What);

  Diagnostic &fail(Span Where, std::string Text);
  Diagnostic &expected(std::string_view What);
  Diagnostics &messages() { return Messages; }

  /// Parses items between commas and the brackets `Open` and `Close`.
  void list(std::string_view Open, std::string_view Close,
            llvm::function_ref<void()> Item);
  /// Parses what lies between brackets.
  void enclosed(std::string_view Open, std::string_view Close,
                llvm::function_ref<void()> Inside);
  /// Parses `{`, entries and `}`.
  void braces(bool Commas, llvm::function_ref<void()> Entry);
  /// Parses entries up to the end of the file.
  void file(llvm::function_ref<void()> Entry);

  /// Counts levels of nesting for as long as it lives.
  class Nest {
  public:
    explicit Nest(Cursor &In) : In(In), Outer(In.Depth) {}
    Nest(const Nest &) = delete;
    Nest &operator=(const Nest &) = delete;
    ~Nest() { In.Depth = Outer; }
    /// Fails past the limit.
    void deepen();

  private:
    Cursor &In;
    int Outer;
  };

private:
  void entry(bool Commas, llvm::function_ref<void()> Entry);
  void recover(size_t First);
  uint32_t column(size_t Index) const;

  const SourceFile &Source;
  Diagnostics &Messages;
  std::vector<Token> Tokens;
  size_t Next = 0;
  int Brackets = 0, Depth = 0;
  bool Failed = false;
  /// An error has been reported that explains why the file ends early.
  bool EndExplained = false;
  Diagnostic Dropped;
};

} // namespace gnnc::frontend

#endif
