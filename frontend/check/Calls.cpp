#include "frontend/builtins/Builtins.h"
#include "frontend/check/Arguments.h"
#include "frontend/check/Evaluate.h"
#include "frontend/check/Idioms.h"
#include "frontend/syntax/Limits.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/ParameterNames.h"
#include "frontend/terms/Variables.h"

namespace gnnc::frontend {
namespace {

using Form = ast::Expr::Form;

/// Checks one argument against its declared type, in the callee's frame, and
/// binds the names in that type.
class ArgumentCheck {
public:
  ArgumentCheck(Context &Ctx, const ast::Slot &Slot, const Term &Given)
      : Ctx(Ctx), Slot(Slot), Type(Slot.Declared), Given(Given) {}

  /// Its value inside the layer.
  Term run() {
    if (!Given || (Given.is<Nothing>() && isOptional()))
      return Given;
    const std::string_view Kind = Type.Name.Text;
    if (Kind == "float")
      return checkFloat();
    if (Kind == "category")
      return Given.is<Category>() && matches({Given.as<Category>()->Size})
                 ? Given
                 : refuse();
    if (Kind == "real")
      return Given.number() ? Given.with(*Given.number()) : refuse();
    if (Kind == "bool")
      return Given.integer() == 0 || Given.integer() == 1
                 ? Given.with(Given.integer() == 1)
                 : refuse();
    const auto *Set = Given.as<Domain>();
    const bool Fits = (Kind == "edges" && Set && Set->isEdges()) ||
                      (Kind == "nodes" && Set && !Set->isEdges()) ||
                      (Kind == "int" && Given.is<int64_t>()) ||
                      (Kind == "layer" && Given.is<Callable>()) ||
                      (Kind == "list" && Given.is<List>()) ||
                      (Kind == "time" && Given.is<Instant>()) ||
                      (Kind == "string" && Given.is<std::string>());
    return Fits ? Given : refuse();
  }

private:
  bool isOptional() const {
    return Slot.Default && Slot.Default->Kind == Form::Name &&
           Slot.Default->Name.Text == "none";
  }

  Term checkFloat() {
    if (!Given.isFloats() && !Given.is<List>() && !Given.number())
      return refuse();
    const auto Dims = toShape(Ctx, Given);
    if (!Dims)
      return {};
    if (!matches(*Dims))
      return refuse();
    return Given.number() ? Given.with(*Given.number())
                          : categoryNumber(Ctx, Given);
  }

  bool matches(gnn::ShapeRef Dims) {
    llvm::ArrayRef<ast::Expr> Sizes = Type.Sizes;
    if (Sizes.empty())
      return Dims == gnn::ShapeRef{1};
    if (Sizes.front().Kind == Form::AnyAxes) {
      Sizes = Sizes.drop_front();
      Dims = Dims.take_back(Sizes.size());
    }
    return llvm::equal(Sizes, Dims, [&](const ast::Expr &Size, int64_t Actual) {
      return matchesSize(Size, Actual);
    });
  }

  bool matchesSize(const ast::Expr &Size, int64_t Actual) {
    if (Size.Kind == Form::Name)
      Ctx.frame().Names.emplace(Size.Name.Text,
                                Term{Actual, Size.Where, Given.From});
    const Term Wanted = evaluate(Ctx, Size);
    const auto Number = toSize(Ctx, Wanted);
    if (!Number || *Number == Actual)
      return true;
    if (Size.Kind != Form::Literal)
      Unequal = Wanted;
    return false;
  }

  Term refuse() {
    Diagnostic &D = Ctx.error(
        Given.At, "the argument " + quote(Slot.Name.Text) + " of " +
                      quote(Ctx.frame().Call.Text) + " must be " +
                      Ctx.Files.mention(Type.Where, "of another type") +
                      ", but this is " + Given.describe());
    // The place of the argument already shows the innermost call.
    if (!D.Calls.empty() && D.Calls.front().Where == Ctx.frame().Call.Where &&
        (!Slot.Default || Given.At != Slot.Default->Where))
      D.Calls.erase(D.Calls.begin());
    if (Given.From != Given.At)
      D.note(Given.From, "it comes from here");
    if (Unequal)
      D.note(Unequal.From, Ctx.mention(Unequal) + " is " +
                               formatNumber(Unequal.number().value_or(0)) +
                               " because of this");
    D.note(Slot.Name.Where.through(Type.Where), "it is declared here");
    if (Type.Name.Text == "float" && Given.is<Category>())
      D.help(
          "`one_hot(c)` or `Embedding(c, width)` makes floats of a category");
    if (Type.Name.Text == "float" && Given.is<Instant>())
      D.help("`age(t)`, `a - b` or a calendar part such as `hour(t)` makes a "
             "float of a time");
    return {};
  }

