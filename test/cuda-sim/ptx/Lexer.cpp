#include "test/cuda-sim/ptx/Lexer.h"

#include "test/cuda-sim/ptx/Syntax.h"

#include <algorithm>
#include <charconv>

namespace gnnc::sim {

static bool isDigit(char C) { return C >= '0' && C <= '9'; }

static bool isWordCharacter(char C) {
  return isDigit(C) || (C >= 'a' && C <= 'z') || (C >= 'A' && C <= 'Z') ||
         C == '_' || C == '$' || C == '%' || C == '.';
}

void Lexer::skipSpace() {
  while (!Rest.empty()) {
    size_t Length = 1;
    if (Rest.starts_with("//"))
      Length = Rest.find('\n');
    else if (Rest.starts_with("/*"))
      Length = std::min(Rest.find("*/"), Rest.size()) + 2;
    else if (Rest[0] != ' ' && Rest[0] != '\t' && Rest[0] != '\n' &&
             Rest[0] != '\r')
      return;
    std::string_view Skipped = Rest.substr(0, Length);
    Line += static_cast<int>(std::ranges::count(Skipped, '\n'));
    Rest.remove_prefix(Skipped.size());
  }
}

void Lexer::advance() {
  skipSpace();
  size_t Length = 0;
  while (Length < Rest.size() && isWordCharacter(Rest[Length]))
    ++Length;
  if (Rest.starts_with('"'))
    Length = Rest.find('"', 1) + 1;
  Token = Rest.substr(0, std::max<size_t>(Length, 1));
  Rest.remove_prefix(Token.size());
}

bool Lexer::atNumber() const {
  return !Token.empty() && (isDigit(Token[0]) || Token == "-");
}

std::string_view Lexer::next() {
  std::string_view Current = Token;
  if (Current.empty())
    unexpected();
  advance();
  return Current;
}

bool Lexer::accept(std::string_view Expected) {
  if (Token != Expected)
    return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view Expected) {
  if (!accept(Expected))
    unexpected();
}

uint64_t Lexer::number() {
  bool Negative = accept("-");
  std::string_view Digits = Token;
  int Base = 10;
  if (Digits.starts_with("0x") || Digits.starts_with("0f") ||
      Digits.starts_with("0d")) {
    Digits.remove_prefix(2);
    Base = 16;
  }
  if (Digits.ends_with('U'))
    Digits.remove_suffix(1);
  uint64_t Value = 0;
  auto [End, Error] =
      std::from_chars(Digits.begin(), Digits.end(), Value, Base);
  if (Error != std::errc() || End != Digits.end())
    unexpected();
  advance();
  return Negative ? -Value : Value;
}

void Lexer::skipLine() {
  Rest.remove_prefix(std::min(Rest.find('\n'), Rest.size()));
  advance();
}

void Lexer::unexpected() const {
  rejectPtx(Line, Token.empty() ? "the text ends early"
                                : "unexpected '" + std::string(Token) + "'");
}

} // namespace gnnc::sim
