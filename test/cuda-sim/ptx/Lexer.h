// Splits PTX into words and punctuation.

#ifndef GNNC_TEST_CUDA_SIM_PTX_LEXER_H
#define GNNC_TEST_CUDA_SIM_PTX_LEXER_H

#include <cstdint>
#include <string_view>

namespace gnnc::sim {

/// A word keeps its dots, so `ld.global.b32` and `%tid.x` are one token each.
/// Every method rejects the module if the text is not what it expects.
class Lexer {
public:
  explicit Lexer(std::string_view Text) : Rest(Text) { advance(); }

  /// Empty at the end.
  [[nodiscard]] std::string_view peek() const { return Token; }
  [[nodiscard]] bool atNumber() const;
  [[nodiscard]] int line() const { return Line; }

  std::string_view next();
  bool accept(std::string_view Expected);
  void expect(std::string_view Expected);
  /// An integer, which may be negative, or the bits of a float literal.
  uint64_t number();
  /// Drops the rest of the current token's line.
  void skipLine();
  [[noreturn]] void unexpected() const;

private:
  void skipSpace();
  void advance();

  std::string_view Rest, Token;
  int Line = 1;
};

} // namespace gnnc::sim

#endif
