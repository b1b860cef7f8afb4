#include "frontend/terms/Context.h"

#include "frontend/syntax/Limits.h"

namespace gnnc::frontend {

namespace {

void addCalls(Diagnostic &D, llvm::ArrayRef<ast::Word> Calls) {
  constexpr size_t Innermost = 4;
  for (const auto [I, Call] : llvm::enumerate(Calls)) {
    if (I < Innermost || I + 1 == Calls.size())
      D.Calls.push_back({Call.Where, "in this call of " + quote(Call.Text)});
    else if (I == Innermost)
      D.Calls.push_back(
          {{}, "in " + counted(Calls.size() - Innermost - 1, "more call")});
  }
}

} // namespace

Context::Context(mlir::MLIRContext &Ir, const Sources &Files,
                 const Program &Code, Diagnostics &Messages)
    : Files(Files), Code(Code), Messages(Messages),
      Ops(mlir::UnknownLoc::get(&Ir), &Ir) {
  Ops.setListener(this);
  Frames.push_back({.InModel = false});
}

mlir::Location Context::locate(Span Where) const {
  const SourceFile &File = Files[Where.File];
  const auto [Line, Column] = File.position(Where.Begin);
  return mlir::FileLineColLoc::get(ir(), File.name(), Line, Column);
}

gnn::Builder &Context::builder() {
  const auto Within = [&](Span Where, mlir::LocationAttr Caller) {
    return Caller ? mlir::CallSiteLoc::get(locate(Where), Caller)
                  : locate(Where);
  };
  if (frame().Call.Where.isValid() && !frame().Caller) {
    mlir::LocationAttr Outer;
    for (Frame &F : Frames) {
      if (F.Call.Where.isValid() && !F.Caller)
        F.Caller = Within(F.Call.Where, Outer);
      Outer = F.Caller;
    }
  }
  Ops.setLoc(Within(Here, frame().Caller));
  return Ops;
}

bool Context::isStandard(Span Where) const {
  return Where.isValid() && Code.unitAt(Where).IsStandard;
}

Diagnostic &Context::report(bool IsError, Span Where, std::string Text) {
  if (Stopped)
    return Dropped = {};
  Stopped = IsError && ++Errors > limits::Repeats;
  std::vector<ast::Word> Calls;
  for (const Frame &F : llvm::reverse(Frames)) {
    if (!F.Call.Where.isValid())
      break;
    Calls.push_back(F.Call);
  }
  // What goes wrong in a standard layer can be mended only at its call.
  const Span Inside = Where;
  llvm::ArrayRef<ast::Word> Chain = Calls;
  for (; isStandard(Where) && !Chain.empty(); Chain = Chain.drop_front())
    Where = Chain.front().Where;
  Diagnostic &D = IsError ? Messages.error(Where, std::move(Text))
                          : Messages.warning(Where, std::move(Text));
  if (Inside != Where)
    D.note(Inside, "in the standard layer " + quote(Calls.front().Text));
  addCalls(D, Chain);
  return D;
}

Diagnostic &Context::mismatch(const Term &Found, std::string_view Wanted) {
  if (!Found)
    return Dropped = {};
  Diagnostic &D = error(Found.At, "expected " + std::string(Wanted) +
                                      ", found " + Found.describe());
  if (Found.From.isValid() && Found.From != Found.At)
    D.note(Found.From, "it comes from here");
  if (Found.is<Tuple>())
    D.help("bind each result to a name: `a, b = ...`");
  return D;
}

void Context::explain(Diagnostic &D, const Term &T) const {
  D.note(T.From, mention(T) + " is " + T.describe());
}

std::string Context::sample(const Term &T) const {
  const std::string Quoted = Files.mention(T.At, "");
  if (Quoted.empty() || Quoted.find(' ') != std::string::npos)
    return "v";
  return std::string(Files.text(T.At));
}

Diagnostic &Context::stop(Span Where, std::string Text) {
  Diagnostic &D = error(Where, std::move(Text));
  Stopped = true;
  return D;
}

bool Context::spend(int64_t Count) {
  Steps += Count;
  if (Steps > limits::Steps && !Stopped)
    stop(Here, "unrolling the program takes more than " +
                   counted(limits::Steps, "step"))
        .help("loops, layer calls and lists are all expanded at compile time");
  return !stopped();
}

void Context::notifyOperationInserted(mlir::Operation *Op,
                                      mlir::OpBuilder::InsertPoint Previous) {
  // Storing a number costs far less than evaluating an expression.
  constexpr int64_t NumbersInAStep = 16;
  if (auto Constant = llvm::dyn_cast<gnn::ConstantOp>(Op))
    spend(std::ssize(Constant.getValue()) / NumbersInAStep);
  if (++Operations > limits::Operations && !Stopped)
    stop(Here,
         "the model has more than " + counted(limits::Operations, "operation"))
        .help("loops and layer calls are all expanded at compile time");
}

Context::Descent::Descent(Context &Ctx, Span Where) : Ctx(Ctx) {
  Ctx.Here = Where;
  if (++Ctx.Depth > limits::EvaluationDepth)
    Ctx.stop(Where, "expressions, blocks and calls are nested more than " +
                        counted(limits::EvaluationDepth, "level") +
                        " deep here");
  Ctx.spend();
}

} // namespace gnnc::frontend
