// `pairs` and `positive`.

#include "frontend/builtins/Builtins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"

namespace gnnc::frontend {
namespace {

constexpr int64_t MostNegatives = 1 << 16;

std::optional<int64_t> toNegatives(Context &Ctx, const Term &T) {
  if (T.is<Nothing>())
    return plan::Links().Negatives;
  const auto Count = toInteger(Ctx, T);
  if (!Count || (*Count >= 0 && *Count <= MostNegatives))
    return Count;
  Ctx.mismatch(T, "a number of negatives from 0 to " +
                      std::to_string(MostNegatives));
  return std::nullopt;
}

std::optional<bool> toFlag(Context &Ctx, const Term &T, bool Default) {
  if (T.is<Nothing>())
    return Default;
  if (T.is<bool>())
    return *T.as<bool>();
  Ctx.mismatch(T, "`true` or `false`");
  return std::nullopt;
}

std::optional<std::string> toCorruptedEnd(Context &Ctx, const Term &T) {
  if (T.is<Nothing>())
    return "both";
  const auto *Word = T.as<std::string>();
  if (Word && (*Word == "src" || *Word == "dst" || *Word == "both"))
    return *Word;
  Ctx.mismatch(T, R"("src", "dst" or "both")");
  return std::nullopt;
}

Term pairs(Context &Ctx, Arguments Given) {
  const auto Edges = toEdges(Ctx, Given[0]);
  const auto Negatives = toNegatives(Ctx, Given[1]);
  const auto End = toCorruptedEnd(Ctx, Given[2]);
  const auto Hide = toFlag(Ctx, Given[3], true);
  const auto Filter = toFlag(Ctx, Given[4], false);
  if (!Edges || !Negatives || !End || !Hide || !Filter)
    return {};
  if (Edges->Flipped || Edges->Set.getKind() != gnn::SetKind::Edges) {
    Ctx.mismatch(Given[0], "an edge set of the `data` block")
        .help("score the edges as the data has them; messages may still cross "
              "the sets derived from them");
    return {};
  }
  const plan::Links Wanted{Edges->Set.getName().str(),
                           *Negatives,
                           *End != "dst",
                           *End != "src",
                           *Hide,
                           *Filter};
  if (Ctx.Declared.Scored.Table.empty()) {
    Ctx.Declared.Scored = Wanted;
    Ctx.FirstPairs = Ctx.Here;
  } else if (Ctx.Declared.Scored != Wanted) {
    Ctx.error(Ctx.Here, "a model scores one set of pairs")
        .note(Ctx.FirstPairs, "it has other pairs here");
    return {};
  }
  return {Domain{gnn::SetAttr::links(Edges->Set)}};
}

Term positive(Context &Ctx, Arguments Given) {
  const Term Value =
      Given[0].is<Category>() ? Given[0] : toTensor(Ctx, Given[0]);
  if (!Value)
    return {};
  const Domain On = Value.domain();
  if (On.Set && On.Set.getScored())
    return pull(Ctx, Value, gnn::MapAttr::of(gnn::MapKind::Positive, On.Set),
                On);
  Ctx.mismatch(Value, "a value on `pairs(...)`");
  return {};
}

} // namespace

void addLinkBuiltins(BuiltinTable &Table) {
  Table["pairs"] = {"g* negatives? corrupt? hide? filter?", pairs};
  Table["positive"] = {"v", positive};
}

} // namespace gnnc::frontend
