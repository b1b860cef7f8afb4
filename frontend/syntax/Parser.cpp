// The grammar of items and statements.

#include "frontend/syntax/Parser.h"

#include "frontend/syntax/Limits.h"
#include "frontend/syntax/ParseExpression.h"

#include <algorithm>
#include <array>
#include <map>

namespace gnnc::frontend {
namespace {

using ast::Stmt;
struct Keyword {
  std::string_view Text;
  Stmt::Form Kind;
  /// Whether a name must follow it, and not just any expression.
  bool NeedsName;
};

constexpr auto Keywords = std::to_array<Keyword>({
    {"message", Stmt::Form::Message, true},
    {"reduce", Stmt::Form::Reduce, true},
    {"update", Stmt::Form::Update, true},
    {"output", Stmt::Form::Output, true},
    {"param", Stmt::Form::Param, true},
    {"metric", Stmt::Form::Metric, true},
    {"for", Stmt::Form::For, true},
    {"over", Stmt::Form::Over, false},
    {"if", Stmt::Form::If, false},
    {"return", Stmt::Form::Return, false},
    {"loss", Stmt::Form::Loss, false},
});

/// What surrounds a statement.
struct Surroundings {
  bool InModel = false, InOver = false, InFor = false;
};

class BodyParser {
public:
  explicit BodyParser(Cursor &In) : In(In) {}

  ast::Block block(Surroundings Around) {
    ast::Block Body;
    In.braces(false, [&] {
      if (!Body.empty() && !Around.InModel)
        checkFollowed(Body.back());
      Body.push_back(statement(Around));
    });
    return Body;
  }

private:
  /// A keyword is one only if what it needs follows, so `loss = 1` binds a
  /// name.
  Stmt::Form classify() const {
    const Token &Second = In.peek(1);
    for (const Keyword &K : Keywords)
      if (In.at(K.Text) && !Second.StartsLine &&
          (K.NeedsName ? Second.Kind == TokenKind::Name
                       : startsExpression(Second)))
        return K.Kind;
    const bool Binds = In.peek().Kind == TokenKind::Name &&
                       (Second.Text == "=" || Second.Text == ",");
    return Binds ? Stmt::Form::Bind : Stmt::Form::Expression;
  }

  Stmt statement(Surroundings Around) {
    Stmt S{classify(), In.peek().Where};
    checkSurroundings(S, Around);
    if (S.Kind != Stmt::Form::Bind && S.Kind != Stmt::Form::Expression)
      In.take();
    switch (S.Kind) {
    case Stmt::Form::Bind:
    case Stmt::Form::Message:
    case Stmt::Form::Reduce:
    case Stmt::Form::Update:
    case Stmt::Form::Output:
      binding(S);
      break;
    case Stmt::Form::Param:
      param(S);
      break;
    case Stmt::Form::Over:
      Around.InOver = true;
      value(S);
      S.Blocks.push_back(block(Around));
      break;
    case Stmt::Form::For:
      Around.InFor = true;
      range(S);
      S.Blocks.push_back(block(Around));
      break;
    case Stmt::Form::If:
      branches(S, Around);
      break;
    case Stmt::Form::Return:
      values(S);
      break;
    case Stmt::Form::Loss:
      loss(S);
      break;
    case Stmt::Form::Metric:
      metric(S);
      break;
    case Stmt::Form::Expression:
      expression(S);
      break;
    }
    return S;
  }

  void checkSurroundings(const Stmt &S, Surroundings Around) {
    const auto Refuse = [&](const std::string &Why, std::string Cure) {
      In.messages()
          .error(S.Where, quote(In.peek().Text) + " " + Why)
          .help(std::move(Cure));
    };
    const auto Is = [&](auto... Kinds) { return ((S.Kind == Kinds) || ...); };
    if (Is(Stmt::Form::Message, Stmt::Form::Reduce) && !Around.InOver)
      Refuse("belongs inside an `over` block",
             "name the edge set: `over g { ... }`");
    if (Is(Stmt::Form::Update) && Around.InOver)
      Refuse("belongs outside `over` blocks", "move it after the closing `}`");
    if (Is(Stmt::Form::Output, Stmt::Form::Loss, Stmt::Form::Metric) &&
        !Around.InModel)
      Refuse("belongs in `model`, not in a layer",
             "return the value from the layer");
    if (Is(Stmt::Form::Return) && Around.InModel)
      Refuse("belongs in a layer, not in `model`", "write `output name = v`");
    if (Is(Stmt::Form::Param) && Around.InFor)
      Refuse("is not allowed in a `for` body",
             "declare it before the loop to share it, or in a layer to have "
             "one for each call");
  }

  void checkFollowed(const Stmt &Before) {
    if (Before.Kind == Stmt::Form::Return)
      In.messages()
          .error(In.peek().Where, "this statement can never run")
          .note(Before.Where, "the layer returns here");
  }

