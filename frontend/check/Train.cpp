// The `train` block.

#include "frontend/check/Arguments.h"
#include "frontend/check/Evaluate.h"
#include "frontend/terms/Operands.h"

#include <cmath>
#include <fnmatch.h>

namespace gnnc::frontend {
namespace {

/// A value as its flag would spell it, or nothing after an error.
using Spelling = std::optional<std::string>;

Spelling integerFrom(Context &Ctx, const Term &T, int64_t Least) {
  constexpr int64_t Most = std::numeric_limits<int32_t>::max();
  const auto *Integer = T.as<int64_t>();
  if (Integer && *Integer >= Least && *Integer <= Most)
    return std::to_string(*Integer);
  Ctx.mismatch(T, "an integer from " + std::to_string(Least) + " to " +
                      std::to_string(Most));
  return std::nullopt;
}

Spelling realIf(Context &Ctx, const Term &T, bool (*Accepts)(double),
                std::string_view Wanted) {
  const double Number = T.is<bool>() ? NAN : T.number().value_or(NAN);
  if (std::abs(Number) <= std::numeric_limits<float>::max() && Accepts(Number))
    return formatNumber(Number);
  Ctx.mismatch(T, Wanted);
  return std::nullopt;
}

template <int64_t Least> Spelling count(Context &Ctx, const ast::Expr &E) {
  return integerFrom(Ctx, evaluate(Ctx, E), Least);
}

Spelling rate(Context &Ctx, const ast::Expr &E) {
  return realIf(
      Ctx, evaluate(Ctx, E), [](double X) { return X >= 0; },
      "a finite number of at least 0");
}

Spelling belowOne(Context &Ctx, const Term &T) {
  return realIf(
      Ctx, T, [](double X) { return X >= 0 && X < 1; },
      "a number of at least 0 and below 1");
}

Spelling decay(Context &Ctx, const ast::Expr &E) {
  return belowOne(Ctx, evaluate(Ctx, E));
}

Spelling epsilon(Context &Ctx, const ast::Expr &E) {
  return realIf(
      Ctx, evaluate(Ctx, E),
      [](double X) { return X >= std::numeric_limits<float>::min(); },
      "a finite number above 0");
}

/// A string, whose quotes may be left out.
Spelling word(Context &Ctx, const ast::Expr &E) {
  if (E.Kind == ast::Expr::Form::Name && !isOwnName(Ctx, E.Name))
    return E.Name.str();
  const Term T = evaluate(Ctx, E);
  if (const auto *Text = T.as<std::string>())
    return *Text;
  Ctx.mismatch(T, "a string");
  return std::nullopt;
}

Spelling oneOf(Context &Ctx, Span Where, Spelling Given,
               const std::vector<std::string> &Known, const std::string &What) {
  if (!Given || llvm::is_contained(Known, *Given))
    return Given;
  Ctx.error(Where, "there is no " + What + " " + quote(*Given))
      .offer(*Given, Known, "the choices are");
  return std::nullopt;
}

Spelling optimizer(Context &Ctx, const ast::Expr &E) {
  return oneOf(Ctx, E.Where, word(Ctx, E), {"adam", "adamw", "sgd"},
               "optimizer");
}

Spelling sampling(Context &Ctx, const ast::Expr &E) {
  return oneOf(Ctx, E.Where, word(Ctx, E), {"latest", "uniform"},
               "way to sample");
}

/// Takes a metric's name, or its key in the log.
Spelling monitor(Context &Ctx, const ast::Expr &E) {
  std::vector<std::string> Known = keysOf(Ctx.Metrics);
  Known.insert(Known.end(), {"loss", "train_loss"});
  Spelling Name = word(Ctx, E);
  if (Name && Name->starts_with("val_") && !llvm::is_contained(Known, *Name))
    Name->erase(0, 4);
  return Ctx.Complete ? oneOf(Ctx, E.Where, Name, Known, "metric") : Name;
}

Spelling joinAll(llvm::ArrayRef<Spelling> Parts) {
  std::string Text;
  for (const Spelling &Part : Parts) {
    if (!Part)
      return std::nullopt;
    Text += (Text.empty() ? "" : ",") + *Part;
  }
  return Text;
}

Spelling betas(Context &Ctx, const ast::Expr &E) {
  const Term T = evaluate(Ctx, E);
  if (const auto *Both = T.as<List>(); Both && Both->Items->size() == 2)
    return joinAll({belowOne(Ctx, Both->Items->front()),
                    belowOne(Ctx, Both->Items->back())});
  Ctx.mismatch(T, "two numbers, such as `[0.9, 0.999]`");
  return std::nullopt;
}

Spelling schedule(Context &Ctx, const ast::Expr &E) {
  static const std::map<std::string_view, std::string_view> Formals = {
      {"cosine", "warmup?"},
      {"step", "every factor"},
      {"plateau", "factor patience"}};
  const auto Known = Formals.find(E.Name.Text);
  if (Known == Formals.end() || E.Kind == ast::Expr::Form::Field) {
    Ctx.error(E.Where, "expected `cosine(warmup = n)`, `step(every, factor)` "
                       "or `plateau(factor, patience)`");
    return std::nullopt;
  }
  const Signature Callee = parseSignature(Known->second);
  const auto Given = evaluateArguments(Ctx, E, Callee);
  if (!Given)
    return std::nullopt;
  std::vector<Spelling> Parts;
  for (const auto [F, T] : llvm::zip(Callee.Formals, *Given)) {
    if (F.Name == "factor")
      Parts.push_back(realIf(
          Ctx, T, [](double X) { return X > 0 && X <= 1; },
          "a factor above 0 and at most 1"));
    else
      Parts.push_back(F.Required || T.At.isValid()
                          ? integerFrom(Ctx, T, F.Name == "every" ? 1 : 0)
                          : "0");
  }
  const Spelling Inside = joinAll(Parts);
  return Inside ? E.Name.str() + "(" + *Inside + ")" : Inside;
}

Spelling fanout(Context &Ctx, const ast::Expr &E) {
  const Term T = evaluate(Ctx, E);
  const auto *Hops = T.as<List>();
  if (!Hops || Hops->Items->empty())
    return integerFrom(Ctx, T, -1);
  Ctx.spend(Hops->Elements);
  std::vector<Spelling> Parts;
  for (const Term &Hop : *Hops->Items)
    Parts.push_back(integerFrom(Ctx, Hop, -1));
  return joinAll(Parts);
}

/// `set.field` or `field`.
Spelling timeField(Context &Ctx, const ast::Expr &E) {
  const Spelling Given = E.Kind == ast::Expr::Form::Field
                             ? E.Operands[0].Name.str() + "." + E.Name.str()
                             : word(Ctx, E);
  std::vector<std::string> Known;
  for (const plan::Table &T : Ctx.Declared.Tables)
    for (const plan::Field &F : T.Fields)
      if (F.Kind == plan::FieldKind::Time)
        Known.push_back(F.Name == Given ? F.Name : T.Name + "." + F.Name);
  return oneOf(Ctx, E.Where, Given, Known, "time field");
}

Spelling parameterGlob(Context &Ctx, const ast::Expr &E) {
  Spelling Glob = word(Ctx, E);
  if (!Glob || !Ctx.Complete || !Ctx.spend(std::ssize(Ctx.Declared.Parameters)))
    return Glob;
  std::vector<std::string> Known;
  for (const plan::Parameter &P : Ctx.Declared.Parameters) {
    if (!P.Learned)
      continue;
    if (fnmatch(Glob->c_str(), P.Name.c_str(), 0) == 0)
      return Glob;
    Known.push_back(P.Name);
  }
  Ctx.error(E.Where, "no parameter matches " + quote(*Glob))
      .offer(*Glob, Known, "the parameters are");
  return std::nullopt;
}

Spelling edgeSet(Context &Ctx, const ast::Expr &E) {
  std::vector<std::string> Known;
  for (const plan::Table &T : Ctx.Declared.Tables)
    if (T.Kind == plan::TableKind::Edges)
      Known.push_back(T.Name);
  return oneOf(Ctx, E.Where, word(Ctx, E), Known, "edge set");
}

struct Key {
  Spelling (*Value)(Context &, const ast::Expr &);
  /// Null if the key takes no `[pattern]`.
  Spelling (*Pattern)(Context &, const ast::Expr &) = nullptr;
};

const std::map<std::string_view, Key> &keys() {
  static const std::map<std::string_view, Key> Known = {
      {"optimizer", {optimizer}},
      {"lr", {rate, parameterGlob}},
      {"weight_decay", {rate, parameterGlob}},
      {"momentum", {decay}},
      {"betas", {betas}},
      {"eps", {epsilon}},
      {"ema_decay", {decay}},
      {"epochs", {count<0>}},
      {"patience", {count<0>}},
      {"monitor", {monitor}},
      {"clip_norm", {rate}},
      {"eval_every", {count<0>}},
      {"schedule", {schedule}},
      {"batch_size", {count<1>}},
      {"batch_nodes", {count<1>}},
      {"batch_edges", {count<1>}},
      {"accumulate", {count<1>}},
      {"fanout", {fanout, edgeSet}},
      {"sample", {sampling}},
      {"time", {timeField}}};
  return Known;
}

void declareSetting(Context &Ctx, const ast::Setting &S) {
  const auto Known = keys().find(S.Key.Text);
  if (Known == keys().end()) {
    Ctx.error(S.Key.Where, "unknown key " + quote(S.Key.Text))
        .offer(S.Key.Text, keysOf(keys()), "the keys are");
    return;
  }
  const auto [ReadValue, ReadPattern] = Known->second;
  if (S.Pattern && !ReadPattern) {
    Ctx.error(S.Pattern->Where, quote(S.Key.Text) + " takes no pattern")
        .help("only `lr`, `weight_decay` and `fanout` do");
    return;
  }
  const Spelling Pattern = S.Pattern ? ReadPattern(Ctx, *S.Pattern) : "";
  const Spelling Value = ReadValue(Ctx, S.Value);
  if (Pattern && Value)
    Ctx.Declared.Settings.push_back({S.Key.str(), *Pattern, *Value});
}

} // namespace

void declareSettings(Context &Ctx, llvm::ArrayRef<ast::Setting> Settings) {
  std::map<std::string_view, Span> Seen;
  for (const ast::Setting &S : Settings) {
    if (!Ctx.spend(std::ssize(Ctx.Declared.Tables)))
      return;
    if (S.Pattern || Seen.emplace(S.Key.Text, S.Key.Where).second)
      declareSetting(Ctx, S);
    else
      reportDuplicate(Ctx.Messages, "key", S.Key.Text, S.Key.Where,
                      Seen[S.Key.Text]);
  }
}

} // namespace gnnc::frontend
