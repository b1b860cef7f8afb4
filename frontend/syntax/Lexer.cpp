#include "frontend/syntax/Lexer.h"

#include "frontend/syntax/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"

#include <array>

namespace gnnc::frontend {
namespace {

/// Longest first.
constexpr auto Symbols = std::to_array<std::string_view>(
    {"...", "..", "->", "==", "!=", "<=", ">=", "(", ")", "[", "]", "{", "}",
     ",",   ":",  ".",  "=",  "<",  ">",  "+",  "-", "*", "/", "@", "^"});

/// What other languages and word processors write, and what to write instead.
struct Stranger {
  std::string_view Text, Cure;
};
constexpr auto Strangers = std::to_array<Stranger>({
    {"**", "a power is written `a ^ b`"},
    {"//", "a comment starts with `#`, and `/` divides integers exactly"},
    {"/*", "a comment starts with `#`"},
    {"+=", "bind the name again: `a = a + b`"},
    {"-=", "bind the name again: `a = a - b`"},
    {"*=", "bind the name again: `a = a * b`"},
    {"&&", "comparisons give 0 or 1, so multiply them"},
    {"||", "comparisons give 0 or 1, so take their `maximum`"},
    {"\u201C", "write a plain `\"`"},
    {"\u201D", "write a plain `\"`"},
    {"\u2018", "write a plain `\"`"},
    {"\u2019", "write a plain `\"`"},
    {"\u2212", "write a plain `-`"},
    {"\u2013", "write a plain `-`"},
    {"\u2014", "write a plain `-`"},
    {"\u00D7", "write `*`"},
    {"\u2192", "write `->`"},
});

bool isSpace(char32_t C) {
  return C == ' ' || C == '\t' || C == '\f' || C == '\v' || C == 0xA0 ||
         (C >= 0x2000 && C <= 0x200B) || C == 0x202F || C == 0x3000 ||
         C == 0xFEFF;
}

/// Beyond ASCII, anything printable outside the blocks of punctuation, symbols
/// and full-width forms.
bool isLetter(char32_t C) {
  if (C < 0x80)
    return llvm::isAlpha(static_cast<char>(C)) || C == '_';
  return C >= 0xC0 && C != 0xD7 && C != 0xF7 && (C < 0x2000 || C > 0x303F) &&
         (C < 0xFE00 || C > 0xFFFF) &&
         llvm::sys::unicode::isPrintable(static_cast<int>(C));
}

class Lexer {
public:
  Lexer(std::string_view Text, FileId File, Diagnostics &Messages)
      : Text(Text), File(File), Messages(Messages) {}

  std::vector<Token> run() {
    std::vector<Token> Tokens;
    while (true) {
      const bool StartsLine = skipBlanks() || Tokens.empty();
      if (Next == Text.size() || Messages.isFull())
        break;
      Begin = Next;
      const TokenKind Kind = scan();
      Tokens.push_back({Kind, StartsLine, span(), scanned()});
    }
    const uint32_t Last = Tokens.empty() ? 0 : Tokens.back().Where.End;
    Tokens.push_back({TokenKind::End, true, {File, Last, Last}, ""});
    return Tokens;
  }

private:
  std::string_view rest() const { return Text.substr(Next); }
  std::string_view scanned() const { return Text.substr(Begin, Next - Begin); }
  Span span() const { return {File, Begin, Next}; }
  char peek(size_t Ahead = 0) const {
    return Next + Ahead < Text.size() ? Text[Next + Ahead] : '\0';
  }
  bool atLineEnd() const { return Next == Text.size() || peek() == '\n'; }

  void skipLine() {
    while (!atLineEnd())
      ++Next;
  }

  /// Returns whether it passed the end of a statement.
  bool skipBlanks() {
    bool EndsLine = false;
    while (Next < Text.size()) {
      const auto [Code, Bytes] = firstCharacter(rest());
      if (Code == '#') {
        skipLine();
      } else if (Code == '\n' || Code == ';') {
        EndsLine = true;
        ++Next;
      } else if (isSpace(Code)) {
        Next += Bytes;
      } else {
        break;
      }
    }
    return EndsLine;
  }

  void skipDigits() {
    while (llvm::isDigit(peek()))
      ++Next;
  }