  void value(Stmt &S) { S.Values.push_back(parseExpression(In)); }

  void values(Stmt &S) {
    value(S);
    while (In.continues() && In.accept(","))
      value(S);
  }

  void binding(Stmt &S) {
    S.Names.push_back(In.name("a name"));
    while (In.accept(","))
      S.Names.push_back(In.name("a name"));
    In.expect("=");
    values(S);
  }

  void param(Stmt &S) {
    S.Names.push_back(In.name("a name"));
    In.expect(":");
    S.Declared = parseShapedName(In);
    if (!In.accept("="))
      In.fail(S.Names[0].Where.through(In.last()),
              "this parameter has no initial value")
          .help("add one, such as `= glorot` or `= zeros`");
    value(S);
  }

  void range(Stmt &S) {
    S.Names.push_back(In.name("a name"));
    In.expect("in");
    value(S);
    if (!In.accept(".."))
      In.expected("`..`").help("a loop is written `for i in 0..n { ... }`");
    value(S);
  }

  void branches(Stmt &S, Surroundings Around) {
    while (true) {
      value(S);
      S.Blocks.push_back(block(Around));
      if (In.peek(1).Text == "=" || !In.accept("else"))
        return;
      if (!In.accept("if"))
        break;
    }
    S.Blocks.push_back(block(Around));
  }

  void optionalName(Stmt &S) {
    if (In.peek(1).Text != "=")
      return;
    S.Names.push_back(In.name("a name"));
    In.take();
  }

  void loss(Stmt &S) {
    optionalName(S);
    value(S);
    if (!In.continues() || !In.accept(","))
      return;
    if (!In.accept("weight"))
      In.expected("`weight = ...`")
          .help("for several losses, write a `loss` statement for each");
    In.expect("=");
    value(S);
  }

  void metric(Stmt &S) {
    optionalName(S);
    value(S);
    if (S.Names.empty() && S.Values[0].Kind != ast::Expr::Form::Call)
      In.fail(S.Values[0].Where,
              "a metric is a call, such as `accuracy(logits, paper.y)`")
          .help("for the mean of any value, give it a name: `metric name = v`");
    if (S.Names.empty() || !In.continues() || !In.accept(","))
      return;
    if (!In.accept("better"))
      In.expected("`better = higher` or `better = lower`");
    In.expect("=");
    S.Names.push_back(In.name("`higher` or `lower`"));
  }

  void expression(Stmt &S) {
    const Token &First = In.peek();
    if (!startsExpression(First)) {
      Diagnostic &D = In.expected("a statement");
      if (First.Text.find_first_of("+*/@^<>") != std::string_view::npos)
        D.help("to continue a line, end it with the operator");
      return;
    }
    if (First.Kind == TokenKind::Name && In.peek(1).Kind == TokenKind::Name &&
        !In.peek(1).StartsLine) {
      unknownKeyword(First);
      return;
    }
    value(S);
  }

  void unknownKeyword(const Token &First) {
    Diagnostic &D =
        In.fail(First.Where, quote(First.Text) + " does not start a statement");
    std::vector<std::string> Known;
    Known.reserve(Keywords.size());
    for (const Keyword &K : Keywords)
      Known.emplace_back(K.Text);
    if (First.Text == "layer" || First.Text == "const")
      D.help("it belongs outside all blocks; is a `}` missing above?");
    else
      D.suggest(First.Text, Known);
  }

