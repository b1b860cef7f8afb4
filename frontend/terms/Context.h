// The state that every part of the checker shares.

#ifndef GNNC_FRONTEND_TERMS_CONTEXT_H
#define GNNC_FRONTEND_TERMS_CONTEXT_H

#include "dialect/Builder.h"
#include "frontend/syntax/Program.h"
#include "frontend/terms/Term.h"
#include "runtime/abi/Model.h"

#include "llvm/ADT/MapVector.h"

namespace gnnc::frontend {

/// One evaluation of a layer's body, of the model's, or of a const.
struct Frame {
  /// The callee's name at the call, if it is a layer.
  ast::Word Call;
  /// What its parameters' names start with, such as `GCN_0.`.
  std::string Prefix;
  /// Consts and declarations cannot call layers or read data.
  bool InModel = true;
  std::map<std::string_view, Term> Names;
  /// The edge set of the enclosing `over`: a domain, or invalid.
  Term Over{Nothing{}};
  /// Where each of its parameters was declared.
  std::map<std::string_view, Span> Parameters;
  /// The next number for each callee.
  std::map<std::string_view, int> CallCounts;
  /// The names that calls have taken, and whether `name =` gave them.
  std::map<std::string, bool> CallNames;
  /// The location of the chain of calls, once an op has needed it.
  mlir::LocationAttr Caller;
};

struct DeclaredField {
  const ast::Slot *Syntax;
  /// Into the table's fields, or nothing if the declaration is wrong.
  std::optional<size_t> Index;
};

struct DeclaredSet {
  const ast::Set *Syntax;
  /// Null if the declaration is wrong.
  gnn::SetAttr Set;
  /// Into the model's tables.
  size_t Index;
  std::map<std::string_view, DeclaredField> Fields;
};

struct DeclaredParameter {
  /// Into the model's parameters.
  size_t Index;
  mlir::Value Rows;
  Span Where;
  /// The call in the model that led to it, if any.
  Span Call;
};

/// A call of a loss function.
struct Comparison {
  mlir::Value Prediction, Target, Result;
};

class Context : private mlir::OpBuilder::Listener {
public:
  Context(mlir::MLIRContext &Ir, const Sources &Files, const Program &Code,
          Diagnostics &Messages);

  const Sources &Files;
  const Program &Code;
  Diagnostics &Messages;
  plan::Model Declared;
  std::map<std::string_view, DeclaredSet> Sets;
  std::map<std::string, DeclaredParameter> Parameters;
  /// Nothing while a const is being evaluated.
  std::map<const ast::Const *, std::optional<Term>> Consts;
  /// Where each output and each metric was declared.
  std::map<std::string, Span> Outputs, Metrics;
  std::vector<Comparison> Comparisons;
  /// The first call of `pairs`, and the score that the first ranking metric
  /// takes.
  Span FirstPairs;
  mlir::Value Ranked;
  std::deque<Frame> Frames;
  int64_t RandomStreams = 0;
  /// The op that makes each built set.
  llvm::MapVector<gnn::SetAttr, gnn::BuildOp> Builds;
  /// Whether the program calls `gradient`, and the values that it has named.
  bool TakesGradients = false;
  int64_t Variables = 0;
  /// No error has kept a metric or a parameter from being declared.
  bool Complete = false;
  /// The expression whose ops are being built.
  Span Here;

  Frame &frame() { return Frames.back(); }
  /// The call in the model's body that is being evaluated, if any.
  Span outermostCall() const {
    return Frames.size() > 1 ? Frames[1].Call.Where : Span();
  }
  mlir::MLIRContext *ir() const { return Ops.getContext(); }
  /// Its ops get the location of `Here` and of the calls that led there.
  gnn::Builder &builder();
  mlir::Location locate(Span Where) const;
  /// Whether the place is in the standard layers.
  bool isStandard(Span Where) const;

  /// Both add the chain of calls.
  Diagnostic &error(Span Where, std::string Text) {
    return report(true, Where, std::move(Text));
  }
  Diagnostic &warning(Span Where, std::string Text) {
    return report(false, Where, std::move(Text));
  }
  /// Reports that `Found` is not `Wanted`, unless it is invalid.
  Diagnostic &mismatch(const Term &Found, std::string_view Wanted);
  /// Adds a note that says what `T` is and where it came from.
  void explain(Diagnostic &D, const Term &T) const;
  /// How a message refers to it.
  std::string mention(const Term &T) const {
    return Files.mention(T.At, "this value");
  }
  /// The source text of `T`, or `v`, for use in a suggested cure.
  std::string sample(const Term &T) const;

  /// Charges work against the limits. False means that checking has ended.
  bool spend(int64_t Count = 1);
  bool stopped() const { return Stopped || Messages.isFull(); }
  /// Reports a limit that leaves nothing worth checking.
  Diagnostic &stop(Span Where, std::string Text);

  /// Counts one level of the checker's recursion for as long as it lives.
  class Descent {
  public:
    Descent(Context &Ctx, Span Where);
    Descent(const Descent &) = delete;
    Descent &operator=(const Descent &) = delete;
    ~Descent() { --Ctx.Depth; }
    /// Whether to go on.
    explicit operator bool() const { return !Ctx.stopped(); }

  private:
    Context &Ctx;
  };

private:
  void notifyOperationInserted(mlir::Operation *Op,
                               mlir::OpBuilder::InsertPoint Previous) override;
  Diagnostic &report(bool IsError, Span Where, std::string Text);

  gnn::Builder Ops;
  Diagnostic Dropped;
  int64_t Steps = 0, Operations = 0;
  int Depth = 0, Errors = 0;
  bool Stopped = false;
};

/// The keys of a map, for suggestions.
template <typename Map> std::vector<std::string> keysOf(const Map &Entries) {
  std::vector<std::string> Keys;
  Keys.reserve(Entries.size());
  for (const auto &Entry : Entries)
    Keys.emplace_back(Entry.first);
  return Keys;
}

} // namespace gnnc::frontend

#endif
