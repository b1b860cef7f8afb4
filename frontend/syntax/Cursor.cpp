#include "frontend/syntax/Cursor.h"

#include "frontend/syntax/Limits.h"

#include <algorithm>

namespace gnnc::frontend {

Cursor::Cursor(const Sources &Files, FileId File, Diagnostics &Messages)
    : Source(Files[File]), Messages(Messages),
      Tokens(tokenize(Files, File, Messages)) {}

const Token &Cursor::peek(size_t Ahead) const {
  if (Failed || Messages.isFull())
    return Tokens.back();
  return Tokens[std::min(Next + Ahead, Tokens.size() - 1)];
}

const Token &Cursor::take() {
  const Token &Taken = peek();
  if (Taken.Kind != TokenKind::End)
    ++Next;
  return Taken;
}

Span Cursor::last() const { return Tokens[Next == 0 ? 0 : Next - 1].Where; }

bool Cursor::accept(std::string_view Text) {
  if (!at(Text))
    return false;
  take();
  return true;
}

bool Cursor::continues() const { return Brackets > 0 || !peek().StartsLine; }

void Cursor::expect(std::string_view Text) {
  if (!accept(Text))
    expected(quote(Text));
}

ast::Word Cursor::name(std::string_view What) {
  if (peek().Kind != TokenKind::Name) {
    expected(What);
    return {"", last()};
  }
  const Token &Name = take();
  return {Name.Text, Name.Where};
}

Diagnostic &Cursor::fail(Span Where, std::string Text) {
  const TokenKind Found = peek().Kind;
  const bool Reported = Failed || Found == TokenKind::Invalid ||
                        (Found == TokenKind::End && EndExplained);
  Failed = true;
  return Reported ? Dropped = {} : Messages.error(Where, std::move(Text));
}

Diagnostic &Cursor::expected(std::string_view What) {
  const Token &Found = peek();
  const std::string Text = "expected " + std::string(What);
  if (Found.Kind == TokenKind::End)
    return fail(Found.Where, Text + ", but the file ends");
  return fail(Found.Where, Text + ", found " + quote(Found.Text));
}

void Cursor::enclosed(std::string_view Open, std::string_view Close,
                      llvm::function_ref<void()> Inside) {
  expect(Open);
  const Span Opened = last();
  ++Brackets;
  Inside();
  --Brackets;
  if (accept(Close))
    return;
  if (peek().StartsLine || at("}"))
    fail(Opened, "this " + quote(Open) + " is not closed")
        .note({Opened.File, last().End, last().End},
              "expected " + quote(Close) + " here");
  else
    expected(quote(Close)).note(Opened, "to match this " + quote(Open));
}

void Cursor::list(std::string_view Open, std::string_view Close,
                  llvm::function_ref<void()> Item) {
  enclosed(Open, Close, [&] {
    while (!at(Close)) {
      Item();
      if (!accept(","))
        return;
    }
  });
}

void Cursor::braces(bool Commas, llvm::function_ref<void()> Entry) {
  Nest Level(*this);
  Level.deepen();
  expect("{");
  if (Failed)
    return;
  const Span Opened = last();
  while (!at("}") && peek().Kind != TokenKind::End)
    entry(Commas, Entry);
  if (!accept("}"))
    fail(Opened, "this `{` is not closed");
}

void Cursor::file(llvm::function_ref<void()> Entry) {
  while (peek().Kind != TokenKind::End)
    entry(false, Entry);
}

void Cursor::entry(bool Commas, llvm::function_ref<void()> Entry) {
  const size_t First = Next;
  Entry();
  const bool Ended = Failed || (Commas && accept(",")) || peek().StartsLine ||
                     at("}") || Tokens[Next - 1].Text == "}";
  if (!Ended)
    expected(Commas ? "`,` or the end of the line" : "the end of the line");
  if (Failed)
    recover(First);
}

uint32_t Cursor::column(size_t Index) const {
  return Source.position(Tokens[Index].Where.Begin).Column;
}

// Brackets cannot be trusted here, so indentation tells a statement's later
// lines from the next statement.
void Cursor::recover(size_t First) {
  Failed = false;
  int Braces = 0;
  for (Next = std::max(Next, First); Next + 1 < Tokens.size(); ++Next) {
    const Token &T = Tokens[Next];
    const bool Resumes = T.StartsLine && column(Next) <= column(First) &&
                         T.Text != ")" && T.Text != "]" && T.Text != "{" &&
                         T.Text != "else";
    if (Next > First && Braces == 0 && (Resumes || T.Text == "}"))
      return;
    if (T.Text == "{")
      ++Braces;
    else if (T.Text == "}" && Braces > 0)
      --Braces;
  }
  EndExplained = true;
}

void Cursor::Nest::deepen() {
  if (++In.Depth > limits::Nesting)
    In.fail(In.peek().Where, "this is nested more than " +
                                 counted(limits::Nesting, "level") + " deep")
        .help("bind a part of it to a name");
}

} // namespace gnnc::frontend