  Cursor &In;
};

ast::Slot parseSlot(Cursor &In, std::string_view What) {
  ast::Slot S{In.name(What)};
  if (!In.accept(":"))
    In.expected("`:` and a type");
  S.Declared = parseType(In);
  if (In.continues() && In.accept("="))
    S.Default = parseExpression(In);
  return S;
}

void checkType(Cursor &In, const ast::Type &T,
               const std::vector<std::string> &Known) {
  const std::string_view Name = T.Name.Text;
  if (std::ranges::count(Known, Name) == 0) {
    Diagnostic &D = In.messages().error(
        T.Where, Name.empty() ? "this shape needs `float` before it"
                              : "unknown type " + quote(Name));
    if (!Name.empty())
      D.offer(Name, Known, "the types here are");
  } else if (Name != "float" && Name != "category" && Name != "categories" &&
             Name != "words" && !T.Sizes.empty()) {
    In.messages().error(T.Where, "only `float` can have a shape");
  }
}

ast::Setting parseSetting(Cursor &In) {
  ast::Setting S{In.name("a key")};
  if (In.continuesWith("["))
    In.enclosed("[", "]", [&] { S.Pattern = parseExpression(In); });
  In.expect("=");
  S.Value = parseExpression(In);
  return S;
}

bool atSetting(const Cursor &In) { return In.peek(1).Text == "="; }

ast::Slot parseField(Cursor &In) {
  ast::Word Marker;
  if ((In.at("label") || In.at("feature")) &&
      In.peek(1).Kind == TokenKind::Name && In.peek(2).Text == ":")
    Marker = In.name("a field");
  ast::Slot Field = parseSlot(In, "a field");
  Field.Marker = Marker;
  if (In.peek().Kind != TokenKind::End)
    checkType(In, Field.Declared,
              {"float", "category", "categories", "words", "time"});
  if (!In.continuesWith("{"))
    return Field;
  In.braces(true, [&] { Field.Settings.push_back(parseSetting(In)); });
  if (In.continuesWith("="))
    In.fail(In.peek().Where, "a fill value goes before the settings")
        .help(R"(write `x: float = 0 { column = "X" }`)");
  return Field;
}

ast::Set parseSet(Cursor &In) {
  ast::Set S;
  if (!In.at("graphs") && !In.at("nodes") && !In.at("edges"))
    In.expected("`graphs`, `nodes` or `edges`");
  S.Keyword = In.name("a set");
  S.Name = In.name("the name of the set");
  if (S.Keyword.Text == "edges") {
    if (!In.accept(":"))
      In.expected("`:`").help("write `edges name: source -> destination`");
    S.Source = In.name("the source's set");
    In.expect("->");
    S.Destination = In.name("the destination's set");
  } else if (S.Keyword.Text == "nodes" && In.accept("in")) {
    S.Graphs = In.name("a graph set");
  }
  S.Timeless = In.continuesWith("timeless") && In.accept("timeless");
  if (In.at("{"))
    In.braces(true, [&] {
      if (atSetting(In))
        S.Settings.push_back(parseSetting(In));
      else
        S.Fields.push_back(parseField(In));
    });
  return S;
}

/// Needs no caller, so it also finds the mistakes of a layer that is not
/// called.
void checkArguments(Cursor &In, const ast::Layer &L) {
  static const std::vector<std::string> Types = {
      "edges", "nodes", "float",  "category", "int",  "real",
      "bool",  "list",  "string", "time",     "layer"};
  std::map<std::string_view, Span> Seen;
  for (const ast::Slot &S : L.Arguments) {
    checkType(In, S.Declared, Types);
    if (const auto [Old, IsNew] = Seen.emplace(S.Name.Text, S.Name.Where);
        !IsNew)
      reportDuplicate(In.messages(), "argument", S.Name.Text, S.Name.Where,
                      Old->second);
  }
}

ast::Layer parseLayer(Cursor &In) {
  ast::Layer L{In.name("the name of the layer")};
  In.list("(", ")",
          [&] { L.Arguments.push_back(parseSlot(In, "an argument")); });
  if (L.Arguments.size() > limits::Arguments)
    In.fail(L.Name.Where, "a layer can have at most " +
                              counted(limits::Arguments, "argument"));
  if (In.at("{"))
    checkArguments(In, L);
  L.Body = BodyParser(In).block({});
  return L;
}

void parseModel(Cursor &In, ast::File &File) {
  const ast::Word Name = In.name("`model`");
  if (File.Model)
    In.messages()
        .error(Name.Where, "a file can have only one `model`")
        .note(File.Model->Name.Where, "the first is here");
  File.Model = {Name, {}, BodyParser(In).block({.InModel = true})};
}

void parseItem(Cursor &In, ast::File &File) {
  if (In.accept("import")) {
    if (In.peek().Kind == TokenKind::String)
      File.Imports.push_back({stringValue(In.take()), In.last()});
    else
      In.expected("a path in quotes");
  } else if (In.accept("const")) {
    const ast::Word Name = In.name("a name");
    In.expect("=");
    File.Consts.push_back({Name, parseExpression(In)});
  } else if (In.accept("data")) {
    In.braces(true, [&] {
      if (atSetting(In))
        File.DataSettings.push_back(parseSetting(In));
      else
        File.Sets.push_back(parseSet(In));
    });
  } else if (In.accept("layer")) {
    File.Layers.push_back(parseLayer(In));
  } else if (In.at("model")) {
    parseModel(In, File);
  } else if (In.accept("train")) {
    In.braces(true, [&] { File.Settings.push_back(parseSetting(In)); });
  } else {
    const std::string_view Found = In.peek().Text;
    In.expected("`import`, `const`, `data`, `layer`, `model` or `train`")
        .suggest(Found, {"import", "const", "data", "layer", "model", "train"});
  }
}

} // namespace

ast::File parseFile(const Sources &Files, FileId File, Diagnostics &Messages) {
  Cursor In(Files, File, Messages);
  ast::File Tree;
  In.file([&] { parseItem(In, Tree); });
  Messages.sortByPlace();
  return Tree;
}

ast::Expr parseValue(const Sources &Files, FileId File, Diagnostics &Messages) {
  Cursor In(Files, File, Messages);
  ast::Expr Value = parseExpression(In);
  if (In.peek().Kind != TokenKind::End)
    In.expected("the end of the value");
  return Value;
}

} // namespace gnnc::frontend
