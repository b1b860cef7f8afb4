#include "frontend/syntax/ParseExpression.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace gnnc::frontend {
namespace {

using ast::Expr;
using Form = Expr::Form;

/// The operators that group to the left, loosest first.
constexpr std::array<std::array<std::string_view, 6>, 3> Levels = {
    {{"<", "<=", ">", ">=", "==", "!="}, {"+", "-"}, {"*", "/", "@"}}};

Expr wrap(Form Kind, Expr First) {
  Expr E{Kind, First.Where};
  E.Operands.push_back(std::move(First));
  return E;
}

Expr parseInteger(Cursor &In) {
  const Token &Digits = In.take();
  int64_t Value = 0;
  if (std::from_chars(Digits.Text.begin(), Digits.Text.end(), Value).ec !=
      std::errc())
    In.messages()
        .error(Digits.Where, "this integer does not fit in 64 bits")
        .help("write a real, such as `1e20`");
  return {Form::Literal, Digits.Where, {}, Value};
}

Expr parseReal(Cursor &In) {
  const Token &Digits = In.take();
  const double Value = std::strtod(std::string(Digits.Text).c_str(), nullptr);
  if (std::isinf(Value))
    In.messages()
        .warning(Digits.Where, "this number is so large that it is infinite")
        .help("write `inf` if you mean that");
  return {Form::Literal, Digits.Where, {}, Value};
}

void parseArgument(Cursor &In, Expr &Call) {
  ast::Word Label;
  if (In.peek().Kind == TokenKind::Name && In.peek(1).Text == "=") {
    Label = In.name("a name");
    In.take();
  } else if (!Call.Labels.empty() && !Call.Labels.back().Text.empty() &&
             startsExpression(In.peek())) {
    In.fail(In.peek().Where, "a positional argument cannot follow a named one")
        .note(Call.Labels.back().Where, "this argument is named");
  }
  Call.Labels.push_back(Label);
  Call.Operands.push_back(parseExpression(In));
}

Expr parseNameOrCall(Cursor &In) {
  const ast::Word Name = In.name("a name");
  Expr E{Form::Name, Name.Where, Name};
  if (In.continuesWith("(")) {
    E.Kind = Form::Call;
    In.list("(", ")", [&] { parseArgument(In, E); });
  }
  return E;
}

Expr parsePrimary(Cursor &In) {
  const Token &First = In.peek();
  Expr E{Form::List, First.Where};
  if (First.Kind == TokenKind::Integer)
    return parseInteger(In);
  if (First.Kind == TokenKind::Real)
    return parseReal(In);
  if (First.Kind == TokenKind::String)
    return {Form::Literal, First.Where, {}, stringValue(In.take())};
  if (First.Kind == TokenKind::Name)
    E = parseNameOrCall(In);
  else if (In.at("("))
    In.enclosed("(", ")", [&] { E = parseExpression(In); });
  else if (In.at("["))
    In.list("[", "]", [&] { E.Operands.push_back(parseExpression(In)); });
  else
    In.expected("a value");
  E.Where = First.Where.through(In.last());
  return E;
}

Expr parsePostfix(Cursor &In) {
  Cursor::Nest Level(In);
  Expr E = parsePrimary(In);
  while (In.continuesWith(".") || In.continuesWith("[")) {
    if (In.accept(".")) {
      E = wrap(Form::Field, std::move(E));
      E.Name = In.name("the name of a field");
      if (In.continuesWith("("))
        In.fail(E.Name.Where,
                "values have no methods, and functions no modules")
            .help("write `" + std::string(E.Name.Text) +
                  "(...)`, with the value as an argument");
    } else {
      E = wrap(Form::Index, std::move(E));
      In.enclosed("[", "]", [&] {
        if (!In.at(":"))
          E.Operands.push_back(parseExpression(In));
        if (In.at(":") || In.at(".."))
          In.fail(In.peek().Where, "an index cannot be a range")
              .help("write `slice(v, from, to)`");
        if (In.at(","))
          In.fail(In.peek().Where, "an index picks along one axis")
              .help("write `v[i][j]`");
      });
    }
    E.Where = E.Where.through(In.last());
    Level.deepen();
  }
  return E;
}

void takeOperator(Cursor &In, Expr &Chain) {
  const Token &Operator = In.take();
  Chain.Labels.push_back({Operator.Text, Operator.Where});
}

Expr parseUnary(Cursor &In) {
  Cursor::Nest Level(In);
  Level.deepen();
  const Span First = In.peek().Where;
  Expr E;
  if (In.accept("-")) {
    E = wrap(Form::Negate, parseUnary(In));
  } else {
    E = parsePostfix(In);
    if (!In.continuesWith("^"))
      return E;
    E = wrap(Form::Chain, std::move(E));
    takeOperator(In, E);
    E.Operands.push_back(parseUnary(In));
  }
  E.Where = First.through(In.last());
  return E;
}

bool atOperator(const Cursor &In, size_t Level) {
  return In.continues() && In.peek().Kind == TokenKind::Symbol &&
         std::ranges::count(Levels[Level], In.peek().Text) > 0;
}

Expr parseLevel(Cursor &In, size_t Level) {
  if (Level == Levels.size())
    return parseUnary(In);
  Expr E = parseLevel(In, Level + 1);
  if (!atOperator(In, Level))
    return E;
  E = wrap(Form::Chain, std::move(E));
  while (atOperator(In, Level)) {
    takeOperator(In, E);
    E.Operands.push_back(parseLevel(In, Level + 1));
  }
  E.Where = E.Where.through(In.last());
  return E;
}

void parseShape(Cursor &In, ast::Type &T) {
  In.list("[", "]", [&] {
    if (T.Sizes.empty() && In.accept("..."))
      T.Sizes.push_back({Form::AnyAxes, In.last()});
    else
      T.Sizes.push_back(parseExpression(In));
  });
  if (T.Sizes.empty())
    In.fail(In.last(), "a shape has at least one axis").help("write `[1]`");
}

} // namespace

bool startsExpression(const Token &First) {
  if (First.Kind == TokenKind::Symbol)
    return First.Text == "(" || First.Text == "[" || First.Text == "-";
  return First.Kind != TokenKind::End;
}

Expr parseExpression(Cursor &In) { return parseLevel(In, 0); }

ast::Type parseShapedName(Cursor &In) {
  ast::Type T;
  const Span First = In.peek().Where;
  if (!In.at("["))
    T.Name = In.name("a type or a shape");
  if (T.Name.Text.empty() || In.continuesWith("["))
    parseShape(In, T);
  T.Where = First.through(In.last());
  return T;
}

ast::Type parseType(Cursor &In) {
  if (!In.at("category") && !In.at("categories") && !In.at("words"))
    return parseShapedName(In);
  ast::Type T{In.name("a type")};
  In.enclosed("(", ")", [&] {
    T.Sizes.push_back(parseExpression(In));
    if (T.Name.Text == "categories" && In.accept(","))
      T.Sizes.push_back(parseExpression(In));
    T.Names = T.Name.Text == "category" && In.accept(",");
    if (T.Names)
      In.expect("names");
  });
  T.Where = T.Name.Where.through(In.last());
  return T;
}

} // namespace gnnc::frontend
