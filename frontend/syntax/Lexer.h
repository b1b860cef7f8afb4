// Splits source text into tokens.

#ifndef GNNC_FRONTEND_SYNTAX_LEXER_H
#define GNNC_FRONTEND_SYNTAX_LEXER_H

#include "frontend/syntax/Diagnostics.h"

namespace gnnc::frontend {

/// There are no keywords: the parser decides where a name is special.
enum class TokenKind : uint8_t {
  Name,
  Integer,
  Real,
  String,
  Symbol,
  /// Text that the lexer has reported.
  Invalid,
  End
};

struct Token {
  TokenKind Kind;
  /// Whether a line end or a semicolon comes before it.
  bool StartsLine;
  Span Where;
  /// As written, with a string's quotes.
  std::string_view Text;
};

/// The last token is the only End.
std::vector<Token> tokenize(const Sources &Files, FileId File,
                            Diagnostics &Messages);

/// The text that a String token stands for.
std::string stringValue(const Token &String);

} // namespace gnnc::frontend

#endif
