#include "frontend/check/Arguments.h"

#include "frontend/check/Evaluate.h"

#include "llvm/ADT/StringExtras.h"

namespace gnnc::frontend {
namespace {

class Matcher {
public:
  Matcher(Context &Ctx, const ast::Expr &Call, const Signature &Callee)
      : Ctx(Ctx), Call(Call), Callee(Callee),
        Slots(Callee.Formals.size(), Term{Nothing{}}) {}

  std::optional<std::vector<Term>> run() {
    Ctx.spend(std::ssize(Slots));
    for (const auto [I, E] : llvm::enumerate(Call.Operands)) {
      const auto Slot =
          Call.Labels[I].Text.empty() ? byPosition(I) : byName(Call.Labels[I]);
      const Formal Wanted = Slot && *Slot < Callee.Formals.size()
                                ? Callee.Formals[*Slot]
                                : Formal();
      Term Value = Wanted.TakesSet     ? evaluateSet(Ctx, E)
                   : Wanted.TakesLayer ? evaluateCallable(Ctx, E)
                                       : evaluate(Ctx, E);
      if (Slot)
        Slots[*Slot] = std::move(Value);
    }
    for (const auto [F, Given] : llvm::zip(Callee.Formals, Slots))
      if (Fits && F.Required && !Given.At.isValid())
        refuse(Call.Where, "needs the argument " + quote(F.Name));
    Ctx.Here = Call.Where;
    return Fits ? std::optional(std::move(Slots)) : std::nullopt;
  }

private:
  Diagnostic &refuse(Span Where, const std::string &Text) {
    Fits = false;
    Diagnostic &D = Ctx.error(Where, quote(Call.Name.Text) + " " + Text);
    return Callee.Declared.isValid()
               ? D.note(Callee.Declared, "it is defined here")
               : D;
  }

  std::optional<size_t> byPosition(size_t I) {
    if (I < Callee.Formals.size() && !Callee.Formals[I].NamedOnly)
      return I;
    if (Callee.Variadic) {
      Slots.emplace_back();
      return Slots.size() - 1;
    }
    if (!Fits)
      return std::nullopt;
    Diagnostic &D =
        refuse(Call.Operands[I].Where,
               "takes " + counted(I, "positional argument") + " at most");
    if (Callee.Declared.isValid())
      return std::nullopt;
    if (Call.Name.Text == "max" || Call.Name.Text == "min")
      D.help(quote(Call.Name.str() + "imum(a, b)") + " compares two values");
    if (I < Callee.Formals.size())
      D.help("this one needs its name: " +
             quote(std::string(Callee.Formals[I].Name) + " = ..."));
    return std::nullopt;
  }

  std::optional<size_t> byName(const ast::Word &Label) {
    std::vector<std::string> Known;
    for (const auto [I, F] : llvm::enumerate(Callee.Formals)) {
      if (F.Name != Label.Text)
        continue;
      if (!Slots[I].At.isValid())
        return I;
      refuse(Label.Where, "is given " + quote(Label.Text) + " twice");
      return std::nullopt;
    }
    for (const Formal &F : Callee.Formals)
      Known.emplace_back(F.Name);
    refuse(Label.Where, "has no argument " + quote(Label.Text))
        .offer(Label.Text, Known, "its arguments are");
    return std::nullopt;
  }

  Context &Ctx;
  const ast::Expr &Call;
  const Signature &Callee;
  std::vector<Term> Slots;
  bool Fits = true;
};

} // namespace

Signature parseSignature(std::string_view Text) {
  Signature Result;
  for (llvm::StringRef Word : llvm::split(Text, ' ')) {
    if (Word == "...") {
      Result.Variadic = true;
      continue;
    }
    Formal &F = Result.Formals.emplace_back();
    F.TakesSet = Word.consume_back("*");
    F.NamedOnly = Word.consume_back("=");
    F.Required = !Word.consume_back("?") && !F.NamedOnly;
    F.Name = Word;
  }
  return Result;
}

std::optional<std::vector<Term>> evaluateArguments(Context &Ctx,
                                                   const ast::Expr &Call,
                                                   const Signature &Callee) {
  return Matcher(Ctx, Call, Callee).run();
}

} // namespace gnnc::frontend
