// A switch over ops that does not compile unless it is complete.

#ifndef GNNC_DIALECT_VISIT_H
#define GNNC_DIALECT_VISIT_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

/// For a case that serves several ops.
template <typename Op, typename... Ops>
concept OneOf = llvm::is_one_of<Op, Ops...>::value;

/// For a case that serves all the ops with a trait.
template <typename Op, template <typename> class Trait>
concept Having = Op::template hasTrait<Trait>();

namespace detail {

template <template <typename> class Trait, typename Result, typename First,
          typename... Others>
Result visitAmong(Operation *Op, auto &Cases) {
  if constexpr (Having<First, Trait>)
    if (auto Typed = llvm::dyn_cast<First>(Op))
      return Cases(Typed);
  if constexpr (sizeof...(Others) > 0)
    return visitAmong<Trait, Result, Others...>(Op, Cases);
  else
    fail("'" + Op->getName().getStringRef() + "' is out of its stage");
}

} // namespace detail

/// Calls the case that takes `Op`, which has `Trait`. There must be one for
/// every op that has it.
template <template <typename> class Trait, typename Result, typename... Case>
Result visitOp(Operation *Op, Case &&...Each) {
  auto Cases = llvm::makeVisitor(std::forward<Case>(Each)...);
  return detail::visitAmong<Trait, Result,
#define GET_OP_LIST
#include "dialect/GnnOps.cpp.inc"
                            >(Op, Cases);
}

} // namespace gnnc::gnn

#endif