  void skipWord() {
    while (Next < Text.size()) {
      const auto [Code, Bytes] = firstCharacter(rest());
      if (!isLetter(Code) && !llvm::isDigit(peek()))
        return;
      Next += Bytes;
    }
  }

  TokenKind refuse(std::string Message, std::string_view Cure = "") {
    Diagnostic &D = Messages.error(span(), std::move(Message));
    if (!Cure.empty())
      D.help(std::string(Cure));
    return TokenKind::Invalid;
  }

  TokenKind scan() {
    const TokenKind Kind = scanAnyLength();
    if (Kind == TokenKind::Invalid || Next - Begin <= limits::NameBytes)
      return Kind;
    return refuse("this is longer than the limit of " +
                  counted(limits::NameBytes, "byte"));
  }

  TokenKind scanAnyLength() {
    if (isLetter(firstCharacter(rest()).Code)) {
      skipWord();
      return TokenKind::Name;
    }
    if (llvm::isDigit(peek(peek() == '.' ? 1 : 0)))
      return scanNumber();
    if (peek() == '"' || peek() == '\'')
      return scanString();
    return scanSymbol();
  }

  TokenKind scanNumber() {
    TokenKind Kind = TokenKind::Integer;
    skipDigits();
    if (peek() == '.' && peek(1) != '.') {
      Kind = TokenKind::Real;
      ++Next;
      skipDigits();
    }
    const uint32_t Digits = peek(1) == '-' || peek(1) == '+' ? 2 : 1;
    if (llvm::toLower(peek()) == 'e' && llvm::isDigit(peek(Digits))) {
      Kind = TokenKind::Real;
      Next += Digits;
      skipDigits();
    }
    const uint32_t End = Next;
    skipWord();
    if (Next == End)
      return Kind;
    return refuse("this is not a number",
                  "numbers look like `3`, `0.5` and `1e-7`, and a product "
                  "needs a `*`");
  }

  TokenKind scanString() {
    const char Quote = Text[Next++];
    bool Clean = true;
    while (!atLineEnd() && peek() != Quote) {
      if (peek() == '\\' && (peek(1) == Quote || peek(1) == '\\'))
        ++Next;
      const auto [Code, Bytes] = firstCharacter(rest());
      Clean &= Code != Character::Invalid && Code >= ' ';
      Next += Bytes;
    }
    if (atLineEnd())
      return refuse("this string has no closing quote");
    ++Next;
    return Clean ? TokenKind::String
                 : refuse("this string holds a control character or a byte "
                          "that is not UTF-8");
  }

  TokenKind scanSymbol() {
    for (const auto &[Spelling, Cure] : Strangers)
      if (rest().starts_with(Spelling))
        return refuseSymbol(Spelling.size(), Cure);
    for (const std::string_view Symbol : Symbols) {
      if (rest().starts_with(Symbol)) {
        Next += Symbol.size();
        return TokenKind::Symbol;
      }
    }
    const auto [Code, Bytes] = firstCharacter(rest());
    if (Code != Character::Invalid && Code >= ' ')
      return refuseSymbol(Bytes, "");
    // One error serves a whole binary or wrongly encoded file.
    Next += Bytes;
    const TokenKind Kind = refuse("unexpected byte 0x" + llvm::toHex(scanned()),
                                  "a program is plain text; save it as UTF-8");
    Next = Text.size();
    return Kind;
  }

  TokenKind refuseSymbol(size_t Bytes, std::string_view Cure) {
    Next += Bytes;
    const TokenKind Kind = refuse("unexpected " + quote(scanned()), Cure);
    // The rest may be a foreign comment or string, but its braces still count.
    while (!atLineEnd() && peek() != '{' && peek() != '}' && peek() != '#')
      ++Next;
    return Kind;
  }

  std::string_view Text;
  FileId File;
  Diagnostics &Messages;
  uint32_t Begin = 0, Next = 0;
};

} // namespace

std::vector<Token> tokenize(const Sources &Files, FileId File,
                            Diagnostics &Messages) {
  return Lexer(Files[File].text(), File, Messages).run();
}

std::string stringValue(const Token &String) {
  const std::string_view Text = String.Text;
  std::string Value;
  for (size_t I = 1; I + 1 < Text.size(); ++I) {
    if (Text[I] == '\\' && (Text[I + 1] == Text[0] || Text[I + 1] == '\\'))
      ++I;
    Value += Text[I];
  }
  return Value;
}

} // namespace gnnc::frontend