  Context &Ctx;
  const ast::Slot &Slot;
  const ast::Type &Type;
  const Term &Given;
  /// The size that the argument does not have.
  Term Unequal;
};

/// A size that an earlier shape has bound is checked, not replaced.
bool bindArgument(Context &Ctx, const ast::Slot &Slot, const Term &Given) {
  const bool UsesDefault = Slot.Default && !Given.At.isValid();
  const auto Evaluate =
      Slot.Declared.Name.Text == "layer" ? evaluateCallable : evaluate;
  const Term Actual = UsesDefault ? Evaluate(Ctx, *Slot.Default) : Given;
  const Term Value = named(Ctx, ArgumentCheck(Ctx, Slot, Actual).run());
  if (!Value)
    return false;
  const auto [Old, IsNew] = Ctx.frame().Names.emplace(Slot.Name.Text, Value);
  if (IsNew || Old->second.integer() == Value.integer())
    return true;
  Ctx.mismatch(Value, Old->second.describe())
      .note(Old->second.From, "this has already set " + quote(Slot.Name.Text));
  return false;
}

Signature signatureOf(const ast::Layer &L) {
  Signature Result{.Declared = L.Name.Where};
  for (const ast::Slot &Slot : L.Arguments) {
    const std::string_view Kind = Slot.Declared.Name.Text;
    Result.Formals.push_back({.Name = Slot.Name.Text,
                              .Required = !Slot.Default,
                              .TakesSet = Kind == "edges" || Kind == "nodes",
                              .TakesLayer = Kind == "layer"});
  }
  // A layer's own `name` comes first, and so hides this one.
  Result.Formals.push_back(
      {.Name = "name", .Required = false, .NamedOnly = true});
  return Result;
}

Term runLayer(Context &Ctx, const ast::Layer &L, llvm::ArrayRef<Term> Given) {
  for (const auto [Slot, Argument] : llvm::zip(L.Arguments, Given))
    if (!bindArgument(Ctx, Slot, Argument))
      return {};
  Term Result = runBody(Ctx, L.Body);
  if (!Result.is<Nothing>())
    return Result;
  Ctx.error(L.Name.Where, "the layer " + quote(L.Name.Text) + " has no result")
      .help("end it with a `return` or a binding");
  return {};
}

Term callLayer(Context &Ctx, const ast::Expr &Call, const ast::Layer &L) {
  const auto Given = evaluateArguments(Ctx, Call, signatureOf(L));
  if (!Given || !allValid(*Given))
    return {};
  if (Ctx.Frames.size() > limits::CallDepth) {
    Ctx.stop(Call.Where, "layers call each other more than " +
                             std::to_string(limits::CallDepth) + " deep")
        .help("a recursive layer needs an `if` that ends the recursion");
    return {};
  }
  const auto Name = nameCall(Ctx, L.Name.Text, Given->back());
  if (!Name)
    return {};
  Ctx.Frames.push_back({.Call = Call.Name, .Prefix = *Name + "."});
  Term Result = runLayer(Ctx, L, *Given);
  Ctx.Frames.pop_back();
  Result.From = Call.Where;
  return Result;
}

void reportUnknownCallee(Context &Ctx, const ast::Word &Name) {
  Diagnostic &D =
      Ctx.error(Name.Where, "unknown function or layer " + quote(Name.Text));
  if (isOwnName(Ctx, Name)) {
    D.help(quote(Name.Text) + " is a value; an index is written `v[i]`");
    return;
  }
  if (isMetric(Name.Text)) {
    D.help("it is a metric: write " + quote("metric " + Name.str() + "(...)"));
    return;
  }
  std::vector<std::string> Known = Ctx.Code.layerNames(Name.Where);
  llvm::append_range(Known, keysOf(allBuiltins()));
  // PyG's names for the standard layers end so.
  llvm::StringRef Stem = Name.Text;
  if (Stem.consume_back("Conv") && llvm::is_contained(Known, Stem))
    D.help("did you mean " + quote(Stem) + "?");
  else if (const std::string_view Idiom = idiomFor(Name.Text); !Idiom.empty())
    D.help(std::string(Idiom));
  else
    D.suggest(Name.Text, Known);
}

std::optional<Callable> findCallable(Context &Ctx, const ast::Word &Name) {
  if (const auto Local = Ctx.frame().Names.find(Name.Text);
      Local != Ctx.frame().Names.end() && Local->second.is<Callable>())
    return *Local->second.as<Callable>();
  const ast::Layer *Layer = Ctx.Code.findLayer(Name);
  if (!Layer && !findBuiltin(Name.Text))
    return std::nullopt;
  return Callable{Name.Text, Layer};
}

} // namespace

Term evaluateCallable(Context &Ctx, const ast::Expr &E) {
  if (E.Kind == Form::Name)
    if (const auto Callee = findCallable(Ctx, E.Name))
      return {*Callee, E.Where, E.Where};
  return evaluate(Ctx, E);
}

Term evaluateCall(Context &Ctx, const ast::Expr &Call) {
  const auto Callee = findCallable(Ctx, Call.Name);
  if (!Callee) {
    reportUnknownCallee(Ctx, Call.Name);
    evaluateAll(Ctx, Call.Operands);
    return {};
  }
  if (Callee->Layer)
    return callLayer(Ctx, Call, *Callee->Layer);
  const Builtin *Function = findBuiltin(Callee->Name);
  const auto Given =
      evaluateArguments(Ctx, Call, parseSignature(Function->Formals));
  if (!Given || !allValid(*Given))
    return {};
  Term Result = Function->Apply(Ctx, *Given);
  Result.From = Call.Where;
  return Result;
}

} // namespace gnnc::frontend
