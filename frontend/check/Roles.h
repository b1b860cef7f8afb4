// Tells the network, which makes predictions, from the formulas that compare
// them with targets, and finds the part that each field has in both.

#ifndef GNNC_FRONTEND_CHECK_ROLES_H
#define GNNC_FRONTEND_CHECK_ROLES_H

#include "frontend/terms/Context.h"

#include "llvm/ADT/DenseSet.h"

#include <set>

namespace gnnc::frontend {

/// Fields, each spelled `set.field`.
using FieldPaths = std::set<std::string>;

struct FieldRole {
  /// Something that the model computes depends on it.
  bool Live = false;
  /// The network reads it.
  bool Read = false;
  /// It also reaches an output or a metric's prediction, or a learned matrix.
  bool Input = false;
  /// The network reads it on the scored pairs, and does so on the way to a
  /// prediction of it.
  bool ReadOnPairs = false, AnswersPairs = false;

  /// By itself it is the target of a metric, and of a loss: of a loss function,
  /// or of a `prediction - target`.
  bool Scored = false, Compared = false;
  /// It meets a prediction in a loss that has neither form.
  bool InFormula = false;
  /// The fields that it is combined with to make a target, as in `y * w`.
  FieldPaths Partners;
  /// What a loss compares it with leads to an output, or follows from one.
  bool Predicted = false;
  /// A loss reads it from other rows than its own.
  bool CrossesRows = false;
  /// A loss or metric reduces it over a whole set, and so over every split.
  bool Totalled = false;
  /// An output that compares a prediction with a target reads it.
  bool InOutput = false;

  bool mayBeTarget() const {
    return Scored || Compared || InFormula || !Partners.empty();
  }
};

struct Roles {
  std::map<std::string, FieldRole> Fields;
  /// The values that the network needs. A formula may need the same one.
  llvm::DenseSet<mlir::Value> Network;
  /// Where an output, a metric, a loss or its formula takes one of those.
  llvm::DenseSet<mlir::OpOperand *> Border;
};

/// `Labels` are the fields that are taken for labels wherever they meet a
/// prediction.
Roles findRoles(const Context &Ctx, mlir::Block &Body, FieldPaths Labels);

} // namespace gnnc::frontend

#endif
